// Reads and writes head.json, which records the latest event, since LevelDB can silently lose the end of a chain.
import { existsSync } from "node:fs";
import { basename, join } from "node:path";
import { AnnalError } from "../util/errors.ts";
import { readIfIntact, writeJson } from "../util/files.ts";
import { shortId } from "../util/text.ts";
import type { Envelope } from "./event.ts";
import type { Visibility } from "./keys.ts";
import { STORE_VERSION } from "./store.ts";

/** The head may lag behind the database, but is never ahead of it. */
export interface Head {
  /** The store's format, so that a newer one is refused before LevelDB touches it. */
  format: number;
  latest: Envelope;
  /** The number of events at the last opening. Only later ones can have been lost from LevelDB's log. */
  checked: number;
  listing: Listing;
}

export interface Listing {
  visibility: Visibility;
  created: string;
  messages: number;
  /** `{title, project, choices}`, sealed like the bodies, in base64. */
  names: string;
}

export function refuseNewerFormat(format: number): void {
  if (format <= STORE_VERSION) return;
  const message = `This session is stored in format ${format}, and this Annal reads up to ${STORE_VERSION}; upgrade Annal.`;
  throw new AnnalError("newer-format", message);
}

export function readHead(directory: string): Head | undefined {
  const path = join(directory, "head.json");
  if (!existsSync(path)) return undefined;
  const head = readIfIntact(path) as Partial<Head> | undefined;
  refuseNewerFormat(head?.format ?? 0);
  if (!Number.isInteger(head?.latest?.seq) || !Number.isInteger(head?.checked) || !head?.listing) {
    throw new AnnalError(
      "damaged",
      `${path} is damaged; run \`annal repair --session ${shortId(basename(directory))}\`.`,
    );
  }
  return head as Head;
}

/** Writes are delayed this long, because each syncs the disk twice and would hold up the journal's own syncs. */
const DEBOUNCE_MS = 100;

/** Writes in the background, skipping heads that a later one overtakes. */
export class HeadWriter {
  private next: Head | undefined;
  private lastWrite: Promise<void> = Promise.resolve();
  private stopWaiting = (): void => {};

  constructor(private readonly directory: string) {}

  /** With `moreToCome`, it waits a moment for a later head. */
  write(head: Head, moreToCome: boolean): Promise<void> {
    if (!this.next) {
      const waited = new Promise<void>((resolve) => {
        const timer = setTimeout(resolve, DEBOUNCE_MS);
        this.stopWaiting = () => resolve(clearTimeout(timer));
      });
      this.lastWrite = this.lastWrite.then(() => waited).then(() => this.writeNext());
    }
    this.next = head;
    return moreToCome ? this.lastWrite : this.written();
  }

  written(): Promise<void> {
    this.stopWaiting();
    return this.lastWrite;
  }

  private writeNext(): Promise<void> {
    const head = this.next;
    this.next = undefined;
    return writeJson(join(this.directory, "head.json"), head);
  }
}
