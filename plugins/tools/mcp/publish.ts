// Registers the servers' tools. The registry is shared by the process, but each session has its own servers.
import {
  abortable,
  type JsonObject,
  messageOf,
  type PluginApi,
  type ToolContext,
  type ToolResult,
  type Unregister,
} from "annal/plugin";
import { type Deferred, publishLookUp } from "./look-up.ts";
import type { Offer } from "./offers.ts";
import { listResources, readResource } from "./resources.ts";
import { describeResult } from "./results.ts";
import type { Server } from "./server.ts";
import type { SessionServers } from "./session-servers.ts";
import { nameFor, type ServerTool } from "./tool-list.ts";

/** One name, and what it stands for in each session that has it. */
interface Shared {
  identity: string;
  first: Offer;
  bySession: Map<string, Offer>;
}

function shareNames(sessions: Map<string, SessionServers>): Map<string, Shared> {
  const names = new Map<string, Shared>();
  for (const [session, { offers }] of sessions) {
    for (const offer of offers) {
      const { server, tool } = offer;
      const identity = JSON.stringify([server.definition.name, tool.name, tool.input]);
      const usual = nameFor(server.definition.name, tool.name);
      const isTaken = names.has(usual) && names.get(usual)!.identity !== identity;
      const name = isTaken ? nameFor(server.definition.name, tool.name, identity) : usual;
      if (!names.has(name)) names.set(name, { identity, first: offer, bySession: new Map() });
      names.get(name)!.bySession.set(session, offer);
    }
  }
  return names;
}

async function call(server: Server, tool: ServerTool, input: JsonObject, context: ToolContext): Promise<ToolResult> {
  // A failure is returned, since after a cancel core would drop what a thrown one says of the call's effect.
  try {
    if (tool.readsResources)
      return await (input.uri ? readResource(server, input.uri as string, context) : listResources(server));
    const result = describeResult(
      await server.request("tools/call", { name: tool.name, arguments: input }, context),
      tool.name,
    );
    return { ...result, text: server.hide(result.text) };
  } catch (error) {
    return { text: messageOf(error), failed: true };
  }
}

/** Registers every offered tool, each visible only in its own sessions and their children. */
export function publish(annal: PluginApi, sessions: Map<string, SessionServers>): Unregister[] {
  const names = [...shareNames(sessions)];
  const registered = names.map(([name, { first, bySession }]) =>
    annal.tool({
      name,
      description: first.tool.description,
      input: first.tool.input,
      // A server's own claim that a tool only reads is not trusted.
      effect: "execute",
      describe: ({ root }) => bySession.get(root)?.tool.description,
      deferred: ({ root }) => bySession.get(root)!.deferred,
      // Annal cannot tell what a server makes of an input, so the only rule is one for the whole tool.
      cover: (_input, rules) => rules.includes(name) || [name],
      async run(input, context) {
        const { server, tool } = bySession.get(context.root)!;
        const servers = sessions.get(context.root);
        // While the call waited for approval, the server may have been restarted, even from another terminal.
        await servers?.reconcile(context.cwd);
        const current = servers?.byName.get(server.definition.name) ?? server;
        await abortable(current.started, context.signal);
        return call(current, tool, input, context);
      },
    }),
  );
  const deferredIn = (session: string): Deferred[] =>
    names.flatMap(([name, { bySession }]) => {
      const offer = bySession.get(session);
      return offer?.deferred ? [{ ...offer.tool, name, server: offer.server.definition.name }] : [];
    });
  const hasDeferred = [...sessions.values()].some(({ offers }) => offers.some(({ deferred }) => deferred));
  return hasDeferred ? [...registered, ...publishLookUp(annal, deferredIn)] : registered;
}
