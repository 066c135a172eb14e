// One attempt through the SDK. Core does the retrying and keeps the idle timer.
import { setTimeout as delay } from "node:timers/promises";
import { APIError } from "openai";
import type { Account, ModelRequest, Reply, ReplyStream } from "../../../core/index.ts";
import { clientFor, inCoreTerms } from "./client.ts";
import { type Chunk, malformed, ReplyReader } from "./reply.ts";
import { bodyOf, type Dialect } from "./request.ts";

const WAIT_FOR_USAGE_MS = 10_000;
const WAIT_FOR_CLOSE_MS = 250;

export async function respond(
  dialect: Dialect,
  request: ModelRequest,
  stream: ReplyStream,
  account: Account,
): Promise<Reply> {
  // With the session's id, OpenRouter keeps to the one vendor that has the prompt in its cache.
  const sticky = dialect === "openrouter" ? { "x-session-id": request.session } : undefined;
  const client = clientFor(account, stream.fetch, sticky);
  const options = { body: bodyOf(dialect, request), stream: true, signal: stream.signal };
  const reader = new ReplyReader(dialect, stream);
  try {
    await read(await client.post<AsyncIterable<Chunk>>("/chat/completions", options), reader);
    return reader.reply();
  } catch (error) {
    if (error instanceof APIError) throw inCoreTerms(error);
    // fetch gives a cause when a body breaks off. What is left is a chunk that is not JSON, or has the wrong shape.
    throw error instanceof Error && ("fault" in error || error.cause) ? error : malformed();
  }
}

async function read(source: AsyncIterable<Chunk>, reader: ReplyReader): Promise<void> {
  const chunks = source[Symbol.asyncIterator]();
  for (;;) {
    const next = await (reader.finishReason ? afterFinish(chunks.next(), reader) : chunks.next());
    if (!next || next.done) return;
    reader.take(next.value);
  }
}

/** Usage follows the finish, but a whole reply is not lost to a connection that then breaks or lingers. */
function afterFinish<Next>(next: Promise<Next>, { usage }: ReplyReader): Promise<Next | undefined> {
  const patience = delay(usage ? WAIT_FOR_CLOSE_MS : WAIT_FOR_USAGE_MS, undefined, { ref: false });
  const unlessReported = (error: unknown): undefined => {
    if (error instanceof APIError) throw error;
  };
  return Promise.race([next.catch(unlessReported), patience]);
}
