// The OpenRouter models that need no look-up, as of December 2026. It reports costs itself, so there are no prices.
import type { ModelInfo, Reasoning } from "../../../core/index.ts";

const EFFORTS: Reasoning[] = ["low", "medium", "high", "xhigh", "max"];

export const CLAUDE_CACHE_SECONDS = 300;

export const isClaude = (model: string): boolean => /^~?anthropic\//.test(model);

const claude = (reasoning: Reasoning[]): ModelInfo => ({
  window: 1_000_000,
  cacheSeconds: CLAUDE_CACHE_SECONDS,
  reasoning,
});

export const OPENROUTER_MODELS: Record<string, ModelInfo> = {
  "anthropic/claude-fable-5.2": claude(EFFORTS),
  "anthropic/claude-opus-5.6": claude(EFFORTS),
  "anthropic/claude-sonnet-5.6": claude(EFFORTS),
  "anthropic/claude-haiku-5.5": claude(["off", ...EFFORTS]),
};
