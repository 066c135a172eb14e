import { StringDecoder } from "node:string_decoder";

/** This is more than core keeps, so core's own cut, made after masking, removes the join between head and tail. */
const KEPT_CHARACTERS = 40_000;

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
    const end = text.length - lineStart > KEPT_CHARACTERS ? text.length : lineStart;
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
    const taken = { text: this.head + this.tail, dropped: this.dropped };
    this.head = this.tail = this.line = "";
    this.bytes = this.dropped = 0;
    return taken;
  }

  private keep(text: string): void {
    const room = KEPT_CHARACTERS - this.head.length;
    this.head += text.slice(0, room);
    const tail = this.tail + text.slice(room);
    this.tail = tail.slice(-KEPT_CHARACTERS);
    this.dropped += tail.length - this.tail.length;
  }
}
