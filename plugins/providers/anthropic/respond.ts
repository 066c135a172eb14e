// One attempt through the SDK. Core does the retrying and keeps the idle timer.
import { setTimeout as delay } from "node:timers/promises";
import type { ModelRequest, Reply, ReplyStream } from "../../../core/index.ts";
import { readAccess } from "./access.ts";
import { failureOfAnswer, failureOfConnection } from "./errors.ts";
import type { ModelSpec } from "./models.ts";
import { malformed, ReplyReader } from "./reply.ts";
import { bodyOf } from "./request.ts";

/** The SDK always has a timeout. This one is as long as core's idle timer can be. */
const TIMEOUT_MS = 86_400_000;
const WAIT_FOR_CLOSE_MS = 250;

export async function respond(request: ModelRequest, spec: ModelSpec, stream: ReplyStream): Promise<Reply> {
  const access = readAccess();
  const body = bodyOf(request, spec);
  const { default: Anthropic, APIConnectionError, APIError } = await import("@anthropic-ai/sdk");
  const client = new Anthropic({
    // A credential that is passed keeps the SDK from looking for profiles on disk.
    ...(access.variable === "ANTHROPIC_API_KEY" ? { apiKey: access.credential } : { authToken: access.credential }),
    baseURL: access.endpoint.href,
    fetch: stream.fetch,
    maxRetries: 0,
    timeout: TIMEOUT_MS,
    streamIdleTimeout: null,
    logLevel: "off",
    openTelemetry: false,
  });

  const reader = new ReplyReader(stream, spec.price);
  function explain(error: unknown): Error {
    if (error instanceof Error && "fault" in error) return error;
    if (error instanceof APIConnectionError) return failureOfConnection(error);
    if (error instanceof APIError) return failureOfAnswer(error, request.model, access);
    // fetch gives a cause when a body breaks off. What is left is an event that is not JSON, or lacks a field.
    return error instanceof Error && error.cause ? failureOfConnection(error) : malformed();
  }

  try {
    await read(await client.messages.create(body, { signal: stream.signal }), reader);
    return reader.reply();
  } catch (error) {
    stream.signal.throwIfAborted();
    throw explain(error);
  }
}

async function read(source: AsyncIterable<Parameters<ReplyReader["take"]>[0]>, reader: ReplyReader): Promise<void> {
  const events = source[Symbol.asyncIterator]();
  while (!reader.ended) {
    const next = await events.next();
    if (next.done) return;
    reader.take(next.value);
  }
  // Reading to the body's end keeps the connection for the next request, but the reply does not depend on it.
  await Promise.race([events.next().catch(() => {}), delay(WAIT_FOR_CLOSE_MS, undefined, { ref: false })]);
}
