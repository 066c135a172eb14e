import { AnnalError, type Command } from "../../../core/index.ts";
import type { Content, FileChange } from "./content.ts";
import { diffOfChanges } from "./diff.ts";
import { settle } from "./recovery.ts";
import { exclusively } from "./commit.ts";
import { History, joined } from "./history.ts";

export const diffCommand: Command = {
  name: "diff",
  usage: "[all]",
  description: "Show the file edits of the last turn that made any, or all",
  async run(args, context) {
    const all = args.toLowerCase() === "all";
    if (args && !all) throw new AnnalError("usage", "Write /diff for the last turn, or /diff all.");
    await settle(context);
    const history = new History(context.store);
    return exclusively(async () => {
      const entries = (await history.stacks()).done.slice(all ? 0 : -1);
      const files = joined(entries.flatMap((entry) => entry.files));
      if (files.length === 0) return "There are no file edits to show. What shell commands did is not covered.";
      const changes: FileChange<Content>[] = [];
      for (const change of files.toSorted(byPath)) changes.push(await history.withBytes(change));

      const count = new Set(files.map(({ path }) => path)).size;
      const when = entries.length === 1 ? `the turn "${entries[0]!.title}"` : `${entries.length} turns`;
      const heading = `Edits to ${count === 1 ? "1 path" : `${count} paths`} in ${when}. Shell commands are not covered.`;
      return context.show("Diff", { text: `${heading}\n${await diffOfChanges(changes, context.cwd)}`, format: "diff" });
    });
  },
};

const byPath = (a: FileChange, b: FileChange): number => Number(a.path > b.path) - Number(a.path < b.path);
