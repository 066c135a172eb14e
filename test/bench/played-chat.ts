// A long private chat of real turns, with a request for every step. With BENCH_KEEP it lasts between runs.
import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { keepMirror } from "../../bin/services/sync/mirror.ts";
import type { Plugin, Reply } from "../../core/index.ts";
import extractive from "../../plugins/compactors/extractive/index.ts";
import { openChat } from "../support/chat.ts";
import { scratch } from "../support/scratch.ts";
import { call, ScriptedModel } from "../support/scripted.ts";
import { textSource, workload } from "./workload.ts";

/** It opens the first message, so the oldest line of every view has it. */
export const FIRST_WORD = "walnut-7731";

async function play(home: string, messages: number) {
  const textOf = textSource();
  const replies: Partial<Reply>[] = [];
  const model = new ScriptedModel();
  const plugin: Plugin = (annal) => {
    annal.tool({
      name: "look",
      description: "Returns text.",
      input: { type: "object" },
      effect: "read",
      run: async ({ bytes }) => textOf(Number(bytes)),
    });
    annal.provider({
      name: model.name,
      defaults: { agent: "model" },
      ready: () => true,
      describe: () => model.info,
      respond: async () => ({ text: "", calls: [], stop: "end", ...replies.shift() }),
    });
  };
  const flags = { compactor: "extractive", maxTurns: 1000 };
  const chat = await openChat({ home, model: Object.assign(model, { plugin }), plugins: { extractive }, flags });
  chat.host.withEachStore((session) => keepMirror(chat.host, session));
  for (const { prompt, steps, reply } of workload(messages)) {
    replies.push(...steps.map((step) => call("look", { bytes: step.result, at: textOf(step.call - 30) })));
    replies.push({ text: textOf(reply) });
    const opening = chat.host.session.state.messages === 0 ? `${FIRST_WORD} ` : "";
    const { outcome, error } = await chat.say(opening + textOf(prompt));
    if (outcome !== "answered") throw new Error(error);
    chat.notifications.length = 0;
  }
  await chat.client.close();
  return chat.client.session;
}

export async function playedChat(messages: number) {
  const folder = join(resolve(process.env.BENCH_KEEP ?? scratch()), `annal-played-${messages}`);
  const [home, record] = [join(folder, "home"), join(folder, "session")];
  if (!existsSync(record)) {
    rmSync(home, { recursive: true, force: true });
    mkdirSync(home, { recursive: true, mode: 0o700 });
    writeFileSync(record, await play(home, messages));
  }
  return { home, session: readFileSync(record, "utf8") };
}
