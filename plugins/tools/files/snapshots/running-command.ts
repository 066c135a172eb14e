// A call that may change files while it runs, and what is recorded of the changes that are found meanwhile.
import { relative } from "node:path";
import type { CheckedCall, PluginContext, ToolContext } from "annal/plugin";
import { newBatchId } from "../batch-log.ts";
import { folderOf, rootOf, type Turn, turnOf } from "../commit.ts";
import { type FileChange, touchesFile } from "../content.ts";
import { History } from "../history.ts";
import { editedByOthers, recordEdits } from "../project-edits.ts";
import { withChanges, withLateChanges } from "../stacks.ts";
import { surenessOf } from "./attribution.ts";
import { CommandDiff, type Source } from "./command-diff.ts";
import type { OtherWriters } from "./other-writers.ts";
import type { Found } from "./scan.ts";

const MOST_LISTED_UNSURE = 100;
const MOST_UNCOVERED = 100;

export class RunningCommand {
  readonly root: PluginContext;
  readonly turn: Turn;
  startedAt = Date.now();
  /** When its call returned. From then on it is in the background. */
  endedAt: number | undefined;
  isBackground = false;
  /** It has stopped, and is forgotten once the tree has been looked at again. */
  isOver = false;
  /** The turn that is open now, which gets the changes of a command in the background. */
  openTurn: Turn | undefined;
  private readonly diff: CommandDiff;
  private readonly unsure = new Set<string>();

  constructor(
    readonly context: ToolContext,
    private readonly call: CheckedCall & { id: number },
  ) {
    this.root = rootOf(context);
    this.turn = this.openTurn = turnOf(context);
    this.diff = new CommandDiff(context);
  }

  /** `hasNeighbour` says that a command of another session is running too. */
  async record(found: Found, source: Source, hasNeighbour: boolean, others: OtherWriters): Promise<void> {
    const { root, startedAt, endedAt, openTurn } = this;
    const isContested = this.isBackground || hasNeighbour ? () => true : editedByOthers(root, startedAt);
    const { input, command } = this.call;
    // Input for a running program is no line for bash.
    const line = command?.running ? undefined : command?.line;
    const isSure = surenessOf(found, { input: JSON.stringify(input), line, others, startedAt, endedAt, isContested });
    const isMeant = (path: string): boolean =>
      Boolean(this.call.byPlugin && this.call.changes?.includes(path)) && !isContested(path);
    const files = found.changes.map((change): FileChange => {
      const { path, before, after, from, byCommand } = change;
      return { path, before, after, from, byCommand, unsure: isSure(change) || isMeant(path) ? undefined : true };
    });
    const time = openTurn && Date.now();
    await addToHistory(root, { ...(openTurn ?? this.turn), time }, { files, uncovered: found.uncovered }, source);
    await this.diff.add(files, source);
    for (const { path } of files.filter((change) => change.unsure && touchesFile(change))) this.unsure.add(path);
  }

  /** Journals which of the changes so far are unsure. Their diff is returned for a card, or else journaled too. */
  async report(where: "card" | "event"): Promise<ReturnType<CommandDiff["take"]>> {
    const { context, call } = this;
    const taken = this.diff.take();
    const paths = [...this.unsure].map((path) => relative(context.cwd, path));
    this.unsure.clear();
    const unsure = paths.length > MOST_LISTED_UNSURE ? true : paths;
    const diff = where === "event" ? taken?.diff : undefined;
    const { folder } = taken ? folderOf(context) : {};
    if (diff || folder || paths.length > 0)
      await context.events.append("command", {
        call: call.id,
        unsure,
        ...(diff && { diff }),
        ...(folder && { folder }),
      });
    const long = this.diff.takeLong();
    if (long) await context.events.append("long-diff", { call: call.id, diff: long });
    return taken;
  }
}

/** Without `time`, the turn has ended, and keeps its place among the others. */
export async function addToHistory(
  root: PluginContext,
  turn: Turn & { time?: number },
  { files, uncovered }: { files: FileChange[]; uncovered: string[] },
  source: Pick<Source, "bytesOf">,
): Promise<void> {
  const entry = {
    ...turn,
    id: newBatchId(root.session),
    files,
    made: [],
    uncovered: uncovered.slice(0, MOST_UNCOVERED),
  };
  const place = turn.time === undefined ? withLateChanges : withChanges;
  const [before, after] = await new History(root).add(entry, place, source.bytesOf);
  if (before !== after) await recordEdits(root, turn.turn, before, after);
}
