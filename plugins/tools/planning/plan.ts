import {
  AnnalError,
  type Briefing,
  type Command,
  type CommandContext,
  oneLine,
  type PluginContext,
  type Query,
  startOf,
  type Tool,
} from "annal/plugin";
import { objectSchema } from "../../lib/tool-schema.ts";
import { modesForWork, propose } from "./proposal.ts";
import { currentPlan, isUnfinished, MARKS, type Plan, print, record, unfinishedPlan } from "./record.ts";

const MOST_STEPS = 30;
const STATUS_BYTES = 3000;

const DESCRIPTION = `Record the plan for work of several steps, which the user sees beside the chat. Each call replaces \
the whole plan, so send it again as steps are done, and with no steps to drop it. With no input, it returns the plan.`;

const WHILE_PLANNING = `Propose a plan, which the user accepts, edits or sends back. First study the project, and \
settle real choices with \`ask\`. Make each step concrete: which files, what change, how it is checked. Accepting ends \
plan mode, and you then do the work. A mere question needs no plan. With no input, it returns the plan.`;

export const planTool: Tool<Plan> = {
  name: "plan",
  description: DESCRIPTION,
  input: objectSchema([], {
    goal: { type: "string", maxLength: 500 },
    steps: {
      type: "array",
      maxItems: MOST_STEPS,
      items: objectSchema(["text"], {
        text: { type: "string", minLength: 1, maxLength: 500 },
        status: { enum: Object.keys(MARKS) },
      }),
    },
  }),
  effect: "read",
  display: { kind: "think", about: ({ goal, steps }) => ({ subject: goal, plan: steps }) },
  alone: true,
  describe: ({ planMode }) => (planMode ? WHILE_PLANNING : DESCRIPTION),
  async run(plan, context) {
    const { goal, steps } = plan;
    if (!steps && goal) throw new Error("Give the `steps` too, since a call replaces the whole plan.");
    if (!steps) return currentPlan(context).then((current) => (current ? print(current) : "There is no plan yet."));
    if (context.planMode && isUnfinished(plan)) return propose(plan, context);
    await record(plan, context);
    context.show("Plan", print(plan));
    return `The plan is recorded: ${steps.filter(({ status }) => status === "done").length} of ${steps.length} steps done.`;
  },
};

/** A warm context that has been shown a plan learns from its own calls that it is done, but not that the user dropped it. */
export async function briefOnPlan(context: PluginContext & { fresh: boolean }): Promise<Briefing | undefined> {
  const plan = await unfinishedPlan(context);
  if (!plan)
    return !context.fresh && (await currentPlan(context))?.steps?.length === 0
      ? { status: ["The plan was dropped."] }
      : undefined;
  const whole = print(plan);
  const start = startOf(whole, STATUS_BYTES);
  const heading = plan.proposed ? "Proposed plan, not accepted" : "Unfinished plan";
  return { status: [`${heading}:\n${start}${start === whole ? "" : "… (`plan` returns all of it)"}`] };
}

/** One line on the unfinished plan, which a chat keeps in sight. */
export const progressQuery: Query = {
  name: "progress",
  async run(_, context) {
    const { steps = [], proposed } = (await unfinishedPlan(context)) ?? {};
    const next = steps.find(({ status }) => status === "doing") ?? steps.find(({ status }) => status !== "done");
    if (!next) return null;
    const done = steps.filter(({ status }) => status === "done").length;
    return `${proposed ? "Plan proposed (/plan accept)" : `Plan ${done}/${steps.length}`}: ${oneLine(next.text)}`;
  },
};

const ACTIONS: Record<string, (context: CommandContext) => Promise<string | void>> = {
  async on({ client }) {
    await client.set({ mode: "plan" });
    return "Plan mode is on: the agent changes nothing until you accept its plan, or type /plan off.";
  },
  async off({ client, planMode }) {
    await planMode?.leave((await planMode.modesAfter())[0]!);
    return `Plan mode is off, and the mode is ${(await client.status()).settings.mode}.`;
  },
  async accept(context) {
    const { client, planMode } = context;
    if ((await client.status()).turn)
      throw new AnnalError("usage", "A turn is running; answer its question, or wait for its end.");
    const plan = await unfinishedPlan(context);
    if (!plan) throw new AnnalError("not-found", "There is no plan to accept; /plan on asks for one.");
    await record(plan, context);
    await planMode?.leave((await modesForWork(context))[0]!);
    await client.submit({ text: "I accept the plan. Carry it out.", expandedFrom: "/plan accept" });
    return `The plan is accepted, and the mode is ${(await client.status()).settings.mode}.`;
  },
  async drop(context) {
    if (!(await unfinishedPlan(context))) return "There is no unfinished plan.";
    await record({}, context);
    context.show("Plan", "", { refresh: true });
    return "The plan is dropped.";
  },
};

export const planCommand: Command = {
  name: "plan",
  usage: `[${Object.keys(ACTIONS).join("|")}]`,
  description: "Show, accept or drop the plan, or turn plan mode on or off",
  async run(args, context) {
    const action = args.toLowerCase();
    if (Object.hasOwn(ACTIONS, action)) return ACTIONS[action]!(context);
    if (action)
      throw new AnnalError(
        "usage",
        "Write /plan on, /plan off, /plan accept, /plan drop, or /plan alone to see the plan.",
      );
    const plan = await currentPlan(context);
    return plan ? context.show("Plan", print(plan)) : "There is no plan yet; /plan on asks for one.";
  },
};
