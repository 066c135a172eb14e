import { StringDecoder } from "node:string_decoder";

/** More than core keeps, so its cut, made after credentials are masked, hides the seam between head and tail. */
const KEPT_CHARACTERS = 40_000;

/** The head and tail of a stream of UTF-8, in bounded memory. */
export class Output {
  /** All that was added, kept or not. */
  bytes = 0;
  private readonly decoder = new StringDecoder("utf8");
  private head = "";
  private tail = "";
  private dropped = 0;

  add(chunk: Buffer): void {
    this.bytes += chunk.length;
    this.keep(this.decoder.write(chunk));
  }

  /** `dropped` characters are missing from the middle of the text. */
  finish(): { text: string; dropped: number } {
    this.keep(this.decoder.end());
    return { text: this.head + this.tail, dropped: this.dropped };
  }

  private keep(text: string): void {
    const room = KEPT_CHARACTERS - this.head.length;
    this.head += text.slice(0, room);
    const tail = this.tail + text.slice(room);
    this.tail = tail.slice(-KEPT_CHARACTERS);
    this.dropped += tail.length - this.tail.length;
  }
}
