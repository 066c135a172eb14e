// "Always allow" rules for commands. A rule is the first words of a command, and covers whatever follows them.
// Only the syntax named here can match, so anything that is new to this file is asked.
import type { CommandNode, Redirection, Word, WordPart } from "unbash";
import { AnnalError } from "../../../core/index.ts";
import { prefixToOffer, type Words } from "./prefix.ts";

/** More would not be read at the prompt. */
const MOST_OFFERED = 4;
const MAX_LINE_CHARACTERS = 20_000;

/** Builtins that set variables or the meaning of later commands, or evaluate their arguments as subscripts. */
const STATEFUL = new Set(
  `alias declare enable export getopts hash let local mapfile read readarray readonly set shopt trap typeset unset
  wait`.split(/\s+/),
);
/** These do so too when given `-v`. */
const STATEFUL_WITH_V = new Set(["printf", "test", "["]);

const CONTROL_CHARACTER = /[\0-\x08\x0b-\x1f\x7f]/;
const BETWEEN_WORDS = /^(?:[ \t]\\\n|[ \t])*$/;
const BETWEEN_COMMANDS = /^(?:[ \t]\\\n|[ \t\n;&|])*$/;
/** Joins two streams, or drops one. */
const HARMLESS_REDIRECTION = /^[12]?(?:>&[12]|>>? ?\/dev\/null)$/;
const PLAIN_VARIABLE = /^\$(?:[A-Za-z_]\w*|\?|\{[A-Za-z_]\w*\})$/;
/** With no range, which can yield a backquote, and nothing that could join into an expansion. */
const PLAIN_BRACES = /^\{(?!.*\.\.)[\w,./*@-]*\}$/;

/** True if `rules` cover every command of `line`. Otherwise the rules to offer for the rest, or none. */
export async function coverCommand(line: string, rules: string[]): Promise<true | string[]> {
  const commands = await commandsOf(line);
  if (!commands) return [];
  const prefixes = await Promise.all(rules.map(wordsOfRule));
  const left = commands.filter((words) => !prefixes.some((prefix) => prefix.every((word, at) => word === words[at])));
  if (left.length === 0) return true;
  const offered = [...new Set(left.map((words) => prefixToOffer(words)?.join(" ")))];
  return offered.length <= MOST_OFFERED && offered.every((rule) => rule !== undefined) ? offered : [];
}

/** Throws if no command could match the rule. */
export async function wordsOfRule(rule: string): Promise<string[]> {
  const [words, other] = (await commandsOf(rule, { redirections: false })) ?? [];
  if (!other && words?.every((word) => word !== undefined)) return words;
  throw new AnnalError(
    "usage",
    `No command can match the rule "${rule}"; write the plain first words of one, such as "git status", with no *.`,
  );
}

/** The words of each command that the line runs. Undefined unless it is shown to do nothing else. */
export async function commandsOf(line: string, { redirections = true } = {}): Promise<Words[] | undefined> {
  if (line.length > MAX_LINE_CHARACTERS || CONTROL_CHARACTER.test(line)) return undefined;
  const { parse } = await import("unbash");
  const script = parse(line);
  if (script.errors?.length || script.commands.some(({ background }) => background)) return undefined;
  const nodes = script.commands
    .flatMap(({ command }) => (command.type === "AndOr" ? command.commands : [command]))
    .flatMap((node) => (node.type === "Pipeline" ? node.commands : [node]));
  // The parser is tolerant, so nothing that it passed over may be left: not a comment, `!` or `time` either.
  if (nodes.length === 0 || !fills(line, { pos: 0, end: line.length }, nodes, BETWEEN_COMMANDS)) return undefined;
  const commands = nodes.map((node) => wordsOf(line, node, redirections));
  return commands.every((words) => words !== undefined) ? commands : undefined;
}

interface Stretch {
  pos: number;
  end: number;
}

/** Whether `whole` holds nothing but `pieces`, with `gap` around them. */
function fills(line: string, whole: Stretch, pieces: readonly Stretch[], gap: RegExp): boolean {
  const starts = [...pieces.map(({ pos }) => pos), whole.end];
  return [whole.pos, ...pieces.map(({ end }) => end)].every((end, at) => gap.test(line.slice(end, starts[at])));
}

function wordsOf(line: string, node: CommandNode, redirections: boolean): Words | undefined {
  if (node.type !== "Command" || !node.name || node.prefix.length > 0) return undefined;
  if (!fills(line, node, [node.name, ...node.suffix], BETWEEN_WORDS)) return undefined;
  const isHarmless = ({ pos, end }: Redirection): boolean =>
    redirections && HARMLESS_REDIRECTION.test(line.slice(pos, end));
  const written = [node.name, ...node.args];
  if (!node.redirects.every(isHarmless)) return undefined;
  if (!written.every((word): word is Word => word.type === "Word" && partsOf(word).every(isInert))) return undefined;
  const words = written.map((word) => (partsOf(word).every(isLiteral) ? word.value : undefined));
  return isStateful(words) ? undefined : words;
}

function isStateful([name = "", ...rest]: Words): boolean {
  if (STATEFUL_WITH_V.has(name)) return rest.some((word) => word === undefined || word.startsWith("-v"));
  return STATEFUL.has(name);
}

const partsOf = (word: Word): readonly WordPart[] => word.parts ?? [{ ...word, type: "Literal" }];

const withoutEscapes = (text: string): string => text.replace(/\\./gs, "");

/** Expanding it runs nothing and sets nothing. */
function isInert(part: WordPart): boolean {
  switch (part.type) {
    case "SingleQuoted":
      return true;
    case "DoubleQuoted":
      // A `$` at the end is only itself, as in a pattern for grep.
      return part.parts.every((inner) =>
        inner.type === "Literal"
          ? !/`|\$(?![\s|)]|$)/.test(withoutEscapes(inner.text)) && !inner.text.includes("\\\n")
          : isInert(inner),
      );
    case "Literal":
    case "Glob":
      return !/[$`'"()<>|&;\\ \t\n]/.test(withoutEscapes(part.text)) && !part.text.includes("\\\n");
    case "SimpleExpansion":
    case "ParameterExpansion":
      return PLAIN_VARIABLE.test(part.text);
    case "BraceExpansion":
      return PLAIN_BRACES.test(part.text);
    default:
      return false;
  }
}

/** It stands for itself alone. */
function isLiteral(part: WordPart): boolean {
  if (part.type === "DoubleQuoted") return part.parts.every(({ type }) => type === "Literal");
  return part.type === "SingleQuoted" || (part.type === "Literal" && !/[~*?[{]/.test(withoutEscapes(part.text)));
}
