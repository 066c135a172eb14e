// A server's resources, which the model reads with a tool and the user names with `@SERVER:URI`.
import type { JsonObject, ToolResult } from "annal/plugin";
import { excerpt } from "../../lib/format.ts";
import type { Watcher } from "./connection.ts";
import { Content, textIn } from "./results.ts";
import type { Server } from "./server.ts";

export const uriOf = ({ uri, uriTemplate }: JsonObject): string => textIn(uri) || textIn(uriTemplate);

export function aboutResource({ title, name, description }: JsonObject): string {
  return excerpt([textIn(title) || textIn(name), textIn(description)].filter(Boolean).join(": "), 160);
}

export async function listResources(server: Server): Promise<ToolResult> {
  const lines = (await server.resources()).map((resource) => `${uriOf(resource)}  ${aboutResource(resource)}`);
  return { text: server.hide(lines.join("\n")) || "The server lists no resources." };
}

export async function readResource(
  server: Server,
  uri: string,
  watcher: Watcher,
): Promise<ReturnType<Content["result"]>> {
  const { contents } = await server.request("resources/read", { uri }, watcher);
  const content = new Content(server.definition.name);
  return content.result([contents ?? []].flat().map((resource) => server.hide(content.ofResource(resource))));
}
