// Bills requests through the loopback cache model, in bytes of text, and keeps the sums for each part of a request.
import { blocksOf } from "../support/anthropic/blocks.ts";
import { type InputUsage, PromptCache } from "../support/anthropic/cache.ts";

export const BYTES_PER_TOKEN = 3.5;

export const STEP_SECONDS = 6;

/** A summary has 250 to 499 bytes, by its address. */
export const summaryBytes = ({ id, n }: { id: number; n: number }) =>
  250 + (((id / n) * 7919 + Math.log2(n) * 31) % 250);

export const billedBytes = ({ read = 0, written = 0, plain = 0 }: Partial<Bytes>, readPrice = 0.1) =>
  read * readPrice + written * 1.25 + plain;

export const PARTS = ["preamble", "view", "rest", "steps"] as const;
export type Part = (typeof PARTS)[number];

export interface Bytes {
  read: number;
  written: number;
  /** Past the last cache point. */
  plain: number;
}

/** A tool counts as its JSON. Any other block counts as its text, without the API's framing. */
export function bytesOfBlock(block: any) {
  if (block.input_schema) return Buffer.byteLength(JSON.stringify(block));
  return Buffer.byteLength(block.text ?? block.content ?? `${block.name} ${block.json ?? JSON.stringify(block.input)}`);
}

/** `rest` is what follows the view in the first message: recent, status and the user's words, or a line's source. */
function sizesOf(body: any): Record<Part, number> {
  const sizes = { preamble: 0, view: 0, rest: 0, steps: 0 };
  let part: Part = "preamble";
  for (const { place, block } of blocksOf(body)) {
    if (part === "preamble" && place === "user") part = "view";
    if (place === "assistant") part = "steps";
    sizes[part] += bytesOfBlock(block);
    if (part === "view" && block.text.endsWith("</chat>\n")) part = "rest";
  }
  return sizes;
}

class Bill {
  requests = 0;
  readonly parts = Object.fromEntries(PARTS.map((part) => [part, { read: 0, written: 0, plain: 0 }])) as Record<
    Part,
    Bytes
  >;

  add(sizes: Record<Part, number>, bytes: InputUsage) {
    this.requests += 1;
    let { cache_read_input_tokens: readLeft, cache_creation_input_tokens: writtenLeft } = bytes;
    for (const part of PARTS) {
      const read = Math.min(sizes[part], readLeft);
      const written = Math.min(sizes[part] - read, writtenLeft);
      readLeft -= read;
      writtenLeft -= written;
      this.parts[part].read += read;
      this.parts[part].written += written;
      this.parts[part].plain += sizes[part] - read - written;
    }
  }

  sum(...parts: Part[]): Bytes {
    const total = (kind: keyof Bytes) => parts.reduce((sum, part) => sum + this.parts[part][kind], 0);
    return { read: total("read"), written: total("written"), plain: total("plain") };
  }
}

export class Meter {
  agent = new Bill();
  compactor = new Bill();
  private readonly cache: PromptCache;

  constructor(now: () => number) {
    this.cache = new PromptCache(now, bytesOfBlock);
  }

  /** Starts the sums again. The cache keeps its entries. */
  reset() {
    [this.agent, this.compactor] = [new Bill(), new Bill()];
  }

  /** `usage` is in tokens. The request's entries serve others after `publish`. */
  bill(body: any) {
    const { usage: bytes, publish } = this.cache.bill(body);
    const sizes = sizesOf(body);
    (body.tools ? this.agent : this.compactor).add(sizes, bytes);
    const inTokens = Object.entries(bytes).map(([name, count]) => [name, Math.round(count / BYTES_PER_TOKEN)]);
    return { usage: Object.fromEntries(inTokens) as InputUsage, sizes, publish };
  }
}
