import { StringDecoder } from "node:string_decoder";
import { formatCount } from "annal/plugin";

/** How much is kept of the start, and as much of the end. */
const KEPT_CHARACTERS = 4_000_000;
const LONGEST_REDRAWN_LINE = 40_000;
const LONGEST_SECRET = 4000;

/** What is left of a line that a progress bar has redrawn. Carriage returns at its end start no new frame. */
function lastFrame(line: string): string {
  let end = line.length;
  while (line[end - 1] === "\r") end--;
  return end === 0 ? line : line.slice(line.lastIndexOf("\r", end - 1) + 1);
}

/** The head and tail of a stream of UTF-8, in bounded memory. */
export class Output {
  /** All that was added since the last `take`, kept or not. */
  bytes = 0;
  private readonly decoder = new StringDecoder("utf8");
  private head = "";
  private tail = "";
  private dropped = 0;
  /** The unfinished last line, which a carriage return may yet replace. */
  private line = "";

  add(chunk: Buffer): void {
    this.bytes += chunk.length;
    const written = this.line + this.decoder.write(chunk);
    const text = written.includes("\r") ? written.split("\n").map(lastFrame).join("\n") : written;
    const lineStart = text.lastIndexOf("\n") + 1;
    const end = text.length - lineStart > LONGEST_REDRAWN_LINE ? text.length : lineStart;
    this.keep(text.slice(0, end));
    this.line = text.slice(end);
  }

  /** The end of what is kept. */
  latest(characters: number): string {
    return (this.head.slice(-characters) + this.tail.slice(-characters) + this.line).slice(-characters);
  }

  /** Returns and clears what was added since the last call. `dropped` characters are missing from its middle. */
  take(isLast: boolean): { text: string; dropped: number } {
    this.keep(this.line + (isLast ? this.decoder.end() : ""));
    this.trim();
    const taken = this.dropped > 0 ? this.withGap() : { text: this.head + this.tail, dropped: 0 };
    this.head = this.tail = this.line = "";
    this.bytes = this.dropped = 0;
    return taken;
  }

  private keep(text: string): void {
    const room = KEPT_CHARACTERS - this.head.length;
    this.head += text.slice(0, room);
    this.tail += text.slice(room);
    // Trimming copies the tail, so it is done seldom.
    if (this.tail.length > 2 * KEPT_CHARACTERS) this.trim();
  }

  private trim(): void {
    this.dropped += Math.max(0, this.tail.length - KEPT_CHARACTERS);
    this.tail = this.tail.slice(-KEPT_CHARACTERS);
  }

  /** The words on either side of the gap go too, since half of a secret would not be masked. */
  private withGap(): { text: string; dropped: number } {
    const head = this.head.slice(0, -LONGEST_SECRET) + this.head.slice(-LONGEST_SECRET).replace(/\S*$/, "");
    const tail = this.tail.slice(0, LONGEST_SECRET).replace(/^\S*/, "") + this.tail.slice(LONGEST_SECRET);
    const missing = this.dropped + 2 * KEPT_CHARACTERS - head.length - tail.length;
    const gap = `\n[${formatCount(missing)} characters were not kept]\n`;
    return { text: head + gap + tail, dropped: missing - gap.length };
  }
}
