// Whole numbers from 0 to 2^53, in seven bits a byte. The last byte of each is below 128.

export class Writer {
  length = 0;
  private bytes = new Uint8Array(1024);

  number(value: number): void {
    this.makeRoom(8);
    let rest = value;
    for (; rest >= 128; rest = Math.floor(rest / 128)) this.bytes[this.length++] = (rest & 127) | 128;
    this.bytes[this.length++] = rest;
  }

  byte(value: number): void {
    this.makeRoom(1);
    this.bytes[this.length++] = value;
  }

  signed(value: number): void {
    this.number(value < 0 ? -2 * value - 1 : 2 * value);
  }

  /** Moves the other's bytes here, behind their length. */
  section(other: Writer): void {
    this.number(other.length);
    this.makeRoom(other.length);
    for (let at = 0; at < other.length; at++) this.bytes[this.length++] = other.bytes[at]!;
    other.length = 0;
  }

  /** Leaves the writer empty. */
  take(): Uint8Array {
    const taken = this.bytes.slice(0, this.length);
    this.length = 0;
    return taken;
  }

  private makeRoom(more: number): void {
    if (this.length + more <= this.bytes.length) return;
    const larger = new Uint8Array(2 * (this.length + more));
    larger.set(this.bytes);
    this.bytes = larger;
  }
}

export class Reader {
  private at = 0;

  constructor(private readonly bytes: Uint8Array) {}

  get done(): boolean {
    return this.at >= this.bytes.length;
  }

  number(): number {
    let byte = this.bytes[this.at++]!;
    let value = byte & 127;
    for (let scale = 128; byte >= 128; scale *= 128) {
      byte = this.bytes[this.at++]!;
      value += (byte & 127) * scale;
    }
    return value;
  }

  signed(): number {
    const value = this.number();
    return value % 2 === 0 ? value / 2 : -(value + 1) / 2;
  }

  section(): Uint8Array {
    const length = this.number();
    return this.bytes.subarray(this.at, (this.at += length));
  }

  skipSection(): void {
    const length = this.number();
    this.at += length;
  }
}

export function countNumbers(bytes: Uint8Array): number {
  let count = 0;
  for (let at = 0; at < bytes.length; at++) count += 1 - (bytes[at]! >> 7);
  return count;
}
