// The conformance suite's scenes as the Messages API streams them.
import type { Scene, Subject, WireResponse } from "../../../bin/services/conformance/index.ts";
import anthropic from "../../../plugins/providers/anthropic/index.ts";
import { errorBody, openingEvents } from "../anthropic/answer.ts";

const STOP_REASONS = { end: "end_turn", length: "max_tokens", refusal: "refusal" };

function refuse(status: number, message: string): WireResponse {
  const chunks = [JSON.stringify(errorBody(status, { message }))];
  return { status, headers: { "content-type": "application/json" }, chunks };
}

function serve(scene: Scene): WireResponse {
  if (scene.kind === "error") return refuse(scene.status, scene.message);
  if (scene.kind === "overflow") return refuse(400, "prompt is too long: 1000321 tokens > 1000000 maximum");
  const { thinking, signature, text, calls, usage, ending, message } = scene;
  const content = [
    ...(thinking.length > 0 ? [{ type: "thinking", thinking: thinking.join(""), signature }] : []),
    ...(text.length > 0 ? [{ type: "text", text: text.join("") }] : []),
    ...calls.map(({ id, name, arguments: json }) => ({ type: "tool_use", id, name, json })),
  ];
  const input = {
    input_tokens: usage.input,
    cache_read_input_tokens: usage.cacheRead,
    cache_creation_input_tokens: usage.cacheWrite,
  };
  const events: any[] = openingEvents("claude-sonnet-5-6", input, content);
  if (ending === "error") events.push(errorBody(529, { message }));
  else if (ending !== "none") {
    const stop_reason = ending === "end" && calls.length > 0 ? "tool_use" : STOP_REASONS[ending];
    events.push({ type: "message_delta", delta: { stop_reason }, usage: { output_tokens: usage.output } });
    events.push({ type: "message_stop" });
  }
  const chunks = events.map((event) => `event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`);
  return { headers: { "content-type": "text/event-stream" }, chunks };
}

export const anthropicSubject: Subject = {
  plugin: anthropic,
  model: "anthropic/claude-sonnet-5-6",
  serve,
  resultsIn: ({ body }) =>
    body.messages
      .flatMap(({ content }: any) => content)
      .filter(({ type }: any) => type === "tool_result")
      .map(({ tool_use_id, content }: any) => ({ id: tool_use_id, text: content })),
};
