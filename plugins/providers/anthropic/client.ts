// The SDK, pointed at one account, and its errors.
import Anthropic, {
  APIConnectionError,
  APIConnectionTimeoutError,
  APIError,
  type ClientOptions,
} from "@anthropic-ai/sdk";
import { type Account, failure, type ReplyStream, serverError } from "../../../core/index.ts";
import { malformed } from "./reply.ts";

/** The SDK always has a timeout. This one is as long as core's idle timer can be. */
const TIMEOUT_MS = 86_400_000;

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
export function clientFor({ endpoint, key, keyVariable }: Account, fetch: ReplyStream["fetch"]): Anthropic {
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

export function inCoreTerms(error: unknown): unknown {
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
