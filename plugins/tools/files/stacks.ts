// The turns that can be undone and redone, and what each batch makes of them.
import type { Outcome } from "./batch-log.ts";
import { changesSomething, type FileChange, sidesOf } from "./content.ts";

export const KEPT = { turns: 50, bytes: 100_000_000, changes: 5000 };

export type Cause = "call" | "undo" | "redo";

/** The changes of one turn, or of the /undo or /redo that reversed them. */
export type Entry = {
  turn: number;
  /** The start of the user's message. */
  title: string;
  directory: string;
  /** In order. A file is here more than once if something else changed it in between. */
  files: FileChange[];
  /** The folders that were made for them. */
  made: string[];
};

export type Stacks = {
  done: Entry[];
  undone: Entry[];
  /** The latest turn that was more than is kept, all by itself. */
  tooLarge?: number;
};

/** Makes one change of those that follow each other on a file with nothing else between them. */
export function joined(changes: FileChange[]): FileChange[] {
  const all: FileChange[] = [];
  const latest = new Map<string, FileChange>();
  for (const change of changes) {
    const last = latest.get(change.path);
    if (last && !changesSomething({ path: change.path, before: change.before, after: last.after })) {
      Object.assign(last, { after: change.after, from: change.from ?? last.from });
    } else {
      all.push({ ...change });
      latest.set(change.path, all.at(-1)!);
    }
  }
  return all.filter(changesSomething);
}

export function withOutcome(stacks: Stacks, batch: Entry & { kind: Cause }, { applied, standing }: Outcome): Stacks {
  const { kind, turn, title, directory, made } = batch;
  const entry: Entry = { turn, title, directory, made, files: standing.map((at) => batch.files[at]!) };
  const others = (entries: Entry[]): Entry[] => entries.filter((each) => each.turn !== turn);
  const adding = (entries: Entry[], last: Entry): Entry[] => [
    ...others(entries),
    ...(last.files.length > 0 ? [last] : []),
  ];
  if (kind !== "call" && !applied) return stacks;
  if (kind === "undo") return { ...stacks, done: others(stacks.done), undone: adding(stacks.undone, entry) };
  if (kind === "redo") return { ...stacks, done: adding(stacks.done, entry), undone: others(stacks.undone) };
  if (standing.length === 0 || turn === stacks.tooLarge) return stacks;

  const earlier = stacks.done.find((each) => each.turn === turn);
  const files = joined([...(earlier?.files ?? []), ...entry.files]);
  const whole = { ...entry, files, made: [...new Set([...(earlier?.made ?? []), ...made])] };
  return { ...stacks, done: adding(stacks.done, whole), undone: [] };
}

/** Drops the oldest turns first, and a turn only as a whole. */
export function trimmed(stacks: Stacks): Stacks {
  const [done, undone] = [[...stacks.done], [...stacks.undone]];
  while (!fits([...done, ...undone])) {
    const { turn } = (done.shift() ?? undone.shift())!;
    if (done.length + undone.length === 0) return { done, undone, tooLarge: turn };
  }
  return { ...stacks, done, undone };
}

function fits(entries: Entry[]): boolean {
  const bytes = [...sizesIn(entries).values()].reduce((sum, size) => sum + size, 0);
  const changes = entries.reduce((sum, { files }) => sum + files.length, 0);
  return entries.length <= KEPT.turns && bytes <= KEPT.bytes && changes <= KEPT.changes;
}

/** By digest, since equal contents are stored once. */
export function sizesIn(entries: Entry[]): Map<string, number> {
  return new Map(sidesOf(entries.flatMap(({ files }) => files)).map(({ digest, size }) => [digest, size]));
}
