// Registers the servers' tools. The registry is shared by the process, but each session has its own servers.
import { abortable, type PluginApi, type Unregister } from "annal/plugin";
import type { Offer, SessionServers } from "./session-servers.ts";
import { nameFor } from "./tool-list.ts";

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

/** Registers every offered tool, each visible only in its own sessions and their children. */
export function publish(annal: PluginApi, sessions: Map<string, SessionServers>): Unregister[] {
  return [...shareNames(sessions)].map(([name, { first, bySession }]) =>
    annal.tool({
      name,
      description: first.tool.description,
      input: first.tool.input,
      // A server's own claim that a tool only reads is not trusted.
      effect: "execute",
      describe: ({ root }) => bySession.get(root)?.tool.description,
      async run(input, context) {
        const { server, tool } = bySession.get(context.root)!;
        const servers = sessions.get(context.root);
        // While the call waited for approval, the server may have been restarted, even from another terminal.
        await servers?.reconcile(context.cwd);
        const current = servers?.byName.get(server.definition.name) ?? server;
        await abortable(current.started, context.signal);
        return current.call(tool.name, input, context);
      },
    }),
  );
}
