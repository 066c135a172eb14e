import { StringDecoder } from "node:string_decoder";

/** More than core keeps, so its cut, made after credentials are masked, hides the seam between head and tail. */
const KEPT_CHARACTERS = 40_000;

/** The head and tail of a stream of UTF-8, in bounded memory. */
export class Output {
  /** All that was added since the last `take`, kept or not. */
  bytes = 0;
  private readonly decoder = new StringDecoder("utf8");
  private head = "";
  private tail = "";
  private dropped = 0;

  add(chunk: Buffer): void {
    this.bytes += chunk.length;
    this.keep(this.decoder.write(chunk));
  }

  /** The end of what is kept. */
  latest(characters: number): string {
    return (this.head.slice(-characters) + this.tail.slice(-characters)).slice(-characters);
  }

  /** Hands over what was added since the last time. `dropped` characters are missing from its middle. */
  take(isLast: boolean): { text: string; dropped: number } {
    if (isLast) this.keep(this.decoder.end());
    const taken = { text: this.head + this.tail, dropped: this.dropped };
    this.head = this.tail = "";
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
