// Turns Annal's request into a body for Chat Completions.
import { type Call, type Entry, type ModelFile, type ModelRequest, type Part, PDF_TYPE } from "annal/plugin";
import type { Reasoning, ToolSpec } from "annal/plugin";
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
import { isClaude, takesBreakpoints } from "./models.ts";

export type Dialect = "openrouter" | "compatible";

/** The fields of a reply that the next request must send back, under the server's own names. */
export interface Replay {
  fields: Record<string, unknown>;
  /** The text with the thinking that stood in it. */
  text?: string;
  /** Gemini signs its thinking in `extra_content`, one for each call. */
  extras: unknown[];
  /** Not sent back. It is compared with the next request's count. */
  promptTokens?: number;
}

/** A file is sent just before the text of its part. */
type Piece = Part & { file?: ModelFile };

interface Message {
  role: "system" | "user" | "assistant" | "tool";
  parts: Piece[];
  fields?: object;
}

/** The parts that end a cached prefix, and the field that says so. */
interface Marks {
  parts: Set<Part>;
  field: object;
}

const MAX_MARKS = 4;
const WEB_SEARCH = { type: "openrouter:web_search", parameters: { max_uses: MAX_SEARCHES } };
const AFTER_RESULTS = "I have the results.";
const FILES_OF_RESULTS = "[Annal] These files belong to the results above. They are not from the user.";

export function bodyOf(dialect: Dialect, request: ModelRequest): Record<string, unknown> {
  const messages = messagesOf(request, dialect === "compatible" || request.model.startsWith("mistralai/"));
  const marks = dialect === "openrouter" ? marksOf(messages, request) : undefined;
  const hasTools = request.tools.length > 0;
  // DeepSeek refuses an assistant's message without this field, once it has sent the field itself.
  const thinks = messages.some(({ fields }) => fields && "reasoning_content" in fields);
  const skipsEnd = dialect === "openrouter" && request.oneOff && takesBreakpoints(request.model);
  return wellFormed({
    model: request.model,
    stream: true,
    stream_options: { include_usage: true },
    max_tokens: outputLimitOf(dialect, request),
    ...reasoningFor(dialect, request.reasoning),
    // Otherwise OpenAI adds a breakpoint of its own at the request's end.
    prompt_cache_options: skipsEnd ? { mode: "explicit" } : undefined,
    tools: hasTools ? request.tools.map(toolOf) : request.search ? [WEB_SEARCH] : undefined,
    tool_choice: hasTools && request.noCalls ? "none" : undefined,
    messages: messages.map(({ role, parts, fields }) => ({
      role,
      content: contentOf(parts, marks),
      reasoning_content: thinks && role === "assistant" ? "" : undefined,
      ...fields,
    })),
  });
}

/** With no limit, OpenRouter holds back credit for the model's longest reply. */
function outputLimitOf(dialect: Dialect, { info, oneOff }: ModelRequest): number | undefined {
  if (!oneOff || (dialect === "compatible" && !info.output)) return info.output;
  return Math.min(info.output ?? Math.floor(info.window / 4), ONE_OFF_OUTPUT);
}

function reasoningFor(dialect: Dialect, level: Reasoning | undefined): object {
  if (!level) return {};
  if (dialect === "compatible") return { reasoning_effort: level === "off" ? "none" : level };
  return { reasoning: level === "off" ? { enabled: false } : { effort: level } };
}

const partsOf = (text: string): Part[] => (text.trim() ? [{ text }] : []);

/**
 * Neighbouring messages of the user's are joined, since many chat templates insist that the roles alternate. Mistral's
 * also refuse the user's message right after a tool's result, so with `strictOrder` the assistant speaks between them.
 */
function messagesOf({ system, entries }: ModelRequest, strictOrder: boolean): Message[] {
  const messages: Message[] = system.trim() ? [{ role: "system", parts: [{ text: system, cache: true }] }] : [];
  for (const message of withFilesAfterResults(entries).flatMap(messageOf)) {
    const last = messages.at(-1);
    if (strictOrder && message.role === "user" && last?.role === "tool") {
      messages.push({ role: "assistant", parts: [{ text: AFTER_RESULTS }] });
    }
    if (message.role === "user" && last?.role === "user")
      last.parts = [...last.parts, { text: "\n\n" }, ...message.parts];
    else messages.push(message);
  }
  return messages;
}

/** A tool's message holds only text, so its files follow the step's last result, in a message of the user's. */
function withFilesAfterResults(entries: Entry[]): Entry[] {
  const files: ModelFile[] = [];
  return entries.flatMap((entry, at): Entry[] => {
    if (entry.role === "tool") files.push(...(entry.files ?? []));
    if (files.length === 0 || entries[at + 1]?.role === "tool") return [entry];
    return [entry, { role: "user", parts: [{ text: FILES_OF_RESULTS }], files: files.splice(0) }];
  });
}

/** Text follows each file, since only text can hold a cache mark. */
const piecesOf = (file: ModelFile): Piece[] => [{ text: captionOf(file) }, { text: "[End]", file }];

function messageOf(entry: Entry): Message[] {
  if (entry.role === "user")
    return [{ role: "user", parts: [...entry.parts, ...(entry.files ?? []).flatMap(piecesOf)] }];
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

function callOf({ id, name, arguments: written }: Call, extra: unknown): object {
  const called = { name: validToolName(name), arguments: validArguments(written) };
  return { id, type: "function", function: called, extra_content: extra };
}

function marksOf(messages: Message[], { model, oneOff }: ModelRequest): Marks | undefined {
  if (takesBreakpoints(model)) {
    const marked = messages.flatMap((message) => breakpointsOf(message.parts));
    return { parts: new Set(marked), field: { prompt_cache_breakpoint: { mode: "explicit" } } };
  }
  if (!isClaude(model)) return undefined;
  // Anthropic takes four marks. These save the most: the system prompt, the request's end, and the latest points.
  const parts = messages.flatMap((message) => message.parts);
  const system = messages[0]?.role === "system" ? parts.slice(0, 1) : [];
  const points = parts.filter(({ cache }) => cache).reverse();
  const byPriority = new Set([...system, ...(oneOff ? [] : parts.slice(-1)), ...points]);
  return { parts: new Set([...byPriority].slice(0, MAX_MARKS)), field: { cache_control: { type: "ephemeral" } } };
}

/** One string where no mark is needed: some servers take nothing else, and others put newlines between parts. */
function contentOf(parts: Piece[], marks: Marks | undefined): string | object[] | null {
  if (parts.length === 0) return null;
  if (!marks && !parts.some(({ file }) => file)) return parts.map(({ text }) => text).join("");
  return parts
    .filter(({ text }) => text.trim())
    .flatMap((part) => [
      ...(part.file ? [contentOfFile(part.file)] : []),
      { type: "text", text: part.text, ...(marks?.parts.has(part) && marks.field) },
    ]);
}

function contentOfFile(file: ModelFile): object {
  if (file.type === PDF_TYPE) return { type: "file", file: { filename: pdfNameOf(file), file_data: dataUrlOf(file) } };
  return { type: "image_url", image_url: { url: dataUrlOf(file) } };
}

function toolOf(tool: ToolSpec): object {
  const { name, description, input } = portableTool(tool);
  return { type: "function", function: { name, description, parameters: input } };
}
