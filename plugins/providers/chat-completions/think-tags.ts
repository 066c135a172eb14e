// Separates reasoning from text, for servers that leave it at the start of the reply between <think> tags.
const OPENING = "<think>";
const CLOSING = "</think>";

export class ThinkTags {
  found = false;
  private state: "start" | "inside" | "just-after" | "text" = "start";
  /** What may yet turn out to be a tag. */
  private held = "";

  constructor(private readonly out: Record<"text" | "thinking", (delta: string) => void>) {}

  add(delta: string): void {
    this.held += delta;
    if (this.state === "start") this.lookForOpening();
    if (this.state === "inside") this.lookForClosing();
    if (this.state === "just-after") {
      this.held = this.held.trimStart();
      if (this.held) this.state = "text";
    }
    if (this.state === "text") this.flush();
  }

  flush(): void {
    if (this.held) this.out[this.state === "inside" ? "thinking" : "text"](this.held);
    this.held = "";
  }

  private lookForOpening(): void {
    const start = this.held.trimStart();
    this.found = start.startsWith(OPENING);
    if (this.found) {
      this.state = "inside";
      this.held = start.slice(OPENING.length);
    } else if (!OPENING.startsWith(start)) this.state = "text";
  }

  private lookForClosing(): void {
    const at = this.held.indexOf(CLOSING);
    const sure = at >= 0 ? at : Math.max(0, this.held.length - CLOSING.length);
    if (sure > 0) this.out.thinking(this.held.slice(0, sure));
    this.held = this.held.slice(at >= 0 ? at + CLOSING.length : sure);
    if (at >= 0) this.state = "just-after";
  }
}
