// `annal mcp`: the servers of every session. It runs no command of theirs.
import { parseArgs } from "node:util";
import {
  AnnalError,
  type BridgeContext,
  type JsonObject,
  messageOf,
  type PluginApi,
  quietly,
  resolvePath,
} from "annal/plugin";
import { Account } from "./account.ts";
import { addServer, nameIsTaken } from "./add-server.ts";
import { checkHeader, checkName, checkVariable, CWD, type Definition, MOST_SERVERS, parseEntry } from "./definition.ts";
import { describe, type Listed, listed } from "./listing.ts";
import { StoredLogin } from "./logins.ts";
import { acceptCode } from "./project-code.ts";
import { isServer, NO_SERVERS, NOT_TRUSTED, SOURCE_NAMES, type Sources } from "./sources.ts";

const COMMAND_FLAGS = {
  env: { type: "string", multiple: true, short: "e" },
  inherit: { type: "string", multiple: true },
  dir: { type: "string" },
} as const;

const URL_FLAGS = {
  url: { type: "string" },
  header: { type: "string", multiple: true, short: "H" },
  "client-id": { type: "string" },
  "client-secret": { type: "boolean" },
  "callback-port": { type: "string" },
} as const;

const FLAGS = { secret: { type: "string", multiple: true }, ...COMMAND_FLAGS, ...URL_FLAGS } as const;

type Flags = ReturnType<typeof parseArgs<{ options: typeof FLAGS }>>["values"];

const ADD_FORM =
  "Write `annal mcp add NAME --url URL`, or `annal mcp add NAME -- COMMAND [ARGS]` with -- before the server's command";

const wrongUsage = (cause: string): AnnalError => new AnnalError("usage", `${cause}; see \`annal mcp --help\`.`);

function parse(args: string[]): { flags: Flags; words: string[]; command: string[] } {
  const end = args.includes("--") ? args.indexOf("--") : args.length;
  try {
    const { values, positionals } = parseArgs({ args: args.slice(0, end), options: FLAGS, allowPositionals: true });
    return { flags: values, words: positionals, command: args.slice(end + 1) };
  } catch (error) {
    throw wrongUsage(args[0] === "add" && end === args.length ? ADD_FORM : messageOf(error).split(/\.(\s|$)/)[0]!);
  }
}

/** Splits each of a flag's values at the first `separator`. */
function pairsIn(values: string[] = [], separator: string, form: string): Record<string, string> {
  if (!values.every((value) => value.includes(separator))) throw wrongUsage(form);
  const split = (value: string, at = value.indexOf(separator)): string[] => [value.slice(0, at), value.slice(at + 1)];
  return Object.fromEntries(values.map((value) => split(value))) as Record<string, string>;
}

/** The entry of `mcpServers` that the flags and the command stand for. */
function entryOf(flags: Flags, [command, ...args]: string[]): JsonObject {
  if ((flags.url === undefined) === !command) throw wrongUsage(ADD_FORM);
  const misplaced = Object.keys(command ? URL_FLAGS : COMMAND_FLAGS).find((flag) => flag in flags);
  if (misplaced) throw wrongUsage(`--${misplaced} is for a server with ${command ? "a URL" : "a command"}`);
  if (flags.secret?.some((name) => /[=:]/.test(name)))
    throw wrongUsage("--secret takes a name alone, and asks for the value");
  for (const name of flags.secret ?? []) (command ? checkVariable : checkHeader)(name);
  if (command) {
    if (/^https?:\/\//.test(command)) throw wrongUsage("That is a URL, so put --url before it in place of --");
    return { command, args, env: pairsIn(flags.env, "=", "--env takes NAME=VALUE"), inherit: flags.inherit ?? [] };
  }
  const { "client-id": clientId, "callback-port": callbackPort } = flags;
  if (flags["client-secret"] && !clientId) throw wrongUsage("--client-secret needs --client-id");
  const headers = Object.entries(pairsIn(flags.header, ":", "--header takes 'NAME: VALUE'"));
  return {
    url: flags.url!,
    headers: Object.fromEntries(headers.map(([name, value]) => [name.trim(), value.trim()])),
    oauth: { ...(clientId && { clientId }), ...(callbackPort && { callbackPort }) },
  };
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
      if (name === undefined || extra.length > 0) throw wrongUsage(ADD_FORM);
      return this.outcome(name, await this.add(name, command, flags));
    }
    if (!["list", "remove", "enable", "disable", "login", "logout"].includes(action))
      throw wrongUsage(`There is no \`annal mcp ${action}\``);
    const isPlain = Object.keys(flags).length + command.length + extra.length === 0;
    if (!isPlain || (action === "list") !== (name === undefined)) {
      throw wrongUsage(`Write \`annal mcp ${action}${action === "list" ? "" : " NAME"}\``);
    }
    if (name === undefined) return this.list();
    return this.outcome(name, await this.change(action, name));
  }

  private change(action: string, name: string): Promise<string> {
    if (action === "remove") return this.remove(name);
    if (action === "login") return this.accountOf(this.existing(name)).signIn(this.context.dialog());
    if (action === "logout") return this.accountOf(this.existing(name)).signOut();
    return this.setEnabled(name, action === "enable");
  }

  private accountOf(definition: Definition): Account {
    return new Account(this.credentials, definition, this.context.cwd);
  }

  private listed(definition: Definition): Listed {
    return listed(
      definition,
      quietly(() => this.accountOf(definition).isSignedIn),
    );
  }

  private list(): string {
    const { definitions, problems } = this.sources.read();
    for (const problem of problems) process.stderr.write(`${problem.replace(/\p{Cc}/gu, " ")}\n`);
    const servers = definitions.map((each) => this.listed(each));
    return this.context.json ? JSON.stringify(servers) : servers.map(describe).join("\n") || NO_SERVERS;
  }

  private outcome(name: string, sentence: string): string {
    const definition = this.find(name);
    return this.context.json
      ? JSON.stringify(definition ? this.listed(definition) : { name, removed: true })
      : sentence;
  }

  private async add(name: string, command: string[], flags: Flags): Promise<string> {
    checkName(name);
    const entry = entryOf(flags, command);
    // The user's own server takes the place of a project's.
    if ((this.find(name)?.source ?? "project") !== "project") throw nameIsTaken(name);
    const { dir = "." } = flags;
    const directory = dir.startsWith(CWD) ? dir : resolvePath(this.context.cwd, dir);
    // A mistake is reported before any secret is typed.
    parseEntry(entry, directory);
    const secrets: Record<string, string> = {};
    for (const secret of new Set(flags.secret)) secrets[secret] = await this.askSecret(secret, name);
    if (flags["client-secret"])
      (entry.oauth as JsonObject).clientSecret = await this.askSecret("The client's secret", name);
    const enabled = this.hasRoomFor(name);
    await addServer(this.credentials, { name, entry: { ...entry, enabled }, directory, secrets });
    if (!enabled) return `${name} is added but disabled, since ${MOST_SERVERS} servers are enabled already.`;
    if (flags.url !== undefined) return this.offerSignIn(name);
    return `${name} is added, and runs in ${directory}. /mcp in the chat shows how it is doing.`;
  }

  private async askSecret(what: string, name: string): Promise<string> {
    const value = await this.context.askHidden(`${what} for ${name} (not shown):`);
    if (value && !value.includes("\0")) return value;
    throw new AnnalError(
      "input",
      `${what} got no value, so nothing is added; type it, or pipe one line for each secret.`,
    );
  }

  /** A script's `add` connects to nothing. */
  private async offerSignIn(name: string): Promise<string> {
    const account = process.stdin.isTTY ? quietly(() => this.accountOf(this.existing(name))) : undefined;
    if (!account) return `${name} is added. If it needs a sign-in, run \`annal mcp login ${name}\`.`;
    if (!(await account.needsSignIn())) return `${name} is added. /mcp in the chat shows how it is doing.`;
    const dialog = this.context.dialog();
    dialog.show(`${name} is added, and needs you to sign in, now or later with \`annal mcp login ${name}\`.`);
    return account.signIn(dialog);
  }

  private async remove(name: string): Promise<string> {
    if (!isServer(this.credentials.all().get(name)?.details)) {
      const { source } = this.existing(name);
      throw new AnnalError("input", `${name} comes from ${SOURCE_NAMES[source]}; take it out there.`);
    }
    await this.credentials.update(name, () => undefined);
    const sentences = [`${name} is removed, with its secrets.`];
    for (const login of StoredLogin.allOf(this.credentials, name)) {
      const { signOut } = await import("./tokens.ts");
      sentences.push(await signOut(login));
    }
    return sentences.join(" ");
  }

  private async setEnabled(name: string, enabled: boolean): Promise<string> {
    const definition = this.existing(name);
    const { source, untrusted } = definition;
    if (enabled && untrusted) throw new AnnalError("input", `${name} is ${NOT_TRUSTED}.`);
    if (source === "environment") {
      throw new AnnalError("input", `${name} comes from ANNAL_MCP; change it there.`);
    }
    if (enabled && !this.hasRoomFor(name)) {
      throw new AnnalError("input", `${MOST_SERVERS} MCP servers are enabled, which is the most; disable one first.`);
    }
    if (enabled) await acceptCode(definition, this.context);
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
