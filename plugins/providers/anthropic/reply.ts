// Builds a reply from the stream's raw events.
import type Anthropic from "@anthropic-ai/sdk";
import { type Call, type Entry, failure, type Reply, type ReplyStream, type Usage } from "annal/plugin";
import { uniqueCallIds } from "../../lib/requests.ts";
import { checkedText, windowFull } from "../../lib/streams.ts";
import { type Block, textBlocks, toolUseOf } from "./request.ts";

interface OpenBlock {
  block: Anthropic.RawContentBlockStartEvent["content_block"];
  /** A call's arguments, as they were written. */
  json: string;
}

export class ReplyReader {
  ended = false;
  private readonly blocks = new Map<number, OpenBlock>();
  private usage: Usage | undefined;
  private searches: number | undefined;
  private stopReason: Anthropic.StopReason | null = null;
  private explanation: string | undefined;
  private readonly callId: (id: string) => string;

  /** A gateway may give a call an id that the API would refuse, or one that the `earlier` entries already use. */
  constructor(
    private readonly stream: ReplyStream,
    earlier: Entry[],
  ) {
    this.callId = uniqueCallIds(earlier, /^[\w-]{1,128}$/);
  }

  /** Unknown types of event, block and delta are passed over, as the API asks. */
  take(event: Anthropic.RawMessageStreamEvent): void {
    if (event.type === "message_start") {
      this.count(event.message.usage);
      this.stream.started();
    } else if (event.type === "content_block_start") {
      const block = event.content_block;
      if (block.type === "tool_use") block.id = this.callId(block.id);
      this.blocks.set(event.index, { block, json: "" });
      if (block.type === "text" && block.text) this.stream.text(block.text);
    } else if (event.type === "content_block_delta") {
      this.extend(event);
    } else if (event.type === "message_delta") {
      this.stopReason = event.delta.stop_reason ?? this.stopReason;
      this.explanation =
        event.delta.stop_details?.explanation ?? event.delta.stop_details?.category ?? this.explanation;
      this.count(event.usage);
    } else if (event.type === "message_stop") {
      this.ended = true;
    }
  }

  reply(): Reply {
    const stop = stopOf(this.stopReason);
    const blocks = [...this.blocks.values()];
    const text = blocks.map(({ block }) => (block.type === "text" ? block.text : "")).join("");
    const thinks = blocks.some(({ block }) => block.type === "thinking" || block.type === "redacted_thinking");
    // Thinking is signed in its place among the other blocks, so all of them are kept.
    const calls = blocks.flatMap(callsOf);
    // The API refuses a finished message that holds only thinking.
    const replay =
      thinks && (text.trim() || calls.length > 0 || stop === "pause") ? blocks.flatMap(replayOf) : undefined;
    return { text, calls, stop, explanation: this.explanation, usage: this.usage, replay, ...this.searched() };
  }

  /** A search that failed has an error in place of its list, and is not billed. */
  private searched(): Pick<Reply, "searched"> {
    const lists = [...this.blocks.values()].flatMap(({ block }) =>
      block.type === "web_search_tool_result" && Array.isArray(block.content) ? [block.content] : [],
    );
    const sources = lists.flat().map(({ url, title }) => ({ url, title }));
    const count = this.searches ?? lists.length;
    return count > 0 ? { searched: { count, sources } } : {};
  }

  private extend({ index, delta }: Anthropic.RawContentBlockDeltaEvent): void {
    const open = this.blocks.get(index);
    if (!open) throw new TypeError("A delta has no block.");
    const { block } = open;
    if (delta.type === "text_delta" && block.type === "text") {
      block.text += checkedText(delta.text);
      this.stream.text(delta.text);
    } else if (delta.type === "thinking_delta" && block.type === "thinking") {
      block.thinking += checkedText(delta.thinking);
      this.stream.thinking(delta.thinking);
    } else if (delta.type === "signature_delta" && block.type === "thinking") {
      block.signature = delta.signature;
    } else if (delta.type === "input_json_delta") {
      open.json += checkedText(delta.partial_json);
    }
  }

  /** Counts are cumulative, and a later event may leave some out. */
  private count(usage: Partial<Anthropic.MessageDeltaUsage> | undefined): void {
    if (!usage) return;
    this.searches = usage.server_tool_use?.web_search_requests || this.searches;
    this.usage = {
      input: usage.input_tokens ?? this.usage?.input ?? 0,
      output: usage.output_tokens ?? this.usage?.output ?? 0,
      cacheRead: usage.cache_read_input_tokens ?? this.usage?.cacheRead ?? 0,
      cacheWrite: usage.cache_creation_input_tokens ?? this.usage?.cacheWrite ?? 0,
    };
    this.stream.usage(this.usage);
  }
}

function callsOf({ block, json }: OpenBlock): Call[] {
  if (block.type !== "tool_use") return [];
  return [{ id: block.id, name: block.name, arguments: json || JSON.stringify(block.input ?? {}) }];
}

function replayOf(open: OpenBlock): Block[] {
  const { block } = open;
  if (block.type === "thinking" || block.type === "redacted_thinking") return [block];
  return block.type === "text" ? textBlocks(block.text) : callsOf(open).map(toolUseOf);
}

function stopOf(reason: Anthropic.StopReason | null): Reply["stop"] {
  switch (reason) {
    case "end_turn":
    case "stop_sequence":
    case "tool_use":
      return "end";
    case "max_tokens":
      return "length";
    case "refusal":
      return "refusal";
    case "pause_turn":
      return "pause";
    case "model_context_window_exceeded":
      throw windowFull();
    case "schema_enforcement_failed":
      throw failure("passing", "The model's reply did not match its schema, so none of its calls ran; try again.");
    case null:
      throw new TypeError("The reply has no stop reason.");
    default: {
      const name = String(reason).replace(/\W/g, "").slice(0, 60);
      throw failure("lasting", `The model stopped for a reason that Annal does not know (${name}); update Annal.`);
    }
  }
}
