// What interfaces and exporters need of the blame plugin.
import type { JsonObject, Methods } from "annal/plugin";

export const MAX_BLAMED_BYTES = 2_000_000;

/** The name of the agent's tool, and the words with which its result names another session. */
export const WHY_TOOL = { name: "why", otherSession: " of session " };

/** The queries by which sessions ask each other. */
export const QUERIES = { edits: "blame-edits", details: "blame-details" };

/** Tells a message from those of every other session, so that an erasure finds its copies. */
export type MessageName = { id: number; date: string };

/** A message of the user's that led to an edit. */
export type Request = {
  session: string;
  message: number;
  prompt: string;
  date: string;
  /** Set if its session is not on this machine: the report in the main chat that tells of it. */
  report?: { session: string; message: number };
};

export type Details = {
  /** The text of the turn's last reply, if it has one, and which message that is. */
  reply?: string;
  answer?: MessageName;
  tool?: string;
  model?: string;
  /** Who or what let the call run. */
  approval?: string;
  /** The child session that made the call. */
  child?: string;
};

export type BlameInput = {
  /** Absolute. The file need not exist, since `text` stands for it. */
  path: string;
  text: string;
  /** The first and last line, from 1, whose requests get details. */
  explain?: [first: number, last: number];
  /** When the text was committed. Later edits get only the lines that no earlier one explains. */
  until?: string;
  /** Lines that are gone from the file. The result says which requests removed them. */
  removed?: string[];
};

export type Blamed = {
  /** One for each edit that is named below. */
  origins: (Request & Details)[];
  /** For each line, and for each of `removed`, an index of `origins`, or null. */
  lines: (number | null)[];
  removed: (number | null)[];
  /** The sessions that could not be read. */
  unread: string[];
};

export async function blame(client: Methods, input: BlameInput): Promise<Blamed> {
  return (await client.query({ name: "blame", input: input as JsonObject })).result as Blamed;
}

/** Brings the session's index up to date, so that the next question need not. The plugin may be off. */
export async function indexEdits(client: Methods): Promise<void> {
  await client.query({ name: QUERIES.edits }).catch(() => {});
}

/** A file's lines, as git counts them. */
export const linesOf = (text: string): string[] => (text === "" ? [] : text.replace(/\n$/, "").split("\n"));
