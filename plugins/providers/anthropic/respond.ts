// Makes one attempt at a request. Core retries, and keeps the idle timer.
import type { Account, ModelRequest, Reply, ReplyStream } from "annal/plugin";
import { withReadableReasoning } from "../../lib/requests.ts";
import { readEvents } from "../../lib/streams.ts";
import { translateError, withClient } from "./client.ts";
import { ReplyReader } from "./reply.ts";
import { bodyOf } from "./request.ts";

export async function respond(request: ModelRequest, stream: ReplyStream, account: Account): Promise<Reply> {
  const events = await withReadableReasoning(request, (readable) =>
    withClient(account, request.model, stream.fetch, (client, needed) =>
      client.messages.create(bodyOf(readable, !needed.has("noEagerStreaming")), { signal: stream.signal }),
    ),
  );
  const reader = new ReplyReader(stream, request.entries);
  try {
    await readEvents(events, reader);
    return reader.reply();
  } catch (error) {
    throw translateError(error);
  }
}
