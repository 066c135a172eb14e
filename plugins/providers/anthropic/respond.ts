// One attempt through the SDK. Core does the retrying and keeps the idle timer.
import { setTimeout as delay } from "node:timers/promises";
import type { Account, ModelRequest, Reply, ReplyStream } from "annal/plugin";
import { withReadableReasoning } from "../../lib/requests.ts";
import { inCoreTerms, withClient } from "./client.ts";
import { ReplyReader } from "./reply.ts";
import { bodyOf } from "./request.ts";

const WAIT_FOR_CLOSE_MS = 250;

export async function respond(request: ModelRequest, stream: ReplyStream, account: Account): Promise<Reply> {
  const events = await withReadableReasoning(request, (readable) =>
    withClient(account, request.model, stream.fetch, (client, needed) =>
      client.messages.create(bodyOf(readable, !needed.has("noEagerStreaming")), { signal: stream.signal }),
    ),
  );
  const reader = new ReplyReader(stream, request.entries);
  try {
    await read(events, reader);
    return reader.reply();
  } catch (error) {
    throw inCoreTerms(error);
  }
}

async function read(source: AsyncIterable<Parameters<ReplyReader["take"]>[0]>, reader: ReplyReader): Promise<void> {
  const events = source[Symbol.asyncIterator]();
  while (!reader.ended) {
    const next = await events.next();
    if (next.done) return;
    reader.take(next.value);
  }
  // Reading to the body's end keeps the connection for the next request, but the reply does not depend on it.
  await Promise.race([events.next().catch(() => {}), delay(WAIT_FOR_CLOSE_MS, undefined, { ref: false })]);
}
