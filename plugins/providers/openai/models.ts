// The limits and prices of OpenAI's models, as of December 2026.
import type { ModelInfo, Price, Reasoning } from "annal/plugin";
import { GPT_CACHE_SECONDS, isGpt56OrLater } from "../../lib/gpt.ts";

const EFFORTS: Reasoning[] = ["low", "medium", "high", "xhigh", "max"];
const CACHE_WRITE_TIMES = 1.25;
const LONG = { above: 272_000, input: 2, output: 1.5 };
const PLAN_WINDOW = 272_000;
const SEES = { pictures: true, pdf: true };

/** What came with gpt-5.6. Older models refuse both options. */
const SINCE_5_6 = { cacheSeconds: GPT_CACHE_SECONDS, options: { cacheBreakpoints: true, reasoningContext: true } };

function current(reasoning: Reasoning[], price: Price): ModelInfo {
  const cacheWrite = price.input * CACHE_WRITE_TIMES;
  return {
    ...SINCE_5_6,
    ...SEES,
    window: 1_050_000,
    output: 128_000,
    reasoning,
    price: { ...price, cacheWrite, long: LONG },
  };
}

export const MODELS: Record<string, ModelInfo> = {
  "gpt-6.3-astra": current(EFFORTS, { input: 8, output: 40, cacheRead: 0.4 }),
  "gpt-6.2-sol": current(EFFORTS, { input: 2, output: 10, cacheRead: 0.1 }),
  "gpt-6.1-terra": current(["off", ...EFFORTS], { input: 1, output: 5, cacheRead: 0.05 }),
  "gpt-6-luna": current(["off", ...EFFORTS], { input: 0.1, output: 0.5, cacheRead: 0.01 }),
};

/** A model outside the table has no price, and gets what its generation can be relied on to take. */
export function describe(model: string): ModelInfo {
  if (Object.hasOwn(MODELS, model)) return MODELS[model]!;
  const major = /^gpt-(\d+)/.exec(model)?.[1] ?? 0;
  if (Number(major) < 5 || model.includes("-chat")) return { window: 128_000, reasoning: [], ...SEES };
  const info: ModelInfo = { window: 272_000, reasoning: ["low", "medium", "high"], ...SEES };
  return isGpt56OrLater(model) ? { ...info, ...SINCE_5_6 } : info;
}

export function describeOnPlan(model: string): ModelInfo {
  const { window, reasoning, options } = describe(model);
  return { window: Math.min(window, PLAN_WINDOW), reasoning, options, ...SEES, price: { input: 0, output: 0 } };
}

export const PLAN_MODELS = Object.fromEntries(Object.keys(MODELS).map((model) => [model, describeOnPlan(model)]));
