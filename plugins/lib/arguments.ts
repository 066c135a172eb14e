// Parses a command's arguments.
import { parseArgs } from "node:util";
import { AnnalError } from "annal/plugin";

interface Arguments {
  words: string[];
  /** True for a flag that was given no value. */
  flags: Record<string, string | boolean | undefined>;
}

/** Quotes and backslashes keep spaces in a word, as a terminal writes them when a file is dropped on it. */
export function wordsOf(args: string): string[] {
  const words = args.matchAll(/"([^"]*)"|'([^']*)'|(?:\\.|\S)+/g);
  return Array.from(words, ([word, double, single]) => double ?? single ?? word.replace(/\\(.)/g, "$1"));
}

/** `usage` shows how to write the command, in the error for an unknown flag. */
export function parseArguments(
  command: string,
  args: string,
  known: Record<string, "boolean" | "string">,
  usage: string,
): Arguments {
  const options = Object.fromEntries(Object.entries(known).map(([name, type]) => [name, { type }]));
  const { positionals, values, tokens } = parseArgs({ args: wordsOf(args), options, strict: false, tokens: true });
  for (const token of tokens) {
    if (token.kind !== "option" || known[token.name] === "string") continue;
    if (known[token.name] === "boolean" && token.value === undefined) continue;
    throw new AnnalError("usage", `${command} has no ${wordsOf(args)[token.index]}; write it as ${usage}.`);
  }
  return { words: positionals, flags: values };
}

export function wholeNumber(name: string, value: string): number {
  if (/^\d{1,15}$/.test(value)) return Number(value);
  throw new AnnalError("usage", `${name} is a whole number, not "${value}".`);
}
