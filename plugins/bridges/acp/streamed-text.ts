// The protocol cannot retract text, so a retried reply sends nothing while it repeats what is already shown.
import { randomUUID } from "node:crypto";
import type { ChunkKind, Editor } from "./editor.ts";

const STARTS_AGAIN = "\n\n_(That was cut short. Starting again.)_\n\n";

export class StreamedText {
  private shown = "";
  /** How much of the shown text the current attempt has written or repeated. */
  private reached = 0;
  private id = randomUUID();

  constructor(
    private readonly editor: Editor,
    private readonly kind: ChunkKind,
  ) {}

  add(text: string): void {
    const ahead = this.reached < this.shown.length ? this.shown.slice(this.reached, this.reached + text.length) : "";
    if (!text.startsWith(ahead)) return this.startAgain(this.shown.slice(0, this.reached) + text);
    const fresh = text.slice(ahead.length);
    this.reached += text.length;
    this.shown += fresh;
    this.editor.chunk(this.kind, fresh, this.id);
  }

  endAttempt(): void {
    this.reached = 0;
  }

  /** `text` is the reply as journaled. It may hold more than was streamed, or differ where a credential is masked. */
  finish(text: string): void {
    if (text.startsWith(this.shown.slice(0, this.reached))) this.add(text.slice(this.reached));
    if (this.reached < this.shown.length) this.startAgain(text);
    this.reset();
  }

  reset(): void {
    this.shown = "";
    this.reached = 0;
    this.id = randomUUID();
  }

  private startAgain(text: string): void {
    this.editor.chunk(this.kind, STARTS_AGAIN, this.id);
    this.reset();
    this.add(text);
  }
}
