// Runs plugins' queries and mutations, in this session or in its project's main chat.
import { settingsOf } from "../agent/chat-settings.ts";
import { chosenModel } from "../agent/choice.ts";
import { messagesOf } from "../agent/plugin-messages.ts";
import type { Launch, Runtime } from "../agent/runtime.ts";
import type { Methods } from "../api/client.ts";
import type { MainChat } from "../api/main-chat.ts";
import { readBackedUp } from "../api/plugin-store.ts";
import { providerOf } from "../session/model.ts";
import { AnnalError, quietly } from "../util/errors.ts";
import { copyJson, type JsonObject } from "../util/json.ts";
import type { Home } from "./home.ts";
import { ensureMainChat, mainChatOf, memoryRootOf } from "./main-chat.ts";

/** A short use of another session. */
export interface Visit {
  session: string;
  launch: Launch;
  writes: boolean;
  /** The visitor finishes the session's erasures itself, so opening leaves them. */
  erases?: true;
  /** It ends the wait for a host. */
  signal: AbortSignal;
}

export type Visitor = <Result>(visit: Visit, work: (client: Methods) => Promise<Result>) => Promise<Result>;

/** Whether the chat is on a server of the user's own, and `model` is of a hosted provider that has never had it. */
export function isKeptFrom({ session, models }: Runtime, model: string): boolean {
  const { providers, lastModel } = session.choices;
  const last = lastModel && quietly(() => models.find(lastModel.name));
  if (!last || last.hosted || providers.includes(providerOf(model))) return false;
  return quietly(() => models.find(model).hosted) !== false;
}

export async function runInPlugin(
  host: Runtime,
  launch: Launch,
  kind: "query" | "mutation",
  { name, input = {}, forModel }: { name: string; input?: JsonObject; forModel?: string },
): Promise<unknown> {
  const found = host.registry.find(kind, name);
  if (!found) throw new AnnalError("not-found", `No plugin answers the ${kind} ${name}; see \`annal plugins\`.`);
  const context = host.contextFor(found.plugin, launch, host.signal);
  if (forModel !== undefined) {
    if (isKeptFrom(host, forModel)) return undefined;
    await host.session.unmarkedDemo.find();
    context.messages = messagesOf(host, host.session.leftOut);
  }
  try {
    return await found.item.run(copyJson(input), context);
  } catch (error) {
    throw host.registry.blameUnlessBuiltIn(found.plugin, `${kind} ${name}`, error);
  }
}

export function mainChatFor(
  host: Runtime & { home: Home },
  visit: Visitor,
  plugin: string,
  launch: Launch,
  signal: AbortSignal,
): MainChat | undefined {
  const { home } = host;
  const root = memoryRootOf(home, host.session, launch);
  if (root === undefined) return undefined;
  const visitor: Launch = { cwd: launch.cwd, env: launch.env, flags: {}, attended: false, leaves: true };

  async function call<Result>(
    session: string,
    kind: "query" | "mutation",
    params: { name: string; input?: JsonObject; forModel?: string },
    until = signal,
  ): Promise<Result> {
    if (session === host.session.id) return copyJson(await runInPlugin(host, launch, kind, params)) as Result;
    const writes = kind === "mutation";
    const { result } = await visit({ session, launch: { ...visitor }, writes, signal: until }, (client) =>
      writes ? client.mutate(params) : client.query(params),
    );
    return result as Result;
  }

  return {
    get session() {
      return mainChatOf(home, root);
    },
    async query(name, input, options = {}) {
      const session = mainChatOf(home, root);
      if (session === undefined) return undefined;
      const forModel = options.forModel ? chosenModel(host, settingsOf(host, launch)).name : undefined;
      return call(session, "query", { name, input, forModel }, options.signal);
    },
    async view(bytes, until = signal) {
      const session = mainChatOf(home, root);
      if (session === undefined) return [];
      const params = { bytes, forModel: chosenModel(host, settingsOf(host, launch)).name };
      const asked = { session, launch: { ...visitor }, writes: false, signal: until };
      return (await visit(asked, (client) => client.lendView(params))).lines;
    },
    mutate: async (name, input) => call(await ensureMainChat(home, root), "mutation", { name, input }),
    backedUp(key) {
      const session = mainChatOf(home, root);
      return session === undefined ? undefined : backedUpIn(home, session, plugin, key);
    },
  };
}

/** A plugin's backed-up value in a session that need not be open. */
export function backedUpIn<Value>(home: Home, session: string, plugin: string, key: string): Value | undefined {
  return readBackedUp(home.path, { keys: home.keysOf(session), sealer: home.sealerOf(session) }, plugin, key);
}
