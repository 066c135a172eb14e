import { rmSync } from "node:fs";
import { join } from "node:path";
import { loadSetup } from "../../../bin/services/setup/load.ts";
import { repairSession } from "../../../bin/services/store/repair.ts";
import { Home } from "../../../core/index.ts";
import files from "../../../plugins/tools/files/index.ts";
import memory from "../../../plugins/tools/memory.ts";
import shell from "../../../plugins/tools/shell/index.ts";
import { type ChatOptions, openChat } from "../../support/chat.ts";
import { treeOf } from "../../support/project.ts";
import { scratch } from "../../support/scratch.ts";
import { call, type Step } from "../../support/scripted.ts";

/** A chat in `auto` mode with the built-in tools, in a folder that holds `contents`. */
export async function openTools(contents: Parameters<typeof scratch>[0] = {}, options: ChatOptions = {}) {
  const chat = await openChat({
    cwd: scratch(contents),
    flags: { mode: "auto" },
    summaries: "needed",
    ...options,
    plugins: { files, shell, memory, ...options.plugins },
  });

  /** Has the model make one call, and returns what was journaled as its result. */
  async function use(name: string, input: unknown = {}) {
    const from = chat.host.session.state.messages;
    chat.model.will(call(name, input), "done");
    const turn = await chat.say("go");
    if (turn.outcome === "failed") throw new Error(turn.error);
    const { text, result } = chat.host.session.message(from + 2);
    return { text, ...result! };
  }

  async function expecting(outcome: string, name: string, input: unknown) {
    const result = await use(name, input);
    if (result.outcome !== outcome) throw new Error(`${name} was ${result.outcome}, not ${outcome}: ${result.text}`);
    return result.text;
  }

  return {
    ...chat,
    use,
    ok: (name: string, input: unknown = {}) => expecting("done", name, input),
    fails: (name: string, input: unknown = {}) => expecting("failed", name, input),
  };
}

/** The same chat, with short ways to run a turn, a slash command and /diff, and to answer a question. */
export async function openUndo(...args: Parameters<typeof openTools>) {
  const chat = await openTools(...args);
  const run = async (name: string, words = "") => (await chat.client.command({ name, args: words })).text;
  return {
    ...chat,
    run,
    tree: () => treeOf(chat.cwd),
    turn: (...steps: Step[]) => (chat.model.will(...steps, "done"), chat.say("change it")),
    async diff(words = "") {
      await run("diff", words);
      return chat.notifications.findLast((each) => each.type === "pane")!.detail.text;
    },
    async answer(start: string) {
      const { id, choices } = await chat.question();
      await chat.client.answer({ question: id, choice: choices.find((each) => each.startsWith(start))! });
    },
  };
}

/** Damages a closed session's database and repairs it, which keeps every event and drops the plugins' stores. */
export async function repairCurrent({ home: path, cwd }: { home: string; cwd: string }) {
  const home = new Home(path);
  const id = home.current(cwd)!;
  rmSync(join(home.directoryOf(id), "journal", "CURRENT"));
  const setup = await loadSetup({ home, project: cwd, builtIns: {} });
  const { repaired } = await repairSession({ ...setup, home }, id, { onProblem() {}, acceptLoss: async () => false });
  if (!repaired) throw new Error("Nothing was repaired.");
}
