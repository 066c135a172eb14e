// The turns that can be undone and redone, and what each batch makes of them.
import { join, relative } from "node:path";
import { formatCount, isInside, type PluginContext, projectRootOf, worktreeKeyOf } from "annal/plugin";
import type { Outcome } from "./batch-log.ts";
import { changesSomething, type FileChange, sidesOf } from "./content.ts";

/** There is room for a command that replaces every file of the largest tree that is snapshotted. */
export const KEPT = { turns: 50, bytes: 1_000_000_000, changes: 250_000 };

export const GENERATION = 2 ** 32;

/** A call of a tool, or the slash command that made a batch. /diff makes one when the user takes back a hunk. */
export type Cause = "call" | "undo" | "redo" | "diff";

/** The changes of one turn, or of the /undo or /redo that reversed them. */
export type Entry = {
  /** The id of its latest batch, as the project's record of edits has it. Entries from the first release have none. */
  id?: string;
  turn: number;
  /** The start of the user's message. */
  title: string;
  directory: string;
  /** The root and the key of the worktree that they were made in. Entries from the first release have none. */
  worktree?: { root: string; key: string };
  /** In order. A file is here more than once if something else changed it in between. */
  files: FileChange[];
  /** The folders that were made for them. */
  made: string[];
  /** What commands changed that no snapshot held. */
  uncovered?: string[];
  /** The files whose copies were dropped, since they held a text that was erased. */
  erased?: string[];
  /** When a call of the turn last changed a file. Entries from the first release have none. */
  time?: number;
  /** It is no turn, but a hunk that the user took back. */
  byUser?: true;
};

export type Stacks = {
  done: Entry[];
  undone: Entry[];
  /** The latest turn whose changes alone exceeded the limits. */
  tooLarge?: number;
  /** The turns just before the oldest here were dropped to make room. */
  dropped?: true;
};

/** Combines consecutive changes to a file, unless something else changed it between them. */
export function combineChanges(changes: FileChange[]): FileChange[] {
  const all: FileChange[] = [];
  const latest = new Map<string, FileChange>();
  for (const change of changes) {
    const last = latest.get(change.path);
    if (
      last &&
      last.unsure === change.unsure &&
      !changesSomething({ path: change.path, before: change.before, after: last.after })
    ) {
      Object.assign(last, { after: change.after, from: change.from ?? last.from });
      last.byCommand ??= change.byCommand;
    } else {
      all.push({ ...change });
      latest.set(change.path, all.at(-1)!);
    }
  }
  return all.filter(changesSomething);
}

/** The entry with its paths as they are after its project has moved. */
function moved(entry: Entry, oldRoot: string, newRoot: string): Entry {
  const move = (path: string): string => (isInside(oldRoot, path) ? join(newRoot, relative(oldRoot, path)) : path);
  const files = entry.files.map((file) => ({ ...file, path: move(file.path), from: file.from && move(file.from) }));
  return {
    ...entry,
    directory: move(entry.directory),
    files,
    made: entry.made.map(move),
    uncovered: entry.uncovered?.map(move),
    erased: entry.erased?.map(move),
  };
}

/** The entry with the paths that its project has now. Undefined if its repository has moved to an unknown path. */
export function followMove(entry: Entry, { cwd, projects }: PluginContext): Entry | undefined {
  const { directory, worktree } = entry;
  const record =
    (worktree && projects.find(worktree.key)) ??
    projects.all().find(({ was }) => was && (worktree ? was === worktree.key : isInside(was, directory)));
  const [oldRoot, key] = [worktree?.root ?? record?.was, record?.project ?? worktree?.key];
  // Outside git a project is known only by its path.
  if (oldRoot === undefined || key === oldRoot) return entry;
  const root = [projectRootOf(cwd), record?.path ?? oldRoot].find((path) => worktreeKeyOf(path) === key);
  return root === undefined ? undefined : moved(entry, oldRoot, root);
}

const without = (entries: Entry[], { turn }: Entry): Entry[] => entries.filter((each) => each.turn !== turn);

function adding(entries: Entry[], last: Entry): Entry[] {
  return [...without(entries, last), ...(last.files.length > 0 || last.uncovered?.length ? [last] : [])];
}

export function withOutcome(stacks: Stacks, batch: Entry & { kind: Cause }, { applied, standing }: Outcome): Stacks {
  const { id, kind, turn, title, time, directory, worktree, made } = batch;
  const files = standing.map((at) => batch.files[at]!);
  const reversed = [...stacks.done, ...stacks.undone].find((each) => each.turn === turn);
  const entry: Entry = {
    id,
    turn,
    title,
    time,
    directory,
    worktree,
    made,
    files,
    byUser: kind === "diff" || reversed?.byUser,
  };
  if (kind === "call" || kind === "diff") return standing.length === 0 ? stacks : withChanges(stacks, entry);
  if (!applied) return stacks;
  return kind === "undo"
    ? { ...stacks, done: without(stacks.done, entry), undone: adding(stacks.undone, entry) }
    : { ...stacks, done: adding(stacks.done, entry), undone: without(stacks.undone, entry) };
}

/** Adds changes to those of their turn, which becomes the latest, and ends what can be redone. */
export function withChanges(stacks: Stacks, entry: Entry): Stacks {
  const { turn, worktree } = entry;
  if (turn === stacks.tooLarge) return stacks;
  let earlier = stacks.done.find((each) => each.turn === turn);
  // The project may have moved while the turn was suspended.
  if (worktree && earlier?.worktree?.key === worktree.key)
    earlier = moved(earlier, earlier.worktree.root, worktree.root);
  const union = (first: string[] = [], second: string[] = []): string[] => [...new Set([...first, ...second])];
  const whole = {
    ...entry,
    files: combineChanges([...(earlier?.files ?? []), ...entry.files]),
    made: union(earlier?.made, entry.made),
    uncovered: union(earlier?.uncovered, entry.uncovered),
    time: entry.time ?? earlier?.time,
    erased: earlier?.erased,
  };
  return { ...stacks, done: adding(stacks.done, whole), undone: [] };
}

/** Adds changes to a turn that has ended, which keeps its place. They are dropped if it has been undone. */
export function withLateChanges(stacks: Stacks, entry: Entry): Stacks {
  if (stacks.undone.some(({ turn }) => turn === entry.turn)) return stacks;
  return { ...stacks, done: withChanges(stacks, entry).done.toSorted((a, b) => orderOf(a) - orderOf(b)) };
}

/** The store's generation and the message's id that make up a turn's number. */
export function placeOfTurn({ turn }: Pick<Entry, "turn">): { generation: number; message: number } {
  const generation = Math.round(turn / GENERATION);
  return { generation, message: Math.abs(turn - generation * GENERATION) };
}

function orderOf(entry: Entry): number {
  const { generation, message } = placeOfTurn(entry);
  return generation * GENERATION + message;
}

/** Drops the oldest turns first, and a turn only as a whole. */
export function trimmed(stacks: Stacks): Stacks {
  const [done, undone] = [[...stacks.done], [...stacks.undone]];
  if (fits([...done, ...undone])) return stacks;
  do {
    const { turn } = (done.shift() ?? undone.shift())!;
    if (done.length + undone.length === 0) return { done, undone, tooLarge: turn };
  } while (!fits([...done, ...undone]));
  return { done, undone, dropped: true };
}

/** Explains why `done` is empty. */
export function whyNoEdits({ tooLarge, dropped }: Stacks, verb: "undo" | "show"): string {
  const size = `${formatCount(KEPT.bytes)} bytes or ${formatCount(KEPT.changes)} files`;
  if (tooLarge !== undefined)
    return `The last turn that is left changed more than is kept (${size}), so it cannot be ${verb === "undo" ? "undone" : "shown"}.`;
  if (dropped)
    return `There are no more file edits to ${verb}: only those of the latest ${KEPT.turns} turns that made any are kept, up to ${size}.`;
  return `There are no file edits to ${verb}. Those of another machine are not kept.`;
}

function fits(entries: Entry[]): boolean {
  const bytes = [...sizesIn(entries).values()].reduce((sum, size) => sum + size, 0);
  const changes = entries.reduce((sum, { files }) => sum + files.length, 0);
  const turns = entries.filter(({ byUser }) => !byUser).length;
  return turns <= KEPT.turns && bytes <= KEPT.bytes && changes <= KEPT.changes;
}

/** The size of each content by its digest, since equal contents are stored once. */
export function sizesIn(entries: Entry[]): Map<string, number> {
  return new Map(sidesOf(entries.flatMap(({ files }) => files)).map(({ digest, size }) => [digest, size]));
}
