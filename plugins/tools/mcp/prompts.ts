// A server's prompts, as the slash commands `/mcp__SERVER__PROMPT`.
import { AnnalError, isObject, type JsonObject, messageOf, type PluginContext, type PromptCommand } from "annal/plugin";
import { wordsOf } from "../../lib/arguments.ts";
import { excerpt } from "../../lib/format.ts";
import { Content, textIn } from "./results.ts";
import type { Server } from "./server.ts";
import type { SessionServers } from "./session-servers.ts";
import { nameFor } from "./tool-list.ts";

interface Parameter {
  name: string;
  required: boolean;
}

function parametersOf(prompt: JsonObject): Parameter[] {
  const listed = [prompt.arguments ?? []].flat().filter(isObject) as JsonObject[];
  return listed.map(({ name, required }) => ({ name: textIn(name), required: required === true }));
}

/** `NAME=VALUE` gives any parameter, and other words give the rest in order. The last of those takes all that remains. */
function argumentsIn(args: string, parameters: Parameter[]): Map<string, string> {
  const isWhole = parameters.length === 1 && !args.startsWith(`${parameters[0]!.name}=`) && !/^(["']).*\1$/s.test(args);
  if (isWhole) return new Map(args ? [[parameters[0]!.name, args]] : []);
  const given = new Map<string, string>();
  const unnamed: string[] = [];
  // A quoted value is taken apart from its name, since a word's quotes count only at its start.
  const words = wordsOf(args.replace(/(^|\s)([\w.-]+=)(["'])/g, "$1$3$2"));
  for (const word of words) {
    const { name } = parameters.find((each) => word.startsWith(`${each.name}=`)) ?? {};
    if (name === undefined) unnamed.push(word);
    else given.set(name, word.slice(name.length + 1));
  }
  const open = parameters.filter(({ name }) => !given.has(name));
  if (open.length === 0 && unnamed.length > 0) given.set("", unnamed.join(" "));
  for (const [at, { name }] of open.slice(0, unnamed.length).entries())
    given.set(name, at === open.length - 1 ? unnamed.slice(at).join(" ") : unnamed[at]!);
  return given;
}

function commandOf(server: Server, prompt: JsonObject): PromptCommand {
  const [own, source] = [textIn(prompt.name), server.definition.name];
  const name = nameFor(source, own);
  const parameters = parametersOf(prompt);
  const shown = parameters.map((each) => (each.required ? each.name.toUpperCase() : `[${each.name.toUpperCase()}]`));
  const usage = excerpt(shown.join(" "), 100) || undefined;
  return {
    name,
    usage,
    description:
      excerpt(server.hide(textIn(prompt.description) || textIn(prompt.title)), 100) || `A prompt of ${source}`,
    async expand(args, { signal }) {
      // Words that no parameter takes are the user's own addition.
      const { "": addition, ...given } = Object.fromEntries(argumentsIn(args.trim(), parameters));
      const missing = parameters.find((each) => each.required && !Object.hasOwn(given, each.name));
      if (missing) throw new AnnalError("usage", `The prompt needs ${missing.name}; write /${name} ${usage}.`);
      const { messages } = await server.request("prompts/get", { name: own, arguments: given }, { signal });
      const content = new Content(own);
      const texts = ([messages ?? []].flat().filter(isObject) as JsonObject[]).map(({ role, content: blocks }) => {
        const text = content.result([blocks ?? []].flat().map((block) => content.ofBlock(block))).text;
        return role === "assistant" ? `[The assistant's part]\n${text}\n[End of the assistant's part]` : text;
      });
      const body = server.hide(texts.filter(Boolean).join("\n\n"));
      if (!body && content.attachments.length === 0) throw new AnnalError("input", `The prompt ${own} is empty.`);
      return content.result(
        [`The MCP server ${source} gives this prompt for that command:`, body, addition ?? ""],
        "\n\n",
      );
    },
  };
}

/** It waits for nothing, unless `wanted` names a prompt of a server that is not ready. */
export async function promptCommands(
  servers: SessionServers,
  { wanted, cwd, signal, notify }: PluginContext & { wanted?: string },
): Promise<PromptCommand[]> {
  const name = /^mcp__(.+?)__/.exec(wanted ?? "")?.[1];
  if (name && (await servers.defined()).definitions.some((each) => each.name === name && each.enabled)) {
    // A server that fails has a notice of its own.
    const explain = (error: unknown): unknown => servers.byName.get(name)?.failure ?? notify(messageOf(error));
    await servers.require(name, cwd, signal).then(({ promptsListed }) => promptsListed, explain);
  }
  const running = [...servers.byName.values()].filter(({ state }) => state === "running");
  return running.flatMap((server) =>
    server.prompts.filter((each) => textIn(each.name)).map((each) => commandOf(server, each)),
  );
}
