// What is left of the agent's edits in the files as they are now. It is what /undo would take back.
import { lstat } from "node:fs/promises";
import { dirname } from "node:path";
import { isInside, type PluginContext, plural, sha256, statOf } from "annal/plugin";
import { groupBy } from "../../lib/collections.ts";
import { changesSomething, type Content, type FileChange, touchesFile } from "./content.ts";
import { diffOfChanges } from "./diff.ts";
import { inspect, raw } from "./disk.ts";
import { History } from "./history.ts";
import { listNames } from "./resolve-path.ts";
import { CONFLICT, reverseAll } from "./reversal.ts";
import { combineChanges, type Entry, followMove, type Stacks, whyNoEdits } from "./stacks.ts";

const isProjectMissing = (path: string, { folders }: PluginContext): boolean =>
  !folders.some((folder) => isInside(folder, path)) && !statOf(dirname(path));

export class StandingEdits {
  /** The agent's turns that are shown. A hunk that the user took back counts as their own edit. */
  readonly entries: Entry[];
  private readonly files: FileChange[];

  private constructor(
    private readonly context: PluginContext,
    private readonly history: History,
    readonly stacks: Stacks,
    since: unknown,
  ) {
    const turns = stacks.done.filter(({ byUser }) => !byUser);
    this.entries = turns.slice(since === "all" ? 0 : turns.findIndex(({ turn }) => turn === since));
    this.files = combineChanges(this.entries.flatMap((entry) => (followMove(entry, context) ?? entry).files));
  }

  /** `since` is "all", or the first turn to show. With any other value, only the last turn is shown. */
  static async read(context: PluginContext, since: unknown): Promise<StandingEdits> {
    const history = new History(context);
    return new StandingEdits(context, history, await history.stacks(), since);
  }

  /** Changes when the history or one of the files does. It reads no file. */
  async version(): Promise<string> {
    const marks = this.stacks.done.map(({ id, turn }) => `${id} ${turn}`);
    for (const { path } of this.files) {
      const stats = await lstat(raw(path)).catch(() => undefined);
      marks.push(`${stats?.ino} ${stats?.size} ${stats?.mtimeMs} ${stats?.ctimeMs}`);
    }
    return sha256(marks.join("\n"));
  }

  /** Each change ends in the file on disk. `mixed` has those where another's edit cannot be told from the agent's. */
  async changes(): Promise<{ changes: FileChange<Content>[]; mixed: string[] }> {
    const byPath = groupBy(this.files, ({ path }) => path);
    const [changes, mixed]: [FileChange<Content>[], string[]] = [[], []];
    for (const path of [...byPath.keys()].sort()) {
      const recorded = await Promise.all(byPath.get(path)!.map((change) => this.history.withBytes(change)));
      const found = await inspect(path);
      // A project that is not on this disk has not been deleted, so what was recorded is shown.
      const isOutOfReach = found === "other" || (!found && isProjectMissing(path, this.context));
      const after = isOutOfReach ? recorded.at(-1)!.after : found;
      const reversed = await reverseAll(recorded, after);
      const before = reversed === CONFLICT ? recorded[0]!.before : reversed;
      const from = recorded.findLast((each) => each.from)?.from;
      const change = { path, before, after, from, unsure: recorded.find((each) => each.unsure)?.unsure };
      if (!changesSomething(change)) continue;
      changes.push(change);
      if (reversed === CONFLICT) mixed.push(path);
    }
    return { changes, mixed };
  }

  /** `isEmpty` says that the text is only a sentence on why there is no diff. */
  async print(): Promise<{ text: string; isEmpty?: true }> {
    const { entries } = this;
    const { cwd } = this.context;
    if (entries.length === 0) return { text: whyNoEdits(this.stacks, "show"), isEmpty: true };
    const { changes, mixed } = await this.changes();
    const uncovered = [...new Set(entries.flatMap((entry) => entry.uncovered ?? []))];
    const erased = [...new Set(entries.flatMap((entry) => entry.erased ?? []))];
    if (changes.length + uncovered.length + erased.length === 0)
      return { text: "The file edits that are kept add up to no change.", isEmpty: true };

    const count = changes.filter(touchesFile).length;
    const unsure = changes.filter((change) => change.unsure && touchesFile(change));
    const sure = changes.filter((change) => !change.unsure);
    const when = entries.length === 1 ? `the turn "${entries[0]!.title}"` : `${entries.length} turns`;
    const lines = [
      `Edits to ${plural(count, "path")} in ${when}.\n`,
      count === 0 && changes.length > 0 ? `Changed folders: ${listNames(cwd, changes)}.\n` : "",
      uncovered.length > 0 ? `Changed, but too large to keep: ${listNames(cwd, uncovered)}.\n` : "",
      erased.length > 0 ? `Changed, but their copies were erased: ${listNames(cwd, erased)}.\n` : "",
      mixed.length > 0 ? `Shown together with changes that are not the agent's: ${listNames(cwd, mixed)}.\n` : "",
      await diffOfChanges(sure, cwd),
      unsure.length > 0
        ? `These changed while a command ran, and may be yours:\n${await diffOfChanges(unsure, cwd)}`
        : "",
    ];
    return { text: lines.join("") };
  }
}
