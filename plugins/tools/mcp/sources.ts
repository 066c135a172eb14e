// Reads the server definitions from their sources. A journal is never a source.
import { homedir } from "node:os";
import { isObject, type JsonObject, messageOf, type PluginApi, quietly } from "annal/plugin";
import { checkName, CWD, type Definition, parseLauncher } from "./definition.ts";
import { secretsOf } from "./secrets.ts";

export interface Defined {
  definitions: Definition[];
  problems: string[];
}

export const SOURCE_NAMES = {
  added: "the credentials file",
  configuration: "pluginOptions.mcp.servers",
  environment: "ANNAL_MCP",
  client: "the client's list",
};

/** `servers` maps names to launchers, by itself or under `mcpServers`. */
function parseServers(servers: unknown, source: Definition["source"]): Defined {
  const defined: Defined = { definitions: [], problems: [] };
  if (!isObject(servers)) {
    defined.problems.push(`${SOURCE_NAMES[source]} is not used: write it as {"NAME": {"command": "…", "args": []}}.`);
    return defined;
  }
  // Launchers such as npx and python load code from where they run, which must not be a repository that was only opened.
  const directory = source === "configuration" ? homedir() : CWD;
  for (const [name, value] of Object.entries(isObject(servers.mcpServers) ? servers.mcpServers : servers)) {
    try {
      checkName(name);
      const enabled = !isObject(value) || (value.enabled !== false && value.disabled !== true);
      defined.definitions.push({ ...parseLauncher(value, directory), name, source, enabled, secrets: {} });
    } catch (error) {
      defined.problems.push(`The MCP server ${name} in ${SOURCE_NAMES[source]} is passed over: ${messageOf(error)}`);
    }
  }
  return defined;
}

export function parseJsonServers(json: string, source: Definition["source"]): Defined {
  // A parser's message is not shown, since it quotes the text, which may hold secrets.
  const servers = quietly((): unknown => JSON.parse(json.trim()));
  return parseServers(servers, source);
}

const serversInEnvironment = (): Defined => parseJsonServers(process.env.ANNAL_MCP?.trim() || "{}", "environment");

export class Sources {
  private readonly configured: Defined;

  constructor(
    private readonly annal: PluginApi,
    configured: JsonObject[string] = {},
  ) {
    this.configured = parseServers(configured, "configuration");
    // Secrets are masked at once, since a shell command could print them before any server starts.
    this.mask([...this.configured.definitions, ...serversInEnvironment().definitions]);
  }

  /** Sources are in order of precedence. For each name only the first counts, and it gets no other source's secrets. */
  read(supplied: Definition[] = []): Defined {
    const { added, switches } = this.stored();
    const fromEnvironment = serversInEnvironment();
    const configured = this.configured.definitions.map((definition) => ({
      ...definition,
      enabled: switches.get(definition.name) ?? definition.enabled,
    }));
    const all = [...supplied, ...fromEnvironment.definitions, ...configured, ...added.definitions];
    this.mask(all);
    return {
      definitions: all.filter(({ name }, at) => all.findIndex((other) => other.name === name) === at),
      problems: [fromEnvironment, this.configured, added].flatMap(({ problems }) => problems),
    };
  }

  /** An entry with no command only switches a configured server on or off. */
  private stored(): { added: Defined; switches: Map<string, boolean> } {
    const switches = new Map<string, boolean>();
    try {
      const entries = this.annal.credentials.all();
      for (const [name, { details }] of entries) switches.set(name, details?.enabled !== false);
      const launchers = [...entries].flatMap(([name, { details }]) => (details?.command ? [[name, details]] : []));
      const added = parseServers({ mcpServers: Object.fromEntries(launchers) as JsonObject }, "added");
      for (const definition of added.definitions) definition.secrets = entries.get(definition.name)!.secrets;
      return { added, switches };
    } catch (error) {
      return {
        added: { definitions: [], problems: [`Added MCP servers are passed over: ${messageOf(error)}`] },
        switches,
      };
    }
  }

  private mask(definitions: Definition[]): void {
    for (const secret of definitions.flatMap(secretsOf)) this.annal.mask(secret);
  }
}
