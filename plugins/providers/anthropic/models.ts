// What each model takes and costs, as of December 2026. The plugin's options override it.
import type { Usage } from "../../../core/index.ts";

export const EFFORTS = ["low", "medium", "high", "xhigh", "max"] as const;
export type Effort = (typeof EFFORTS)[number];

/** `always` and `optional` are adaptive thinking, `budget` is a count of tokens, and `none` sends no setting. */
export const THINKING_STYLES = ["always", "optional", "budget", "none"] as const;

/** In US dollars for a million tokens. */
export interface Price {
  input: number;
  output: number;
  cacheRead: number;
  /** A request of more input tokens than `above` costs `times` as much. */
  long?: { above: number; times: number };
}

export interface ModelSpec {
  /** The context window and the output limit, in tokens. */
  window: number;
  output: number;
  price?: Price;
  thinking: (typeof THINKING_STYLES)[number];
  /** Those that adaptive thinking accepts. */
  efforts: readonly Effort[];
}

export type ModelTable = Record<string, Partial<ModelSpec>>;

const CACHE_WRITE_TIMES = 1.25;
const LARGE = { window: 1_000_000, output: 128_000 };

const MODELS: ModelTable = {
  "claude-fable-5-2": { ...LARGE, thinking: "always", price: { input: 8, output: 40, cacheRead: 0.2 } },
  "claude-opus-5-6": { ...LARGE, thinking: "always", price: { input: 4, output: 20, cacheRead: 0.2 } },
  "claude-sonnet-5-6": { ...LARGE, thinking: "always", price: { input: 2, output: 10, cacheRead: 0.1 } },
  "claude-haiku-5-5": {
    ...LARGE,
    thinking: "optional",
    price: { input: 0.1, output: 0.5, cacheRead: 0.01, long: { above: 100_000, times: 5 } },
  },
};

const UNKNOWN_MODEL: ModelSpec = { window: 200_000, output: 16_000, thinking: "none", efforts: EFFORTS };

export function specOf(model: string, overrides: ModelTable): ModelSpec {
  return { ...UNKNOWN_MODEL, ...MODELS[model], ...overrides[model] };
}

export function costOf({ input, output, cacheRead, cacheWrite }: Usage, price: Price): number {
  const times = price.long && input + cacheRead + cacheWrite > price.long.above ? price.long.times : 1;
  const fresh = input + cacheWrite * CACHE_WRITE_TIMES;
  return (times * (fresh * price.input + cacheRead * price.cacheRead + output * price.output)) / 1e6;
}
