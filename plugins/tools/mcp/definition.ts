// How a server is started or reached, in the form that other MCP clients use too.
import { AnnalError, isObject, type JsonObject } from "annal/plugin";

export const MOST_SERVERS = 32;
/** In an argument or a directory, it stands for the session's working directory. */
export const CWD = "{cwd}";

/** A name has no `__`, so that a tool's name shows where the server's name ends. */
const NAME = /^(?=.{1,32}$)[a-z0-9]+(?:[_-][a-z0-9]+)*$/i;
const VARIABLE = /^[a-z_]\w*$/i;
const HEADER = /^[\w!#$%&'*+.^`|~-]+$/;

/** A server that Annal starts, and speaks to over stdio. */
export interface Launcher {
  command: string;
  args: string[];
  /** Where it runs. */
  cwd: string;
  env: Record<string, string>;
  /** Variables that it gets from Annal's own environment, and whose values are secret. */
  inherit: string[];
}

/** For an authorization server that does not let a client register itself. */
export interface OAuthOptions {
  clientId?: string;
  clientSecret?: string;
  callbackPort?: number;
  /** Separated by spaces. They take the place of those that the server asks for. */
  scopes?: string;
}

/** A server that Annal reaches over HTTP. */
export interface Endpoint {
  url: string;
  /** `sse` is the transport that came before Streamable HTTP. */
  type: "http" | "sse";
  headers: Record<string, string>;
  oauth: OAuthOptions;
}

export type Source = "added" | "configuration" | "environment" | "client" | "project";

export type Definition = (Launcher | Endpoint) & {
  name: string;
  source: Source;
  enabled: boolean;
  /** It is in a project's file that is not trusted, so nothing may enable it. */
  untrusted?: true;
  /** `${NAME}` in its text stands for a variable. */
  expand: boolean;
  /** Variables or headers from the credentials file. */
  secrets: Record<string, string>;
};

export function checkName(name: string): void {
  if (NAME.test(name)) return;
  throw new AnnalError("usage", "A server's name is up to 32 letters and digits, with single - or _ between them.");
}

export function checkVariable(name: string): void {
  // What was given may be a secret, so it is not repeated.
  if (!VARIABLE.test(name)) throw new AnnalError("usage", "A variable's name is made of letters, digits and _.");
}

export function checkHeader(name: string, value = ""): void {
  if (!HEADER.test(name)) throw new AnnalError("usage", "A header's name is one word, such as X-Api-Key.");
  if (!/^[\t -~]*$/.test(value.trim()))
    throw new AnnalError("usage", `The header ${name} must be one line of ASCII characters.`);
}

export function checkUrl(text: string): void {
  const url = URL.parse(text);
  if (!url || !/^https?:$/.test(url.protocol))
    throw new AnnalError("usage", "A server's URL starts with https:// or http://.");
  if (url.username || url.password)
    throw new AnnalError("usage", "A server's URL holds no name or password; send them in an Authorization header.");
}

function textIn(field: string, value: unknown): string {
  const text = typeof value === "number" || typeof value === "boolean" ? String(value) : value;
  if (typeof text === "string" && !text.includes("\0")) return text;
  throw new Error(`"${field}" must hold text.`);
}

function listIn(field: string, value: unknown): string[] {
  if (Array.isArray(value)) return value.map((item) => textIn(field, item));
  throw new Error(`"${field}" must be a list.`);
}

function textsIn(field: string, value: unknown): Record<string, string> {
  if (!isObject(value)) throw new Error(`"${field}" must be an object.`);
  return Object.fromEntries(Object.entries(value).map(([name, text]) => [name, textIn(field, text)]));
}

function parseLauncher({ command, args = [], cwd, env = {}, inherit = [] }: JsonObject, directory: string): Launcher {
  if (!command) throw new Error('it needs a "command" or a "url".');
  const launcher = {
    command: textIn("command", command),
    args: listIn("args", args),
    cwd: textIn("cwd", cwd ?? directory),
    env: textsIn("env", env),
    inherit: listIn("inherit", inherit),
  };
  for (const name of [...Object.keys(launcher.env), ...launcher.inherit]) checkVariable(name);
  return launcher;
}

function parseOAuth(value: unknown): OAuthOptions {
  if (!isObject(value)) throw new Error('"oauth" must be an object.');
  const { clientId, clientSecret, callbackPort, scopes } = value;
  const port = Number(callbackPort);
  if (callbackPort !== undefined && !(Number.isInteger(port) && port > 0 && port < 65_536))
    throw new AnnalError("usage", "A callback port is a number from 1 to 65535.");
  return {
    ...(clientId !== undefined && { clientId: textIn("clientId", clientId) }),
    ...(clientSecret !== undefined && { clientSecret: textIn("clientSecret", clientSecret) }),
    ...(callbackPort !== undefined && { callbackPort: port }),
    ...(scopes !== undefined && { scopes: listIn("scopes", [scopes].flat()).join(" ") }),
  };
}

function parseEndpoint({ url, type, command, headers = {}, headersHelper, oauth = {} }: JsonObject): Endpoint {
  if (command !== undefined) throw new Error('it has both a "command" and a "url".');
  if (headersHelper !== undefined) throw new Error('Annal runs no "headersHelper"; use ${VARIABLE} in "headers".');
  const endpoint: Endpoint = {
    url: textIn("url", url).trim(),
    type: type === "sse" ? "sse" : "http",
    headers: textsIn("headers", headers),
    oauth: parseOAuth(oauth),
  };
  // A URL with a variable in it is checked once that has its value.
  if (!endpoint.url.includes("${")) checkUrl(endpoint.url);
  for (const [name, value] of Object.entries(endpoint.headers)) checkHeader(name, value);
  return endpoint;
}

/** Parses one entry of `mcpServers`. `directory` is where a command runs if the entry does not say. */
export function parseEntry(value: unknown, directory: string): Launcher | Endpoint {
  const entry = isObject(value) ? (value as JsonObject) : {};
  return entry.url === undefined ? parseLauncher(entry, directory) : parseEndpoint(entry);
}
