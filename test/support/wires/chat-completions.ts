// The conformance suite's scenes as OpenRouter and llama.cpp stream them.
import { expect } from "chai";
import type { ReplyScene, Scene, Subject, WireRequest, WireResponse } from "../../../bin/services/conformance/index.ts";
import chatCompletions from "../../../plugins/providers/chat-completions/index.ts";
import { json } from "./loopback.ts";

const FINISH_REASONS = { end: "stop", length: "length", refusal: "content_filter" };

export const delta = (fields: object) => ({ choices: [{ index: 0, delta: fields, finish_reason: null }] });
export const finish = (reason = "stop") => ({ choices: [{ index: 0, delta: {}, finish_reason: reason }] });

/** A string goes out as it is. */
export function events(...chunks: (object | string)[]): WireResponse {
  return {
    headers: { "content-type": "text/event-stream" },
    chunks: chunks.map((chunk) => (typeof chunk === "string" ? chunk : `data: ${JSON.stringify(chunk)}\n\n`)),
  };
}

/** What the real servers refuse: a call with no result, arguments that do not parse, a blank part, and a file in a result. */
function check({ path, body }: WireRequest) {
  expect(path).to.equal("/v1/chat/completions");
  const calls = body.messages.flatMap(({ tool_calls = [] }: any) => tool_calls);
  expect(body.messages.flatMap(({ tool_call_id = [] }: any) => tool_call_id)).to.eql(calls.map(({ id }: any) => id));
  for (const call of calls) expect(JSON.parse(call.function.arguments)).to.be.an("object");
  for (const { role, content } of body.messages) {
    for (const { type, text } of Array.isArray(content) ? content : []) {
      expect(type).to.be.oneOf(role === "user" ? ["text", "image_url", "file"] : ["text"]);
      if (type === "text") expect(text.trim()).not.to.equal("");
    }
  }
}

/** Refuses, with the vendor's 400, what Mistral and DeepSeek refuse, and otherwise gives `response`. */
export const strictly =
  (response: WireResponse) =>
  ({ body, text }: WireRequest): WireResponse => {
    const refuse = (message: string) => json({ error: { message, type: "invalid_request_error" } }, 400);
    const roles = body.messages.map(({ role }: any) => role).join(" ");
    if (roles.includes("tool user")) return refuse("Unexpected role 'user' after role 'tool'");
    const lacksReasoning = (message: any) => message.role === "assistant" && message.reasoning_content === undefined;
    if (body.model.startsWith("deepseek") && body.messages.some(lacksReasoning)) {
      return refuse("The `reasoning_content` in the thinking mode must be passed back to the API.");
    }
    const calls = body.messages.flatMap(({ tool_calls = [] }: any) => tool_calls);
    if (new Set(calls.map(({ id }: any) => id)).size < calls.length) return refuse("Duplicate tool call id.");
    if (calls.some((call: any) => !/^[\w-]{1,64}$/.test(call.function.name))) return refuse("Invalid function name.");
    return /(?<!\\)\\ud[89a-f]/.test(text) ? refuse("The body has a lone surrogate.") : response;
  };

function serving(thinkingOf: (scene: ReplyScene) => object[], overflow: object) {
  return (scene: Scene, request: WireRequest): WireResponse => {
    check(request);
    if (scene.kind === "error") return json({ error: { code: scene.status, message: scene.message } }, scene.status);
    if (scene.kind === "overflow") return json({ error: { code: 400, ...overflow } }, 400);
    const { text, calls, usage, ending, message } = scene;
    // The fragments of parallel calls take turns.
    const fragments = [
      ...calls.map(({ id, name }, index) => ({ index, id, type: "function", function: { name, arguments: "" } })),
      ...calls.map((call, index) => ({ index, function: { arguments: call.arguments.slice(0, 5) } })),
      ...calls.map((call, index) => ({ index, function: { arguments: call.arguments.slice(5) } })),
    ];
    const content = [
      ": keep-alive\n\n",
      delta({ role: "assistant", content: null }),
      ...thinkingOf(scene).map(delta),
      ...text.map((piece) => delta({ content: piece })),
      ...fragments.map((fragment) => delta({ tool_calls: [fragment] })),
    ];
    if (ending === "none") return events(...content);
    if (ending === "error") return events(...content, { ...finish("error"), error: { code: 502, message } });
    const counts = {
      prompt_tokens: usage.input + usage.cacheRead + usage.cacheWrite,
      completion_tokens: usage.output,
      prompt_tokens_details: { cached_tokens: usage.cacheRead, cache_write_tokens: usage.cacheWrite || undefined },
    };
    const reason = ending === "end" && calls.length > 0 ? "tool_calls" : FINISH_REASONS[ending];
    const tail = request.body.stream_options?.include_usage ? [{ choices: [], usage: counts }] : [];
    return events(...content, finish(reason), ...tail, "data: [DONE]\n\n");
  };
}

const common = {
  plugin: chatCompletions,
  basePath: "/v1",
  resultsIn: ({ body }: WireRequest) =>
    body.messages
      .filter(({ role }: any) => role === "tool")
      .map(({ tool_call_id, content }: any) => ({ id: tool_call_id, text: content[0].text ?? content })),
};

const DETAIL = { type: "reasoning.text", format: "anthropic-claude-v1", index: 0 };

export const openRouterSubject: Subject = {
  ...common,
  model: "openrouter/anthropic/claude-sonnet-5.6",
  serve: serving(
    ({ thinking, signature }) => [
      ...thinking.map((text) => ({ reasoning: text, reasoning_details: [{ ...DETAIL, text }] })),
      ...(thinking.length > 0 ? [{ reasoning: null, reasoning_details: [{ ...DETAIL, signature }] }] : []),
    ],
    { message: "Provider returned error", metadata: { raw: '{"error":{"message":"prompt is too long"}}' } },
  ),
};

export const compatibleSubject: Subject = {
  ...common,
  model: "compatible/toy",
  aside: ({ path }) => (path === "/v1/models" ? json({ data: [{ id: "toy", meta: { n_ctx: 32_768 } }] }) : undefined),
  serve: serving(({ thinking }) => thinking.map((text) => ({ reasoning_content: text })), {
    message: "request (40026 tokens) exceeds the available context size (32768 tokens), try increasing it",
    type: "exceed_context_size_error",
  }),
  lacks: { cacheWrite: "Chat Completions counts only the tokens that were read from a cache" },
};
