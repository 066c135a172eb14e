// Tools, prompts and resources from Model Context Protocol servers. The client loads when the first server starts.
import type { Advice, Plugin, PluginContext, Unregister } from "annal/plugin";
import { MOST_SERVERS } from "./definition.ts";
import { limitsIn } from "./limits.ts";
import { resourceMention } from "./mentions.ts";
import { promptCommands } from "./prompts.ts";
import { publish } from "./publish.ts";
import { mayUseServers, SessionServers } from "./session-servers.ts";
import { mcpCommand, supplyCommand } from "./slash-command.ts";
import { Sources } from "./sources.ts";

const USAGE = {
  "add NAME --url URL": "Add a server that is reached over HTTP",
  "add NAME -- COMMAND [ARGS]": "Add a stdio server. In its arguments, {cwd} is the session's directory",
  "remove NAME": "Remove it, with its secrets and its login",
  list: "List the servers, without their secrets; also with --json",
  "login NAME": "Sign in to it with a browser",
  "logout NAME": "Revoke its login, and remove that",
  "enable NAME": `Start it in sessions, ${MOST_SERVERS} at most`,
  "disable NAME": "Keep it, but do not start it",
};

const FLAGS = {
  "--secret NAME": "A variable or header whose value is asked for, or read as a line of standard input",
  "--header 'NAME: VALUE'": "A header for the URL. In it, ${NAME} is a variable of your terminal",
  "--client-id ID": "The OAuth client, for a server that lets none register itself",
  "--client-secret": "Ask for that client's secret",
  "--callback-port PORT": "That client's redirect is http://localhost:PORT/callback",
  "--env NAME=VALUE": "A variable of the command that is no secret",
  "--inherit NAME": "A secret variable that the command gets from Annal's environment",
  "--dir DIR": "Where the command runs (default: this directory)",
};

/** What was last found in each session's journal, so that a step need not wait for the disk to read it again. */
const journaled = new WeakMap<SessionServers, Map<string, string>>();

/** Journals the servers' names for the record. They are never read back to start a server. */
async function journalNames({ events, session }: PluginContext, servers: SessionServers): Promise<void> {
  const names = [...new Set(servers.offers.map(({ server }) => server.definition.name))].sort();
  const known = journaled.get(servers) ?? new Map<string, string>();
  if (known.get(session) === JSON.stringify(names)) return;
  const [last] = await events.read({ limit: 1, newestFirst: true });
  if (JSON.stringify(last?.body.names ?? []) !== JSON.stringify(names)) await events.append("servers", { names });
  journaled.set(servers, known.set(session, JSON.stringify(names)));
}

/** Undefined unless a person typed a message of this turn. */
function typedWordsOf({ typedInTurn }: PluginContext): string | undefined {
  const messages = typedInTurn().filter(({ typed }) => typed.length > 0);
  return messages.map(({ message }) => message.text).join("\n") || undefined;
}

const mcp: Plugin = (annal, { servers: configured, ...options }) => {
  const sources = new Sources(annal, configured);
  const limits = limitsIn(options);
  const sessions = new Map<string, SessionServers>();
  let registered: Unregister[] = [];

  function republish(): void {
    for (const unregister of registered) unregister();
    registered = publish(annal, sessions);
  }

  function serversOf(context: PluginContext): SessionServers {
    const around = { context, limits, credentials: annal.credentials };
    const servers = sessions.get(context.root) ?? new SessionServers(around, sources, republish);
    sessions.set(context.root, servers);
    return servers;
  }

  /** With `mayHurry`, a person who typed the message is not kept waiting long for a server. */
  async function prepare(context: PluginContext, mayHurry = false): Promise<Advice | void> {
    const isChild = context.root !== context.session;
    const servers = isChild ? sessions.get(context.root) : serversOf(context);
    if (!servers) return;
    if (!isChild) await servers.reconcile(context.cwd, mayUseServers(context));
    if (!mayUseServers(context)) return;
    const late = await servers.waitUntilReady(context.notify, mayHurry ? () => typedWordsOf(context) : undefined);
    if (!context.signal.aborted) await journalNames(context, servers);
    if (late)
      return { tell: `[Annal] These MCP servers are still starting, so their tools come later: ${late}.`, once: true };
  }

  // With no user present, as in an import, servers start only when a turn does.
  annal.on("open", async (context) => {
    if (context.attended && context.root === context.session)
      await serversOf(context).reconcile(context.cwd, mayUseServers(context));
  });
  annal.on("step", (context) => prepare(context, true));
  annal.on("missing-tool", (context) => prepare(context).then(() => {}));
  annal.on("commands", (context) => {
    const servers = context.wanted ? serversOf(context) : sessions.get(context.root);
    return servers && promptCommands(servers, context);
  });
  annal.on("close", async (context) => {
    if (context.root !== context.session) return;
    // The closed entry stays until the host ends, so that a step during a reload starts no server from the old plugin.
    context.signal.addEventListener("abort", () => sessions.delete(context.session));
    await serversOf(context).close();
  });

  annal.mention(resourceMention(serversOf));
  annal.command(mcpCommand(annal, serversOf));
  annal.command(supplyCommand(serversOf));
  annal.bridge({
    name: "mcp",
    description: "Add, remove, list, switch and sign in to MCP servers",
    usage: USAGE,
    flags: FLAGS,
    example: ["annal mcp add docs --url https://example.com/mcp", "Add the server, and sign in if it asks for that"],
    async run(args, context) {
      const { CommandLine } = await import("./command-line.ts");
      return new CommandLine(annal.credentials, sources, context).run(args);
    },
  });
};

export default mcp;
