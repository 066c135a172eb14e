import {
  AnnalError,
  type Command,
  type CommandContext,
  type Mode,
  oneLine,
  type PluginContext,
  type Tool,
} from "annal/plugin";
import { objectSchema } from "../../lib/tool-schema.ts";

const MARKS = { todo: "[ ]", doing: "[>]", done: "[x]" };
const MOST_STEPS = 30;
const MODE_BEFORE = "mode before planning";

type Step = { text: string; status?: keyof typeof MARKS };
type Plan = { goal?: string; steps?: Step[] };

const DESCRIPTION = `Record the plan for work of several steps, which the user sees beside the chat. Each call replaces \
the whole plan, so send it again as steps are done. With no input, it returns the current plan.`;

const WHILE_PLANNING = ` The user has asked for a plan before any change: study the project, settle real choices with \
\`ask\`, record the plan, and end your turn with it. They leave plan mode with /plan off.`;

function print({ goal, steps = [] }: Plan): string {
  const lines = steps.map(({ text, status = "todo" }, at) => `${MARKS[status]} ${at + 1}. ${oneLine(text)}`);
  return [...(goal ? [oneLine(goal)] : []), ...lines].join("\n") || "The plan is empty.";
}

async function currentPlan({ events }: PluginContext): Promise<string | undefined> {
  const [latest] = await events.read({ limit: 1, newestFirst: true });
  return latest && print(latest.body);
}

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
  describe: ({ mode }) => (mode === "plan" ? DESCRIPTION + WHILE_PLANNING : DESCRIPTION),
  async run(plan, context) {
    const { goal, steps } = plan;
    if (!steps && goal) throw new Error("Give the `steps` too, since a call replaces the whole plan.");
    if (!steps) return (await currentPlan(context)) ?? "There is no plan yet.";
    await context.events.append("updated", plan);
    context.show("Plan", print(plan));
    return `The plan is recorded: ${steps.filter(({ status }) => status === "done").length} of ${steps.length} steps done.`;
  },
};

export const planCommand: Command = {
  name: "plan",
  usage: "[on|off]",
  description: "Show the plan, or turn plan mode on or off",
  async run(args, context) {
    const { client, store, mode } = context;
    const action = args.toLowerCase();
    if (action === "on") {
      if (mode !== "plan") await store.set(MODE_BEFORE, { mode, saved: (await client.status()).saved.mode ?? null });
      await client.set({ mode: "plan" });
      return "Plan mode is on: the agent can read and search, but change nothing, until /plan off.";
    }
    if (action === "off") {
      if (mode === "plan") await leavePlanning(context);
      return `Plan mode is off, and the mode is ${(await client.status()).settings.mode}.`;
    }
    if (action) throw new AnnalError("usage", "Write /plan on, /plan off, or /plan alone to see the plan.");
    const text = await currentPlan(context);
    return text === undefined ? "There is no plan yet; /plan on asks for one." : context.show("Plan", text);
  },
};

/** Restores the saved mode, so that `--mode auto` does not outlast its launch, but never a freer mode than before. */
async function leavePlanning({ store, client }: CommandContext): Promise<void> {
  const before = await store.get<{ mode: Mode; saved: Mode | null }>(MODE_BEFORE);
  await store.delete(MODE_BEFORE);
  await client.set({ mode: before?.saved ?? null });
  const now = (await client.status()).settings.mode;
  const fallback = now === "plan" ? "review" : now;
  const mode = before && before.mode !== "auto" ? before.mode : fallback;
  if (mode !== now) await client.set({ mode });
}
