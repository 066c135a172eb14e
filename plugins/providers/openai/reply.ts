// Builds a reply from the stream's events.
import type { OpenAI } from "openai/client";
import { type Call, failure, type Reply, type ReplyStream, serverError, type Usage } from "annal/plugin";
import { checkedText } from "../../lib/streams.ts";

export type StreamEvent = OpenAI.Responses.ResponseStreamEvent;
type Output = OpenAI.Responses.ResponseOutputItem;
type Ending = OpenAI.Responses.ResponseCompletedEvent | OpenAI.Responses.ResponseIncompleteEvent;

const PARAGRAPH = "\n\n";

export class ReplyReader {
  /** The event that completed the reply. */
  private ending: Ending | undefined;
  private readonly items = new Map<number, Output>();
  /** The item or part that the latest delta of each kind belonged to. */
  private readonly lastPart: { text?: string; thinking?: string } = {};
  private usage: Usage | undefined;

  /** `cost` is given where it is known without a price list. */
  constructor(
    private readonly stream: ReplyStream,
    private readonly cost?: number,
  ) {}

  get ended(): boolean {
    return this.ending !== undefined;
  }

  /** Unknown types of event are passed over. */
  take(event: StreamEvent): void {
    switch (event.type) {
      // `response.created` comes before the prompt is read, and so before its cache entry exists.
      case "response.output_item.added":
        return this.stream.started();
      case "response.output_text.delta":
      case "response.refusal.delta":
        return this.show("text", `${event.output_index}`, event.delta);
      case "response.reasoning_summary_text.delta":
        return this.show("thinking", `${event.output_index} ${event.summary_index}`, event.delta);
      case "response.reasoning_text.delta":
        return this.show("thinking", `${event.output_index}`, event.delta);
      case "response.output_item.done":
        return void this.items.set(event.output_index ?? this.items.size, event.item);
      case "response.completed":
      case "response.incomplete":
        this.ending = event;
        return this.count(event.response.usage);
      case "response.failed":
        this.count(event.response.usage);
        throw refusalOf(undefined, event.response.error);
      case "error":
        throw refusalOf(undefined, event);
    }
  }

  reply(): Reply {
    const ending = this.ending!;
    // The last event may list no output, and where it does, its reasoning may lack the encrypted part.
    const byIndex = new Map([...(ending.response.output ?? []).entries(), ...this.items]);
    const items = [...byIndex].sort(([a], [b]) => a - b).map(([, item]) => item);
    const messages = items.flatMap((item) => (item.type === "message" ? [item.content] : []));
    const texts = messages.map((parts) => parts.map(textOf).join(""));
    const refusals = messages.flat().filter(({ type }) => type === "refusal");
    return {
      text: texts.filter(Boolean).join(PARAGRAPH),
      calls: items.flatMap(callsOf),
      stop: refusals.length > 0 ? "refusal" : stopOf(ending),
      explanation: refusals.map(textOf).join(" ") || ending.response.incomplete_details?.reason,
      usage: this.usage,
      replay: replayOf(items),
      ...searchesIn(items),
    };
  }

  private show(of: "text" | "thinking", part: string, delta: string): void {
    if (!checkedText(delta)) return;
    const isNewParagraph = (this.lastPart[of] ?? part) !== part;
    this.lastPart[of] = part;
    this.stream[of](isNewParagraph ? PARAGRAPH + delta : delta);
  }

  /** OpenAI's input includes what the cache served and took, and its output includes the reasoning. */
  private count(usage: OpenAI.Responses.ResponseUsage | undefined): void {
    if (!usage) return;
    const cacheRead = usage.input_tokens_details?.cached_tokens ?? 0;
    const cacheWrite = usage.input_tokens_details?.cache_write_tokens ?? 0;
    const input = usage.input_tokens - cacheRead - cacheWrite;
    this.usage = { input, output: usage.output_tokens, cacheRead, cacheWrite, cost: this.cost };
    this.stream.usage(this.usage);
  }
}

function textOf(part: OpenAI.Responses.ResponseOutputMessage["content"][number]): string {
  return part.type === "refusal" ? part.refusal : part.text;
}

function callsOf(item: Output): Call[] {
  return item.type === "function_call" ? [{ id: item.call_id, name: item.name, arguments: item.arguments }] : [];
}

/** Opening a page is a call of the same tool, but only a search is billed. The pages that the reply cites come first. */
function searchesIn(items: Output[]): Pick<Reply, "searched"> {
  const calls = items.flatMap((item) => (item.type === "web_search_call" && item.status !== "failed" ? [item] : []));
  if (calls.length === 0) return {};
  const searches = calls.flatMap(({ action }) => (action?.type === "search" ? [action] : []));
  const cited = items
    .flatMap((item) => (item.type === "message" ? item.content : []))
    .flatMap((part) => (part.type === "output_text" ? (part.annotations ?? []) : []))
    .flatMap((note) => (note.type === "url_citation" ? [{ url: note.url, title: note.title }] : []));
  const found = searches.flatMap(({ sources }) => sources ?? []).map(({ url }) => ({ url }));
  return { searched: { count: searches.length, sources: [...cited, ...found] } };
}

function stopOf({ type, response }: Ending): Reply["stop"] {
  if (type === "response.completed" && response.status !== "incomplete") return "end";
  const reason = response.incomplete_details?.reason;
  if (reason === "max_output_tokens") return "length";
  if (reason === "content_filter") return "refusal";
  throw failure("passing", "OpenAI left its reply incomplete; try again.");
}

/**
 * The output items to send back with the next request. The server stores nothing, so reasoning that has only an id is
 * dropped, along with the other items' ids, which refer to it.
 */
function replayOf(items: Output[]): object[] {
  const isUsable = (item: Output): boolean =>
    item.type !== "reasoning" || Boolean(item.encrypted_content || item.content?.length);
  const reasoningIsFollowed = items.at(-1)?.type !== "reasoning";
  if (items.every(isUsable) && reasoningIsFollowed) return items;
  return items.filter(({ type }) => type !== "reasoning").map((item) => ({ ...item, id: undefined }));
}

/** An error in mid-stream has a code and no status. One that is not listed counts as the server's own fault. */
const STATUS_OF_CODE: [RegExp, number][] = [
  [/invalid_api_key|authentication|invalid_user/, 401],
  [/insufficient_quota|billing/, 402],
  [/not_eligible|not_authorized|permission|data_residency/, 403],
  [/model_not_found/, 404],
  [/rate_limit|usage_limit|too_many_requests/, 429],
  [/overloaded|unavailable|slow_down/, 503],
  [/invalid_|unsupported_|context_length|content_filter|_policy/, 400],
];

export function refusalOf(status: number | undefined, error: unknown): Error {
  const { code, type, message, param } = (error ?? {}) as Record<string, unknown>;
  const name = [code, type].find((each) => typeof each === "string") ?? "";
  const words = [message, error].find((each) => typeof each === "string") ?? "";
  // A rejected key is quoted with its middle starred out.
  const withoutKey = words.replace(/[\w-]{0,40}\*{3,}[\w-]{0,40}/g, "[key]");
  const about = typeof param === "string" && !withoutKey.includes(param) ? `${param}: ` : "";
  return serverError(
    status ?? STATUS_OF_CODE.find(([known]) => known.test(name))?.[1] ?? 500,
    about + withoutKey,
    name,
  );
}
