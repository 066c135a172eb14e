// Lists the ways to answer a question, and interprets a line that is entered while one is open.
import { type Answer, type Question } from "../core/index.ts";
import { areNumbered } from "../plugins/lib/format.ts";
import { parseLine } from "./parse-line.ts";

export interface Choice {
  key: string;
  choice: string;
  label: string;
}

const LABELS: Record<string, string> = {
  turn: "yes for this turn",
  retry: "retry it",
  done: "it was done",
  failed: "it failed",
};
const LETTERS = "abcdefghijklmnopqrstuvwxyz";
const ANSWERING_COMMANDS = ["approve", "resolve", "answer"];

export const NOT_AN_ANSWER =
  "That answered nothing. To choose, wait until the choices are shown, and use a choice's key or the arrows, then Enter.";

const AGREEING_WORDS =
  /\b(y|yes|yeah|yep|yup|ok|okay|sure|fine|alright|all right|of course|go( ahead| on| for it)?|(do|run|allow) (it|that)|please do|proceed|continue|approved?|allow|lgtm|(sounds|looks) good|that['’]?s (fine|ok|okay))\b|👍/gi;

/** Whether the line says yes and nothing more, as "ok, go ahead" does. */
function isAgreement(line: string): boolean {
  const rest = line.replace(AGREEING_WORDS, "");
  return rest !== line && /^[\s.,!]*$/.test(rest.replace(/\b(please|thanks|thank you|and|just|then)\b/gi, ""));
}

/** What to tell someone whose line was ignored at a question. */
export function hintFor(question: Question, line: string): string {
  const agrees = (question.kind === "approval" || question.grants) && isAgreement(line);
  const meant = agrees ? question.choices[0] : namedChoice(question, line);
  const key = choicesOf(question).find(({ choice }) => choice === meant)?.key;
  return key && key !== line.trim() ? `That answered nothing. For "${meant}", type ${key}, then Enter.` : NOT_AN_ANSWER;
}

function labelOf({ kind, rules = [], exact }: Question, choice: string): string {
  if (kind === "question") return choice;
  if (choice !== "always") return LABELS[choice] ?? choice;
  return `always allow ${rules.map((rule) => `"${rule}${exact ? "" : " …"}"`).join(" and ")} in this project`;
}

/** One key for each way to answer. */
export function choicesOf(question: Question): Choice[] {
  const keys = areNumbered(question.choices) ? `123456789${LETTERS}` : LETTERS;
  return question.choices.map((choice, at) => ({ key: keys[at] ?? "", choice, label: labelOf(question, choice) }));
}

/** The choice that a line names by its key or in full or, for an approval or a recovery, by its first letter. */
export function namedChoice(question: Question, line: string): string | undefined {
  const typed = line.trim().toLowerCase();
  if (!typed) return undefined;
  const isNamed = (choice: string): boolean =>
    typed === choice.toLowerCase() || (question.kind !== "question" && typed === choice[0]);
  return choicesOf(question).find(({ key }) => key === typed)?.choice ?? question.choices.find(isNamed);
}

/** If the answer asks to edit the question's detail, this has the user do so, and adds the result. */
export async function withEdit(
  question: Question,
  answer: Answer,
  edit: (text: string) => Promise<string>,
): Promise<Answer> {
  return answer.choice === question.edit ? { ...answer, text: await edit(question.detail?.text ?? "") } : answer;
}

/** Whether the line is a slash command that can say yes to a question. */
export function isAnsweringCommand(line: string): boolean {
  const parsed = parseLine(line);
  return parsed.type === "command" && ANSWERING_COMMANDS.includes(parsed.name.toLowerCase());
}

/**
 * Interprets a line that is entered at a question. It is `deliberate` if all of it was typed, not pasted, and after
 * the question could be read. Only then can it choose. A line that merely looks like a choice, or plainly agrees, is
 * `ignored`. Other words refuse an approval, or answer a question that takes words, unless they were `begunBefore` it
 * appeared. An `ordinary` line is a command or a message, as it would be with no question open.
 */
export function meaningOf(
  question: Question,
  line: string,
  { deliberate, begunBefore }: { deliberate: boolean; begunBefore: boolean },
  offered = choicesOf(question),
): Answer | "ignored" | "ordinary" {
  const chosen = deliberate ? offered.find(({ key }) => key !== "" && key === line) : undefined;
  if (chosen) return { choice: chosen.choice };
  if (isAnsweringCommand(line)) return deliberate ? "ordinary" : "ignored";
  const named = namedChoice(question, line);
  if (question.kind === "approval" && named === "no") return begunBefore ? "ordinary" : { choice: "no" };
  const inWords = question.kind === "approval" ? "no" : question.inWords;
  const canGrant = question.kind === "approval" || question.grants === true;
  // Where no choice grants anything, writing one out is as good as any other words.
  const isWrittenOut = inWords !== undefined && !canGrant && named?.toLowerCase() === line.trim().toLowerCase();
  if (isWrittenOut && !begunBefore) return { choice: named! };
  if (named !== undefined || !line.trim()) return "ignored";
  if (inWords === undefined || begunBefore || parseLine(line).type !== "message") return "ordinary";
  return canGrant && isAgreement(line) ? "ignored" : { choice: inWords, text: line.trim() };
}
