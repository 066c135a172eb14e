// /mcp: this session's servers.
import {
  AnnalError,
  type Command,
  messageOf,
  type PluginApi,
  type PluginContext,
  plural,
  withController,
} from "annal/plugin";
import type { Account } from "./account.ts";
import { type Definition, MOST_SERVERS } from "./definition.ts";
import { type SessionServers, SUPPLIED } from "./session-servers.ts";
import { NO_SERVERS, NOT_TRUSTED, parseJsonServers } from "./sources.ts";

const ACTIONS = ["enable", "disable", "restart", "login", "logout"];
const USAGE = `[${ACTIONS.join("|")} NAME]`;
const SIGN_IN_MS = 600_000;

function stateOf(servers: SessionServers, { name, enabled, untrusted }: Definition): string {
  const server = servers.byName.get(name);
  if (untrusted) return NOT_TRUSTED;
  if (!server) return enabled ? "starts with the next turn that may use it" : "disabled";
  if (server.state !== "running") return server.needsLogin ? "not signed in" : server.state;
  const offers = servers.offers.filter((offer) => offer.server === server);
  const tools = `${plural(offers.length, "tool")}${offers[0]?.deferred ? " that the agent looks up" : ""}`;
  return `running, ${tools}${server.prompts.length > 0 ? `, ${plural(server.prompts.length, "prompt")}` : ""}`;
}

async function report(servers: SessionServers): Promise<string> {
  const { definitions, problems } = await servers.defined();
  const lines = definitions.map((each) => `${each.name} (${each.source}): ${stateOf(servers, each)}`);
  const failures = [...servers.byName.values()].flatMap(({ failure }) => failure ?? []);
  return [...lines, ...failures, ...servers.omissions, ...problems].join("\n") || NO_SERVERS;
}

async function change(servers: SessionServers, action: string, definition: Definition): Promise<void> {
  const { definitions } = await servers.defined();
  const { name, untrusted } = definition;
  if (untrusted && action !== "disable") throw new AnnalError("usage", `${name} is ${NOT_TRUSTED}.`);
  if (action === "restart") {
    if (!definition.enabled) throw new AnnalError("usage", `${name} is disabled; write /mcp enable ${name}.`);
    servers.stop(name);
    return servers.stopped();
  }
  const others = definitions.filter((each) => each.enabled && each.name !== name);
  if (action === "enable" && others.length >= MOST_SERVERS) {
    throw new AnnalError("usage", `A session has ${MOST_SERVERS} MCP servers at most; disable one first.`);
  }
  return servers.setSwitch(name, action === "enable");
}

/** The sign-ins that wait for a browser, by server. A new one ends the last, which may hold its port. */
const signingIn = new Map<string, AbortController>();

/** Resolves to the address to open. The sign-in then goes on in the background, so that the chat is free meanwhile. */
function beginSignIn(account: Account, name: string, servers: SessionServers, context: PluginContext): Promise<string> {
  return new Promise((resolve, reject) => {
    let onFailure = reject;
    const work = withController(context.signal, (waiting) => {
      signingIn.get(name)?.abort(new Error(`The earlier sign-in to ${name} is given up.`));
      signingIn.set(name, waiting);
      const timer = setTimeout(() => waiting.abort(new Error(`The sign-in to ${name} got no answer.`)), SIGN_IN_MS);
      const address = (url: string, opened: boolean): void => {
        onFailure = (error) => context.notify(messageOf(error));
        const elsewhere = `To copy it, or if the browser is on another machine, run \`annal mcp login ${name}\` in a terminal.`;
        resolve(`${opened ? "Opening" : "Open"} this address in a browser:\n${url}\n${elsewhere}`);
      };
      const dialog = { signal: waiting.signal, show: context.notify, address, ask: async () => undefined };
      return account.signIn(dialog).finally(() => clearTimeout(timer));
    });
    work
      .then((text) => servers.reconcile(context.cwd, name).then(() => context.notify(text)))
      .catch((error) => onFailure(error));
  });
}

export function mcpCommand(annal: PluginApi, serversOf: (context: PluginContext) => SessionServers): Command {
  return {
    name: "mcp",
    usage: USAGE,
    description: "Show this session's MCP servers, or switch, restart or sign in to one",
    async run(args, context) {
      const servers = serversOf(context);
      const [, action = "", name = ""] = /^(\S*)\s*(.*)$/s.exec(args.trim())!;
      if (action === "" || action === "list") return report(servers);
      if (!ACTIONS.includes(action) || !name)
        throw new AnnalError("usage", `Write /mcp ${USAGE}; \`annal mcp\` adds and removes servers.`);
      const definition = (await servers.defined()).definitions.find((each) => each.name === name);
      if (!definition) throw new AnnalError("not-found", `There is no MCP server "${name}"; /mcp lists them.`);
      if (action === "login" || action === "logout") {
        const { Account } = await import("./account.ts");
        const account = new Account(annal.credentials, definition, context.cwd);
        if (action === "login") return beginSignIn(account, name, servers, context);
        servers.stop(name);
        await servers.stopped();
        return account.signOut();
      }
      await change(servers, action, definition);
      if (action === "restart") await (await import("./project-code.ts")).acceptCode(definition, context);
      await servers.reconcile(context.cwd);
      if (action !== "disable") await servers.waitUntilReady(context.notify);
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
