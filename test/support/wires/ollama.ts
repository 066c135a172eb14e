// The conformance suite's scenes as Ollama 0.24 streams them.
import { expect } from "chai";
import type { Scene, Subject, WireRequest, WireResponse } from "../../../bin/services/conformance/index.ts";
import ollama from "../../../plugins/providers/ollama/index.ts";
import { json } from "./loopback.ts";

export const message = (fields: object) => ({ message: { role: "assistant", content: "", ...fields }, done: false });
export const done = (reason = "stop", counts = {}) => ({ ...message({}), done: true, done_reason: reason, ...counts });

/** A string goes out as it is. */
export function lines(...chunks: (object | string)[]): WireResponse {
  return {
    headers: { "content-type": "application/x-ndjson" },
    chunks: chunks.map((chunk) => (typeof chunk === "string" ? chunk : `${JSON.stringify(chunk)}\n`)),
  };
}

export function shown({ trained = 131_072, architecture = "llama", ...more }: Record<string, any> = {}) {
  const model_info = { "general.architecture": architecture, [`${architecture}.context_length`]: trained };
  return json({ model_info, capabilities: ["completion", "tools", "thinking"], ...more });
}

function serve(scene: Scene, { path, body }: WireRequest): WireResponse {
  expect(path).to.equal("/api/chat");
  for (const { tool_calls = [] } of body.messages) {
    for (const call of tool_calls) expect(call.function.arguments).to.be.an("object");
  }
  if (scene.kind === "error") return json({ error: scene.message }, scene.status);
  if (scene.kind === "overflow") {
    if (body.truncate !== false) return lines(message({ content: "An answer to the end of the prompt." }), done());
    return json({ error: "the input length exceeds the context length" }, 400);
  }
  const { thinking, text, calls, usage, ending } = scene;
  const content = [
    ...thinking.map((piece) => message({ thinking: piece })),
    ...text.map((piece) => message({ content: piece })),
    ...calls.map(({ id, name, arguments: written }, index) =>
      message({ tool_calls: [{ id, function: { index, name, arguments: JSON.parse(written) } }] }),
    ),
  ];
  if (ending === "none") return lines(...content);
  if (ending === "error") return lines(...content, { error: scene.message });
  const counts = { prompt_eval_count: usage.input, eval_count: usage.output };
  return lines(...content, done(ending === "length" ? "length" : "stop", counts));
}

export const ollamaSubject: Subject = {
  plugin: ollama,
  model: "ollama/toy",
  aside: ({ path }) => (path === "/api/show" ? shown() : undefined),
  serve,
  resultsIn: ({ body }) =>
    body.messages
      .filter(({ role }: any) => role === "tool")
      .map(({ tool_call_id, content }: any) => ({ id: tool_call_id, text: content })),
  lacks: {
    cacheRead: "the server counts the whole prompt as one",
    cacheWrite: "nor does it count writes",
    refusal: "a refusal is ordinary text",
    malformedArguments: "the server parses them, and sends an object",
  },
};
