// A reply's output items, and the events that stream them.
import { randomUUID } from "node:crypto";
import type { Usage } from "../../../core/index.ts";

export interface Content {
  /** In the pieces that it is streamed in, like `text`. */
  thinking?: string[];
  encrypted?: string;
  text?: string[];
  refusal?: boolean;
  calls?: { id?: string; name: string; arguments: string }[];
}

const idOf = (prefix: string) => `${prefix}_${randomUUID().replaceAll("-", "")}`;

/** Each finished item, with the deltas that come before it. */
export function outputOf({ thinking = [], encrypted, text = [], refusal, calls = [] }: Content, body: any) {
  const output: { item: any; deltas: object[] }[] = [];
  if (thinking.length > 0) {
    const shown = body.reasoning?.summary ? thinking : [];
    const summary = shown.length > 0 ? [{ type: "summary_text", text: shown.join("") }] : [];
    output.push({
      item: { type: "reasoning", id: idOf("rs"), summary, encrypted_content: encrypted },
      deltas: shown.map((delta) => ({ type: "response.reasoning_summary_text.delta", summary_index: 0, delta })),
    });
  }
  if (text.length > 0) {
    const whole = text.join("");
    const part = refusal ? { type: "refusal", refusal: whole } : { type: "output_text", text: whole, annotations: [] };
    const phase = calls.length > 0 ? "commentary" : "final_answer";
    output.push({
      item: { type: "message", id: idOf("msg"), role: "assistant", status: "completed", phase, content: [part] },
      deltas: text.map((delta) => ({ type: `response.${part.type}.delta`, content_index: 0, delta })),
    });
  }
  const namespace = body.tools?.find(({ type }: any) => type === "namespace")?.name;
  for (const { id = idOf("call"), ...call } of body.tool_choice === "none" ? [] : calls) {
    output.push({
      item: { type: "function_call", id: idOf("fc"), call_id: id, namespace, status: "completed", ...call },
      deltas: [{ type: "response.function_call_arguments.delta", delta: call.arguments }],
    });
  }
  return output;
}

export function openingEvents(output: ReturnType<typeof outputOf>): object[] {
  return [
    { type: "response.created", response: { id: "resp_test", status: "in_progress", output: [] } },
    ...output.flatMap(({ item, deltas }, output_index) => [
      { type: "response.output_item.added", output_index, item: { type: item.type, id: item.id } },
      ...deltas.map((delta) => ({ ...delta, output_index, item_id: item.id })),
      { type: "response.output_item.done", output_index, item },
    ]),
  ];
}

/** Only `output_item.done` has the encrypted reasoning. `incomplete` is the reason, if there is one. */
export function closingEvent(items: any[], { input, output, cacheRead, cacheWrite }: Usage, incomplete?: string) {
  const status = incomplete ? "incomplete" : "completed";
  const usage = {
    input_tokens: input + cacheRead + cacheWrite,
    input_tokens_details: { cached_tokens: cacheRead, cache_write_tokens: cacheWrite },
    output_tokens: output,
    output_tokens_details: { reasoning_tokens: Math.floor(output / 2) },
  };
  return {
    type: `response.${status}`,
    response: {
      id: "resp_test",
      status,
      incomplete_details: incomplete ? { reason: incomplete } : null,
      output: items.map((item) => ({ ...item, encrypted_content: undefined })),
      usage,
    },
  };
}

export const failedEvent = (code: string, message = "A scripted fault.") => ({
  type: "response.failed",
  response: { id: "resp_test", status: "failed", error: { code, message }, output: [] },
});

export const chunkOf = (event: any) => `event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`;

export const errorBody = (
  status: number,
  message = "A scripted fault.",
  code: string | null = null,
  param: string | null = null,
) =>
  JSON.stringify({ error: { message, type: status >= 500 ? "server_error" : "invalid_request_error", code, param } });
