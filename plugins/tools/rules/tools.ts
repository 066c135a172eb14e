// The tools with which the agent keeps and ends rules, and the guard that asks the user about them.
import type { Guard, PluginContext, Tool, ToolContext, ToolResult } from "annal/plugin";
import { excerpt } from "../../lib/format.ts";
import { type Change, describeChange, describeRoom, describeRules, type Rule } from "../../lib/rules.ts";
import { objectSchema } from "../../lib/tool-schema.ts";
import { checkText, findRule, idsIn } from "./events.ts";
import { changeProjectRules, projectRules } from "./project.ts";
import { FORGET, REMEMBER } from "./prompt.ts";
import { typedMessageOf } from "./sentences.ts";

const KEEP_ALL = "None; do not keep the new rule";
const CHOICE_CHARACTERS = 50;

/** They change no file, so every mode offers them. The guard decides when to ask. */
const IN_EVERY_MODE = { effect: "read", chat: true, alone: true } as const;

const withMemory = (description: string) => (context: PluginContext) => context.mainChat() && description;

async function previewOf({ text, ends = [] }: Change, context: ToolContext): Promise<string> {
  const rules = ends.length > 0 ? ((await projectRules(context)) ?? []) : [];
  const ending = ends.map((id) => `End this rule: ${findRule(rules, id).text}`);
  return [
    ...(text === undefined ? [] : [`Keep for every session of this project: ${checkText(text)}`]),
    ...ending,
  ].join("\n\n");
}

async function askWhatGoes(context: ToolContext, text: string, rules: Rule[]): Promise<Rule | undefined> {
  const choices = rules.map((rule) => `${rule.id} ${excerpt(rule.text, CHOICE_CHARACTERS)}`);
  const answer = await context.ask({
    title: `The standing rules are full (${describeRoom(rules)}). Which one should go?`,
    detail: `New: ${text}\n\n${describeRules(rules)}`,
    choices: [KEEP_ALL, ...choices],
  });
  return rules[choices.indexOf(answer?.choice ?? "")];
}

async function change(wanted: Change, context: ToolContext): Promise<string | ToolResult> {
  const changed = await changeProjectRules(context, wanted);
  if (!changed.full) {
    // A notice reaches every interface, also those that show no results.
    context.notify(describeChange(changed));
    return describeChange(changed);
  }
  const going = await askWhatGoes(context, wanted.text!, changed.full);
  if (going) return change({ ...wanted, ends: [...(wanted.ends ?? []), going.id] }, context);
  return { failed: true, text: "Not kept: the rules are full, and the user has ended none. Tell them so." };
}

export const rememberTool: Tool<{ text: string; replaces?: string[] }> = {
  name: "remember",
  description: REMEMBER,
  describe: withMemory(REMEMBER),
  input: objectSchema(["text"], {
    text: { type: "string", minLength: 1 },
    replaces: { type: "array", items: { type: "string" }, description: "Ids of the rules that it overrides" },
  }),
  ...IN_EVERY_MODE,
  display: { output: "none", about: ({ text }) => ({ subject: text }) },
  preview: ({ text, replaces }, context) => previewOf({ text, ends: replaces }, context),
  run({ text, replaces }, context) {
    const message = typedMessageOf(text, context) ?? context.typedInTurn().at(-1)?.message;
    const source = message && { session: context.session, message: message.id, date: message.date };
    return change({ text, source, ends: replaces }, context);
  },
};

export const forgetTool: Tool<{ id: string }> = {
  name: "forget",
  description: FORGET,
  describe: withMemory(FORGET),
  input: objectSchema(["id"], { id: { type: "string" } }),
  ...IN_EVERY_MODE,
  display: { output: "none", about: ({ id }) => ({ subject: id }) },
  preview: ({ id }, context) => previewOf({ ends: [id] }, context),
  run: ({ id }, context) => change({ ends: [id] }, context),
};

/** Ending a rule always asks, since a file could have the agent pair any typed sentence with the id of any rule. */
export const consentGuard: Guard = {
  name: "standing-rules",
  check({ name, input }, context) {
    if (name !== rememberTool.name && name !== forgetTool.name) return undefined;
    if (name === forgetTool.name || idsIn(input.replaces).length > 0) return { ask: "It ends a standing rule." };
    const isTyped = typeof input.text === "string" && typedMessageOf(input.text, context);
    return isTyped ? undefined : { ask: "This is not a whole sentence that you typed into the chat just now." };
  },
};
