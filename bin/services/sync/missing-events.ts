// Keeps new messages out of the journal while another machine's are known to be missing, since they would fork the chat.
import { AnnalError, CLOSED } from "../../../core/index.ts";
import { WHEN_MISSING } from "./exchange.ts";
import { WriteLock } from "./write-lock.ts";

const MISSING = "Another machine wrote to this chat, and part of that has not arrived";

interface Syncer {
  /** The lock that every write waits for. */
  lock: WriteLock;
  readonly isIncomplete: boolean;
  /** Pulls for as long as `isWanted` says so. */
  follow(isWanted: () => boolean): Promise<void>;
  warn(text: string): void;
}

export class MessageHold {
  private readonly waiting = new WriteLock();
  private release: (() => void) | undefined;
  private readonly submissions = new Set<Promise<unknown>>();

  constructor(private readonly syncer: Syncer) {}

  /** Whether an input was let through and is not in the journal yet. The store must not be swapped meanwhile. */
  get isQueueing(): boolean {
    return this.submissions.size > 0;
  }

  /** Throws if events are missing. It serves senders that cannot wait, such as scripts. */
  requireComplete(): void {
    if (!this.syncer.isIncomplete) return;
    throw new AnnalError("unverified", `${MISSING}, so nothing was added; ${WHEN_MISSING}.`);
  }

  /** Runs `write` once no pull holds it up and nothing is known to be missing. It keeps pulling until then. */
  whenComplete<Result>(write: () => Promise<Result>): Promise<Result> {
    const { syncer, waiting } = this;
    return syncer.lock.whenFree(() => {
      if (!syncer.isIncomplete && !waiting.held) return write();
      if (!this.release) {
        this.release = waiting.hold();
        syncer.warn(`${MISSING}. Your message waits for it; /sync skip goes on without it.`);
        void syncer.follow(() => waiting.held);
      }
      return waiting.whenFree(() => syncer.lock.whenFree(write));
    });
  }

  /** Lets the waiting messages through, if nothing is missing any more. */
  update(): void {
    const { release } = this;
    if (!release || this.syncer.isIncomplete) return;
    this.release = undefined;
    release();
  }

  whileQueueing<Result>(submission: Promise<Result>): Promise<Result> {
    this.submissions.add(submission);
    return submission.finally(() => this.submissions.delete(submission));
  }

  /** Resolves once the inputs that were let through are queued or refused. */
  async queued(): Promise<void> {
    await Promise.allSettled(this.submissions);
  }

  close(): void {
    this.waiting.close(CLOSED);
  }
}
