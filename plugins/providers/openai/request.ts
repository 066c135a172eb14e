// Turns Annal's request into a body that the Responses API accepts.
import type { OpenAI } from "openai/client";
import { copyJson, type Entry, type ModelRequest, type Part, sha256, type ToolSpec } from "../../../core/index.ts";

export type Body = OpenAI.Responses.ResponseCreateParamsStreaming;
type Item = OpenAI.Responses.ResponseInputItem;

/** A plan takes functions only inside a namespace. */
const NAMESPACE = "annal";
/** A cache entry is read only at a breakpoint in its own place, so the earlier places of a moving point are marked too. */
const LOOK_BACK = 20;

export function bodyForKey(request: ModelRequest): Body {
  const { info, oneOff, session } = request;
  const marks = info.options?.cacheBreakpoints === true;
  return {
    ...commonBody(request, { marks }),
    max_output_tokens: info.output,
    // The session's id is a public key, which its owner may have published.
    prompt_cache_key: sha256(session),
    // Otherwise the server adds a breakpoint of its own at the request's end.
    prompt_cache_options: marks && oneOff ? { mode: "explicit" } : undefined,
  };
}

/** A plan refuses an output limit and every cache option. */
export function bodyForPlan(request: ModelRequest): Body {
  return commonBody(request, { marks: false, namespace: NAMESPACE });
}

interface Framing {
  marks: boolean;
  namespace?: string;
}

function commonBody(request: ModelRequest, framing: Framing): Body {
  const { model, system, entries, noCalls } = request;
  const { marks, namespace } = framing;
  // Not `instructions`, which newer models read after the input, where no cache reaches.
  const prompt: Item[] = system.trim()
    ? [{ role: "developer", content: contentOf([{ text: system, cache: true }], marks) }]
    : [];
  const functions = request.tools.map(functionOf);
  const tools: Body["tools"] = namespace
    ? [{ type: "namespace", name: namespace, description: "The tools of this chat.", tools: functions }]
    : functions;
  const reasoning = reasoningOf(request);
  return wellFormed({
    model,
    stream: true,
    store: false,
    reasoning,
    include: reasoning && ["reasoning.encrypted_content"],
    tools: functions.length > 0 ? tools : undefined,
    tool_choice: functions.length > 0 && noCalls ? "none" : undefined,
    input: [...prompt, ...entries.flatMap((entry) => itemsOf(entry, framing))],
  });
}

/** With no level chosen, the model's own default effort applies. */
function reasoningOf({ reasoning, info, oneOff }: ModelRequest): Body["reasoning"] {
  if (info.reasoning?.length === 0) return undefined;
  if (reasoning === "off") return { effort: "none" };
  const isShown = !oneOff && info.options?.reasoningSummary !== false;
  return {
    effort: reasoning,
    summary: isShown ? "auto" : undefined,
    context: info.options?.reasoningContext ? "all_turns" : undefined,
  };
}

function itemsOf(entry: Entry, { marks, namespace }: Framing): Item[] {
  if (entry.role === "user") return [{ role: "user", content: contentOf(entry.parts, marks) }];
  if (entry.role === "tool") return [{ type: "function_call_output", call_id: entry.callId, output: entry.text }];
  if (entry.replay) return entry.replay as Item[];
  const { text, calls } = entry;
  return [
    ...(text.trim() ? [{ role: "assistant", content: text } as const] : []),
    ...calls.map(({ id, ...call }): Item => ({ type: "function_call", call_id: id, namespace, ...call })),
  ];
}

function contentOf(parts: Part[], marks: boolean): OpenAI.Responses.ResponseInputText[] {
  const lastPoint = parts.findLastIndex(({ cache }) => cache);
  return parts.map(({ text, cache }, at) => {
    const isMarked = marks && (cache || (at < lastPoint && at >= lastPoint - LOOK_BACK));
    return { type: "input_text", text, prompt_cache_breakpoint: isMarked ? { mode: "explicit" } : undefined };
  });
}

/** The API refuses these keywords at a schema's root, so they go into the description. Core still enforces them. */
function functionOf({ name, description, input }: ToolSpec): OpenAI.Responses.FunctionTool & { description: string } {
  const { anyOf, oneOf, allOf, not, enum: choices, ...schema } = input;
  const rule = JSON.stringify({ anyOf, oneOf, allOf, not, enum: choices });
  return {
    type: "function",
    name,
    description: rule === "{}" ? description : `${description}\nThe input must also match this JSON Schema: ${rule}`,
    parameters: { properties: {}, ...schema, type: "object" },
    // Strict mode would make every optional field required.
    strict: false,
  };
}

/** One lone surrogate anywhere fails the whole request. */
const wellFormed = (body: Body): Body => copyJson(body, (text) => text.toWellFormed());
