// `annal mcp`: the servers of every session. It starts none.
import { parseArgs } from "node:util";
import { AnnalError, type BridgeContext, messageOf, type PluginApi, resolvePath } from "annal/plugin";
import { checkName, checkVariable, CWD, type Definition, MOST_SERVERS, parseLauncher } from "./definition.ts";
import { hideSecrets, secretsOf, soundsSecret } from "./secrets.ts";
import { NO_SERVERS } from "./slash-command.ts";
import { SOURCE_NAMES, type Sources } from "./sources.ts";

const FLAGS = {
  secret: { type: "string", multiple: true },
  env: { type: "string", multiple: true, short: "e" },
  inherit: { type: "string", multiple: true },
  dir: { type: "string" },
} as const;

type Flags = ReturnType<typeof parseArgs<{ options: typeof FLAGS }>>["values"];

const ADD_FORM = "Write `annal mcp add NAME -- COMMAND [ARGS]`, with -- before the server's command";

const wrongUsage = (cause: string): AnnalError => new AnnalError("usage", `${cause}; see \`annal mcp --help\`.`);
const quoted = (word: string): string => (/^[\w@%+=:,./{}-]+$/.test(word) ? word : JSON.stringify(word));

function parse(args: string[]): { flags: Flags; words: string[]; command: string[] } {
  const end = args.includes("--") ? args.indexOf("--") : args.length;
  try {
    const { values, positionals } = parseArgs({ args: args.slice(0, end), options: FLAGS, allowPositionals: true });
    return { flags: values, words: positionals, command: args.slice(end + 1) };
  } catch (error) {
    throw wrongUsage(args[0] === "add" && end === args.length ? ADD_FORM : messageOf(error).split(/\.(\s|$)/)[0]!);
  }
}

interface Listed extends Omit<Definition, "env" | "secrets" | "inherit"> {
  /** Only the names of the variables. */
  variables: string[];
}

function listed(definition: Definition): Listed {
  const { name, source, enabled, command, args, cwd, env, secrets, inherit } = definition;
  const variables = [...Object.keys(env), ...Object.keys(secrets), ...inherit];
  return {
    name,
    source,
    enabled,
    command,
    args: args.map((arg) => hideSecrets(secretsOf(definition), arg)),
    cwd,
    variables,
  };
}

function describe({ name, source, enabled, command, args, cwd, variables }: Listed): string {
  return [
    `${name} (${source}): ${enabled ? "enabled" : "disabled"}`,
    `  ${[command, ...args].map(quoted).join(" ")}`,
    `  in ${cwd}${variables.length > 0 ? `, with ${variables.join(", ")}` : ""}`,
  ].join("\n");
}

export class CommandLine {
  constructor(
    private readonly credentials: PluginApi["credentials"],
    private readonly sources: Sources,
    private readonly context: BridgeContext,
  ) {}

  async run(args: string[]): Promise<string> {
    const { flags, words, command } = parse(args);
    const [action = "list", name, ...extra] = words;
    // A corrupt file is reported before anything is typed.
    this.credentials.all();
    if (action === "add") {
      if (name === undefined || extra.length > 0 || !command[0]) throw wrongUsage(ADD_FORM);
      return this.outcome(name, await this.add(name, command, flags));
    }
    if (!["list", "remove", "enable", "disable"].includes(action))
      throw wrongUsage(`There is no \`annal mcp ${action}\``);
    const isPlain = Object.keys(flags).length + command.length + extra.length === 0;
    if (!isPlain || (action === "list") !== (name === undefined)) {
      throw wrongUsage(`Write \`annal mcp ${action}${action === "list" ? "" : " NAME"}\``);
    }
    if (name === undefined) return this.list();
    return this.outcome(
      name,
      await (action === "remove" ? this.remove(name) : this.setEnabled(name, action === "enable")),
    );
  }

  private list(): string {
    const { definitions, problems } = this.sources.read();
    for (const problem of problems) process.stderr.write(`${problem.replace(/\p{Cc}/gu, " ")}\n`);
    const servers = definitions.map(listed);
    return this.context.json ? JSON.stringify(servers) : servers.map(describe).join("\n") || NO_SERVERS;
  }

  private outcome(name: string, sentence: string): string {
    const definition = this.find(name);
    return this.context.json ? JSON.stringify(definition ? listed(definition) : { name, removed: true }) : sentence;
  }

  private async add(name: string, [command, ...args]: string[], flags: Flags): Promise<string> {
    checkName(name);
    if (/^https?:\/\//.test(command!)) throw wrongUsage("Annal speaks to stdio servers only, and that is a URL");
    const taken = new AnnalError("input", `There is already an MCP server ${name}; remove it, or choose another name.`);
    if (this.find(name)) throw taken;
    const { env, secrets } = variablesIn(flags);
    const { dir = "." } = flags;
    const cwd = dir.startsWith(CWD) ? dir : resolvePath(this.context.cwd, dir);
    const launcher = parseLauncher({ command, args, env, inherit: flags.inherit }, cwd);
    for (const variable of new Set(flags.secret)) {
      const value = await this.context.askHidden(`${variable} for ${name} (not shown):`);
      if (!value || value.includes("\0")) {
        throw new AnnalError(
          "input",
          `${variable} got no value, so nothing is added; type it, or pipe one line for each secret.`,
        );
      }
      secrets[variable] = value;
    }
    const enabled = this.hasRoomFor(name);
    await this.credentials.update(name, (current) => {
      if (current?.details?.command) throw taken;
      return { secrets, details: { ...launcher, enabled } };
    });
    if (!enabled) return `${name} is added but disabled, since ${MOST_SERVERS} servers are enabled already.`;
    return `${name} is added, and runs in ${cwd}. /mcp in the chat shows how it is doing.`;
  }

  private async remove(name: string): Promise<string> {
    if (!this.credentials.all().get(name)?.details?.command) {
      const { source } = this.existing(name);
      throw new AnnalError("input", `${name} comes from ${SOURCE_NAMES[source]}; take it out there.`);
    }
    await this.credentials.update(name, () => undefined);
    return `${name} is removed, with its secrets.`;
  }

  private async setEnabled(name: string, enabled: boolean): Promise<string> {
    if (this.existing(name).source === "environment") {
      throw new AnnalError("input", `${name} comes from ANNAL_MCP; change it there.`);
    }
    if (enabled && !this.hasRoomFor(name)) {
      throw new AnnalError("input", `${MOST_SERVERS} MCP servers are enabled, which is the most; disable one first.`);
    }
    await this.credentials.update(name, (current) => ({
      secrets: {},
      ...current,
      details: { ...current?.details, enabled },
    }));
    return `${name} is ${enabled ? "enabled" : "disabled"}.`;
  }

  private hasRoomFor(name: string): boolean {
    return this.sources.read().definitions.filter((each) => each.enabled && each.name !== name).length < MOST_SERVERS;
  }

  private find(name: string): Definition | undefined {
    return this.sources.read().definitions.find((each) => each.name === name);
  }

  private existing(name: string): Definition {
    const definition = this.find(name);
    if (definition) return definition;
    throw new AnnalError("not-found", `There is no MCP server "${name}"; \`annal mcp list\` shows them.`);
  }
}

/** A value given with --env under a name such as GITHUB_TOKEN is kept as a secret all the same. */
function variablesIn({ env = [], secret = [] }: Flags): Pick<Definition, "env" | "secrets"> {
  if (secret.some((name) => name.includes("=")))
    throw wrongUsage("--secret takes a name alone, and asks for the value");
  for (const name of secret) checkVariable(name);
  const variables: Pick<Definition, "env" | "secrets"> = { env: {}, secrets: {} };
  for (const assignment of env) {
    const [, name, value] = /^([^=]*)=(.*)$/s.exec(assignment) ?? [];
    if (name === undefined) throw wrongUsage("--env takes NAME=VALUE");
    checkVariable(name);
    variables[soundsSecret(name) ? "secrets" : "env"][name] = value!;
  }
  return variables;
}
