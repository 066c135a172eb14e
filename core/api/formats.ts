// Compactors, exporters and importers.
import type { Era } from "../memory/history.ts";
import type { Line } from "../memory/tree.ts";
import type { Kind, Message } from "../session/events.ts";
import type { Part } from "../session/model.ts";
import type { Client } from "./client.ts";
import type { Awaitable, Completion } from "./plugin-context.ts";
import type { Reply } from "./provider.ts";

export interface CompactorJob {
  id: number;
  n: number;
  source: { message: Message } | { halves: [Line, Line] };
  /**
   * Whether the source is imported. Annal puts the mark with the days in front. In a `mixed` line, the compactor puts
   * `[history]` or `[live]` before each stretch.
   */
  era: Era;
  /** The size to aim at, in bytes. A line of over 1,024 is declined. */
  limit: number;
  signal: AbortSignal;
  /** The tools of the kinds `read` and `search`, whose output can be had again. */
  lookupTools: string[];
  /** Only for the compactor named `model`, which a setting of `PROVIDER/MODEL` chooses. */
  model?: {
    /** The bytes of source that its window has room for. */
    room: number;
    /** A smaller copy of the view, up to this line, with its cache points. */
    view(): Part[];
    complete(request: Completion): Promise<Reply>;
  };
}

export interface Compactor {
  name: string;
  /** It costs nothing, so an import asks no question, and even `annal run` lets it keep up. */
  free?: boolean;
  /** Return undefined to leave the line to the extractive compactor. Throw to have it tried again later. */
  write(job: CompactorJob): Awaitable<string | undefined>;
}

/** The messages to export, both ends included. An exporter writes no message outside them. */
export interface ExportOptions {
  from: number;
  to: number;
  /** No range was asked for, so these are all the messages. In an empty session `to` is -1. */
  whole: boolean;
  /** A commit, a branch or a range of git's, for an exporter that takes `commits`. */
  commits?: string;
}

export interface Exporter {
  name: string;
  description: string;
  /** File endings that choose this format, such as `.md`. The first is given to new files. */
  endings?: string[];
  /** It exports the part of the chat that made some commits, so `--commits` chooses it. */
  takesCommits?: boolean;
  export(client: Client, options: ExportOptions): AsyncIterable<string | Uint8Array>;
}

export interface HistoryMessage {
  kind: Kind;
  text: string;
  /** ISO 8601. Without it, the message gets the time of the import. */
  date?: string;
  /**
   * With its kind and text, tells it from every other message of this format, in any file. Without it, a message is
   * known by everything before it in its file.
   */
  key?: string;
  /** Other keys, kinds or texts under which it may have been imported, as by an earlier version of the importer. */
  aliases?: Partial<Pick<HistoryMessage, "key" | "kind" | "text">>[];
  /** For a file that holds many. Conversations are put in order of time. */
  conversation?: string;
  /** Its id in a chat that numbers messages as Annal does. An empty session keeps ids that run from 0 with no gap. */
  position?: number;
}

/** A line of the source's own tree, over messages by their `position`. It comes after them, and is kept if their ids are. */
export interface HistorySummary {
  id: number;
  n: number;
  text: string;
}

export interface ImportFile {
  /** Its path. For a file in a zip, the zip's path and then its own. */
  name: string;
  size: number;
  bytes(this: void): AsyncIterable<Uint8Array>;
}

/** A folder or zip is offered whole, with no bytes. If no importer takes it, each file and folder in it is offered. */
export interface ImportSource extends ImportFile {
  /** Its first 256 KB or so. */
  start: string;
  /** The user named this very file. */
  named: boolean;
  /** The files of a folder or zip, at any depth, sorted by name. Each name begins with the source's and a slash. */
  files: ImportFile[];
}

export interface ImportContext {
  /** Counts a skipped record under a short reason, such as "subagent". */
  passOver(this: void, sort: string): void;
}

export interface Importer {
  /** Do not change it: a second import recognises messages by the importer's name too. */
  name: string;
  description: string;
  /** Asked only about a named file that no other importer accepts. */
  fallback?: boolean;
  /** Its calls and results are taken uncut, even without `--with-tools`. */
  whole?: boolean;
  accepts(source: ImportSource): Awaitable<boolean>;
  /** Where the file's conversation took place, if it says. Of a folder or zip, only this project's are read. */
  directoryOf?(source: ImportSource): Awaitable<string | undefined>;
  /** Nothing is written until it has ended. On a fault, throw an error that says where it is and why. */
  read(source: ImportSource, context: ImportContext): AsyncIterable<HistoryMessage | HistorySummary>;
}
