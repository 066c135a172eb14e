// /mcp: this session's servers.
import { AnnalError, type Command, type PluginContext, plural } from "annal/plugin";
import { type Definition, MOST_SERVERS } from "./definition.ts";
import { type SessionServers, SUPPLIED } from "./session-servers.ts";
import { parseJsonServers } from "./sources.ts";

export const NO_SERVERS = "There are no MCP servers; add one with `annal mcp add NAME -- COMMAND`.";
const USAGE = "[enable|disable|restart NAME]";

function stateOf(servers: SessionServers, { name, enabled }: Definition): string {
  const server = servers.byName.get(name);
  if (!server) return enabled ? "starts with the next turn that may use it" : "disabled";
  if (server.state !== "running") return server.state;
  const count = servers.offers.filter((offer) => offer.server === server).length;
  return `running, ${plural(count, "tool")}`;
}

async function report(servers: SessionServers): Promise<string> {
  const { definitions, problems } = await servers.defined();
  const lines = definitions.map((each) => `${each.name} (${each.source}): ${stateOf(servers, each)}`);
  const failures = [...servers.byName.values()].flatMap(({ failure }) => failure ?? []);
  return [...lines, ...failures, ...servers.omissions, ...problems].join("\n") || NO_SERVERS;
}

async function change(servers: SessionServers, action: string, name: string): Promise<void> {
  const { definitions } = await servers.defined();
  const definition = definitions.find((each) => each.name === name);
  if (!definition) throw new AnnalError("not-found", `There is no MCP server "${name}"; /mcp lists them.`);
  if (action === "restart") {
    if (!definition.enabled) throw new AnnalError("usage", `${name} is disabled; write /mcp enable ${name}.`);
    servers.stop(name);
    return servers.stopped();
  }
  const others = definitions.filter((each) => each.enabled && each !== definition);
  if (action === "enable" && others.length >= MOST_SERVERS) {
    throw new AnnalError("usage", `A session has ${MOST_SERVERS} MCP servers at most; disable one first.`);
  }
  return servers.setSwitch(name, action === "enable");
}

export function mcpCommand(serversOf: (context: PluginContext) => SessionServers): Command {
  return {
    name: "mcp",
    usage: USAGE,
    description: "Show this session's MCP servers, or switch or restart one",
    async run(args, context) {
      const servers = serversOf(context);
      const [, action = "", rest = ""] = /^(\S*)\s*(.*)$/s.exec(args.trim())!;
      if (["enable", "disable", "restart"].includes(action) && rest) {
        await change(servers, action, rest);
        await servers.reconcile(context.cwd);
        if (action !== "disable") await servers.waitUntilReady(context.notify);
      } else if (action !== "" && action !== "list") {
        throw new AnnalError("usage", `Write /mcp ${USAGE}; \`annal mcp\` adds and removes servers.`);
      }
      return report(servers);
    },
  };
}

/** Lets a bridge supply its client's servers. They replace the last supplied ones, and are kept only in memory. */
export function supplyCommand(serversOf: (context: PluginContext) => SessionServers): Command {
  return {
    name: "mcp-supply",
    description: "The MCP servers that a bridge's client brings",
    hidden: true,
    async run(json, context) {
      const { session, signal } = context;
      const { definitions, problems } = parseJsonServers(json, "client");
      if (!SUPPLIED.has(session)) signal.addEventListener("abort", () => SUPPLIED.delete(session));
      SUPPLIED.set(session, definitions);
      await serversOf(context).reconcile(context.cwd, false);
      return problems.join("\n");
    },
  };
}
