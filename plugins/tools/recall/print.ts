import { formatCount } from "annal/plugin";
import { localTime } from "../../lib/format.ts";
import type { Progress } from "./catch-up.ts";
import type { Found, Hit, Request } from "./request.ts";

function printHit(hit: Hit, listed?: boolean): string {
  const { id, kind, date, imported, snippet, line, page, lastPage, pages, matched, corrects } = hit;
  const when = `${imported ? "history " : ""}${localTime(date)}`;
  const facts = [`${id} ${kind}`, when, line ? `in line ${line}` : "not in the view yet"];
  if (pages > 1) facts.push(`zoom ${page === lastPage ? `page ${page}` : `pages ${page} to ${lastPage}`} of ${pages}`);
  if (corrects !== undefined) facts.push(`may correct ${corrects}`);
  else if (matched.length === 0 && !listed) facts.push("by context");
  return `${facts.join(", ")}\n  ${snippet}`;
}

/** `nextPage` says how this reader asks for a page. */
export function printFound({ hits, more, listed }: Found, request: Request, nextPage: (page: number) => string): string {
  if (hits.length > 0)
    return [...hits.map((hit) => printHit(hit, listed)), ...(more ? [`More: ${nextPage(request.page + 1)}.`] : [])].join("\n");
  if (request.page > 1) return `There is no page ${request.page} of hits.`;
  if (listed) return "Nothing was said in that time.";
  const isNarrowed = request.kinds ?? request.from ?? request.to ?? request.query.includes('"');
  return `No message matches; try other words${isNarrowed ? ", or leave out the quotes and filters" : ""}.`;
}

export function printProgress({ indexed, messages }: Progress): string {
  return `Indexing for recall: ${formatCount(indexed)} of ${formatCount(messages)} messages.`;
}
