// Turns a reasoning level into the API's thinking settings.
import type Anthropic from "@anthropic-ai/sdk";
import type { ModelRequest, Reasoning } from "annal/plugin";

type ThinkingSettings = Pick<Anthropic.MessageCreateParams, "thinking" | "output_config">;

const BUDGETS = { minimal: 1024, low: 4000, medium: 10_000, high: 20_000, xhigh: 32_000, max: 64_000 };

/** With no level chosen, the model's own default effort applies. */
export function thinkingFor({ reasoning, info }: ModelRequest, outputLimit: number): ThinkingSettings {
  if (info.reasoning?.length === 0) return {};
  if (info.options?.thinking === "budget") return budgetFor(reasoning, outputLimit);
  if (reasoning === "off") return { thinking: { type: "disabled" } };
  // Without `summarized`, what the model says between its calls may be hidden.
  const thinking = { type: "adaptive", display: "summarized" } as const;
  return reasoning
    ? { thinking, output_config: { effort: reasoning === "minimal" ? "low" : reasoning } }
    : { thinking };
}

/** Half of the output limit is left for the answer. */
function budgetFor(reasoning: Reasoning | undefined, outputLimit: number): ThinkingSettings {
  if (!reasoning || reasoning === "off") return {};
  const budget = Math.min(BUDGETS[reasoning], Math.floor(outputLimit / 2));
  return budget < BUDGETS.minimal ? {} : { thinking: { type: "enabled", budget_tokens: budget } };
}
