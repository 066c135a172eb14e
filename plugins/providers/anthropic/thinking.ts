// Maps Annal's reasoning scale to the nearest setting that a model accepts.
import type Anthropic from "@anthropic-ai/sdk";
import type { Reasoning } from "../../../core/index.ts";
import { type Effort, EFFORTS, type ModelSpec } from "./models.ts";

type ThinkingSettings = Pick<Anthropic.MessageCreateParams, "thinking" | "output_config">;

const BUDGETS = { minimal: 1024, low: 4000, medium: 10_000, high: 20_000, xhigh: 32_000, max: 64_000 };

/** With no level chosen, the model's own default effort applies. */
export function thinkingFor(reasoning: Reasoning | undefined, spec: ModelSpec): ThinkingSettings {
  if (spec.thinking === "none") return {};
  if (spec.thinking === "budget") return budgetFor(reasoning, spec.output);
  if (spec.thinking === "optional" && reasoning === "off") return { thinking: { type: "disabled" } };
  // Without `summarized`, what the model says between its calls may be hidden.
  const thinking = { type: "adaptive", display: "summarized" } as const;
  const effort = reasoning && nearestEffort(reasoning, spec.efforts);
  return effort ? { thinking, output_config: { effort } } : { thinking };
}

/** The highest that is not above the level, or else the lowest. */
function nearestEffort(reasoning: Reasoning, accepted: readonly Effort[]): Effort | undefined {
  const level = EFFORTS.findIndex((effort) => effort === reasoning);
  const inOrder = EFFORTS.filter((effort) => accepted.includes(effort));
  return inOrder.findLast((effort) => EFFORTS.indexOf(effort) <= level) ?? inOrder[0];
}

/** Half of the output limit is left for the answer. */
function budgetFor(reasoning: Reasoning | undefined, output: number): ThinkingSettings {
  if (!reasoning || reasoning === "off") return {};
  const budget = Math.min(BUDGETS[reasoning], Math.floor(output / 2));
  return budget < BUDGETS.minimal ? {} : { thinking: { type: "enabled", budget_tokens: budget } };
}
