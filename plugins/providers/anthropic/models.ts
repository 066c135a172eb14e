// The limits and prices of Anthropic's models, as of December 2026.
import type { ModelInfo, Price, Reasoning } from "annal/plugin";

export const EFFORTS = ["low", "medium", "high", "xhigh", "max"] satisfies Reasoning[];
const CACHE_WRITE_TIMES = 1.25;

const cacheSeconds = 300;
const SEES = { pictures: true, pdf: true };

/** For a model that neither the table nor the Models API describes. */
export const UNKNOWN_MODEL = {
  window: 200_000,
  windowIsGuess: true,
  output: 16_000,
  cacheSeconds,
  reasoning: [],
  ...SEES,
} satisfies ModelInfo;

function model(reasoning: Reasoning[], price: Price): ModelInfo {
  const cacheWrite = price.input * CACHE_WRITE_TIMES;
  return { window: 1_000_000, output: 128_000, cacheSeconds, reasoning, ...SEES, price: { ...price, cacheWrite } };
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
