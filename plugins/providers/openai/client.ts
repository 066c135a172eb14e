// Sends requests through the openai SDK. Core retries, and keeps the idle timer.
import { OpenAI } from "openai/client";
import { failure, type Reply, type ReplyStream } from "annal/plugin";
import { readEvents, SDK_TIMEOUT_MS } from "../../lib/streams.ts";
import { translateError } from "./errors.ts";
import { ReplyReader, type StreamEvent } from "./reply.ts";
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

function rethrow(error: unknown): never {
  throw translateError(error);
}

/** Resolves once the server has accepted the request, before anything is shown. */
export function openReply(target: Target, body: Body, stream: ReplyStream): Promise<AsyncIterable<StreamEvent>> {
  return new Client(target, stream.fetch).responses.create(body, { signal: stream.signal }).catch(rethrow);
}

export async function readReply(
  source: AsyncIterable<StreamEvent>,
  stream: ReplyStream,
  cost?: number,
): Promise<Reply> {
  const reader = new ReplyReader(stream, cost);
  try {
    await readEvents(source, reader);
    return reader.reply();
  } catch (error) {
    return rethrow(error);
  }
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
