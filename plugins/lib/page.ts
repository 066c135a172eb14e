import { byteLength, type ToolContext } from "annal/plugin";

/** The bytes reserved for the notes at the end of a page. */
const NOTE_BYTES = 400;

export const numbered = (number: number, line: string): string => `${number}\t${line}`;

/** Gathers whole lines for as long as the result would reach the model uncut. */
export class Page {
  readonly lines: string[] = [];
  /** The bytes that are left. */
  room: number;

  constructor({ resultBytes }: Pick<ToolContext, "resultBytes">) {
    this.room = resultBytes - NOTE_BYTES;
  }

  /** Says whether the line fitted. */
  add(line: string): boolean {
    const size = byteLength(line) + 1;
    if (size > this.room) return false;
    this.room -= size;
    this.lines.push(line);
    return true;
  }

  print(...notes: string[]): string {
    return [...this.lines, ...notes.map((note) => `[${note}]`)].join("\n");
  }
}
