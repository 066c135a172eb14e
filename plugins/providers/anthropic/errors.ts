// Says what went wrong, and whether to try again. The SDK's own messages name the host, so none is passed on.
import type { APIError } from "@anthropic-ai/sdk";
import { failure, oneLine, type ProviderFailure, startOf } from "../../../core/index.ts";
import { type Access, redact } from "./access.ts";

const QUOTED_BYTES = 300;
const OUT_OF_FUNDS = /spend_limit|billing|credit balance|usage limits?\b/i;
const TOO_LONG = /prompt is too long|exceeds? (?:the )?(?:\w+ )?context (?:limit|window|size|length)/i;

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

export function failureOfAnswer(error: APIError, model: string, access: Access): ProviderFailure {
  const status = error.status ?? STATUS_OF_TYPE[error.type ?? ""] ?? 500;
  const said = typeof error.apiMessage === "string" ? error.apiMessage : "";
  const quoted = startOf(oneLine(redact(said, access)), QUOTED_BYTES).replace(/[.\s]+$/, "");
  const detail = `(${error.status ?? "in mid-reply"}${quoted && `: ${quoted}`})`;
  const lasting = (message: string): ProviderFailure => failure("lasting", message);
  const passing = (message: string): ProviderFailure =>
    Object.assign(failure("passing", message), { retryAfterMs: retryAfterOf(error.headers) });

  if (status === 401) return lasting(`Anthropic rejected the key ${detail}; set ${access.variable} to a valid one.`);
  if (status === 402 || (status < 500 && OUT_OF_FUNDS.test(`${error.type} ${error.errorCode} ${said}`))) {
    return lasting(`The Anthropic account is out of credit or over its limit ${detail}; check its billing settings.`);
  }
  if (status === 403) {
    return lasting(`Anthropic denied access to ${model} ${detail}; check what ${access.variable} is allowed to use.`);
  }
  if (status === 404) {
    const wayOut = "choose another with --model, or check ANTHROPIC_BASE_URL";
    return lasting(`Anthropic does not know the model "${model}" ${detail}; ${wayOut}.`);
  }
  if (status === 413 || (status === 400 && TOO_LONG.test(said))) {
    return failure("overflow", `The request is too long for ${model} ${detail}; a fresh context is needed.`);
  }
  if (status === 429) return passing(`Anthropic's rate limit was reached ${detail}; wait and try again.`);
  if (status === 529) return passing(`Anthropic is overloaded ${detail}; wait and try again.`);
  if (status === 408 || status === 409 || status >= 500) return passing(`Anthropic failed ${detail}; try again.`);
  const wayOut = "try another model or reasoning level, or correct its entry in pluginOptions.anthropic.models";
  return lasting(`Anthropic refused the request to ${model} ${detail}; ${wayOut}.`);
}

/** `retry-after` is seconds or a date. */
function retryAfterOf(headers: Headers | undefined): number | undefined {
  const written = headers?.get("retry-after")?.trim();
  if (!written) return undefined;
  const delay = Number.isNaN(Number(written)) ? Date.parse(written) - Date.now() : Number(written) * 1000;
  return Number.isFinite(delay) ? Math.max(0, delay) : undefined;
}

export function failureOfConnection(error: unknown): ProviderFailure {
  const code = systemCodeOf(error);
  if (code && /CERT|SELF_SIGNED|UNABLE_TO_VERIFY|WRONG_VERSION/.test(code)) {
    const wayOut = "check ANTHROPIC_BASE_URL, or name your proxy's certificate in NODE_EXTRA_CA_CERTS";
    return failure("lasting", `No secure connection to Anthropic could be made (${code}); ${wayOut}.`);
  }
  const detail = code ? ` (${code})` : "";
  return failure("passing", `The connection to Anthropic failed${detail}; check the network and ANTHROPIC_BASE_URL.`);
}

/** Such as ECONNREFUSED, which lies some causes deep. */
function systemCodeOf(error: unknown): string | undefined {
  if (!(error instanceof Error)) return undefined;
  return "code" in error && typeof error.code === "string" ? error.code : systemCodeOf(error.cause);
}
