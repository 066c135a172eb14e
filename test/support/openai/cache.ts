// The prompt cache of gpt-5.6 and later: a prefix is read only at a breakpoint of the request that asks for it.
import { createHash } from "node:crypto";
import { tokensOf } from "./rules.ts";

const SHORTEST_PREFIX = 1024;
const WRITES = 4;
/** The API reference says 80, and the caching guide 50. */
const READS = 50;

export class PromptCache {
  private readonly entries = new Set<string>();

  /** `input` leaves out the other two. */
  bill(body: any) {
    const isImplicit = body.prompt_cache_options?.mode !== "explicit";
    const hash = createHash("sha256").update(JSON.stringify([body.model, body.prompt_cache_key, body.tools]));
    let tokens = tokensOf(body.tools);
    const points: { prefix: string; tokens: number; isExplicit: boolean }[] = [];
    for (const item of body.input) {
      const parts = Array.isArray(item.content) ? item.content : [item];
      for (const [at, { prompt_cache_breakpoint: mark, ...part }] of parts.entries()) {
        hash.update(JSON.stringify([item.role, part]));
        tokens += tokensOf(part);
        const endsInput = at === parts.length - 1 && (item.role === "user" || item.type === "function_call_output");
        if (tokens < SHORTEST_PREFIX || !(mark || (isImplicit && endsInput))) continue;
        points.push({ prefix: hash.copy().digest("hex"), tokens, isExplicit: Boolean(mark) });
      }
    }
    const cacheRead = points.slice(-READS).findLast(({ prefix }) => this.entries.has(prefix))?.tokens ?? 0;
    const written = points.filter(({ isExplicit }, at) => isExplicit || at === points.length - 1).slice(-WRITES);
    for (const { prefix } of written) this.entries.add(prefix);
    const cacheWrite = Math.max(0, (written.at(-1)?.tokens ?? 0) - cacheRead);
    return { input: tokens - cacheRead - cacheWrite, cacheRead, cacheWrite };
  }
}
