// Converts the editor's MCP servers to the argument of the command `mcp-supply`.
import type { McpServer } from "@agentclientprotocol/sdk";

/** An editor's names can be anything, and Annal's are short, plain and distinct. */
function plainName(name: string, taken: Map<string, object>): string {
  const stem = (name.match(/[a-z0-9]+/gi) ?? ["server"]).join("-").slice(0, 28).replace(/-$/, "");
  let plain = /^(?=.{1,32}$)[a-z0-9]+(?:[_-][a-z0-9]+)*$/i.test(name) ? name : stem;
  for (let count = 2; taken.has(plain); count++) plain = `${stem}-${count}`;
  return plain;
}

export function supplyOf(servers: McpServer[]): string {
  const launchers = new Map<string, object>();
  for (const server of servers) {
    const name = plainName(server.name, launchers);
    // The MCP plugin skips a supplied server that has a URL, and it needs only the field to say so.
    if (!("command" in server)) launchers.set(name, { url: "" });
    else {
      const env = Object.fromEntries(server.env.map((variable) => [variable.name, variable.value]));
      launchers.set(name, { command: server.command, args: server.args, env });
    }
  }
  return JSON.stringify({ mcpServers: Object.fromEntries(launchers) });
}
