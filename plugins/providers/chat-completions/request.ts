// Turns Annal's request into a body for Chat Completions.
import { isObject, quietly } from "../../../core/index.ts";
import type { Call, Entry, JsonObject, ModelRequest, Part, Reasoning, ToolSpec } from "../../../core/index.ts";
import { isClaude } from "./models.ts";

export type Dialect = "openrouter" | "compatible";

/** What goes back on a reply's message, under the names that it came with. */
export interface Replay {
  fields: Record<string, unknown>;
  /** The text with the thinking that stood in it. */
  text?: string;
  /** Gemini signs its thinking in `extra_content`, one for each call. */
  extras: unknown[];
}

interface Message {
  role: "system" | "user" | "assistant" | "tool";
  parts: Part[];
  fields?: object;
}

const MAX_MARKS = 4;

export function bodyOf(dialect: Dialect, request: ModelRequest): object {
  const messages = messagesOf(request);
  const marks = dialect === "openrouter" && isClaude(request.model) ? marksOf(messages, request) : undefined;
  const hasTools = request.tools.length > 0;
  return {
    model: request.model,
    stream: true,
    stream_options: { include_usage: true },
    max_tokens: request.info.output,
    ...reasoningFor(dialect, request.reasoning),
    tools: hasTools ? request.tools.map(toolOf) : undefined,
    tool_choice: hasTools && request.noCalls ? "none" : undefined,
    messages: messages.map(({ role, parts, fields }) => ({ role, content: contentOf(parts, marks), ...fields })),
  };
}

function reasoningFor(dialect: Dialect, level: Reasoning | undefined): object {
  if (!level) return {};
  if (dialect === "compatible") return { reasoning_effort: level === "off" ? "none" : level };
  return { reasoning: level === "off" ? { enabled: false } : { effort: level } };
}

const partsOf = (text: string): Part[] => (text.trim() ? [{ text }] : []);

/** Neighbouring messages of the user's are joined, since many chat templates insist that the roles alternate. */
function messagesOf({ system, entries }: ModelRequest): Message[] {
  const messages: Message[] = system.trim() ? [{ role: "system", parts: [{ text: system }] }] : [];
  for (const message of entries.flatMap(messageOf)) {
    const last = messages.at(-1);
    if (message.role === "user" && last?.role === "user")
      last.parts = [...last.parts, { text: "\n\n" }, ...message.parts];
    else messages.push(message);
  }
  return messages;
}

function messageOf(entry: Entry): Message[] {
  if (entry.role === "user") return [{ role: "user", parts: entry.parts }];
  if (entry.role === "tool") {
    const text = entry.text.trim() ? entry.text : "(no output)";
    return [{ role: "tool", parts: [{ text }], fields: { tool_call_id: entry.callId } }];
  }
  const replay = entry.replay as Replay | undefined;
  const parts = partsOf(replay?.text ?? entry.text);
  const calls = entry.calls.map((call, index) => callOf(call, replay?.extras[index]));
  if (parts.length === 0 && calls.length === 0) return [];
  const fields = { ...replay?.fields, tool_calls: calls.length > 0 ? calls : undefined };
  return [{ role: "assistant", parts, fields }];
}

/** Servers parse old arguments to fill their template, and fail if they cannot. The result has said what was wrong. */
function callOf({ id, name, arguments: written }: Call, extra: unknown): object {
  const called = { name, arguments: isJsonObject(written) ? written : "{}" };
  return { id, type: "function", function: called, extra_content: extra };
}

export const isJsonObject = (text: string): boolean => isObject(quietly((): unknown => JSON.parse(text)));

/** Anthropic takes four marks. These save the most: the system prompt, the request's end, and the latest points. */
function marksOf(messages: Message[], { oneOff }: ModelRequest): Set<Part> {
  const parts = messages.flatMap((message) => message.parts);
  const system = messages[0]?.role === "system" ? parts.slice(0, 1) : [];
  const points = parts.filter(({ cache }) => cache).reverse();
  return new Set([...new Set([...system, ...(oneOff ? [] : parts.slice(-1)), ...points])].slice(0, MAX_MARKS));
}

/** One string where no mark is needed: some servers take nothing else, and others put newlines between parts. */
function contentOf(parts: Part[], marks: Set<Part> | undefined): string | object[] | null {
  if (parts.length === 0) return null;
  if (!marks) return parts.map(({ text }) => text.toWellFormed()).join("");
  return parts
    .filter(({ text }) => text.trim())
    .map((part) => ({
      type: "text",
      text: part.text.toWellFormed(),
      cache_control: marks.has(part) ? { type: "ephemeral" } : undefined,
    }));
}

/** Vendors refuse a combinator at a schema's root, so that goes into the description. Core still enforces it. */
function toolOf({ name, description, input }: ToolSpec): object {
  const { anyOf, oneOf, allOf, ...schema } = input;
  const rule = JSON.stringify({ anyOf, oneOf, allOf });
  const parameters: JsonObject = { properties: {}, ...schema, type: "object" };
  const told = rule === "{}" ? description : `${description}\nThe input must also match this JSON Schema: ${rule}`;
  return { type: "function", function: { name, description: told, parameters } };
}
