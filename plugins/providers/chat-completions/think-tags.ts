// A server with no parser for its model's reasoning leaves it at the start of the text, between tags.
const OPENING = "<think>";
const CLOSING = "</think>";

export class ThinkTags {
  found = false;
  private place: "start" | "inside" | "just-after" | "text" = "start";
  /** What may yet turn out to be a tag. */
  private held = "";

  constructor(private readonly out: Record<"text" | "thinking", (delta: string) => void>) {}

  add(delta: string): void {
    this.held += delta;
    if (this.place === "start") this.lookForOpening();
    if (this.place === "inside") this.lookForClosing();
    if (this.place === "just-after") {
      this.held = this.held.trimStart();
      if (this.held) this.place = "text";
    }
    if (this.place === "text") this.flush();
  }

  flush(): void {
    if (this.held) this.out[this.place === "inside" ? "thinking" : "text"](this.held);
    this.held = "";
  }

  private lookForOpening(): void {
    const start = this.held.trimStart();
    this.found = start.startsWith(OPENING);
    if (this.found) {
      this.place = "inside";
      this.held = start.slice(OPENING.length);
    } else if (!OPENING.startsWith(start)) this.place = "text";
  }

  private lookForClosing(): void {
    const at = this.held.indexOf(CLOSING);
    const sure = at >= 0 ? at : Math.max(0, this.held.length - CLOSING.length);
    if (sure > 0) this.out.thinking(this.held.slice(0, sure));
    this.held = this.held.slice(at >= 0 ? at + CLOSING.length : sure);
    if (at >= 0) this.place = "just-after";
  }
}
