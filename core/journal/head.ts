import { existsSync } from "node:fs";
import { basename, join } from "node:path";
import { AnnalError } from "../util/errors.ts";
import { writeJson } from "../util/files.ts";
import type { Envelope } from "./event.ts";
import type { Visibility } from "./keys.ts";
import { readIfIntact } from "./spare-copy.ts";
import { STORE_VERSION } from "./store.ts";

/** Kept beside the database, since LevelDB can lose the end of a chain without a trace. Never ahead of it. */
export interface Head {
  /** The store's format, so that a newer one is refused before LevelDB touches it. */
  format: number;
  latest: Envelope;
  /** So many events were present at the last opening. Only later ones can have been lost from LevelDB's log. */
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
      `${path} is damaged; run \`annal repair --session ${basename(directory).slice(0, 8)}\`.`,
    );
  }
  return head as Head;
}

/** Writing a head syncs the disk twice, which would hold up the journal's own syncs. */
const GATHER_MS = 100;

/** Writes in the background, skipping heads that a later one overtakes. */
export class HeadWriter {
  private next: Head | undefined;
  private lastWrite: Promise<void> = Promise.resolve();
  private stopGathering = (): void => {};

  constructor(private readonly directory: string) {}

  /** With `moreToCome`, it waits a moment for a later head. */
  write(head: Head, moreToCome: boolean): Promise<void> {
    if (!this.next) {
      const gathered = new Promise<void>((resolve) => {
        const timer = setTimeout(resolve, GATHER_MS);
        this.stopGathering = () => resolve(clearTimeout(timer));
      });
      this.lastWrite = this.lastWrite.then(() => gathered).then(() => this.writeNext());
    }
    this.next = head;
    return moreToCome ? this.lastWrite : this.written();
  }

  written(): Promise<void> {
    this.stopGathering();
    return this.lastWrite;
  }

  private writeNext(): Promise<void> {
    const head = this.next;
    this.next = undefined;
    return writeJson(join(this.directory, "head.json"), head);
  }
}
