// The openai SDK, pointed at a server that is not OpenAI's.
import OpenAI, { APIConnectionError, APIConnectionTimeoutError, APIError } from "openai";
import { type Account, failure, serverError } from "../../../core/index.ts";

/** The SDK always has a timeout. This one is as long as core's idle timer can be. */
const TIMEOUT_MS = 86_400_000;

interface ErrorBody {
  message?: unknown;
  detail?: unknown;
  code?: unknown;
  type?: unknown;
  /** OpenRouter puts the vendor's own error here. */
  metadata?: { raw?: unknown };
}

class Client extends OpenAI {
  /** The SDK keeps only a body's `error`. Some servers have no such wrapper, or put it in a list. */
  protected override makeStatusError(
    status: number,
    body: object,
    text: string | undefined,
    headers: Headers,
  ): APIError {
    const first = (Array.isArray(body) ? body[0] : body) as { error?: unknown } | undefined;
    return super.makeStatusError(status, { error: first?.error ?? first }, text, headers);
  }
}

export function clientFor({ endpoint, key }: Account, send: typeof fetch, more: Record<string, string> = {}): OpenAI {
  const headers = {
    accept: "application/json",
    "content-type": "application/json",
    "user-agent": "annal",
    ...(key && { authorization: `Bearer ${key}` }),
    ...more,
  };
  return new Client({
    apiKey: "unused",
    baseURL: endpoint,
    // The SDK's own headers are dropped whole: it fills them from OPENAI_CUSTOM_HEADERS, OPENAI_ORG_ID and others.
    fetch: (input, init) => send(input, { ...init, headers, redirect: "manual" }),
    maxRetries: 0,
    timeout: TIMEOUT_MS,
    logLevel: "off",
  });
}

export async function get<Body>(account: Account, path: string, signal: AbortSignal): Promise<Body> {
  try {
    return await clientFor(account, fetch).get<Body>(path, { signal });
  } catch (error) {
    throw signal.aborted ? signal.reason : inCoreTerms(error);
  }
}

export function inCoreTerms(error: unknown): unknown {
  // The SDK drops the cause of this one.
  if (error instanceof APIConnectionTimeoutError) {
    return failure("passing", "The connection to the server timed out; check that it can be reached.");
  }
  if (!(error instanceof APIError) || error instanceof APIConnectionError) return error;
  const body = error.error as ErrorBody | string | undefined;
  const { message, detail, metadata, code, type } = (typeof body === "string" ? { message: body } : body) ?? {};
  const words = [message, detail, metadata?.raw].filter((each) => typeof each === "string").join(": ");
  // In mid-stream the status is long gone, and most servers give it as the code.
  const midStream = Number(code) >= 400 && Number(code) < 600 ? Number(code) : 500;
  return serverError((error.status as number | undefined) ?? midStream, words, `${String(type)} ${String(code)}`);
}
