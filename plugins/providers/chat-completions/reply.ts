// Builds a reply from the stream's chunks.
import { type Entry, failure, type Reply, type ReplyStream, type Source, type Usage } from "annal/plugin";
import { checkedText, cutShort, windowFull } from "../../lib/streams.ts";
import { CallCollector, type CallFragment } from "./calls.ts";
import type { Dialect, Replay } from "./request.ts";
import { ThinkTags } from "./think-tags.ts";

/** One of OpenRouter's `reasoning_details`, or a fragment of one. */
interface Detail {
  type?: string;
  index?: number;
  text?: string | null;
  summary?: string | null;
  signature?: string | null;
}

/** Mistral's form of content, in place of a string. */
interface ContentPart {
  text?: string;
  thinking?: ContentPart[];
}

interface Delta {
  content?: string | ContentPart[] | null;
  refusal?: string | null;
  reasoning?: string | null;
  reasoning_content?: string | null;
  reasoning_details?: Detail[] | null;
  tool_calls?: CallFragment[] | null;
  annotations?: { url_citation?: Source }[] | null;
}

interface WireUsage {
  prompt_tokens?: number;
  completion_tokens?: number;
  prompt_tokens_details?: { cached_tokens?: number; cache_write_tokens?: number } | null;
  cost?: number;
  server_tool_use?: { web_search_requests?: number } | null;
  is_byok?: boolean;
  cost_details?: { upstream_inference_cost?: number | null };
}

export interface Chunk {
  choices?: { delta?: Delta | null; finish_reason?: string | null; native_finish_reason?: string | null }[] | null;
  system_fingerprint?: string | null;
  usage?: WireUsage | null;
}

const CUT = /^(?:length|max_tokens|max_output_tokens|model_length)$/i;
const REFUSED = /^(?:content_filter|refusal|safety|sensitive|prohibited_content|recitation|blocklist|spii)\b/i;
const BROKEN = /^(?:malformed_|unexpected_tool_call)/i;
/** OpenRouter may report each of these as `stop` or `tool_calls`. */
const UNFINISHED = new RegExp([CUT, REFUSED, BROKEN].map(({ source }) => source).join("|"), "i");

export class ReplyReader {
  /** Set once the reply is complete. The SDK reports no error when a stream is cut. */
  finishReason: string | undefined;
  usage: Usage | undefined;
  promptTokens: number | undefined;
  fingerprint: string | undefined;
  /** The vendor's own reason, which OpenRouter passes on beside a simplified one. */
  private nativeReason = "";
  private text = "";
  private textWithTags = "";
  private refusal = "";
  private searches = 0;
  private readonly sources: Source[] = [];
  private readonly reasoning: Record<string, string> = {};
  private readonly details: Detail[] = [];
  private readonly calls = new CallCollector();
  private readonly tags = new ThinkTags({
    thinking: (delta) => this.stream.thinking(delta),
    text: (delta) => {
      this.text += delta;
      this.stream.text(delta);
    },
  });

  constructor(
    private readonly dialect: Dialect,
    private readonly stream: ReplyStream,
  ) {}

  take({ choices, usage, system_fingerprint: fingerprint }: Chunk): void {
    this.stream.started();
    const choice = choices?.[0];
    if (choice?.delta) this.extend(choice.delta);
    this.finishReason ||= choice?.finish_reason || undefined;
    this.nativeReason ||= choice?.native_finish_reason ?? "";
    this.fingerprint ||= fingerprint ?? undefined;
    if (!usage) return;
    this.searches = usage.server_tool_use?.web_search_requests ?? 0;
    this.promptTokens = usage.prompt_tokens;
    this.usage = usageOf(this.dialect, usage);
    this.stream.usage(this.usage);
  }

  reply(earlier: Entry[]): Reply {
    if (!this.finishReason) throw cutShort("the server");
    const reason = UNFINISHED.test(this.nativeReason) ? this.nativeReason : this.finishReason;
    const stop = this.refusal ? "refusal" : stopOf(reason);
    const explanation = stop === "refusal" ? this.refusal || reason : undefined;
    this.tags.flush();
    const replay: Replay = {
      fields: this.details.length > 0 ? { reasoning_details: this.details } : this.reasoning,
      text: this.tags.found ? this.textWithTags : undefined,
      extras: this.calls.extras,
      promptTokens: this.promptTokens,
    };
    const calls = this.calls.calls(earlier);
    if (stop === "end" && calls.some(({ name }) => !name)) throw new TypeError("A call has no name.");
    const count = this.searches || Math.sign(this.sources.length);
    const searched = count > 0 && { searched: { count, sources: this.sources } };
    return { text: this.text, calls, stop, explanation, usage: this.usage, replay, ...searched };
  }

  private extend(delta: Delta): void {
    // A server that sends both names sends the same words twice.
    const name = delta.reasoning_content ? "reasoning_content" : "reasoning";
    if (delta[name]) this.reasoning[name] = (this.reasoning[name] ?? "") + checkedText(delta[name]);
    if (delta.reasoning_content === "") this.reasoning.reasoning_content ??= "";
    const details = delta.reasoning_details ?? [];
    const thinking = delta[name] || details.map(({ text, summary }) => text ?? summary ?? "").join("");
    if (thinking) this.stream.thinking(thinking);
    for (const detail of details) this.addDetail(detail);

    for (const part of Array.isArray(delta.content) ? delta.content : [{ text: delta.content ?? "" }]) {
      for (const { text } of part.thinking ?? []) this.stream.thinking(checkedText(text));
      this.textWithTags += checkedText(part.text ?? "");
      this.tags.add(part.text ?? "");
    }
    for (const { url_citation: cited } of delta.annotations ?? [])
      if (cited) this.sources.push({ url: cited.url, title: cited.title });
    this.refusal += checkedText(delta.refusal ?? "");
    for (const fragment of delta.tool_calls ?? []) this.calls.add(fragment);
  }

  /** A block must go back whole, with its signature, which comes last. Encrypted ones arrive whole. */
  private addDetail(detail: Detail): void {
    const last = this.details.at(-1);
    const field = detail.type === "reasoning.summary" ? "summary" : "text";
    const continues = last && last.type === detail.type && last.index === detail.index && !last.signature;
    if (!continues || detail.type === "reasoning.encrypted") return void this.details.push(detail);
    const given = Object.entries(detail).filter(([, value]) => value !== null);
    Object.assign(last, Object.fromEntries(given), { [field]: (last[field] ?? "") + (detail[field] ?? "") });
  }
}

/** Only OpenRouter's `cost` is known to be in dollars. With the user's own key, the vendor bills its part apart. */
function usageOf(dialect: Dialect, usage: WireUsage): Usage {
  const cacheRead = usage.prompt_tokens_details?.cached_tokens ?? 0;
  const cacheWrite = usage.prompt_tokens_details?.cache_write_tokens ?? 0;
  const input = (usage.prompt_tokens ?? 0) - cacheRead - cacheWrite;
  const upstream = (usage.is_byok && usage.cost_details?.upstream_inference_cost) || 0;
  const cost = dialect === "openrouter" && typeof usage.cost === "number" ? usage.cost + upstream : undefined;
  return { input, output: usage.completion_tokens ?? 0, cacheRead, cacheWrite, cost };
}

function stopOf(reason: string): Reply["stop"] {
  if (/^(stop|stop_sequence|end_turn|eos|eos_token|tool_calls?|tool_use|function_call)$/i.test(reason)) return "end";
  if (CUT.test(reason)) return "length";
  if (REFUSED.test(reason)) return "refusal";
  if (reason === "model_context_window_exceeded") throw windowFull();
  const name = String(reason).replace(/\W/g, "").slice(0, 60);
  throw failure("passing", `The server broke off its reply (${name}); try again.`);
}
