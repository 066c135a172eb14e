// What the queries of the recall plugin answer.
import type { Kind, Methods } from "annal/plugin";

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
}

export interface Found {
  hits: Hit[];
  /** There is a further page. */
  more: boolean;
  /** The request was a date alone, so the hits are that time's messages, oldest first. */
  listed?: true;
}

/** Waits until every message is indexed. */
export async function awaitIndex(
  client: Methods,
  report: (progress: { indexed: number; messages: number }) => void,
): Promise<void> {
  for (let result; (result = (await client.query({ name: "recall-progress" })).result);) report(result as never);
}
