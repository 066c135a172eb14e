// The commands that list, keep and end standing rules.
import { AnnalError, type CommandOutput, type InterfaceContext, type LocalCommand, plural } from "annal/plugin";
import { localTime } from "../lib/format.ts";
import {
  type Change,
  changeRules,
  describeChange,
  describeRoom,
  describeRules,
  type LikelyRule,
  likelyRules,
  listRules,
  type Rule,
} from "../lib/rules.ts";

const IMPORTED = /^--imported(?:\s+(.*))?$/s;

export const NO_RULES = { text: "This project has no standing rules.", json: [] };

const jsonOf = ({ id, text, date }: Rule): object => ({ id, text, date });

async function list({ client }: InterfaceContext): Promise<CommandOutput> {
  const rules = await listRules(client);
  if (!rules)
    return { text: "This session has no standing rules: only a project's own private sessions do.", json: [] };
  if (rules.length === 0) return NO_RULES;
  return { text: describeRules(rules), json: rules.map(jsonOf), remark: `They take ${describeRoom(rules)}.` };
}

/** When the rules are full, the user chooses what goes. */
async function change(wanted: Change, context: InterfaceContext): Promise<CommandOutput> {
  const changed = await changeRules(context.client, wanted);
  const { kept, ended, full } = changed;
  if (!full) return { text: describeChange(changed), json: jsonOf(kept ?? ended[0]!) };
  const problem = `The standing rules are full (${describeRoom(full)})`;
  if (!context.pick) {
    const forget = context.flags ? "`annal forget ID`" : "/forget ID";
    throw new AnnalError(
      "input",
      `${problem}, so this one was not kept; end one with ${forget}.\n${describeRules(full)}`,
    );
  }
  const title = `${problem}. Which one should go?`;
  if (context.flags) context.note(title);
  const options = full.map(({ id, text }) => ({
    label: text,
    run: () => change({ ...wanted, ends: [...(wanted.ends ?? []), id] }, context),
  }));
  return context.pick(title, options);
}

const dayOf = ({ source }: LikelyRule): string => localTime(source.date).slice(0, 10);

export const describeLikely = (likely: LikelyRule[]): string =>
  likely.map((rule, at) => `${String(at + 1).padStart(2)}  ${dayOf(rule)}  ${rule.text}`).join("\n");

/** Keeps those of `likely` whose numbers are in `typed`. */
export async function keepChosen(
  likely: LikelyRule[],
  typed: string,
  context: Pick<InterfaceContext, "client" | "note">,
): Promise<string> {
  const chosen = typed
    .split(/[\s,]+/)
    .filter(Boolean)
    .map((word) => {
      const rule = likely[Number(word) - 1];
      if (!rule) throw new AnnalError("usage", `Choose by numbers from 1 to ${likely.length}, not "${word}".`);
      return rule;
    });
  for (const [at, rule] of chosen.entries()) {
    const changed = await changeRules(context.client, rule);
    if (changed.full) return `The standing rules are full, so only ${plural(at, "rule")} of these could be kept.`;
    context.note(describeChange(changed));
  }
  return `Kept ${plural(chosen.length, "rule")}.`;
}

function pickLikely(likely: LikelyRule[], context: InterfaceContext): Promise<CommandOutput> | void {
  const options = likely.map((rule) => ({
    label: rule.text,
    async run(): Promise<CommandOutput> {
      const changed = await changeRules(context.client, rule);
      if (changed.full) return change(rule, context);
      if (likely.length > 1)
        await pickLikely(
          likely.filter((each) => each !== rule),
          context,
        );
      return describeChange(changed);
    },
  }));
  return context.pick!("Keep as a standing rule", options);
}

async function offerImported(numbers: string, context: InterfaceContext): Promise<CommandOutput> {
  const likely = await likelyRules(context.client);
  if (likely.length === 0) return { text: "Nothing in this chat's imported history reads like a rule.", json: [] };
  if (numbers) return keepChosen(likely, numbers, context);
  if (context.pick && !context.flags) return pickLikely(likely, context);
  const command = context.flags ? "`annal remember --imported 1 2`" : "/remember --imported 1 2";
  const json = likely.map(({ text, source }) => ({ text, date: source.date }));
  return { text: `${describeLikely(likely)}\n${command} keeps the first two.`, json };
}

export const RULE_COMMANDS: LocalCommand[] = [
  {
    name: "remember",
    harmless: "bare",
    usage: "[TEXT]",
    description: "Keep a standing rule for this project, or list them",
    cli: {
      usage: "[words..]",
      positionals: { words: { type: "string", describe: "The rule. Without it, the rules are listed" } },
      flags: {
        replace: { type: "string", describe: "The id of a rule that this one ends", conflicts: "imported" },
        imported: { type: "boolean", describe: "List the likely rules in imported history, or keep some by number" },
      },
      example: ['annal remember "Use pnpm, never npm."', "Every session of the project is told so"],
    },
    run(args, context) {
      const { flags } = context;
      const imported = IMPORTED.exec(flags?.imported ? `--imported ${args}` : args);
      if (imported) return offerImported(imported[1] ?? "", context);
      const ends = typeof flags?.replace === "string" ? [flags.replace] : undefined;
      return args || ends ? change({ text: args, ends }, context) : list(context);
    },
  },
  {
    name: "forget",
    usage: "[ID]",
    description: "End a standing rule",
    cli: {
      usage: "<id>",
      positionals: { id: { type: "string", describe: "As `annal remember` lists it" } },
      example: ["annal forget 3fa91c", "No session is told it any more"],
    },
    async run(id, context) {
      if (id) return change({ ends: [id] }, context);
      if (context.flags) throw new AnnalError("usage", "Name a rule by its id, which `annal remember` lists.");
      const rules = (await listRules(context.client)) ?? [];
      if (rules.length === 0) return list(context);
      if (!context.pick) return `${describeRules(rules)}\n/forget ID ends one.`;
      const options = rules.map((rule) => ({ label: rule.text, run: () => change({ ends: [rule.id] }, context) }));
      return context.pick("End a standing rule", options);
    },
  },
];
