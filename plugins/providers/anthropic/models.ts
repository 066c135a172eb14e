// What each model takes and costs, as of December 2026.
import type { ModelInfo, Price, Reasoning } from "../../../core/index.ts";

const EFFORTS: Reasoning[] = ["low", "medium", "high", "xhigh", "max"];
const CACHE_WRITE_TIMES = 1.25;

export const UNKNOWN_MODEL = { window: 200_000, output: 16_000, cacheSeconds: 300, reasoning: [] } satisfies ModelInfo;

function model(reasoning: Reasoning[], price: Price): ModelInfo {
  const cacheWrite = price.input * CACHE_WRITE_TIMES;
  return { ...UNKNOWN_MODEL, window: 1_000_000, output: 128_000, reasoning, price: { ...price, cacheWrite } };
}

export const MODELS: Record<string, ModelInfo> = {
  "claude-fable-5-2": model(EFFORTS, { input: 8, output: 40, cacheRead: 0.2 }),
  "claude-opus-5-6": model(EFFORTS, { input: 4, output: 20, cacheRead: 0.2 }),
  "claude-sonnet-5-6": model(EFFORTS, { input: 2, output: 10, cacheRead: 0.1 }),
  "claude-haiku-5-5": model(["off", ...EFFORTS], {
    input: 0.1,
    output: 0.5,
    cacheRead: 0.01,
    long: { above: 100_000, input: 5, output: 5 },
  }),
};
