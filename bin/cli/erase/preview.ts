// Describes what an erasure would change, and the question that comes before it.
import {
  type BySession,
  type EraseRequest,
  formatCount,
  type Home,
  type Occurrence,
  type Occurrences,
  plural,
  shortId,
} from "../../../core/index.ts";
import { excerpt, localTime } from "../../../plugins/lib/format.ts";
import { exportsOf, oldStoresOf } from "../../services/erase/files.ts";

const MOST_SESSIONS = 8;
const MOST_EXCERPTS = 5;
/** A text that is in this many messages may be no secret, but an ordinary word. */
const VERY_MANY = 100;

type Noun = [one: string, many: string];

const TITLE: Noun = ["title", "titles"];
const OTHER: Noun = ["other event", "other events"];

/** What a user calls the events of each type. The rest are mostly Annal's own copies of these. */
const PLACES: Record<string, Noun> = {
  message: ["message", "messages"],
  summary: ["summary", "summaries"],
  attachment: ["picture or PDF", "pictures or PDFs"],
  "session.created": TITLE,
  "session.renamed": TITLE,
  "child.started": TITLE,
};

function placeOf(type: string): Noun {
  const plugin = /^plugin:(?:annal\.)?([^:]+)/.exec(type)?.[1];
  if (plugin) return [`record of the ${plugin} plugin`, `records of the ${plugin} plugin`];
  return PLACES[type] ?? OTHER;
}

export const describeSession = ({ session, title }: { session: string; title?: string }): string =>
  `${shortId(session)}${title ? ` "${excerpt(title, 50)}"` : ""}`;

export function describePlace({ type, date, message }: Occurrence): string {
  return `${message ? `message ${message.id}, ${message.kind}` : placeOf(type)[0]}, ${localTime(date).slice(0, 10)}`;
}

/** The sessions whose events hold the text. */
export const holdersIn = (found: BySession<Occurrences>): (Occurrences & { session: string; title?: string })[] =>
  found.flatMap((entry) => ("problem" in entry || Object.keys(entry.counts).length === 0 ? [] : entry));

export const describeUnsearched = (found: BySession<object>): string[] =>
  found.flatMap((entry) =>
    "problem" in entry ? `Session ${describeSession(entry)} could not be searched. ${entry.problem}` : [],
  );

function describeCounts({ counts, readOnly }: Occurrences): string {
  const byPlace = new Map<string, { noun: Noun; count: number }>();
  for (const [type, count] of Object.entries({ message: 0, ...counts })) {
    const noun = placeOf(type);
    if (count > 0) byPlace.set(noun[0], { noun, count: count + (byPlace.get(noun[0])?.count ?? 0) });
  }
  const places = [...byPlace.values()]
    .sort((a, b) => Number(a.noun === OTHER) - Number(b.noun === OTHER))
    .map(({ noun, count }) => `${formatCount(count)} ${noun[count === 1 ? 0 : 1]}`)
    .join(", ");
  return readOnly ? `${places}. It is read-only here, so they stay.` : places;
}

/** The excerpt of a message that goes whole would be only the mark, and read as if it had gone already. */
function describeHolders(found: BySession<Occurrences>, isWhole: boolean): string[] {
  const holders = holdersIn(found);
  const excerpts = holders.length > 2 ? 1 : MOST_EXCERPTS;
  const lines = holders.slice(0, MOST_SESSIONS).flatMap((entry) => {
    const messages = entry.first.filter(({ message }) => message);
    return [
      `Session ${describeSession(entry)}: ${describeCounts(entry)}`,
      ...(messages.length > 0 ? messages : entry.first)
        .slice(0, excerpts)
        .map((each) => `  ${describePlace(each)}${each.excerpt && !isWhole ? `: ${each.excerpt}` : ""}`),
    ];
  });
  const more = holders.length - MOST_SESSIONS;
  return more > 0 ? [...lines, `And ${plural(more, "more session")}.`] : lines;
}

function describeDeleted(home: Home, found: BySession<Occurrences>): string[] {
  const stores = found.flatMap(({ session }) => oldStoresOf(home, session)).length;
  const exports = holdersIn(found).flatMap(({ session, readOnly }) =>
    readOnly ? [] : exportsOf(home, session),
  ).length;
  return [
    ...(stores > 0 ? [`This also deletes ${plural(stores, "old store")} in ${home.path}/aside, unread.`] : []),
    ...(exports > 0 ? [`This also deletes ${plural(exports, "export")} in ${home.path}/exports.`] : []),
  ];
}

function describeAbsence(found: BySession<Occurrences>): string {
  const searched = found.filter((entry) => !("problem" in entry)).length;
  return (
    `It was not found in this project (${plural(searched, "session")} searched). ` +
    "Letter case counts, so check for a slip, or try a part of it.\n" +
    "The prompt history, undo's copies and snapshots were not searched, and erasing cleans them."
  );
}

export interface Preview {
  text: string;
  question: string;
  /** What agreeing does. It is set where the text is in so many messages that a plain yes is too easy. */
  drastic?: string;
}

export function previewOf(
  home: Home,
  { texts = [], message }: EraseRequest,
  found: BySession<Occurrences>,
  asks = true,
): Preview {
  const holders = holdersIn(found);
  const messages = holders.reduce((sum, { counts }) => sum + (counts.message ?? 0), 0);
  const alike = holders.reduce((sum, entry) => sum + entry.alike, 0);
  const isFound = holders.length > 0 || message !== undefined;
  const what = message === undefined ? "it" : `message ${message}`;
  const lineCount = texts.length === 1 ? texts[0]!.trim().split("\n").length : 1;
  const lines = [
    ...describeHolders(found, message !== undefined),
    isFound
      ? "It also goes from the prompt history, the recall index, undo's copies and snapshots."
      : describeAbsence(found),
    ...(lineCount > 1
      ? [`Its ${lineCount} lines are one text. A line is also found alone if it has 16 characters and no space.`]
      : []),
    ...(alike > 0 ? [`The same words stay in ${plural(alike, "other message")}.`] : []),
    ...(message === undefined || !asks
      ? []
      : [`To read the message first, run \`annal zoom ${message} --session ${shortId(found[0]!.session)}\`.`]),
    ...describeUnsearched(found),
    ...describeDeleted(home, found),
  ];
  const text = lines.join("\n");
  if (messages < VERY_MANY) return { text, question: isFound ? `Erase ${what} for good?` : "Erase it anyway?" };
  const all = `all ${formatCount(messages)} messages`;
  return {
    text,
    question: `That is a lot for a secret, and it cannot be undone. Change ${all}?`,
    drastic: `Change ${all}`,
  };
}
