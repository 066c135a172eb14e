import { AnnalError, type Command, type Detail, type PluginContext, plural } from "annal/plugin";
import { type Content, type FileChange, touchesFile } from "./content.ts";
import { diffOfChanges } from "./diff.ts";
import { updateHistory } from "./recovery.ts";
import { listNames } from "./resolve-path.ts";
import { exclusively } from "./locks.ts";
import { History } from "./history.ts";
import { combineChanges, followMove, whyNoEdits } from "./stacks.ts";

const TITLE = "Diff";

/** By session: whether its last /diff asked for all turns. */
const lastAsked = new Map<string, boolean>();

export const diffCommand: Command = {
  name: "diff",
  usage: "[all]",
  description: "Show the file edits of the last turn that made any, or all",
  async run(args, context) {
    const all = args.toLowerCase() === "all";
    if (args && !all) throw new AnnalError("usage", "Write /diff for the last turn, or /diff all.");
    await updateHistory(context);
    const shown = await exclusively(() => printEdits(context, all));
    if (typeof shown === "string") return shown;
    lastAsked.set(context.session, all);
    return context.show(TITLE, shown);
  },
};

/** Refreshes an open diff pane, so that it shows no edit that was undone. */
export async function refreshDiff(context: PluginContext): Promise<void> {
  const all = lastAsked.get(context.session);
  if (all === undefined) return;
  context.show(TITLE, await exclusively(() => printEdits(context, all)), { refresh: true });
}

/** Returns the diff, or a sentence that says why there is none. */
async function printEdits(context: PluginContext, all: boolean): Promise<Detail | string> {
  const { cwd } = context;
  const history = new History(context);
  const stacks = await history.stacks();
  if (stacks.done.length === 0) return whyNoEdits(stacks, "show");
  const entries = stacks.done.slice(all ? 0 : -1);
  const files = combineChanges(entries.flatMap((entry) => (followMove(entry, context) ?? entry).files));
  const uncovered = [...new Set(entries.flatMap((entry) => entry.uncovered ?? []))];
  if (files.length + uncovered.length === 0) return "The file edits that are kept add up to no change.";
  const changes: FileChange<Content>[] = [];
  for (const change of files.toSorted(byPath)) changes.push(await history.withBytes(change));

  const count = new Set(files.filter(touchesFile).map(({ path }) => path)).size;
  const folders = files.filter((change) => !touchesFile(change));
  const unsure = changes.filter((change) => change.unsure && touchesFile(change));
  const when = entries.length === 1 ? `the turn "${entries[0]!.title}"` : `${entries.length} turns`;
  const lines = [
    `Edits to ${plural(count, "path")} in ${when}.\n`,
    count === 0 && folders.length > 0 ? `Changed folders: ${listNames(cwd, folders)}.\n` : "",
    uncovered.length > 0 ? `Changed, but too large to keep: ${listNames(cwd, uncovered)}.\n` : "",
    await diffOfChanges(
      changes.filter((change) => !change.unsure),
      cwd,
    ),
    unsure.length > 0
      ? `These changed while a command ran, and may be yours:\n${await diffOfChanges(unsure, cwd)}`
      : "",
  ];
  return { text: lines.join(""), format: "diff" };
}

const byPath = (a: FileChange, b: FileChange): number => Number(a.path > b.path) - Number(a.path < b.path);
