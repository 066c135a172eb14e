// A scripted answer, and the events that stream it.
import { randomUUID } from "node:crypto";
import { blocksOf, isThinking, Signer, tokensOf } from "./blocks.ts";
import type { InputUsage } from "./cache.ts";
import type { Issued } from "./rules.ts";

export interface Piece {
  thinking?: string;
  /** Adds a redacted thinking block. */
  redacted?: boolean;
  text?: string;
  /** As `call` and `calls` of scripted.ts make them. The server gives each an id of its own, unless it has a `wireId`. */
  calls?: { name: string; arguments: string; wireId?: string }[];
}

export interface Answer extends Piece {
  /** Further blocks, for thinking between calls. */
  more?: Piece[];
  /** The API's stop reason. The default is `tool_use` or `end_turn`. */
  stop?: string;
  /** How long the calls' arguments take to write. Unless their tool streams eagerly, nothing is sent meanwhile. */
  writingMs?: number;
  /** Sends the text a few characters at a time, with a pause between them. */
  drip?: { characters: number; milliseconds: number };
  /** An HTTP error in place of a reply. */
  status?: number;
  retryAfter?: number | string;
  /** For `status` and for `breaks: "error"`. */
  error?: { type?: string; message?: string; code?: string };
  /** For `status`: a body that is not the API's, as from a proxy. */
  rawBody?: string;
  /**
   * After the content and before its stop reason: an error event, a clean end, a destroyed socket, silence, or an
   * event that is not JSON. `never` sends not even headers, and `linger` keeps a whole reply's connection open.
   */
  breaks?: "error" | "end" | "socket" | "stall" | "garbage" | "never" | "linger";
}

export const EXPLANATION = "This request could enable harm to computer systems.";

const ERROR_TYPES: Record<number, string> = {
  400: "invalid_request_error",
  401: "authentication_error",
  402: "billing_error",
  403: "permission_error",
  404: "not_found_error",
  408: "timeout_error",
  413: "request_too_large",
  429: "rate_limit_error",
  529: "overloaded_error",
};

export function errorBody(status: number, error: Answer["error"] = {}) {
  const { type = ERROR_TYPES[status] ?? "api_error", message = "A scripted fault.", code } = error;
  return { type: "error", error: { type, message, details: code ? { error_code: code } : undefined } };
}

/** Signed, and recorded in `issued`. A call's block has its `json` as written. */
export function contentFor(answer: Answer, body: any, issued: Issued): any[] {
  const signer = new Signer(body.model);
  for (const { place, block } of blocksOf(body)) signer.pass(place, block);
  const content: any[] = [];
  function add(block: object) {
    content.push(block);
    signer.pass("assistant", block);
  }

  const thinks = body.thinking?.type !== "disabled";
  for (const { thinking, redacted, text, calls = [] } of [answer, ...(answer.more ?? [])]) {
    const shown = body.thinking?.display === "summarized" || body.thinking?.type === "enabled" ? thinking : "";
    if (thinks && thinking !== undefined) add({ type: "thinking", thinking: shown, signature: signer.sign(shown) });
    if (thinks && redacted) add({ type: "redacted_thinking", data: signer.sign() });
    if (text !== undefined) add({ type: "text", text });
    for (const { name, arguments: json, wireId } of body.tool_choice?.type === "none" ? [] : calls) {
      add({ type: "tool_use", id: wireId ?? `toolu_${randomUUID().replaceAll("-", "")}`, name, json });
    }
  }

  const signatures = content.filter(isThinking).map((block) => block.signature ?? block.data);
  for (const { id } of content) if (id) issued.thinkingOfCall.set(id, signatures);
  if (answer.stop === "pause_turn") issued.pauses.add(signer.sign());
  return content;
}

/** Two deltas, so that a reader must join them. */
function inTwo(text: string) {
  const characters = Array.from(text);
  const middle = Math.ceil(characters.length / 2);
  return [characters.slice(0, middle).join(""), characters.slice(middle).join("")].filter(Boolean);
}

function streamOf({ json, ...block }: any): [start: object, deltas: object[]] {
  if (block.type === "text") {
    return [{ ...block, text: "" }, inTwo(block.text).map((text) => ({ type: "text_delta", text }))];
  }
  if (block.type === "tool_use") {
    const pieces = ["", ...inTwo(json === "{}" ? "" : json)];
    return [{ ...block, input: {} }, pieces.map((partial_json) => ({ type: "input_json_delta", partial_json }))];
  }
  if (block.type === "redacted_thinking") return [block, []];
  const deltas = inTwo(block.thinking).map((thinking) => ({ type: "thinking_delta", thinking }));
  return [
    { ...block, thinking: "", signature: "" },
    [...deltas, { type: "signature_delta", signature: block.signature }],
  ];
}

export function openingEvents(model: string, usage: InputUsage, content: any[]): object[] {
  const message = { id: "msg_test", type: "message", role: "assistant", model, content: [], stop_reason: null };
  return [
    { type: "message_start", message: { ...message, usage: { ...usage, output_tokens: 1 } } },
    { type: "ping" },
    ...content
      .map(streamOf)
      .flatMap(([content_block, deltas], index) => [
        { type: "content_block_start", index, content_block },
        ...deltas.map((delta) => ({ type: "content_block_delta", index, delta })),
        { type: "content_block_stop", index },
      ]),
  ];
}

export function closingEvents(answer: Answer, content: any[]): object[] {
  const stop_reason = answer.stop ?? (content.some(({ type }) => type === "tool_use") ? "tool_use" : "end_turn");
  const usage = { input_tokens: null, output_tokens: tokensOf(content) };
  const stop_details =
    stop_reason === "refusal" ? { type: "refusal", category: "cyber", explanation: EXPLANATION } : null;
  return [
    { type: "message_delta", delta: { stop_reason, stop_sequence: null, stop_details }, usage },
    { type: "message_stop" },
  ];
}
