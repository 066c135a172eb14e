// Sends requests through the openai SDK. Core retries, and keeps the idle timer.
import { OpenAI } from "openai/client";
import { type Account, failure, type ModelRequest, type Reply, type ReplyStream } from "annal/plugin";
import { Adjustments } from "../../lib/account-cache.ts";
import { withReadableReasoning } from "../../lib/requests.ts";
import { errorTranslator, readReply, SDK_TIMEOUT_MS } from "../../lib/streams.ts";
import { refusalOf, ReplyReader, type StreamEvent } from "./reply.ts";
import type { Body } from "./request.ts";

export interface Target {
  endpoint: string;
  token: string;
}

/** Takes nothing from the environment, whose credentials may be meant for another endpoint. */
class Client extends OpenAI {
  constructor({ endpoint, token }: Target, fetch?: ReplyStream["fetch"]) {
    super({
      apiKey: token,
      baseURL: endpoint,
      adminAPIKey: null,
      organization: null,
      project: null,
      webhookSecret: null,
      fetch,
      fetchOptions: { redirect: "manual" },
      maxRetries: 0,
      timeout: SDK_TIMEOUT_MS,
      logLevel: "off",
    });
    // No option keeps OPENAI_CUSTOM_HEADERS out.
    this._options.defaultHeaders = undefined;
  }
}

const rethrow = errorTranslator("OpenAI", OpenAI, ({ status, error }) => refusalOf(status, error));

/** By the option's name in `models`. Only a verified organization may ask for summaries. */
const refusedOptions = new Adjustments({
  reasoningSummary: /reasoning[. ]summar/i,
  reasoningContext: /reasoning\.context/,
  cacheBreakpoints: /prompt_cache_(?:breakpoint|options)/,
});

/** Resolves once the server has accepted the request, before anything is shown. */
export function openReply(target: Target, body: Body, stream: ReplyStream): Promise<AsyncIterable<StreamEvent>> {
  return new Client(target, stream.fetch).responses.create(body, { signal: stream.signal }).catch(rethrow);
}

/** Reads the reply that `open` starts. An option that this account or gateway refuses is turned off, and it is sent again. */
export function respondWith(
  request: ModelRequest,
  stream: ReplyStream,
  account: Account,
  open: (accepted: ModelRequest) => Promise<AsyncIterable<StreamEvent>>,
  cost?: number,
): Promise<Reply> {
  return refusedOptions.apply(account, request.model, (refused) => {
    const options = { ...request.info.options };
    for (const name of refused) options[name] = false;
    return withReadableReasoning({ ...request, info: { ...request.info, options } }, async (accepted) =>
      readReply("OpenAI", await open(accepted), new ReplyReader(stream, cost)).catch(rethrow),
    );
  });
}

interface Listing {
  data?: { id?: string }[];
  /** A ChatGPT plan lists its models here instead. */
  models?: { slug?: string; visibility?: string }[];
}

export async function listModels(target: Target, signal: AbortSignal): Promise<string[]> {
  const listing = await new Client(target).get<Listing | null>("/models", { signal }).catch(rethrow);
  const models = listing?.models ?? listing?.data;
  if (!Array.isArray(models)) throw failure("lasting", "The server's answer is no list of models; check the endpoint.");
  return (models as Record<string, unknown>[])
    .filter(({ visibility = "list" }) => visibility === "list")
    .map(({ slug, id }) => slug ?? id)
    .filter((id) => typeof id === "string")
    .sort();
}
