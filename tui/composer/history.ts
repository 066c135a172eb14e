import { setTimeout as delay } from "node:timers/promises";
import { messageOf, sharedController } from "../../core/index.ts";
import { withoutTextToErase } from "../parse-line.ts";
import type { HistoryStore } from "../workspace.ts";

/** The file is synced, which would hold up the journal's own syncs on the way to the request. */
const WRITE_DELAY_MS = 100;
const REREAD_MS = 1000;

/** What the user has typed in this project. What they type in this launch stays whole and unmasked until they quit. */
export class History {
  private readonly stored = new Map<string, string[]>();
  private readonly added: string[] = [];
  private lastWrite: Promise<void> = Promise.resolve();
  private readonly leaving = sharedController();
  private warned = false;
  private readAt = 0;
  private hasForgotten = false;

  constructor(
    private readonly store: HistoryStore,
    private readonly warn: (text: string) => void,
  ) {}

  /** Returns the entries oldest first, without duplicates. */
  entries(session: string): string[] {
    // An erasure goes on in the project's other sessions after this one, so their files may change again.
    if (this.hasForgotten && performance.now() - this.readAt > REREAD_MS) this.stored.clear();
    if (!this.stored.has(session)) this.readAt = performance.now();
    if (!this.stored.has(session)) this.stored.set(session, this.store.read(session, this.warn));
    return [...new Set([...this.stored.get(session)!, ...this.added].toReversed())].toReversed();
  }

  add(session: string, entered: string, isSaved = true): void {
    const text = withoutTextToErase(entered);
    this.added.push(text);
    // A key that was typed after /login is not known yet, so it cannot be masked.
    if (!isSaved || /^\s*\/login\b/i.test(text)) return;
    const due = delay(WRITE_DELAY_MS, undefined, { signal: this.leaving.signal }).catch(() => {});
    this.lastWrite = this.lastWrite
      .then(() => due)
      .then(() => this.store.add(session, text))
      .catch((error: unknown) => {
        if (!this.warned) this.warn(`What you type is not kept for the next launch: ${messageOf(error)}`);
        this.warned = true;
      });
  }

  /** Drops what is held in memory, since text may have been erased from the files. */
  forget(): void {
    this.added.length = 0;
    this.stored.clear();
    this.hasForgotten = true;
  }

  /** From now on, nothing waits to be written. */
  saved(): Promise<void> {
    this.leaving.abort();
    return this.lastWrite;
  }
}
