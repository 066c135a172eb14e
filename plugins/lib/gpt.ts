// Limits and cache rules of OpenAI's models, whether they are reached directly or through OpenRouter.
import type { Part } from "annal/plugin";

export const GPT_CACHE_SECONDS = 1800;
/** The output limit counts against the rate limit, so a summary or a verdict does not ask for the model's maximum. */
export const ONE_OFF_OUTPUT = 16_384;
const LOOK_BACK = 20;

/** Cache breakpoints and `reasoning.context` came with gpt-5.6. */
export function isGpt56OrLater(model: string): boolean {
  const [, major = 0, minor = 0] = /^gpt-(\d+)(?:\.(\d+))?/.exec(model) ?? [];
  return Number(major) > 5 || (Number(major) === 5 && Number(minor) >= 6);
}

/**
 * The parts to mark as cache breakpoints. OpenAI finds a cache entry only at a breakpoint in the position where it was
 * written, so the parts just before the last cache point, where earlier requests had theirs, are marked too.
 */
export function breakpointsOf(parts: Part[]): Part[] {
  const last = parts.findLastIndex(({ cache }) => cache);
  return parts.filter(({ cache }, at) => cache || (at < last && at >= last - LOOK_BACK));
}
