// One attempt through the SDK. Core does the retrying and keeps the idle timer.
import { setTimeout as delay } from "node:timers/promises";
import Anthropic, {
  APIConnectionError,
  APIConnectionTimeoutError,
  APIError,
  type ClientOptions,
} from "@anthropic-ai/sdk";
import { failure, serverError } from "../../../core/index.ts";
import type { Account, ModelRequest, Reply, ReplyStream } from "../../../core/index.ts";
import { malformed, ReplyReader } from "./reply.ts";
import { bodyOf } from "./request.ts";

/** The SDK always has a timeout. This one is as long as core's idle timer can be. */
const TIMEOUT_MS = 86_400_000;
const WAIT_FOR_CLOSE_MS = 250;

/** An error event in mid-stream has a type and no status. */
const STATUS_OF_TYPE: Record<string, number> = {
  invalid_request_error: 400,
  authentication_error: 401,
  billing_error: 402,
  permission_error: 403,
  not_found_error: 404,
  request_too_large: 413,
  rate_limit_error: 429,
  overloaded_error: 529,
};

/** Takes nothing from the environment, whose credentials may be meant for another endpoint. */
function clientFor({ endpoint, key, keyVariable }: Account, fetch: ReplyStream["fetch"]): Anthropic {
  const isToken = keyVariable === "ANTHROPIC_AUTH_TOKEN";
  const client = new Anthropic({
    // Passing both keeps the SDK from looking in the environment, or for profiles on disk.
    apiKey: isToken ? null : key,
    authToken: isToken ? key : null,
    baseURL: endpoint,
    fetch,
    maxRetries: 0,
    timeout: TIMEOUT_MS,
    streamIdleTimeout: null,
    logLevel: "off",
    openTelemetry: false,
  });
  // No option keeps ANTHROPIC_CUSTOM_HEADERS out, and the SDK's types leave out where it puts them.
  (client as unknown as { _options: ClientOptions })._options.defaultHeaders = undefined;
  return client;
}

export async function respond(request: ModelRequest, stream: ReplyStream, account: Account): Promise<Reply> {
  const body = bodyOf(request);
  const client = clientFor(account, stream.fetch);
  const reader = new ReplyReader(stream);
  try {
    await read(await client.messages.create(body, { signal: stream.signal }), reader);
    return reader.reply();
  } catch (error) {
    throw inCoreTerms(error);
  }
}

function inCoreTerms(error: unknown): unknown {
  // The SDK drops the cause of this one.
  if (error instanceof APIConnectionTimeoutError) {
    return failure("passing", "The connection to Anthropic timed out; check that it can be reached.");
  }
  if (error instanceof APIError && !(error instanceof APIConnectionError)) {
    const status = (error.status as number | undefined) ?? STATUS_OF_TYPE[error.type ?? ""] ?? 500;
    const words = typeof error.apiMessage === "string" ? error.apiMessage : "";
    return serverError(status, words, `${error.type} ${error.errorCode}`);
  }
  // fetch gives a cause when a body breaks off. What is left is an event that is not JSON, or lacks a field.
  return error instanceof Error && ("fault" in error || error.cause) ? error : malformed();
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
