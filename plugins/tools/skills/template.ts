// Fills in the text of a skill or a command. It runs nothing.
import { type PluginContext, projectRootOf } from "annal/plugin";
import { wordsOf } from "../../lib/arguments.ts";
import type { Template } from "./manifest.ts";
import type { Place } from "./places.ts";

/** `$1.50` and `$1,000` are sums of money. */
const PLACEHOLDER = /(\\?)\$(?:ARGUMENTS\[(\d+)\]|(\d)(?!\w|[.,]\d)|([a-z_]\w*))/gi;
const SNIPPET = /(?<![\w`])!`[^`\n]+`|^\s{0,8}```!/m;

const NOT_RUN =
  "[Annal] Where the text has !`COMMAND` or a block that opens with ```!, it wants that command's output. None has " +
  "been run. Run those that the request needs, as you would any other command.";

/** Fills in the variables that Claude Code sets, and tells the model of shell snippets. */
export function withFolders(body: string, { path }: Pick<Place, "path">, { cwd, session }: PluginContext): string {
  const values: Record<string, string> = { SKILL_DIR: path, PROJECT_DIR: projectRootOf(cwd), SESSION_ID: session };
  const filled = body.replace(/\$\{CLAUDE_(\w+)\}/g, (whole, name: string) => values[name] ?? whole);
  return SNIPPET.test(body) ? `${filled}\n\n${NOT_RUN}` : filled;
}

/**
 * Claude Code counts arguments from `$0`, and other agents, like its own earlier versions, from `$1`. So the text's own
 * use of `$0` decides. A number with no argument stays as written, since it may be a shell's or awk's.
 */
export function withArguments(body: string, { parameters }: Pick<Template, "parameters">, args: string): string {
  const words = wordsOf(args);
  const first = /(?<!\\)\$0(?!\w|[.,]\d)/.test(body) ? 0 : 1;
  return body.replace(PLACEHOLDER, (whole, escape: string, index?: string, digit?: string, name = "") => {
    const isKnown = !name || name === "ARGUMENTS" || parameters.includes(name);
    if (!isKnown || escape) return isKnown ? whole.slice(1) : whole;
    if (digit !== undefined) return words[Number(digit) - first] ?? whole;
    return name === "ARGUMENTS" ? args : (words[index === undefined ? parameters.indexOf(name) : Number(index)] ?? "");
  });
}
