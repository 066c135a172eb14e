// Reads another agent's MCP servers, and puts each into the form that Annal takes.
import { isAbsolute, resolve } from "node:path";
import { parse as parseJsonc, type ParseError } from "jsonc-parser";
import { parse as parseToml, TomlError } from "smol-toml";
import { copyJson, isObject, type Json, type JsonObject } from "../../../core/index.ts";
import { type Bounds, locate, readText } from "../../../plugins/lib/prompt-files.ts";
import { CWD } from "../../../plugins/tools/mcp/definition.ts";

/** Claude Code keeps much else in the same file. */
const MAX_BYTES = 50_000_000;
const MAX_REPOSITORY_BYTES = 1_000_000;
/** Without these a server would have more tools, or fewer variables, than the user gave it. */
const UNSUPPORTED = ["enabled_tools", "disabled_tools", "includeTools", "excludeTools", "envFile"];

export interface Written {
  name: string;
  value: Json;
  /** The user's for every project, the user's for this one, or the repository's. */
  scope: "user" | "project" | "repository";
}

const objectIn = (value: unknown): JsonObject => (isObject(value) ? (value as JsonObject) : {});

/** A parser's own message is not shown, since it quotes the text, which may hold secrets. */
function parse(path: string, text: string): JsonObject {
  if (path.endsWith(".toml")) {
    try {
      return parseToml(text) as JsonObject;
    } catch (error) {
      throw new Error(`it is not valid TOML${error instanceof TomlError ? `, at line ${error.line}` : ""}.`);
    }
  }
  try {
    return objectIn(JSON.parse(text));
  } catch {
    const errors: ParseError[] = [];
    const value: unknown = parseJsonc(text, errors, { allowTrailingComma: true, allowEmptyContent: true });
    if (!errors[0]) return objectIn(value);
    throw new Error(`it is not valid JSON, at line ${text.slice(0, errors[0].offset).split("\n").length}.`);
  }
}

/** A relative path is the repository's, and must stay within it. */
export function readSettings(path: string, bounds: Required<Bounds>): JsonObject {
  const { text } = isAbsolute(path)
    ? readText(path, MAX_BYTES)
    : readText(locate(resolve(bounds.project, path), bounds), MAX_REPOSITORY_BYTES);
  return parse(path, text);
}

/** Leaves out the servers that are switched off. */
export function serversIn(path: string, bounds: Required<Bounds>): Written[] {
  const file = readSettings(path, bounds);
  const own = objectIn(isAbsolute(path) && objectIn(file.projects)[bounds.project]);
  const off = [own.disabledMcpServers, objectIn(file.mcp).excluded].flat();
  const lists: [unknown, Written["scope"]][] = [
    [own.mcpServers, "project"],
    [
      file.mcpServers ?? file.mcp_servers ?? file.servers ?? objectIn(file.mcp).servers ?? file.mcp,
      isAbsolute(path) ? "user" : "repository",
    ],
  ];
  return lists.flatMap(([servers, scope]) =>
    Object.entries(objectIn(servers))
      .filter(
        ([name, value]) => isObject(value) && value.enabled !== false && value.disabled !== true && !off.includes(name),
      )
      .map(([name, value]) => ({ name, value, scope })),
  );
}

function withAnnalsVariables(text: string): string {
  if (/\$\{(input|command|config):|\{file:/.test(text)) throw new Error("it takes a value from a prompt or a file.");
  return text
    .replace(/\$?\{env:(\w+)\}/g, "$${$1}")
    .replace(/^((?:\w+ )?)\$([A-Z_][A-Z\d_]*)$/, "$1$${$2}")
    .replace(/\$\{(workspaceFolder|CLAUDE_PROJECT_DIR)\}/g, CWD)
    .replaceAll("${userHome}", "${HOME}");
}

/** Throws the reason why Annal cannot take it, as the end of a sentence. */
export function entryOf({ value }: Written): JsonObject {
  const given = copyJson(objectIn(value), withAnnalsVariables);
  const unsupported = UNSUPPORTED.find((field) => [given[field] ?? []].flat().length > 0);
  if (unsupported) throw new Error(`Annal has nothing like its "${unsupported}".`);
  const env = objectIn(given.env ?? given.environment);
  const headers = { ...objectIn(given.headers ?? given.http_headers) };
  if (Object.values({ ...env, ...headers }).some((each) => typeof each === "string" && /^!\S+ /.test(each)))
    throw new Error("it takes a value from a shell command.");
  for (const [header, variable] of Object.entries(objectIn(given.env_http_headers)))
    headers[header] = `\${${variable as string}}`;
  if (typeof given.bearer_token_env_var === "string")
    headers.Authorization = `Bearer \${${given.bearer_token_env_var}}`;

  const { httpUrl, url = httpUrl, type, oauth, headersHelper, cwd, env_vars: inherit } = given;
  if (url !== undefined) return copyJson({ url, type, headers, headersHelper, oauth: objectIn(oauth) }) as JsonObject;
  const [command, ...args] = [given.command ?? "", given.args ?? []].flat();
  // The other agent starts it in the project, and Annal may not.
  const anchored = (arg: Json): Json => (typeof arg === "string" ? arg.replace(/^\.(?=\/|$)/, CWD) : arg);
  return copyJson({ command, args: args.map(anchored), env, inherit, cwd, expand: true }) as JsonObject;
}
