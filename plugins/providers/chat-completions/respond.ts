// Makes one attempt at a request. Core retries, and keeps the idle timer.
import { setTimeout as delay } from "node:timers/promises";
import { APIError } from "openai";
import type { Account, ModelRequest, Reply, ReplyStream } from "annal/plugin";
import { Adjustments } from "../../lib/account-cache.ts";
import { WAIT_FOR_CLOSE_MS } from "../../lib/streams.ts";
import { clientFor, translateError } from "./client.ts";
import { type Chunk, malformed, ReplyReader } from "./reply.ts";
import { bodyOf, type Dialect, type Replay } from "./request.ts";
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
      throw truncationFailure(request.model, error) ?? translateError(error);
    });
  });
  try {
    await read(chunks, reader);
    if (dialect === "compatible") warnOfTruncation(request, body, reader, stream);
    return reader.reply(request.entries);
  } catch (error) {
    if (error instanceof APIError) throw translateError(error);
    // fetch gives a cause when a body breaks off. What is left is a chunk that is not JSON, or has the wrong shape.
    throw error instanceof Error && ("fault" in error || error.cause) ? error : malformed();
  }
}

function warnOfTruncation(request: ModelRequest, body: object, reader: ReplyReader, stream: ReplyStream): void {
  const { promptTokens: tokens = 0, fingerprint } = reader;
  const previous = request.entries.findLast((entry) => entry.role !== "tool");
  // After a user's message, a template may drop earlier reasoning, so the count can fall with no cut.
  const before = previous?.role === "assistant" ? (previous.replay as Replay | undefined)?.promptTokens : undefined;
  const warning = truncationWarning(request.model, body, { tokens, before, fingerprint });
  if (warning) stream.notice(warning);
}

async function read(source: AsyncIterable<Chunk>, reader: ReplyReader): Promise<void> {
  const chunks = source[Symbol.asyncIterator]();
  for (;;) {
    const next = await (reader.finishReason ? afterFinish(chunks.next(), reader) : chunks.next());
    if (!next || next.done) return;
    reader.take(next.value);
  }
}

/** Waits briefly for the usage that follows the finish. A connection that then breaks or hangs is ignored. */
function afterFinish<Next>(next: Promise<Next>, { usage }: ReplyReader): Promise<Next | undefined> {
  const timeout = delay(usage ? WAIT_FOR_CLOSE_MS : WAIT_FOR_USAGE_MS, undefined, { ref: false });
  const unlessReported = (error: unknown): undefined => {
    if (error instanceof APIError) throw error;
  };
  return Promise.race([next.catch(unlessReported), timeout]);
}
