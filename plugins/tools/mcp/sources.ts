// Reads the server definitions from their sources. A journal is never a source.
import { homedir } from "node:os";
import { isObject, type JsonObject, messageOf, type PluginApi, quietly } from "annal/plugin";
import { checkName, CWD, type Definition, parseEntry, type Source } from "./definition.ts";
import { secretsOf } from "./secrets.ts";

export interface Defined {
  definitions: Definition[];
  problems: string[];
}

export const PROJECT_FILE = ".mcp.json";
export const NO_SERVERS =
  "There are no MCP servers; add one with `annal mcp add NAME --url URL`, or `NAME -- COMMAND`.";
export const NOT_TRUSTED = `off until you trust the project's ${PROJECT_FILE}, as it is now, with \`annal trust\``;
/** Its name among an added server's secrets. No header or variable can have it. */
export const CLIENT_SECRET = "client secret";

export const SOURCE_NAMES = {
  added: "the credentials file",
  configuration: "pluginOptions.mcp.servers",
  environment: "ANNAL_MCP",
  client: "the client's list",
  project: PROJECT_FILE,
};

/** Launchers such as npx and python load code from where they run, which must not be a repository that was only opened. */
const directoryFor = (source: Source): string =>
  source === "configuration" ? homedir() : source === "project" ? "." : CWD;

/** Whether an entry of the credentials file is a server. The others are logins, and switches of servers from elsewhere. */
export const isServer = (details: JsonObject | undefined): boolean => Boolean(details?.command ?? details?.url);

/** `servers` maps names to entries, by itself or under `mcpServers`. */
function parseServers(servers: unknown, source: Source): Defined {
  const defined: Defined = { definitions: [], problems: [] };
  if (!isObject(servers)) {
    const form = '{"NAME": {"command": "…", "args": []}}';
    const whole = source === "project" ? `{"mcpServers": ${form}}` : form;
    defined.problems.push(`${SOURCE_NAMES[source]} is not used: write it as ${whole}.`);
    return defined;
  }
  for (const [written, value] of Object.entries(isObject(servers.mcpServers) ? servers.mcpServers : servers)) {
    try {
      // Files and editors that serve other agents too may use any name.
      const name = source === "project" || source === "client" ? plainName(written, defined.definitions) : written;
      checkName(name);
      const entry = parseEntry(value, directoryFor(source));
      const { enabled, disabled, expand } = value as JsonObject;
      defined.definitions.push({
        ...entry,
        name,
        source,
        enabled: enabled !== false && disabled !== true,
        expand: source === "project" || expand === true || ("url" in entry && source !== "client"),
        secrets: {},
      });
    } catch (error) {
      defined.problems.push(`The MCP server ${written} in ${SOURCE_NAMES[source]} is passed over: ${messageOf(error)}`);
    }
  }
  return defined;
}

/** A name that `checkName` accepts, and that none of `taken` has. */
export function plainName(name: string, taken: { name: string }[]): string {
  const stem = (name.match(/[a-z0-9]+/gi) ?? ["server"]).join("-").slice(0, 28).replace(/-$/, "");
  let plain = quietly(() => (checkName(name), name)) ?? stem;
  for (let count = 2; taken.some((other) => other.name === plain); count++) plain = `${stem}-${count}`;
  return plain;
}

export function parseJsonServers(json: string, source: Source): Defined {
  // A parser's message is not shown, since it quotes the text, which may hold secrets.
  const servers = quietly((): unknown => JSON.parse(json.trim() || "{}"));
  return parseServers(servers, source);
}

const serversInEnvironment = (): Defined => parseJsonServers(process.env.ANNAL_MCP ?? "", "environment");

const noneBecause = (problem: string): Defined => ({ definitions: [], problems: [problem] });

export class Sources {
  private readonly configured: Defined;

  constructor(
    private readonly annal: Pick<PluginApi, "credentials" | "mask" | "projectFile">,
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
    const inProject = this.inProject();
    const switched = (definition: Definition): Definition => ({
      ...definition,
      enabled: !definition.untrusted && (switches.get(definition.name) ?? definition.enabled),
    });
    const all = [
      ...supplied,
      ...fromEnvironment.definitions,
      ...this.configured.definitions.map(switched),
      ...added.definitions,
      ...inProject.definitions.map(switched),
    ];
    this.mask(all);
    return {
      definitions: all.filter(({ name }, at) => all.findIndex((other) => other.name === name) === at),
      problems: [fromEnvironment, this.configured, added, inProject].flatMap(({ problems }) => problems),
    };
  }

  private inProject(): Defined {
    try {
      const { text = "", trusted } = this.annal.projectFile(PROJECT_FILE) ?? {};
      const defined = parseJsonServers(text, "project");
      for (const definition of defined.definitions) if (!trusted) definition.untrusted = true;
      return defined;
    } catch (error) {
      return noneBecause(`${PROJECT_FILE} is not used: ${messageOf(error)}`);
    }
  }

  private stored(): { added: Defined; switches: Map<string, boolean> } {
    const switches = new Map<string, boolean>();
    try {
      const entries = this.annal.credentials.all();
      for (const [name, { details }] of entries) switches.set(name, details?.enabled !== false);
      const servers = [...entries].flatMap(([name, { details }]) => (isServer(details) ? [[name, details]] : []));
      const added = parseServers({ mcpServers: Object.fromEntries(servers) as JsonObject }, "added");
      for (const definition of added.definitions) {
        const { [CLIENT_SECRET]: clientSecret, ...secrets } = entries.get(definition.name)!.secrets;
        definition.secrets = secrets;
        if (clientSecret && "url" in definition) definition.oauth.clientSecret = clientSecret;
      }
      return { added, switches };
    } catch (error) {
      return { added: noneBecause(`Added MCP servers are passed over: ${messageOf(error)}`), switches };
    }
  }

  private mask(definitions: Definition[]): void {
    for (const secret of definitions.flatMap(secretsOf)) this.annal.mask(secret);
  }
}
