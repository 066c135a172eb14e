// "Always allow" rules for commands. A rule that the owner wrote covers whatever follows its words.
// A remembered rule, which was accepted at a prompt, covers only commands like the one that was shown.
import { AnnalError } from "annal/plugin";
import { commandsOf, type SimpleCommand } from "../../lib/shell-commands.ts";
import { prefixToOffer } from "./prefix.ts";
import { type Coverage, Scope, type ScopeContext } from "./scope.ts";

/** A user would not read more rules than this at the prompt. */
const MOST_OFFERED = 4;
const MAX_OFFERED_CHARACTERS = 200;

/** True if `rules` cover every command of `line`. Otherwise the rules to offer for the rest, or none. */
export async function coverCommand(
  line: string,
  rules: string[],
  context: ScopeContext & { remembered: string[] },
): Promise<true | string[]> {
  const commands = await commandsOf(line);
  if (!commands) return [];
  const configured = await Promise.all(rules.filter((rule) => !context.remembered.includes(rule)).map(wordsOfRule));
  const remembered = await Promise.all(context.remembered.map(wordsOfRule));
  const scope = new Scope(context);
  const offered = new Set<string>();
  for (const command of commands) {
    if (!configured.some((rule) => startsWith(command, rule))) {
      const coverage = await scope.coverageOf(command);
      if (!coverage) return [];
      const lengths = [command.words.length, coverage.nameLength];
      if (!remembered.some((rule) => startsWith(command, rule) && lengths.includes(rule.length))) {
        const rule = ruleToOffer(command, coverage);
        if (rule === undefined) return [];
        offered.add(rule);
      }
    }
    scope.passOver(command);
  }
  return offered.size === 0 || (offered.size <= MOST_OFFERED ? [...offered] : []);
}

const startsWith = ({ words }: SimpleCommand, rule: string[]): boolean => rule.every((word, at) => word === words[at]);

function ruleToOffer({ words }: SimpleCommand, { nameLength }: Coverage): string | undefined {
  const shown = words.slice(0, nameLength);
  if (!prefixToOffer(words) || !shown.every((word) => word !== undefined)) return undefined;
  const rule = shown.map(quoted).join(" ");
  return rule.length <= MAX_OFFERED_CHARACTERS && !rule.includes("\n") ? rule : undefined;
}

const quoted = (word: string): string => (/^[\w./:=@%+,-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`);

/** Throws if no command could match the rule. */
export async function wordsOfRule(rule: string): Promise<string[]> {
  const [command, other] = (await commandsOf(rule, { redirections: false })) ?? [];
  if (!other && command?.words.every((word) => word !== undefined)) return command.words;
  throw new AnnalError(
    "usage",
    `No command can match the rule "${rule}"; write the plain first words of one, such as "git status", with no *.`,
  );
}
