// A chat in this process with the MCP plugin.
import { expect } from "chai";
import type { JsonObject, Plugin } from "../../core/index.ts";
import delegate from "../../plugins/tools/delegate.ts";
import mcp from "../../plugins/tools/mcp/index.ts";
import { type Chat, type ChatOptions, openChat } from "./chat.ts";
import { call } from "./scripted.ts";

export function open(servers: Record<string, object>, limits = {}, options: ChatOptions = {}) {
  const plugin: Plugin = (annal) => mcp(annal, { servers: servers as JsonObject, ...limits });
  return openChat({ flags: { mode: "auto" }, ...options, plugins: { mcp: plugin, delegate, ...options.plugins } });
}

export const offered = (chat: Chat) =>
  chat.model.last.tools.map(({ name }) => name).filter((name) => name.startsWith("mcp"));
export const slash = async (chat: Pick<Chat, "client">, args = "") =>
  (await chat.client.command({ name: "mcp", args })).text!;

export async function use(chat: Chat, name: string, input = {}) {
  chat.model.will(call(name, input));
  expect((await chat.say("go")).outcome).to.equal("answered");
  const { text, result } = (await chat.messages()).findLast(({ kind }) => kind === "echo")!;
  return { text, outcome: result!.outcome };
}
