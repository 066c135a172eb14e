// Turns Annal's request into a body that the Responses API accepts.
import type { OpenAI } from "openai/client";
import {
  type Entry,
  type ModelFile,
  type ModelRequest,
  type Part,
  PDF_TYPE,
  sha256,
  type ToolSpec,
} from "annal/plugin";
import { breakpointsOf, ONE_OFF_OUTPUT } from "../../lib/gpt.ts";
import {
  captionOf,
  dataUrlOf,
  MAX_SEARCHES,
  pdfNameOf,
  validArguments,
  validToolName,
  wellFormed,
} from "../../lib/requests.ts";
import { portableTool } from "../../lib/tool-schema.ts";

export type Body = OpenAI.Responses.ResponseCreateParamsStreaming;
type Item = OpenAI.Responses.ResponseInputItem;

/** A plan takes functions only inside a namespace. */
const NAMESPACE = "annal";

export function bodyForKey(request: ModelRequest): Body {
  const { info, oneOff, session } = request;
  const marks = info.options?.cacheBreakpoints === true;
  return {
    ...commonBody(request, { marks }),
    max_output_tokens: oneOff ? Math.min(info.output ?? Infinity, ONE_OFF_OUTPUT) : info.output,
    ...(request.search && { max_tool_calls: MAX_SEARCHES }),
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
    ...(request.search && { tools: [{ type: "web_search" }], include: ["web_search_call.action.sources"] }),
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
  const files = entry.role === "assistant" ? [] : (entry.files ?? []).flatMap(contentOfFile);
  if (entry.role === "user") return [{ role: "user", content: [...contentOf(entry.parts, marks), ...files] }];
  if (entry.role === "tool") {
    const output = files.length > 0 ? [{ type: "input_text" as const, text: entry.text }, ...files] : entry.text;
    return [{ type: "function_call_output", call_id: entry.callId, output }];
  }
  if (entry.replay) return (entry.replay as Item[]).map(validItem);
  const { text, calls } = entry;
  return [
    ...(text.trim() ? [{ role: "assistant", content: text } as const] : []),
    ...calls.map(({ id, ...call }): Item => validItem({ type: "function_call", call_id: id, namespace, ...call })),
  ];
}

function validItem(item: Item): Item {
  if (item.type !== "function_call") return item;
  return { ...item, name: validToolName(item.name), arguments: validArguments(item.arguments) };
}

function contentOf(parts: Part[], marks: boolean): OpenAI.Responses.ResponseInputText[] {
  const marked = new Set(marks ? breakpointsOf(parts) : []);
  return parts.map((part) => ({
    type: "input_text",
    text: part.text,
    prompt_cache_breakpoint: marked.has(part) ? { mode: "explicit" } : undefined,
  }));
}

function contentOfFile(file: ModelFile): OpenAI.Responses.ResponseInputContent[] {
  return [
    { type: "input_text", text: captionOf(file) },
    file.type === PDF_TYPE
      ? { type: "input_file", filename: pdfNameOf(file), file_data: dataUrlOf(file) }
      : { type: "input_image", image_url: dataUrlOf(file), detail: "auto" },
  ];
}

function functionOf(tool: ToolSpec): OpenAI.Responses.FunctionTool & { description: string } {
  const { name, description, input } = portableTool(tool);
  // Strict mode would make every optional field required.
  return { type: "function", name, description, parameters: input, strict: false };
}
