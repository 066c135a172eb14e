// Separates what the user said or decided from everything else that Claude Code writes in a `user` record.
import { isObject } from "annal/plugin";
import { answersText, GO_AHEAD } from "./decisions.ts";
import { blocksOf, type Fields, fieldsOf, paragraphs, stringOf, textOf } from "./fields.ts";

/** What release 0.1.0 left out. Its imports are recognised by their text, so this pattern must not change. */
const FIRST_NOT_TYPED =
  /^\s*(?:<(?:command-(?:name|message|args)|local-command-\w+|bash-(?:input|stdout|stderr)|task-notification|ide_\w+|user-prompt-submit-hook)>|\[Request interrupted|Caveat: The messages below)/;
const ALSO_NOT_TYPED =
  /^\s*(?:<(?:(?:teammate|cross-session)-message|(?:bash|agent)-notification|tick)[ >]|This session is being continued from a previous conversation|Base directory for this skill: |Stop hook feedback:\n)/;

const MEMORY_NOTE = /^\s*<user-memory-input>(.*)<\/user-memory-input>\s*$/s;

const REMINDER_START = "<system-reminder>";
const REMINDER_END = "</system-reminder>";

export function withoutReminders(text: string): string {
  const [before = "", ...rest] = text.split(REMINDER_START);
  if (rest.length === 0) return text;
  const after = rest.map((part) => {
    const end = part.indexOf(REMINDER_END);
    return end < 0 ? REMINDER_START + part : part.slice(end + REMINDER_END.length);
  });
  return (before + after.join("")).trim();
}

/** `former` is what release 0.1.0 took for the user's words. */
export function typedWords(content: unknown): { text: string; former: string } {
  const all = blocksOf(content).map((block) => withoutReminders(textOf(block)));
  const former = all.filter((text) => !FIRST_NOT_TYPED.test(text));
  const typed = former.filter((text) => !ALSO_NOT_TYPED.test(text));
  return { text: paragraphs(typed.map((text) => text.replace(MEMORY_NOTE, "# $1"))), former: paragraphs(former) };
}

function inTag(name: string, text: string): string {
  const [start, end] = [text.indexOf(`<${name}>`), text.lastIndexOf(`</${name}>`)];
  return start < 0 || end < start ? "" : text.slice(start + name.length + 2, end).trim();
}

/** A slash command as it was typed. Its template comes in another record. */
export function commandIn(content: unknown): { text: string; hasArguments: boolean } | undefined {
  const texts = blocksOf(content).map((block) => withoutReminders(textOf(block)));
  const tags = texts.filter((text) => /^\s*<command-(?:name|message|args)>/.test(text)).join("\n");
  const [name, args] = [inTag("command-name", tags), inTag("command-args", tags)];
  return name ? { text: `/${name.replace(/^\//, "")} ${args}`.trim(), hasArguments: args !== "" } : undefined;
}

const HANDOVER = "Implement the following plan:\n\n";
const AFTER_PLAN = "\n\nIf you need specific details from before exiting plan mode";
const PLAN_FEEDBACK = "\n\nUser feedback on this plan:";

/** The first message of a session that Claude Code started to carry out an approved plan. A user may type its start too. */
export function handoverIn(record: Fields, text: string): { plan: string; words: string } | undefined {
  const end = text.lastIndexOf(AFTER_PLAN);
  const plan = stringOf(record.plancontent) || (end > 0 ? text.slice(HANDOVER.length, end) : "");
  if (!text.startsWith(HANDOVER) || !plan) return undefined;
  const feedback = text.indexOf(PLAN_FEEDBACK, Math.max(end, plan.length));
  return {
    plan,
    words: paragraphs([GO_AHEAD, feedback < 0 ? "" : text.slice(feedback + PLAN_FEEDBACK.length).trim()]),
  };
}

const REFUSAL = /^(?:The user doesn['’]t want to proceed with|Permission for) this tool use[^\n]*? user said:\s*/i;
const NOTE_TO_MODEL = "\n\nNote: The user's next message";

/** What the user typed when they refused a call or a plan. */
export function reasonIn(result: Fields): string {
  const text = withoutReminders(textOf(result.content));
  const refusal = result.is_error === true ? REFUSAL.exec(text) : null;
  const reason = refusal ? text.slice(refusal[0].length).split(NOTE_TO_MODEL, 1)[0]!.trim() : "";
  return reason.startsWith("The user wants to clarify these questions") ? "" : reason;
}

/** From the result of AskUserQuestion. Its questions are names of fields, whose letter case must stay. */
export function answersIn({ answers, annotations, response }: Fields): string {
  const pairs = Object.entries(isObject(answers) ? answers : {}).map(([question, answer]): [string, string] => {
    const chosen = [answer].flat().filter((each) => typeof each === "string" && each !== "(notes only)");
    const { notes } = fieldsOf(isObject(annotations) ? annotations[question] : undefined);
    return [question, [chosen.join(", "), stringOf(notes)].filter(Boolean).join("\n")];
  });
  return paragraphs([answersText(pairs), isObject(answers) ? stringOf(response) : ""]);
}
