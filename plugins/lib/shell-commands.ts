// Splits a command line into the commands that it runs. Only the syntax named here is accepted, so anything that is
// new to this file matches no rule.
import type { CommandNode, Redirection, Word, WordPart } from "unbash";

export interface SimpleCommand {
  /** Its words as the program gets them. One that the shell has yet to expand is undefined. */
  words: (string | undefined)[];
  /** The same words as they were written. Expanding one runs nothing and sets nothing. */
  written: string[];
}

const MAX_LINE_CHARACTERS = 20_000;

/** Builtins that set variables or the meaning of later commands, or evaluate their arguments as subscripts. */
const STATEFUL = new Set(
  `alias declare enable export getopts hash let local mapfile read readarray readonly set shopt trap typeset unset
  wait`.split(/\s+/),
);
/** These builtins set a variable when given `-v`. */
const STATEFUL_WITH_V = new Set(["printf", "test", "["]);

const CONTROL_CHARACTER = /[\0-\x08\x0b-\x1f\x7f]/;
const BETWEEN_WORDS = /^(?:[ \t]\\\n|[ \t])*$/;
const BETWEEN_COMMANDS = /^(?:[ \t]\\\n|[ \t\n;&|])*$/;
/** Joins two streams, or drops one. */
const HARMLESS_REDIRECTION = /^[12]?(?:>&[12]|>>? ?\/dev\/null)$/;
const PLAIN_VARIABLE = /^\$(?:[A-Za-z_]\w*|\?|\{[A-Za-z_]\w*\})$/;
/** Brace expansion with no range, which can yield a backquote, and nothing that could join into another expansion. */
const PLAIN_BRACES = /^\{(?!.*\.\.)[\w,./*@-]*\}$/;

/** Each command that the line runs. Undefined unless it is shown to do nothing else. */
export async function commandsOf(line: string, { redirections = true } = {}): Promise<SimpleCommand[] | undefined> {
  if (line.length > MAX_LINE_CHARACTERS || CONTROL_CHARACTER.test(line)) return undefined;
  const { parse } = await import("unbash");
  const script = parse(line);
  if (script.errors?.length || script.commands.some(({ background }) => background)) return undefined;
  const nodes = script.commands
    .flatMap(({ command }) => (command.type === "AndOr" ? command.commands : [command]))
    .flatMap((node) => (node.type === "Pipeline" ? node.commands : [node]));
  // The parser is tolerant, so nothing that it passed over may be left: not a comment, `!` or `time` either.
  if (nodes.length === 0 || !fills(line, { pos: 0, end: line.length }, nodes, BETWEEN_COMMANDS)) return undefined;
  const commands = nodes.map((node) => commandOf(line, node, redirections));
  return commands.every((command) => command !== undefined) ? commands : undefined;
}

interface Span {
  pos: number;
  end: number;
}

/** Whether `whole` holds nothing but `pieces`, with `gap` around them. */
function fills(line: string, whole: Span, pieces: readonly Span[], gap: RegExp): boolean {
  const starts = [...pieces.map(({ pos }) => pos), whole.end];
  return [whole.pos, ...pieces.map(({ end }) => end)].every((end, at) => gap.test(line.slice(end, starts[at])));
}

function commandOf(line: string, node: CommandNode, redirections: boolean): SimpleCommand | undefined {
  if (node.type !== "Command" || !node.name || node.prefix.length > 0) return undefined;
  if (!fills(line, node, [node.name, ...node.suffix], BETWEEN_WORDS)) return undefined;
  const isHarmless = ({ pos, end }: Redirection): boolean =>
    redirections && HARMLESS_REDIRECTION.test(line.slice(pos, end));
  const written = [node.name, ...node.args];
  if (!node.redirects.every(isHarmless)) return undefined;
  if (!written.every((word): word is Word => word.type === "Word" && partsOf(word).every(isInert))) return undefined;
  const words = written.map((word) => (partsOf(word).every(isLiteral) ? word.value : undefined));
  return isStateful(words) ? undefined : { words, written: written.map(({ text }) => text) };
}

function isStateful([name = "", ...rest]: SimpleCommand["words"]): boolean {
  if (STATEFUL_WITH_V.has(name)) return rest.some((word) => word === undefined || word.startsWith("-v"));
  return STATEFUL.has(name);
}

const partsOf = (word: Word): readonly WordPart[] => word.parts ?? [{ ...word, type: "Literal" }];

const withoutEscapes = (text: string): string => text.replace(/\\./gs, "");

/** Whether expanding the word runs no command and sets no variable. */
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

/** Whether the word expands to exactly its own text. */
function isLiteral(part: WordPart): boolean {
  if (part.type === "DoubleQuoted") return part.parts.every(({ type }) => type === "Literal");
  return part.type === "SingleQuoted" || (part.type === "Literal" && !/[~*?[{]/.test(withoutEscapes(part.text)));
}
