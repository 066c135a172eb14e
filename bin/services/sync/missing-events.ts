// Keeps new messages out of the journal while another machine's are known to be missing, since they would fork the chat.
import { AnnalError, CLOSED } from "../../../core/index.ts";
import { WHEN_MISSING } from "./exchange.ts";
import { Gate } from "./write-lock.ts";

const MISSING = "Another machine wrote to this chat, and part of that has not arrived";

export interface MessageGateParts {
  /** The gate that all writes pass. */
  gate: Gate;
  isIncomplete(): boolean;
  /** Pulls for as long as `isWanted` says so. */
  follow(isWanted: () => boolean): void;
  warn(text: string): void;
}

export class MessageGate {
  private readonly waiting = new Gate();
  private release: (() => void) | undefined;
  private readonly submissions = new Set<Promise<unknown>>();

  constructor(private readonly parts: MessageGateParts) {}

  /** An input has passed, and is not in the journal yet. The history must not be replaced meanwhile. */
  get isQueueing(): boolean {
    return this.submissions.size > 0;
  }

  /** For a sender that cannot wait. */
  requireComplete(): void {
    if (!this.parts.isIncomplete()) return;
    throw new AnnalError("unverified", `${MISSING}, so nothing was added; ${WHEN_MISSING}.`);
  }

  /** Runs `write` once no pull holds it up and nothing is known to be missing. It keeps pulling until then. */
  whenComplete<Result>(write: () => Promise<Result>): Promise<Result> {
    const { parts, waiting } = this;
    return parts.gate.pass(() => {
      if (!parts.isIncomplete() && !waiting.held) return write();
      if (!this.release) {
        this.release = waiting.hold();
        parts.warn(`${MISSING}. Your message waits for it; /sync skip goes on without it.`);
        parts.follow(() => waiting.held);
      }
      return waiting.pass(() => parts.gate.pass(write));
    });
  }

  /** Lets the waiting messages through, if nothing is missing any more. */
  update(): void {
    const { release } = this;
    if (!release || this.parts.isIncomplete()) return;
    this.release = undefined;
    release();
  }

  whileQueueing<Result>(submission: Promise<Result>): Promise<Result> {
    this.submissions.add(submission);
    return submission.finally(() => this.submissions.delete(submission));
  }

  /** Resolves once the inputs that have passed are queued or refused. */
  async queued(): Promise<void> {
    await Promise.allSettled(this.submissions);
  }

  close(): void {
    this.waiting.shut(CLOSED);
  }
}
