// The real core, provider and SDK in this process, against the loopback server.
import { expect } from "chai";
import type { Plugin } from "../../../core/index.ts";
import extractive from "../../../plugins/compactors/extractive/index.ts";
import modelCompactor from "../../../plugins/compactors/model/index.ts";
import anthropic from "../../../plugins/providers/anthropic/index.ts";
import { AnthropicServer } from "../anthropic-server.ts";
import { type ChatOptions, openChat } from "../chat.ts";
import { afterTest } from "../scratch.ts";

/** One tool, `say`, which returns its `text` that many `times`. */
const say: Plugin = (annal) => {
  annal.tool<{ text: string; times?: number }>({
    name: "say",
    description: "Say a text.",
    input: { type: "object", properties: { text: { type: "string" }, times: { type: "integer" } }, required: ["text"] },
    effect: "read",
    run: ({ text, times = 1 }) => text.repeat(times),
  });
};

export async function openAnthropicChat(options: ChatOptions = {}) {
  const server = (await AnthropicServer.start()).useInProcess();
  const chat = await openChat({
    ...options,
    flags: { model: "anthropic/claude-sonnet-5-6", compactor: "extractive", ...options.flags },
    plugins: { anthropic, extractive, modelCompactor, say, ...options.plugins },
  });
  // Annal recovers from this refusal, which would hide a fault in the replay of thinking.
  afterTest(() => expect(server.refused.map(({ message }) => message).join()).not.to.include("Invalid signature"));
  return { server, chat };
}
