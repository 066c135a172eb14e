// What follows a slash command that takes flags.
import { parseArgs } from "node:util";
import { AnnalError } from "annal/plugin";

interface Arguments {
  words: string[];
  /** True for a flag that was given no value. */
  flags: Record<string, string | boolean | undefined>;
}

/** Quotes and backslashes keep spaces in a word, as a terminal writes them when a file is dropped on it. */
function wordsOf(args: string): string[] {
  const words = args.matchAll(/"([^"]*)"|'([^']*)'|(?:\\.|\S)+/g);
  return Array.from(words, ([word, double, single]) => double ?? single ?? word.replace(/\\(.)/g, "$1"));
}

/** `way` says how to write the command. */
export function parseArguments(
  command: string,
  args: string,
  known: Record<string, "boolean" | "string">,
  way: string,
): Arguments {
  const options = Object.fromEntries(Object.entries(known).map(([name, type]) => [name, { type }]));
  const { positionals, values, tokens } = parseArgs({ args: wordsOf(args), options, strict: false, tokens: true });
  for (const token of tokens) {
    if (token.kind !== "option" || known[token.name] === "string") continue;
    if (known[token.name] === "boolean" && token.value === undefined) continue;
    throw new AnnalError("usage", `${command} has no ${wordsOf(args)[token.index]}; write it as ${way}.`);
  }
  return { words: positionals, flags: values };
}
