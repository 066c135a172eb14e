// The Responses API's form of each scene of the conformance suite.
import type { Scene, Subject, WireRequest, WireResponse } from "../../../bin/services/conformance/index.ts";
import openai from "../../../plugins/providers/openai/index.ts";
import { chunkOf, closingEvent, errorBody, failedEvent, openingEvents, outputOf } from "../openai/events.ts";
import { checkBody, resultsOf } from "../openai/rules.ts";

function refuse(status: number, message: string, code?: string): WireResponse {
  return { status, headers: { "content-type": "application/json" }, chunks: [errorBody(status, message, code)] };
}

function serve(scene: Scene, { method, path, body }: WireRequest, onPlan: boolean): WireResponse {
  if (method !== "POST" || path !== "/v1/responses") throw new Error(`Invalid URL (${method} ${path})`);
  checkBody(body, onPlan);
  if (scene.kind === "error") return refuse(scene.status, scene.message);
  if (scene.kind === "overflow") return refuse(400, "Your input is too long.", "context_length_exceeded");

  const { ending, signature } = scene;
  const output = outputOf({ ...scene, encrypted: signature, refusal: ending === "refusal" }, body);
  const events = openingEvents(output);
  const items = onPlan ? [] : output.map(({ item }) => item);
  if (ending === "error") events.push(failedEvent("server_error", scene.message));
  else if (ending === "length") events.push(closingEvent(items, scene.usage, "max_output_tokens"));
  else if (ending !== "none") events.push(closingEvent(items, scene.usage));
  return { headers: { "content-type": "text/event-stream" }, chunks: events.map(chunkOf) };
}

export const openaiSubject: Subject = {
  plugin: openai,
  model: "openai/gpt-6.2-sol",
  basePath: "/v1",
  serve: (scene, request) => serve(scene, request, false),
  resultsIn: ({ body }) => resultsOf(body),
};

/** The issuer does not know the refresh token, so a 401 is final. */
export const chatgptSubject = (issuer: () => string): Subject => ({
  ...openaiSubject,
  model: "chatgpt/gpt-6.2-sol",
  credential: (access) => ({
    secrets: { access, refresh: "a-made-up-refresh-token" },
    details: { issuer: issuer(), clientId: "oaiapp_made_up", expires: Date.now() + 3_600_000 },
  }),
  serve: (scene, request) => serve(scene, request, true),
});
