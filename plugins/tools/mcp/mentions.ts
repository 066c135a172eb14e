// `@SERVER:URI` in a message, which stands for one of a server's resources.
import { setTimeout as sleep } from "node:timers/promises";
import type { Mention, PluginContext } from "annal/plugin";
import { aboutResource, readResource, uriOf } from "./resources.ts";
import { mayUseServers, type SessionServers } from "./session-servers.ts";
import { nameFor, READ_RESOURCE } from "./tool-list.ts";

/** How long the list of completions waits for a server. A slower one's resources show with a later key. */
const SUGGEST_MS = 300;

export function resourceMention(serversOf: (context: PluginContext) => SessionServers): Mention<PluginContext> {
  return {
    name: "mcp-resource",
    async expand(word, context) {
      const [, name, given] = /^([\w-]+):(.+)$/s.exec(word) ?? [];
      if (!name || !given) return undefined;
      const servers = serversOf(context);
      const definition = (await servers.defined()).definitions.find((each) => each.name === name);
      const isUri = given.includes(":");
      // A word such as `@docs:12` may be meant otherwise, so only a URI is worth an error.
      if (!definition || (!isUri && !definition.enabled)) return undefined;
      const server = await servers.require(name, context.cwd, context.signal);
      const named = isUri ? undefined : (await server.resources()).find((each) => each.uri && each.name === given);
      if (!isUri && !named) return undefined;
      const uri = named ? uriOf(named) : given;
      const objection = await context.objectionTo(nameFor(name, READ_RESOURCE.name), { uri });
      // A mode may keep the model from servers, and not the user. A pasted document or a repository's command is not the user.
      const isChosen = context.typed || context.isOneLine;
      if (!objection || (isChosen && !(objection.blocks && mayUseServers(context))))
        return readResource(server, uri, context);
      context.notify(`Only the name of @${word} is sent. ${objection.reason}`);
      return { text: "" };
    },
    async suggest(start, context) {
      const [name = "", ...rest] = start.split(":");
      const isMeant = (other: string): boolean =>
        rest.length > 0 ? other === name : name.length > 1 && other.startsWith(name);
      const wanted = rest.join(":").toLowerCase();
      const lists = [...serversOf(context).byName].map(async ([other, server]) => {
        if (!isMeant(other)) return [];
        const late = sleep(SUGGEST_MS, [], { ref: false });
        const resources = await Promise.race([server.resources().catch(() => []), late]);
        return resources
          .map((each) => ({ word: server.hide(`${other}:${uriOf(each)}`), detail: server.hide(aboutResource(each)) }))
          .filter(({ word, detail }) => `${word} ${detail}`.toLowerCase().includes(wanted));
      });
      return (await Promise.all(lists)).flat();
    },
  };
}
