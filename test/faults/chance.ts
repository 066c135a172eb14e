import { createCipheriv, createHash } from "node:crypto";

/** Every choice and every random byte of one run, from its seed. */
export class Chance {
  private readonly stream;

  constructor(seed: string) {
    this.stream = createCipheriv("aes-256-ctr", createHash("sha256").update(seed).digest(), Buffer.alloc(16));
  }

  bytes = (count: number) => this.stream.update(Buffer.alloc(count));

  below(limit: number) {
    return this.bytes(4).readUInt32BE() % limit;
  }

  pick<Item>(items: readonly Item[]) {
    return items[this.below(items.length)]!;
  }
}

/** `ANNAL_TEST_SEEDS=7` replays one run, and `0-199` is a long one. */
export function seeds(usual: string) {
  const [first, last = first] = (process.env.ANNAL_TEST_SEEDS ?? usual).split("-").map(Number);
  return Array.from({ length: last! - first! + 1 }, (_, at) => first! + at);
}
