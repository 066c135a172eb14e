// Converts the editor's MCP servers to the argument of the command `mcp-supply`.
import type { McpServer } from "@agentclientprotocol/sdk";

const byName = (pairs: { name: string; value: string }[]): object =>
  Object.fromEntries(pairs.map(({ name, value }) => [name, value]));

function entryOf(server: McpServer): object {
  if ("command" in server) return { command: server.command, args: server.args, env: byName(server.env) };
  // The MCP plugin names an entry that has neither a command nor a URL, and passes over it.
  return "url" in server ? { type: server.type, url: server.url, headers: byName(server.headers) } : {};
}

export function supplyOf(servers: McpServer[]): string {
  const entries = new Map<string, object>();
  for (const server of servers) {
    let { name } = server;
    for (let count = 2; entries.has(name); count++) name = `${server.name}-${count}`;
    entries.set(name, entryOf(server));
  }
  return JSON.stringify({ mcpServers: Object.fromEntries(entries) });
}
