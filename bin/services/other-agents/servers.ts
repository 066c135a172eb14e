// Finds the MCP servers that other agents have and Annal lacks.
import { basename, resolve } from "node:path";
import { type JsonObject, messageOf } from "../../../core/index.ts";
import { type Bounds, isMissing, shownPath, userHome } from "../../../plugins/lib/prompt-files.ts";
import { type Definition, type Endpoint, type Launcher, parseEntry } from "../../../plugins/tools/mcp/definition.ts";
import { detailsOf, listed } from "../../../plugins/tools/mcp/listing.ts";
import { plainName, Sources } from "../../../plugins/tools/mcp/sources.ts";
import type { LoadedSetup } from "../setup/load.ts";
import type { Agent } from "./agents.ts";
import { entryOf, serversIn, type Written } from "./server-files.ts";

export interface FoundServer {
  agent: string;
  name: string;
  scope: Written["scope"];
  entry: JsonObject;
  directory: string;
  /** What it runs or connects to, with no secret in it. */
  target: string;
}

const identityOf = (server: Launcher | Endpoint): string =>
  "url" in server ? server.url : JSON.stringify([server.command, server.args]);

/** The user's own arguments may hold a secret of any form, so only a repository's are shown. */
function targetOf(server: Launcher | Endpoint, { name, scope }: Written): string {
  if (scope !== "repository")
    return "url" in server ? (URL.parse(server.url)?.host ?? "a URL") : basename(server.command);
  const definition: Definition = { ...server, name, source: "project", enabled: false, expand: true, secrets: {} };
  return detailsOf(listed({ ...definition, untrusted: true }))
    .filter(Boolean)
    .join(", ");
}

function ownServers({ registry, configuration }: LoadedSetup): Definition[] {
  const api = { credentials: registry.credentialsOf("mcp"), mask() {}, projectFile: () => undefined };
  return new Sources(api, configuration().config.pluginOptions.mcp?.servers).read().definitions;
}

export function findServers(
  setup: LoadedSetup,
  agents: Agent[],
  bounds: Required<Bounds>,
): { servers: FoundServer[]; problems: string[] } {
  const known = ownServers(setup).map((each) => ({ name: each.name, identity: identityOf(each) }));
  const servers: FoundServer[] = [];
  const problems: string[] = [];
  const all = agents.flatMap(({ name: agent, servers: paths }) =>
    paths.flatMap((path) => {
      const file = shownPath(resolve(bounds.project, path), bounds.project);
      try {
        return serversIn(path, bounds).map((written) => ({ ...written, agent, file }));
      } catch (error) {
        if (!isMissing(error)) problems.push(`${file} is passed over: ${messageOf(error)}`);
        return [];
      }
    }),
  );
  // A repository's server must not take the place of the user's.
  for (const written of all.toSorted((a, b) => Number(a.scope === "repository") - Number(b.scope === "repository"))) {
    const { agent, file, scope } = written;
    try {
      const entry = entryOf(written);
      // A launcher such as npx loads code from where it runs, so a server for every project runs in none of them.
      const directory = scope === "user" ? userHome() : bounds.project;
      const server = parseEntry(entry, directory);
      const identity = identityOf(server);
      const isNamesake = scope === "user" && known.some(({ name }) => name === plainName(written.name, []));
      if (isNamesake || known.some((each) => each.identity === identity)) continue;
      const name = plainName(written.name, known);
      known.push({ name, identity });
      servers.push({ agent, name, scope, entry, directory, target: targetOf(server, written) });
    } catch (error) {
      problems.push(`The MCP server ${written.name} in ${file} is passed over: ${messageOf(error)}`);
    }
  }
  return { servers, problems };
}
