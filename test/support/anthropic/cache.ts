import { blocksOf, digest, tokensOf } from "./blocks.ts";

const LIFE_MS = 300_000;
const LOOK_BACK = 20;

export interface InputUsage {
  input_tokens: number;
  cache_read_input_tokens: number;
  cache_creation_input_tokens: number;
}

/** An entry is a prefix that ends at a mark. Unlike the hosted cache, this one has no smallest size. */
export class PromptCache {
  private readonly expiries = new Map<string, number>();

  /** With another `sizeOf`, the usage is in its unit. */
  constructor(
    private readonly now: () => number,
    private readonly sizeOf: (block: any) => number = tokensOf,
  ) {}

  /** Bills a request as it arrives. Its entries serve others only after `publish`. */
  bill(body: any): { usage: InputUsage; publish(): void } {
    const messageSettings = [body.thinking, body.output_config, body.tool_choice];
    let key = digest(body.model);
    let tokens = 0;
    const prefixes = blocksOf(body).map(({ place, block, marked }) => {
      key = digest(key, place, block, place === "tools" || place === "system" ? null : messageSettings);
      tokens += this.sizeOf(block);
      return { key, tokens, marked };
    });

    const marks = prefixes.flatMap(({ marked }, at) => (marked ? [at] : []));
    const inSight = (at: number) => marks.some((mark) => at <= mark && at > mark - LOOK_BACK);
    const hit = prefixes.findLast((prefix, at) => inSight(at) && (this.expiries.get(prefix.key) ?? -1) >= this.now());
    const read = hit?.tokens ?? 0;
    const cached = prefixes.findLast(({ marked }) => marked)?.tokens ?? 0;
    return {
      usage: {
        input_tokens: tokens - cached,
        cache_read_input_tokens: read,
        cache_creation_input_tokens: cached - read,
      },
      publish: () => {
        const used = prefixes.filter((prefix) => prefix.marked || prefix === hit);
        for (const prefix of used) this.expiries.set(prefix.key, this.now() + LIFE_MS);
      },
    };
  }
}
