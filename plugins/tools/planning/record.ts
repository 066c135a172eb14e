// The plan as it is stored, printed, and read back from the user's editor.
import { oneLine, type PluginContext } from "annal/plugin";

export const MARKS = { todo: "[ ]", doing: "[>]", done: "[x]" };

export type Step = { text: string; status?: keyof typeof MARKS };
export type Plan = { goal?: string; steps?: Step[] };

/** `message` is the chat's latest when the plan was recorded. A `proposed` plan has not been accepted. */
export type Recorded = Plan & { message?: number; proposed?: boolean };

/** A step's line begins with its mark, its number or a bullet, in any mix. */
const STEP = /^ ?(?=[-*+] |\d+[.)] |\[.\] )(?:[-*+] +|\d+[.)] +)?(?:(\[.\]) +)?(?:\d+[.)] +)?(.*)$/;

export function print({ goal, steps = [] }: Plan): string {
  const lines = steps.map(({ text, status = "todo" }, at) => `${MARKS[status]} ${at + 1}. ${oneLine(text)}`);
  return [...(goal ? [oneLine(goal)] : []), ...lines].join("\n") || "The plan is empty.";
}

/** No word is lost: a line that begins no step belongs to the step before it, or else to the goal. */
export function parse(text: string): Plan {
  const goal: string[] = [];
  const steps: Step[] = [];
  for (const line of text.split(/\r?\n/).filter((each) => each.trim())) {
    const [, mark, words] = STEP.exec(line) ?? [];
    const status = (["doing", "done"] as const).find((each) => MARKS[each] === mark?.toLowerCase());
    if (words !== undefined) steps.push({ text: words.trim(), ...(status && { status }) });
    else if (steps.length > 0) steps.at(-1)!.text += ` ${line.trim()}`;
    else goal.push(line.trim());
  }
  if (steps.length === 0) return { steps: goal.map((words) => ({ text: words })) };
  return { ...(goal.length > 0 && { goal: goal.join(" ") }), steps };
}

export const isUnfinished = ({ steps = [] }: Plan): boolean => steps.some(({ status }) => status !== "done");

export async function currentPlan({ events }: PluginContext): Promise<Recorded | undefined> {
  const [latest] = await events.read({ limit: 1, newestFirst: true });
  return latest?.body;
}

/** The plan, if it is still to be done. One from the demo or a refused turn does not count, nor one with no message. */
export async function unfinishedPlan(context: PluginContext): Promise<Recorded | undefined> {
  const plan = await currentPlan(context);
  return plan?.message !== undefined && isUnfinished(plan) && !context.messages.get(plan.message).leftOut
    ? plan
    : undefined;
}

export async function record({ goal, steps = [] }: Plan, context: PluginContext, proposed = false): Promise<void> {
  const message = context.messages.count() - 1;
  await context.events.append("updated", { ...(goal && { goal }), steps, message, ...(proposed && { proposed }) });
}

/** After a /rewind, the plan is the one from before the message `to`. */
export async function rewindPlan(to: number, context: PluginContext): Promise<void> {
  const plans: Recorded[] = (await context.events.read({ newestFirst: true })).map(({ body }) => body);
  const earlier = plans.find(({ message = -1 }) => message < to);
  if (earlier === plans[0]) return;
  await record(earlier ?? {}, context, earlier?.proposed);
  context.show("Plan", earlier?.steps?.length ? print(earlier) : "", { refresh: true });
}
