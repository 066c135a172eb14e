// What interfaces need of the recall plugin.
import type { Kind, Methods, Recalled, SessionEvent } from "annal/plugin";
import { excerpt, localTime } from "./format.ts";
import { MAIN_PREFIX } from "./main-chat.ts";
import { standInNote } from "./stand-ins.ts";

export interface Hit {
  id: number;
  kind: Kind;
  date: string;
  /** It was said in another chat. */
  imported: boolean;
  snippet: string;
  /** The line of the view that holds it, such as `64+32`. Null if the view has not reached it. */
  line: string | null;
  /** The pages of its zoom on which the match begins and ends, and how many there are. */
  page: number;
  lastPage: number;
  pages: number;
  /** The words of the snippet that matched. None, if it was found by its neighbours or its date. */
  matched: string[];
  /** The id of an earlier hit that this one may correct. */
  corrects?: number;
  /** The message is a stand-in. */
  erased?: true;
}

export interface Found {
  hits: Hit[];
  /** There is a further page. */
  more: boolean;
  /** The request was a date alone, so the hits are that time's messages, oldest first. */
  listed?: true;
  /** How many messages that time has, if there is a further page. */
  total?: number;
}

/** Waits until every message is indexed. */
export async function awaitIndex(
  client: Methods,
  report: (progress: { indexed: number; messages: number }) => void,
): Promise<void> {
  for (let result; (result = (await client.query({ name: "recall-progress" })).result);) report(result as never);
}

/** Has an import's latest messages indexed, in the expectation of more. It waits only if the index is far behind. */
export async function indexAhead(client: Methods): Promise<void> {
  await client.query({ name: "recall-follow" });
}

/** Starts the search for a draft's recalled talk, which makes the one at Enter quicker. A failure does no harm. */
export function searchAhead(client: Methods, text: string): void {
  client.query({ name: "recall-ahead", input: { text } }).catch(() => {});
}

/** What an event brings up for a new message. A fresh context in the middle of a turn has no new message. */
export function recalledIn({ type, body }: SessionEvent): { message: number; recalled: Recalled[] } | undefined {
  const opens = type === "context.continued" || (type === "context" && !body.continued);
  return opens && body.recalled ? { message: body.words.at(-1)!, recalled: body.recalled } : undefined;
}

/** The id of a piece's message, as `/zoom` takes it. */
export const labelOf = ({ id, session }: Recalled): string => `${session ? MAIN_PREFIX : ""}${id}`;

/** One line, with at most `length` characters of the text. */
export function describeRecalled(piece: Recalled, length = Infinity): string {
  return `${labelOf(piece)} ${piece.kind} ${localTime(piece.date).split(" ")[0]}${standInNote(piece)}: ${excerpt(piece.text, length)}`;
}

/** Searches once for nothing in particular, so that the first message finds recall's code loaded and its index open. */
export const rehearseSearch = (client: Methods): void => searchAhead(client, "Which value did the parser return?");
