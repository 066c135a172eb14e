// Adds a server to the user's own, which are kept in the credentials file.
import { AnnalError, type JsonObject, type PluginApi } from "annal/plugin";
import { checkHeader, checkName, type Endpoint, type Launcher, parseEntry } from "./definition.ts";
import { isSecretHeader, soundsSecret } from "./secrets.ts";
import { CLIENT_SECRET, isServer } from "./sources.ts";

export interface NewServer {
  name: string;
  /** As in `mcpServers`. It may have `enabled`, and `expand` makes `${NAME}` stand for a variable in a command too. */
  entry: JsonObject;
  /** Where a command runs, unless the entry says. */
  directory: string;
  /** More variables or headers, whose values are secret whatever their names. */
  secrets?: Record<string, string>;
}

export const nameIsTaken = (name: string): AnnalError =>
  new AnnalError("input", `There is already an MCP server ${name}; remove it, or choose another name.`);

/** Takes out the values that are secret by their names, such as GITHUB_TOKEN. One that refers to a variable is not. */
function takeSecrets(server: Launcher | Endpoint, expands: boolean): Record<string, string> {
  const secrets: Record<string, string> = {};
  const isLiteral = (value: string): boolean => !expands || !value.includes("${");
  const [values, isSecret] = "url" in server ? [server.headers, isSecretHeader] : [server.env, soundsSecret];
  for (const [name, value] of Object.entries(values)) {
    if (!isSecret(name) || !isLiteral(value)) continue;
    secrets[name] = value;
    delete values[name];
  }
  if ("url" in server && server.oauth.clientSecret && isLiteral(server.oauth.clientSecret)) {
    secrets[CLIENT_SECRET] = server.oauth.clientSecret;
    delete server.oauth.clientSecret;
  }
  return secrets;
}

/** `credentials` are those of the plugin `mcp`. Throws if the entry is not valid, or the name is taken. Starts nothing. */
export async function addServer(
  credentials: PluginApi["credentials"],
  { name, entry, directory, secrets: declared = {} }: NewServer,
): Promise<void> {
  checkName(name);
  const server = parseEntry(entry, directory);
  if ("url" in server) for (const [header, value] of Object.entries(declared)) checkHeader(header, value);
  const secrets = { ...takeSecrets(server, "url" in server || entry.expand === true), ...declared };
  const details = { ...server, enabled: entry.enabled !== false, ...(entry.expand === true && { expand: true }) };
  await credentials.update(name, (current) => {
    if (isServer(current?.details)) throw nameIsTaken(name);
    return { secrets, details: details as unknown as JsonObject };
  });
}
