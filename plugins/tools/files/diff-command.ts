// /diff, and the query that keeps its pane current.
import { AnnalError, type Command, type PaneDetail, type PluginContext, type Query } from "annal/plugin";
import { actionsOn } from "./diff-actions.ts";
import { exclusively } from "./locks.ts";
import { updateHistory } from "./recovery.ts";
import { StandingEdits } from "./standing-edits.ts";

export const diffCommand: Command = {
  name: "diff",
  usage: "[all]",
  description: "Review the file edits of the last turn that made any, or all",
  async run(args, context) {
    const all = args.toLowerCase() === "all";
    if (args && !all) throw new AnnalError("usage", "Write /diff for the last turn, or /diff all.");
    await updateHistory(context);
    const { isEmpty, ...pane } = (await paneOf(context, all ? "all" : undefined))!;
    return isEmpty ? pane.text : context.show("Diff", pane);
  },
};

export const currentDiff: Query = {
  name: "current-diff",
  run: ({ since, version }, context) => paneOf(context, since, version),
};

/** Returns nothing if the diff still has the `known` version. */
function paneOf(
  context: PluginContext,
  from: unknown,
  known?: unknown,
): Promise<(PaneDetail & { isEmpty?: true }) | undefined> {
  return exclusively(async () => {
    const edits = await StandingEdits.read(context, from);
    // The version is taken first, so that a change while the files are read is found the next time.
    const version = await edits.version();
    if (version === known) return undefined;
    // The pane keeps the turn that it opened with, so that the answer to a remark adds to what is being reviewed.
    const since = from === "all" || typeof from === "number" ? from : (edits.entries[0]?.turn ?? null);
    const renew = { query: currentDiff.name, input: { since, version } };
    return { ...(await edits.print()), format: "diff", actions: actionsOn(edits.stacks), renew };
  });
}
