import { formatCount } from "annal/plugin";
import { localTime } from "../../lib/format.ts";
import { MAIN_PREFIX } from "../../lib/main-chat.ts";
import { STAND_IN } from "../../lib/stand-ins.ts";
import type { Progress } from "./catch-up.ts";
import type { Found, Hit, Request } from "./request.ts";

function printHit(hit: Hit, { listed, ofMainChat }: Found & { ofMainChat?: true }): string {
  const { id, kind, date, imported, snippet, line, page, lastPage, pages, matched, corrects } = hit;
  const when = `${imported ? "history " : ""}${localTime(date)}`;
  const prefix = ofMainChat ? MAIN_PREFIX : "";
  const facts = [`${prefix}${id} ${kind}`, when];
  if (!ofMainChat) facts.push(line ? `in line ${line}` : "not in the view yet");
  if (pages > 1) facts.push(`zoom ${page === lastPage ? `page ${page}` : `pages ${page} to ${lastPage}`} of ${pages}`);
  if (hit.erased) facts.push(STAND_IN);
  if (corrects !== undefined) facts.push(`may correct ${prefix}${corrects}`);
  else if (matched.length === 0 && !listed) facts.push("by context");
  return `${facts.join(", ")}\n  ${snippet}`;
}

/** `nextPage` says how this reader asks for a page. `main` has the hits in the main chat, and how to open one. */
export function printFound(
  found: Found,
  request: Request,
  nextPage: (page: number) => string,
  main?: Found & { opening: string },
): string {
  const { listed } = found;
  const lines = found.hits.map((hit) => printHit(hit, found));
  if (main && main.hits.length > 0) {
    lines.push(`In the project's main chat, which numbers its messages apart from this one (${main.opening}):`);
    lines.push(...main.hits.map((hit) => printHit(hit, { ...main, ofMainChat: true })));
  }
  const total = found.total ?? main?.total;
  const ofAll = total ? ` of the ${formatCount(total)} messages of that time` : "";
  if (found.more || main?.more) lines.push(`More${ofAll}: ${nextPage(request.page + 1)}.`);
  if (lines.length > 0) return lines.join("\n");
  if (request.page > 1) return `There is no page ${request.page} of hits.`;
  if (listed) return "Nothing was said in that time.";
  const isNarrowed = request.kinds ?? request.from ?? request.to ?? request.query.includes('"');
  return `No message matches; try other words${isNarrowed ? ", or leave out the quotes and filters" : ""}.`;
}

export function printProgress({ indexed, messages }: Progress): string {
  return `Indexing for recall: ${formatCount(indexed)} of ${formatCount(messages)} messages.`;
}
