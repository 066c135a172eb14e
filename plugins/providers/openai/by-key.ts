// Requests that are billed to an API key.
import type { Account, ModelRequest, Reply, ReplyStream } from "annal/plugin";
import { listModels, openReply, respondWith, type Target } from "./client.ts";
import { bodyForKey } from "./request.ts";

/** The list says nothing of what a model does, so these are told by their names. */
const NOT_FOR_CHAT = /embedding|moderation|whisper|tts|transcribe|audio|realtime|image|dall-e|sora|davinci|babbage/;

// An empty key is refused by the SDK, where a missing one would be looked for in the environment.
const targetOf = ({ endpoint, key = "" }: Account): Target => ({ endpoint, token: key });

export async function respond(request: ModelRequest, stream: ReplyStream, account: Account): Promise<Reply> {
  return respondWith(request, stream, account, (accepted) =>
    openReply(targetOf(account), bodyForKey(accepted), stream),
  );
}

export async function discover(account: Account, signal: AbortSignal): Promise<string[]> {
  return (await listModels(targetOf(account), signal)).filter((id) => !NOT_FOR_CHAT.test(id));
}
