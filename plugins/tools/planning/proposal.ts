// Puts a plan to the user, who accepts it, edits it or sends it back.
import type { Mode, PluginContext } from "annal/plugin";
import { parse, type Plan, print, record } from "./record.ts";

const EDIT = "Edit it";
const SEND_BACK = "Keep planning";

const acceptIn = (mode: Mode): string => `Accept, and work in ${mode} mode`;

const START = "Carry it out now, and mark each step with `plan` as it is done.";

/** No work can be done in `chat` mode. */
export async function modesForWork({ planMode }: PluginContext): Promise<Mode[]> {
  return (await planMode!.modesAfter()).filter((mode) => mode !== "chat");
}

/** Returns what to tell the model. */
export async function propose(given: Plan, context: PluginContext): Promise<string> {
  for (let plan = given; ;) {
    await record(plan, context, true);
    const modes = await modesForWork(context);
    const answer = await context.ask({
      title: "Go ahead with this plan?",
      detail: print(plan),
      choices: [...modes.map(acceptIn), EDIT, SEND_BACK],
      edit: EDIT,
      inWords: SEND_BACK,
      grants: true,
    });
    if (!answer)
      return "The plan is recorded, but nobody is there to accept it. End your turn with the whole plan as your reply.";
    const { choice, text } = answer;
    if (choice === EDIT && text?.trim()) {
      plan = parse(text);
      continue;
    }
    const edited = print(plan) === print(given) ? "" : `The user edited the plan, which is now:\n${print(plan)}\n\n`;
    const mode = modes.find((each) => acceptIn(each) === choice);
    if (!mode && text?.trim())
      return `${edited}The user sends the plan back: ${text}\nRevise it, and propose it again.`;
    if (!mode)
      return `${edited}The user has not accepted the plan. End your turn, so that they can say what to change.`;
    await record(plan, context);
    await context.planMode!.leave(mode);
    context.show("Plan", print(plan));
    return `${edited}The user accepted the plan, and the mode is now ${mode}. ${START}${text ? `\nThey add: ${text}` : ""}`;
  }
}
