// Translates OpenAI's errors into those that core classifies.
import { APIConnectionError, APIConnectionTimeoutError, APIError } from "openai/core/error";
import { failure, serverError } from "annal/plugin";

/** An error in mid-stream has a code and no status. One that is not listed counts as the server's own fault. */
const STATUS_OF_CODE: [RegExp, number][] = [
  [/invalid_api_key|authentication|invalid_user/, 401],
  [/insufficient_quota|billing/, 402],
  [/not_eligible|not_authorized|permission|data_residency/, 403],
  [/model_not_found/, 404],
  [/rate_limit|usage_limit|too_many_requests/, 429],
  [/overloaded|unavailable|slow_down/, 503],
  [/invalid_|unsupported_|context_length|content_filter|_policy/, 400],
];

export const malformed = (): Error =>
  failure("passing", "OpenAI's reply was not a valid event stream; check any proxy on the way, and try again.");

export function refusalOf(status: number | undefined, error: unknown): Error {
  const { code, type, message, param } = (error ?? {}) as Record<string, unknown>;
  const name = [code, type].find((each) => typeof each === "string") ?? "";
  const words = [message, error].find((each) => typeof each === "string") ?? "";
  // A rejected key is quoted with its middle starred out.
  const withoutKey = words.replace(/[\w-]{0,40}\*{3,}[\w-]{0,40}/g, "[key]");
  const about = typeof param === "string" && !withoutKey.includes(param) ? `${param}: ` : "";
  return serverError(
    status ?? STATUS_OF_CODE.find(([known]) => known.test(name))?.[1] ?? 500,
    about + withoutKey,
    name,
  );
}

export function translateError(error: unknown): unknown {
  // The SDK drops the cause of a timeout.
  if (error instanceof APIConnectionTimeoutError) {
    return failure("passing", "The connection to OpenAI timed out; check that it can be reached.");
  }
  if (error instanceof APIConnectionError) return error;
  if (error instanceof APIError) return refusalOf(error.status as number | undefined, error.error);
  // fetch gives a cause when a body breaks off. What is left is an event that is not JSON, or lacks a field.
  return error instanceof Error && ("fault" in error || "status" in error || error.cause) ? error : malformed();
}
