// Hands tasks to child agents, each in a session of its own.
import {
  byteLength,
  clipMiddle,
  messageOf,
  oneLine,
  type Plugin,
  startOf,
  type ToolContext,
  type ToolResult,
} from "annal/plugin";
import { objectSchema } from "../lib/tool-schema.ts";

const MOST_TASKS = 4;
const TITLE_BYTES = 60;
/** Room in the result for a child's heading. */
const HEADING_BYTES = 200;

const DESCRIPTION = `Hand a task to a child agent, or up to ${MOST_TASKS} independent tasks to as many at once, and get \
their answers. A child has your tools, directory and mode, but nothing of this chat: say everything that it needs, and \
what to report. Use it for work whose steps you need not see, such as a wide search. Children that run together must \
not change the same files, unless you set \`worktrees\`: each then works in its own copy of your files, and its changes \
are applied to yours when all have answered.`;

interface Input {
  task?: string;
  tasks?: string[];
  worktrees?: boolean;
}

function tasksOf({ task, tasks = [] }: Input): string[] {
  const all = task === undefined ? tasks : [task, ...tasks];
  if (all.length > 0 && all.length <= MOST_TASKS && all.every((each) => each.trim())) return all;
  throw new Error(`Give one \`task\`, or up to ${MOST_TASKS} \`tasks\`, none of them blank.`);
}

/** Clips the text to about `bytes`, whatever its alphabet. */
const clipped = (text: string, bytes: number): string =>
  clipMiddle(text, Math.floor((bytes * text.length) / (byteLength(text) || 1)));

async function reportOn(prompt: string, room: number, context: ToolContext, cwd?: string): Promise<ToolResult> {
  try {
    const { session, answer } = await context.child({ prompt, title: startOf(oneLine(prompt), TITLE_BYTES), cwd });
    return { text: `Child session ${session} answered:\n${clipped(answer, room) || "(nothing)"}`, failed: false };
  } catch (error) {
    return {
      text: context.signal.aborted ? "The child was stopped, perhaps in mid-work." : messageOf(error),
      failed: true,
    };
  }
}

/** Room for what became of a child's changes. */
const OUTCOME_BYTES = 1500;

/** The changes are applied in the order of the tasks, each on top of those before it. */
async function reportsFromWorktrees(tasks: string[], room: number, context: ToolContext): Promise<ToolResult[]> {
  const worktrees = await (await import("../lib/child-worktrees.ts")).ChildWorktrees.of(context);
  const places: Awaited<ReturnType<typeof worktrees.make>>[] = [];
  for (const task of tasks) places.push(await worktrees.make(task));
  const reports = await Promise.all(
    tasks.map((task, at) => reportOn(task, room - OUTCOME_BYTES, context, places[at]!.cwd)),
  );
  for (const [at, report] of reports.entries()) {
    const { worktree } = places[at]!;
    const { text, diff } = await worktrees
      .bringBack(worktree, !report.failed && !context.signal.aborted)
      .catch((error: unknown): ToolResult => ({ text: `Its work stays in ${worktree.path}: ${messageOf(error)}` }));
    Object.assign(report, { text: `${report.text}\n${clipped(text, OUTCOME_BYTES)}`, diff });
  }
  return reports;
}

const delegate: Plugin = (annal) => {
  annal.tool<Input>({
    name: "delegate",
    description: DESCRIPTION,
    input: objectSchema([], {
      task: { type: "string" },
      tasks: { type: "array", items: { type: "string" }, maxItems: MOST_TASKS },
      worktrees: { type: "boolean" },
    }),
    effect: "delegate",
    display: { about: ({ task }) => ({ subject: task }) },
    describe: ({ depthLeft }) => (depthLeft > 0 ? DESCRIPTION : undefined),
    preview: (input) => [...(input.worktrees ? ["Each in a git worktree:"] : []), ...tasksOf(input)].join("\n\n"),
    async run(input, context) {
      const tasks = tasksOf(input);
      const room = Math.floor(context.resultBytes / tasks.length) - HEADING_BYTES;
      // In plan mode children change nothing, and neither may the making of a branch.
      const reports = await (input.worktrees && context.mode !== "plan"
        ? reportsFromWorktrees(tasks, room, context)
        : Promise.all(tasks.map((task) => reportOn(task, room, context))));
      const texts = reports.map(({ text }, at) => (tasks.length > 1 ? `Task ${at + 1}. ${text}` : text));
      const diff = reports.map((report) => report.diff ?? "").join("") || undefined;
      return { text: texts.join("\n\n"), failed: reports.some(({ failed }) => failed), diff };
    },
  });
};

export default delegate;
