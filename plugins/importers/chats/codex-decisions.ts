// What Codex keeps outside its messages: plans, the user's answers to its questions, and the goals that they set.
import { type HistoryMessage, isObject, quietly } from "annal/plugin";
import { answersText, planMessage } from "./decisions.ts";
import { type Fields, fieldsOf, listOf, stringOf, textOf, wordOf } from "./fields.ts";

const parsed = (json: unknown): Fields =>
  fieldsOf(typeof json === "string" ? quietly(() => JSON.parse(json) as unknown) : json);

/** An answer that Codex asked for as a secret stays out. */
function answersTo(questions: Fields[], output: unknown): string {
  const { answers } = parsed(textOf(output) || textOf(fieldsOf(output).content) || output);
  const pairs = questions.map(({ id, question, issecret }): [string, string] => {
    const given = isObject(answers) && issecret !== true ? listOf(fieldsOf(answers[stringOf(id)]).answers) : [];
    return [stringOf(question), given.map((answer) => stringOf(answer).replace(/^user_note: /, "")).join("\n")];
  });
  return answersText(pairs);
}

const HANDOVER = /^(?:A previous agent produced the plan below to [^\n]*|PLEASE IMPLEMENT THIS PLAN:)\n/;

/** The plan in a message that Codex wrote in the user's name, when they chose to have it carried out. */
export const handedPlanIn = (text: string): string => (HANDOVER.test(text) ? text.replace(HANDOVER, "").trim() : "");

export class Decisions {
  private readonly questions = new Map<string, Fields[]>();
  private goal = "";

  take(type: string, payload: Fields): HistoryMessage | undefined {
    const [name, call] = [wordOf(payload.name), stringOf(payload.call_id)];
    if (name === "request_user_input")
      this.questions.set(call, listOf(parsed(payload.arguments).questions).map(fieldsOf));
    // The agent can set a goal too.
    if (name === "create_goal") this.goal = stringOf(parsed(payload.arguments).objective).trim();

    if (type.endsWith("_call_output") && this.questions.has(call)) {
      const text = answersTo(this.questions.get(call)!, payload.output);
      return text ? { kind: "user", text, key: `answers ${call}` } : undefined;
    }
    if (type === "thread_goal_updated") return this.newGoal(fieldsOf(payload.goal));
    const item = type === "item_completed" ? fieldsOf(payload.item) : {};
    return wordOf(item.type) === "plan" && stringOf(item.text).trim() ? planMessage(stringOf(item.text)) : undefined;
  }

  /** The record comes again whenever the goal's status changes. */
  private newGoal({ objective, createdat }: Fields): HistoryMessage | undefined {
    const goal = stringOf(objective).trim();
    if (!goal || goal === this.goal) return undefined;
    this.goal = goal;
    return { kind: "user", text: `/goal ${goal}`, key: `goal ${JSON.stringify(createdat)}` };
  }
}
