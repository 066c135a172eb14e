// Makes one attempt at a request. Core retries, and keeps the idle timer.
import { randomBytes } from "node:crypto";
import type { ChatResponse } from "ollama/browser";
import { type Account, type Call, failure, type ModelRequest, type Reply, type ReplyStream } from "annal/plugin";
import { clientFor } from "./client.ts";
import { bodyOf, type IdentifiedCall } from "./request.ts";

/** With thinking turned off, the server leaves it in the text of a model that thinks all the same. */
const LEADING_THOUGHT = /^\s*<think>.*?<\/think>\s*/s;

export async function respond(request: ModelRequest, stream: ReplyStream, account: Account): Promise<Reply> {
  let text = "";
  let thinking = "";
  const calls: Call[] = [];
  let last: Partial<ChatResponse> = {};
  for await (last of await clientFor(account, stream.fetch, request.model).chat(bodyOf(request))) {
    stream.started();
    const { message } = last;
    if (message?.thinking) stream.thinking(message.thinking);
    if (message?.content) stream.text(message.content);
    thinking += message?.thinking ?? "";
    text += message?.content ?? "";
    calls.push(...(message?.tool_calls ?? []).map(callOf));
  }
  const usage = { input: last.prompt_eval_count ?? 0, output: last.eval_count ?? 0, cacheRead: 0, cacheWrite: 0 };
  const { price } = request.info;
  const cost = price?.input || price?.output ? undefined : 0;
  const stop = stopOf(last.done_reason);
  return {
    text: text.replace(LEADING_THOUGHT, ""),
    calls,
    stop,
    usage: { ...usage, cost },
    replay: thinking || undefined,
  };
}

function callOf({ id, function: called }: IdentifiedCall): Call {
  const written = JSON.stringify(called.arguments ?? {});
  return { id: id || `call_${randomBytes(4).toString("hex")}`, name: called.name, arguments: written };
}

/** The reason is `stop` after a call too. It is empty when the model's process went away. */
function stopOf(reason: string | undefined): Reply["stop"] {
  if (reason === "stop") return "end";
  if (reason === "length") return "length";
  throw failure("passing", "Ollama broke off its reply; try again, and look at its log if this goes on.");
}
