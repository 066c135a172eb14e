// Turns Annal's request into a body that the Messages API accepts.
import type Anthropic from "@anthropic-ai/sdk";
import { type Call, type Entry, type ModelFile, type ModelRequest, PDF_TYPE } from "annal/plugin";
import type { Reasoning, ToolSpec } from "annal/plugin";
import { captionOf, MAX_SEARCHES, parseArguments, validToolName, wellFormed } from "../../lib/requests.ts";
import { portableTool } from "../../lib/tool-schema.ts";
import { UNKNOWN_MODEL } from "./models.ts";

type Content = Anthropic.TextBlockParam | Anthropic.ImageBlockParam | Anthropic.DocumentBlockParam;
type Markable = Content | Anthropic.ToolUseBlockParam | Anthropic.ToolResultBlockParam;
export type Block = Markable | Anthropic.ThinkingBlockParam | Anthropic.RedactedThinkingBlockParam;

interface Turn {
  role: "user" | "assistant";
  content: Block[];
}

type ThinkingSettings = Pick<Anthropic.MessageCreateParams, "thinking" | "output_config">;

const BUDGETS = { minimal: 1024, low: 4000, medium: 10_000, high: 20_000, xhigh: 32_000, max: 64_000 };
const MAX_MARKS = 4;
/** How many blocks a mark searches for an earlier cache entry. */
const LOOK_BACK = 20;

/** Called directly, it needs no code execution, which not every model or organization has. */
const WEB_SEARCH: Anthropic.WebSearchTool20260318 = {
  type: "web_search_20260318",
  name: "web_search",
  allowed_callers: ["direct"],
  max_uses: MAX_SEARCHES,
};

const isMarkable = (block: Block): block is Markable => block.type !== "thinking" && block.type !== "redacted_thinking";

/** The API refuses a blank block. */
export const textBlocks = (text: string): Anthropic.TextBlockParam[] => (text.trim() ? [{ type: "text", text }] : []);

/** Without `eager`, the API holds a call's arguments back until they are whole, which can outlast the idle timer. */
export function bodyOf(request: ModelRequest, eager = true): Anthropic.MessageCreateParamsStreaming {
  const outputLimit = request.info.output ?? UNKNOWN_MODEL.output;
  const system = textBlocks(request.system);
  const cachePoints: Markable[] = [];
  const messages = turnsOf(request.entries, cachePoints);
  const [end, earlierEnd] = request.oneOff ? [] : endsOf(messages);
  const byPriority = new Set([system[0], end, cachePoints.pop(), earlierEnd, ...cachePoints.reverse()]);
  for (const block of [...byPriority].filter((each) => each !== undefined).slice(0, MAX_MARKS)) {
    block.cache_control = { type: "ephemeral" };
  }

  const hasTools = request.tools.length > 0;
  return wellFormed({
    model: request.model,
    max_tokens: outputLimit,
    stream: true,
    ...thinkingFor(request, outputLimit),
    tools: hasTools ? request.tools.map((tool) => toolOf(tool, eager)) : request.search ? [WEB_SEARCH] : undefined,
    tool_choice: hasTools && request.noCalls ? { type: "none" } : undefined,
    system: system.length > 0 ? system : undefined,
    messages,
  });
}

/** Joins neighbours of one role. Adds to `cachePoints` the blocks of the parts that ask for one. */
function turnsOf(entries: Entry[], cachePoints: Markable[]): Turn[] {
  const turns: Turn[] = [];
  for (const entry of entries) {
    const role = entry.role === "assistant" ? "assistant" : "user";
    const content = blocksOf(entry, cachePoints);
    if (content.length === 0) continue;
    const last = turns.at(-1);
    if (last?.role === role) last.content.push(...content);
    else turns.push({ role, content });
  }
  const isResult = (block: Block): number => Number(block.type === "tool_result");
  for (const { content } of turns) content.sort((a, b) => isResult(b) - isResult(a));
  return turns;
}

function blocksOf(entry: Entry, cachePoints: Markable[]): Block[] {
  if (entry.role === "tool") {
    const text = entry.text.trim() ? entry.text : "(no output)";
    const result = { type: "tool_result", tool_use_id: entry.callId } as const;
    const files = (entry.files ?? []).flatMap(fileBlocks);
    // An error's content may only be text.
    if (entry.failed) return [{ ...result, content: text, is_error: true }, ...files];
    return [{ ...result, content: files.length > 0 ? [...textBlocks(text), ...files] : text }];
  }
  if (entry.role === "assistant") {
    // The blocks are copied, so that a cache mark does not stay on them for the next request.
    if (entry.replay) return (entry.replay as Block[]).map((block) => ({ ...block }));
    return [...textBlocks(entry.text), ...entry.calls.map(toolUseOf)];
  }
  const texts = entry.parts.flatMap(({ text, cache }) => {
    const blocks = textBlocks(text);
    if (cache) cachePoints.push(...blocks);
    return blocks;
  });
  return [...texts, ...(entry.files ?? []).flatMap(fileBlocks)];
}

function fileBlocks(file: ModelFile): Content[] {
  const source = { type: "base64", data: file.data } as const;
  const block: Content =
    file.type === PDF_TYPE
      ? { type: "document", source: { ...source, media_type: PDF_TYPE } }
      : { type: "image", source: { ...source, media_type: file.type as "image/png" } };
  return [...textBlocks(captionOf(file)), block];
}

export function toolUseOf({ id, name, arguments: written }: Call): Anthropic.ToolUseBlockParam {
  return { type: "tool_use", id, name: validToolName(name), input: parseArguments(written) ?? {} };
}

/** The last block, and the previous request's last if it is now further back than LOOK_BACK. */
function endsOf(turns: Turn[]): (Markable | undefined)[] {
  const lastOf = (some: Turn[]): Markable | undefined => some.flatMap(({ content }) => content).findLast(isMarkable);
  const stepBlocks = turns.slice(-2).reduce((count, { content }) => count + content.length, 0);
  return [lastOf(turns), stepBlocks >= LOOK_BACK ? lastOf(turns.slice(0, -2)) : undefined];
}

function toolOf(tool: ToolSpec, eager: boolean): Anthropic.Tool {
  const { name, description, input } = portableTool(tool);
  return { name, description, input_schema: { ...input, type: "object" }, eager_input_streaming: eager || undefined };
}

/** With no level chosen, the model's own default effort applies. */
function thinkingFor({ reasoning, info }: ModelRequest, outputLimit: number): ThinkingSettings {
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
