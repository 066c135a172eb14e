// Makes one attempt at a request. Core retries, and keeps the idle timer.
import { setTimeout as delay } from "node:timers/promises";
import { APIError } from "openai";
import { type Account, type ModelRequest, type Reply, type ReplyStream, serverError } from "annal/plugin";
import { Adjustments } from "../../lib/account-cache.ts";
import { WAIT_FOR_CLOSE_MS } from "../../lib/streams.ts";
import { clientFor, rethrow } from "./client.ts";
import { type Chunk, ReplyReader } from "./reply.ts";
import { bodyOf, type Dialect } from "./request.ts";
import { truncationFailure, truncationWarning } from "./truncation.ts";

const WAIT_FOR_USAGE_MS = 10_000;

const adjustments = new Adjustments({ noStreamOptions: /stream_options/, newLimitName: /max_completion_tokens/ });

export async function respond(
  dialect: Dialect,
  request: ModelRequest,
  stream: ReplyStream,
  account: Account,
): Promise<Reply> {
  // With the session's id, OpenRouter keeps to the one vendor that has the prompt in its cache.
  const sticky = dialect === "openrouter" ? { "x-session-id": request.session } : undefined;
  const client = clientFor(account, stream.fetch, sticky);
  const body = bodyOf(dialect, request);
  const reader = new ReplyReader(dialect, stream);
  const chunks = await adjustments.apply(account, request.model, (needed) => {
    const adjusted = {
      ...body,
      ...(needed.has("noStreamOptions") && { stream_options: undefined }),
      ...(needed.has("newLimitName") && { max_tokens: undefined, max_completion_tokens: body.max_tokens }),
    };
    const options = { body: adjusted, stream: true, signal: stream.signal };
    return client.post<AsyncIterable<Chunk>>("/chat/completions", options).catch((error: unknown) => {
      throw truncationFailure(request.model, error) ?? refusalOfFiles(request, error) ?? rethrow(error);
    });
  });
  try {
    const iterator = chunks[Symbol.asyncIterator]();
    for (;;) {
      const next = await (reader.finishReason ? afterFinish(iterator.next(), reader) : iterator.next());
      if (!next || next.done) break;
      reader.take(next.value);
    }
    const warning = dialect === "compatible" && truncationWarning(request, body, reader);
    if (warning) stream.notice(warning);
    return reader.reply(request.entries);
  } catch (error) {
    return rethrow(error);
  }
}

/** For a model that cannot see, llama.cpp answers 500 and OpenRouter 404. After a 400, core asks without the files. */
function refusalOfFiles({ entries }: ModelRequest, error: unknown): Error | undefined {
  const isRefusal = error instanceof APIError && /image input|multimodal|process (the )?image/i.test(error.message);
  return isRefusal && entries.some((entry) => "files" in entry) ? serverError(400, error.message) : undefined;
}

/** Waits briefly for the usage that follows the finish. A connection that then breaks or hangs is ignored. */
function afterFinish<Next>(next: Promise<Next>, { usage }: ReplyReader): Promise<Next | undefined> {
  const timeout = delay(usage ? WAIT_FOR_CLOSE_MS : WAIT_FOR_USAGE_MS, undefined, { ref: false });
  const unlessReported = (error: unknown): undefined => {
    if (error instanceof APIError) throw error;
  };
  return Promise.race([next.catch(unlessReported), timeout]);
}
