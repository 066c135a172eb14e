// The OpenRouter models that need no look-up, as of December 2026. It reports costs itself, so there are no prices.
import type { ModelInfo, Reasoning } from "annal/plugin";
import { GPT_CACHE_SECONDS, isGpt56OrLater } from "../../lib/gpt.ts";

const EFFORTS: Reasoning[] = ["low", "medium", "high", "xhigh", "max"];

const CLAUDE_CACHE_SECONDS = 300;

export const isClaude = (model: string): boolean => /^~?anthropic\//.test(model);

/** An id such as `~openai/gpt-latest` stands for a current model. */
export const takesBreakpoints = (model: string): boolean =>
  model.startsWith("~openai/") || (model.startsWith("openai/") && isGpt56OrLater(model.slice("openai/".length)));

export function cacheSecondsOf(model: string): number | undefined {
  if (isClaude(model)) return CLAUDE_CACHE_SECONDS;
  return takesBreakpoints(model) ? GPT_CACHE_SECONDS : undefined;
}

const claude = (reasoning: Reasoning[]): ModelInfo => ({
  window: 1_000_000,
  cacheSeconds: CLAUDE_CACHE_SECONDS,
  reasoning,
  pictures: true,
  pdf: true,
});

export const OPENROUTER_MODELS: Record<string, ModelInfo> = {
  "anthropic/claude-fable-5.2": claude(EFFORTS),
  "anthropic/claude-opus-5.6": claude(EFFORTS),
  "anthropic/claude-sonnet-5.6": claude(EFFORTS),
  "anthropic/claude-haiku-5.5": claude(["off", ...EFFORTS]),
};
