// The types of a side session's report to the main chat.
import type { JsonObject } from "../util/json.ts";

/** What the caller of `report` knows and the session does not. */
export interface Ending {
  /** What became of the work, such as "merged into main". */
  outcome?: string;
  /** The changed files, in place of those that the session has recorded. */
  files?: string[];
  /** An ending with the same id is reported only once. */
  id?: string;
}

export type Report = {
  /** The main chat takes each id once. */
  id: string;
  text: string;
  /** Plugins' events that go before its message, so that every copy of the main chat has them. */
  events?: { type: string; body: JsonObject }[];
  /** If the session has stayed on the user's own server: its providers, and the text for a chat that uses another. */
  ownServer?: { providers: string[]; text: string };
};
