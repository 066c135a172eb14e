// Turns Annal's request into a body for /api/chat.
import type { ChatRequest, Message, Tool, ToolCall } from "ollama/browser";
import { isObject } from "annal/plugin";
import type { Call, Entry, ModelRequest, ToolSpec } from "annal/plugin";
import { parseArguments } from "../../lib/requests.ts";

/** These fields are the server's, and are missing from the SDK's types. */
type Body = ChatRequest & { stream: true; truncate: boolean; shift: boolean };
export type IdentifiedCall = ToolCall & { id?: string };

export function bodyOf(request: ModelRequest): Body {
  const { model, system, tools, entries, info } = request;
  const calls = new Map<string, string>();
  const messages = entries.map((entry) => messageOf(entry, calls));
  return {
    model,
    stream: true,
    // Otherwise the server silently drops the start of a long prompt, and again when a reply fills the window.
    truncate: false,
    shift: false,
    options: { num_ctx: info.window, num_predict: info.output },
    think: thinkOf(request),
    tools: tools.length > 0 ? tools.map(toolOf) : undefined,
    messages: system.trim() ? [{ role: "system", content: system }, ...messages] : messages,
  };
}

/** A level is sent only to a model that has several. */
function thinkOf({ reasoning, info }: ModelRequest): Body["think"] {
  if (!reasoning) return undefined;
  if (reasoning === "off") return false;
  const levels = info.reasoning?.filter((level) => level !== "off") ?? [];
  if (levels.length < 2) return true;
  if (reasoning === "minimal") return "low";
  return reasoning === "xhigh" || reasoning === "max" ? "high" : reasoning;
}

/** `names` collects each call's tool by its id, since most templates know a result by that name. */
function messageOf(entry: Entry, names: Map<string, string>): Message & { tool_call_id?: string } {
  // The SDK would try a string as a path.
  const images = entry.role === "assistant" ? undefined : entry.files?.map(({ data }) => Buffer.from(data, "base64"));
  if (entry.role === "user") return { role: "user", content: entry.parts.map(({ text }) => text).join(""), images };
  if (entry.role === "tool") {
    const content = entry.text.trim() ? entry.text : "(no output)";
    return { role: "tool", content, images, tool_name: names.get(entry.callId), tool_call_id: entry.callId };
  }
  for (const { id, name } of entry.calls) names.set(id, name);
  const thinking = entry.replay as string | undefined;
  return { role: "assistant", content: entry.text, thinking, tool_calls: entry.calls.map(callOf) };
}

function callOf({ id, name, arguments: written }: Call): IdentifiedCall {
  return { id, function: { name, arguments: parseArguments(written) ?? {} } };
}

function toolOf({ name, description, input }: ToolSpec): Tool {
  return { type: "function", function: { name, description, parameters: schemaOf(input) } };
}

/** JSON Schema allows `true` for "anything", on which the server refuses the whole request. */
function schemaOf(schema: unknown): Record<string, unknown> {
  if (!isObject(schema)) return {};
  const copy = { ...schema };
  if (Array.isArray(schema.anyOf)) copy.anyOf = schema.anyOf.map(schemaOf);
  if (isObject(schema.properties)) {
    const properties = Object.entries(schema.properties).map(([name, each]) => [name, schemaOf(each)]);
    copy.properties = Object.fromEntries(properties);
  }
  return copy;
}
