// Explains a failed request, decides whether it is worth retrying, and suggests a remedy, for every provider.
import {
  AnnalError,
  blame,
  codeOf,
  failure,
  faultOf,
  lacksAddressSpace,
  messageOf,
  oneLine,
  proxyFor,
  quietly,
  startOf,
} from "../../../core/index.ts";
import type { ProviderFailure, ServerError } from "../../../core/index.ts";
import type { Route } from "./route.ts";

const anyOf = (...patterns: RegExp[]): RegExp => new RegExp(patterns.map(({ source }) => source).join("|"), "i");

const QUOTED_BYTES = 500;
const OUT_OF_FUNDS = /spend_limit|billing_|insufficient[_ ](?:quota|credits)|credit balance|usage[_ ]limits?/i;
const TOO_LONG = anyOf(
  /(?:prompt|input) (?:is )?too long|prompt exceeds max/,
  /context[_ ](?:length|window)[_ ]exceed/,
  /maximum (?:context|prompt|allowed input) length/,
  /exceed\w*[_ ](?:[\w']+ ){0,3}(?:context[_ ](?:limit|window|size|length)|model token limit)/,
  /(?:longer|greater) than the (?:model'?s )?context length/,
  /(?:input|prompt) token count.{0,40} exceeds/,
  /range of input length should be|reduce the length of the messages|configured context size is/,
);
/** OpenAI's 429 for one request that is larger than a whole minute's allowance. No wait would let it through. */
const OVER_ALLOWANCE = /request too large for/i;
const CONTENT_REJECTED = anyOf(
  /content[_ ](?:filter|policy|management policy|exists risk)|prohibited_content/,
  /invalid_prompt|(?:bio|cyber)_policy|data_inspection_failed/,
  /(?:was|been) flagged|(?:inappropriate|sensitive) content|considered high risk/,
);
const WAIT =
  /(?:try again|retry) (?:in|after) ((?:\d+(?:\.\d+)? ?(?:ms|milliseconds?|s|sec(?:ond)?s?|m|min(?:ute)?s?|h|hours?)(?![a-z]) ?)+)/i;
const ADDRESS = /\bhttps?:\/\/[^\s"'<>)]+|\b\d{1,3}(?:\.\d{1,3}){3}(?::\d+)?/gi;
const PUBLIC_LINK =
  /^https:\/\/(?:[a-z\d-]+\.)+(?!(?:internal|local|localhost|lan|corp|home|arpa)\b)[a-z]{2,}(?=[.,;]?$|\/)/i;
const NETWORK_CODE = /^(?:ECONN|ENOTFOUND|EAI_|ETIMEDOUT|EPIPE|EHOST|ENET|UND_ERR|HPE_)/;
const CERTIFICATE_CODE = /CERT|SELF_SIGNED|UNABLE_TO_VERIFY|WRONG_VERSION/;

/** Takes the place of the model's name in messages about a request for the list of models. */
export const MODEL_LIST = "its list of models";

/** Turns whatever a provider threw into a failure that is fit for the journal. */
export function explain(error: unknown, route: Route, model: string): ProviderFailure {
  if (error instanceof Error && faultOf(error)) {
    const { fault, retryAfterMs } = error as ProviderFailure;
    return Object.assign(failure(fault, withoutAccount(error.message, route)), { retryAfterMs });
  }
  if (error instanceof AnnalError) return failure("lasting", error.message);
  if (error instanceof Error && "status" in error && Number.isInteger(error.status)) {
    return Object.assign(ofServer(error as ServerError, route, model), { retryAfterMs: waitIn(error.message) });
  }
  const blamed = blame(route.plugin, "provider", error).message;
  return ofConnection(error, route) ?? failure("lasting", withoutAccount(blamed, route));
}

function ofServer({ status, code, message }: ServerError, route: Route, model: string): ProviderFailure {
  const { title, keyAdvice, endpointSetting } = route;
  const words = withoutAccount(message, route).replace(ADDRESS, publicLink);
  const quoted = startOf(oneLine(words), QUOTED_BYTES).replace(/[.\s]+$/, "");
  const detail = `(${status}${forwardingProxy(route)}${quoted && `: ${quoted}`})`;
  const said = `${code} ${message}`;
  const lasting = (text: string): ProviderFailure => failure("lasting", text);

  if (status < 400) return lasting(`${title} did not answer at its endpoint ${detail}; correct ${endpointSetting}.`);
  if (status === 401) return lasting(`${title} rejected the credential ${detail}; ${keyAdvice}.`);
  const isBriefLimit = status === 429 && waitIn(message) !== undefined;
  if (status === 402 || (status < 500 && !isBriefLimit && OUT_OF_FUNDS.test(said))) {
    return lasting(`The account at ${title} is out of credit or over its limit ${detail}; check its billing settings.`);
  }
  if (status === 413 || (status === 429 ? OVER_ALLOWANCE : TOO_LONG).test(said)) {
    return failure("overflow", `The request is too long for ${model} ${detail}; a fresh context is needed.`);
  }
  if ([400, 403, 422, 451].includes(status) && CONTENT_REJECTED.test(said)) {
    return failure("rejected", `${title} rejected the content of a message ${detail}.`);
  }
  if (status === 403) return lasting(`${title} denied access to ${model} ${detail}; check what the key may use.`);
  if (status === 404) return lasting(notFound(route, model, detail));
  if (status === 429) return failure("passing", `The rate limit of ${title} was reached ${detail}.`);
  if (status === 503 || status === 529) return failure("passing", `${title} is overloaded ${detail}.`);
  if (status === 408 || status === 409 || status >= 500) return failure("passing", `${title} failed ${detail}.`);
  const wayOut = "try another model or reasoning level, or describe it under `models` in the configuration";
  const refusal = lasting(`${title} refused the request to ${model} ${detail}; ${wayOut}.`);
  return Object.assign(refusal, { isInvalid: true as const });
}

/** The wait that a message asks for, as in "try again in 1m21.5s" or "retry after 20 seconds", in milliseconds. */
function waitIn(message: string): number | undefined {
  const written = WAIT.exec(message)?.[1]?.toLowerCase();
  if (!written) return undefined;
  const units: Record<string, number> = { ms: 1, mil: 1, s: 1000, m: 60_000, h: 3_600_000 };
  const amounts = [...written.matchAll(/([\d.]+) ?(ms|mil|s|m|h)/g)];
  return Math.round(amounts.reduce((sum, [, amount, unit]) => sum + Number(amount) * units[unit!]!, 0));
}

/** Keeps a vendor's help link without its query, which could hold a token. Hides a private network's address. */
function publicLink(address: string): string {
  if (address.includes("[address]") || !PUBLIC_LINK.test(address)) return "[address]";
  return address.replace(/\?.*/, "");
}

/** Names the proxy of a plain http endpoint, since an error status may come from the proxy itself. */
function forwardingProxy(route: Route): string {
  const endpoint = quietly(() => route.account().endpoint);
  const proxy = endpoint?.startsWith("http:") ? quietly(() => proxyFor(endpoint)) : undefined;
  return proxy ? ` through the proxy in ${proxy.variable}` : "";
}

function notFound({ title, endpointSetting, pathAdvice }: Route, model: string, detail: string): string {
  const check = pathAdvice ?? `check ${endpointSetting}`;
  if (model === MODEL_LIST) return `${title} has no list of models at its endpoint ${detail}; ${check}.`;
  const unknown = `${title} does not know the model "${model}"`;
  return pathAdvice
    ? `${unknown}, or the endpoint's path is wrong ${detail}; ${pathAdvice}, or choose a model from \`annal models\`.`
    : `${unknown} ${detail}; choose one from \`annal models\`, or ${check}.`;
}

/** Explains a connection failure by the system's code in the chain of causes. A library's message names the host. */
function ofConnection(error: unknown, { title, endpointSetting }: Route): ProviderFailure | undefined {
  const chain: Error[] = [];
  for (let link = error; link instanceof Error && !chain.includes(link); link = link.cause) chain.push(link);
  const ofLimit = chain.find(lacksAddressSpace);
  if (ofLimit) return failure("lasting", messageOf(ofLimit));
  const ofProxy = chain.find(faultOf);
  if (ofProxy) return failure(faultOf(ofProxy)!, ofProxy.message);
  const code = chain.map(codeOf).find((each = "") => NETWORK_CODE.test(each) || CERTIFICATE_CODE.test(each));
  if (code && CERTIFICATE_CODE.test(code)) {
    const wayOut = `check ${endpointSetting}, or name your proxy's certificate in NODE_EXTRA_CA_CERTS`;
    return failure("lasting", `No secure connection to ${title} could be made (${code}); ${wayOut}.`);
  }
  if (!code && !chain.some(({ message }) => message === "fetch failed" || message === "terminated")) return undefined;
  const wayOut = `check that it can be reached, and ${endpointSetting}`;
  return failure("passing", `The connection to ${title} failed${code ? ` (${code})` : ""}; ${wayOut}.`);
}

function withoutAccount(text: string, route: Route): string {
  const { key, endpoint } = quietly(() => route.account()) ?? {};
  const withoutKey = key ? text.replaceAll(wholeWord(key), "[key]") : text;
  if (!endpoint) return withoutKey;
  const { host, hostname, port } = new URL(endpoint);
  // A host with no dot, such as `ollama`, is also an ordinary word. The vendor's own host is in its help links.
  const hidesHost = hostname.includes(".") && !(endpoint === route.provider.access?.endpoint && !port);
  const names = [endpoint, ...(port ? [host, port] : []), ...(hidesHost ? [hostname] : [])];
  return names.reduce((redacted, name) => redacted.replaceAll(wholeWord(name), "[address]"), withoutKey);
}

function wholeWord(text: string): RegExp {
  return new RegExp(`(?<!\\w)${text.replace(/[^\w]/g, "\\$&")}(?!\\w)`, "g");
}
