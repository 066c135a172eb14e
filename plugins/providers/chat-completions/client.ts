// Configures the openai SDK for a server that is not OpenAI's, and translates its errors.
import OpenAI, { APIError } from "openai";
import { type Account, failure, serverError } from "annal/plugin";
import { errorTranslator, SDK_TIMEOUT_MS } from "../../lib/streams.ts";

interface ErrorBody {
  message?: unknown;
  detail?: unknown;
  code?: unknown;
  type?: unknown;
  /** OpenRouter puts the vendor's own error here. */
  metadata?: { raw?: unknown; reason?: unknown };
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
    timeout: SDK_TIMEOUT_MS,
    logLevel: "off",
  });
}

export async function get<Body>(account: Account, path: string, signal: AbortSignal): Promise<Body> {
  try {
    return await clientFor(account, fetch).get<Body>(path, { signal });
  } catch (error) {
    signal.throwIfAborted();
    if (error instanceof APIError) rethrow(error);
    throw error;
  }
}

export const rethrow = errorTranslator("the server", OpenAI, (error) => {
  const body = error.error as ErrorBody | string | undefined;
  const { message, detail, metadata, code, type } = (typeof body === "string" ? { message: body } : body) ?? {};
  const words = [message, detail, metadata?.raw]
    .filter(Boolean)
    .map((each) => (typeof each === "string" ? each : JSON.stringify(each)))
    .join(": ");
  const name = `${String(type)} ${String(code)}`;
  const status = (error.status as number | undefined) ?? statusInMidStream(code, name);
  // OpenRouter holds credit back for each request under way, and frees it when they end.
  const hasWait = error.status && (error.headers as Headers | undefined)?.has("retry-after");
  if (status === 402 && (hasWait || metadata?.reason === "in_flight_budget_exhausted")) {
    return failure("passing", "The account's credit is held by other requests that are under way (402).");
  }
  return serverError(status, words, name);
});

/** Most servers give the status as the error's code. */
function statusInMidStream(code: unknown, name: string): number {
  if (Number(code) >= 400 && Number(code) < 600) return Number(code);
  if (/rate_limit/.test(name)) return 429;
  return /content_filter|data_inspection|invalid_prompt/.test(name) ? 400 : 500;
}
