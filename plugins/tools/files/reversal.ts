// Works out how to reverse an entry on the files as they are now.
import { groupBy } from "../../lib/collections.ts";
import {
  changesSomething,
  type Content,
  contentOf,
  type FileChange,
  isFolder,
  sidesOf,
  unlessFolder,
} from "./content.ts";
import { entryAt, foldersAbove, holdsMore, inspect } from "./disk.ts";
import type { History } from "./history.ts";
import { merge } from "./merge.ts";
import { foldPath } from "./resolve-path.ts";
import type { Entry } from "./stacks.ts";

export interface Reversal {
  /** The changes that overwrite nobody else's change. */
  safe: FileChange<Content>[];
  /** The paths in `safe` that were merged with somebody else's change. */
  merged: string[];
  /** The changes that would overwrite somebody else's change, or a file that is too large to keep. */
  lossy: FileChange<Content>[];
  /** Paths that now hold something that is never overwritten, such as a link or a read-only file. */
  blocked: string[];
}

/** What some paths will hold once earlier reversals are made. */
export type Assumed = Map<string, Content | undefined>;

type Verdict = "safe" | "lossy" | "blocked";

export const CONFLICT = Symbol("conflict");

export async function planReversal(entry: Entry, history: History, assumed: Assumed = new Map()): Promise<Reversal> {
  const planner = new Planner(entry, history, assumed);
  const byPath = groupBy(entry.files, (change) => change.path);
  // In this order a folder comes before what it holds.
  for (const path of [...byPath.keys()].sort()) await planner.plan(path, byPath.get(path)!);
  await planner.blockWhatWouldBreak();
  return planner.result([...byPath.keys()]);
}

class Planner {
  private readonly planned = new Map<string, { verdict: Verdict; change: FileChange<Content>; isMerged?: boolean }>();
  private readonly made: Set<string>;
  /** Where each moved file went, by where it came from. */
  private readonly movedTo: Map<string | undefined, string>;

  constructor(
    private readonly entry: Entry,
    private readonly history: History,
    private readonly assumed: Assumed,
  ) {
    this.made = new Set(entry.made);
    this.movedTo = new Map(entry.files.map(({ from, path }) => [from, path]));
  }

  async plan(path: string, recorded: FileChange[]): Promise<void> {
    const found = await this.find(path);
    const isMadeFolder = isFolder(found) && this.made.has(path) && !sidesOf(recorded).some(isFolder);
    const now = isMadeFolder ? undefined : found;
    if (now === "other" || !mayReplace(now, recorded)) return this.block(path);
    const changes = await Promise.all(recorded.map((change) => this.history.withBytes(change)));
    const reversed = await reverseAll(changes, now);
    const after = reversed === CONFLICT ? restored(changes[0]!, now) : reversed;
    const byCommand = recorded.find((each) => each.byCommand)?.byCommand;
    const change = { path, before: now, after, from: this.movedTo.get(path), byCommand };
    if (!changesSomething(change)) return;
    if (after?.kind === "unread" || (after && !(await this.hasRoomFor(path)))) return this.block(path);
    const verdict = reversed === CONFLICT || now?.kind === "unread" ? "lossy" : "safe";
    this.planned.set(path, { verdict, change, isMerged: after?.digest !== changes[0]!.before?.digest });
  }

  async blockWhatWouldBreak(): Promise<void> {
    const isGoing = (path: string): boolean =>
      this.isReplaced(path) || (this.assumed.has(path) && !this.assumed.get(path));
    const repositories = groupBy(this.planned.keys(), (path) => /^.*?\/\.git(?=\/|$)/s.exec(path)?.[0]);
    for (const [folder, paths] of repositories) {
      if (folder === undefined || paths.every((path) => path === folder)) continue;
      // A repository's history goes or comes back whole, and never once something has been added to it.
      const isWhole = paths.every((path) => this.planned.get(path)!.verdict === "safe");
      if (isWhole && !(await holdsMore(folder, isGoing))) continue;
      for (const path of paths) this.planned.delete(path);
      this.block(folder);
    }
    for (const [path, { change }] of this.planned) {
      const replacesFolder = unlessFolder(change.after) && (isFolder(change.before) || this.made.has(path));
      if (replacesFolder && (await holdsMore(path, isGoing))) this.block(path);
    }
    // A moved file that cannot go back stays where it is. Where case is ignored, both names may be one file.
    const blocked = new Set(
      [...this.planned].flatMap(([path, { verdict }]) => (verdict === "blocked" ? [foldPath(path)] : [])),
    );
    for (const { path, from = path } of blocked.size > 0 ? this.entry.files : []) {
      if (this.planned.has(path) && [path, from].some((each) => blocked.has(foldPath(each)))) this.block(path);
    }
  }

  /** `paths` gives the order. */
  result(paths: string[]): Reversal {
    const reversal: Reversal = { safe: [], merged: [], lossy: [], blocked: [] };
    for (const path of new Set([...paths, ...this.planned.keys()])) {
      const { verdict, change, isMerged } = this.planned.get(path) ?? {};
      if (verdict === "blocked") reversal.blocked.push(path);
      else if (verdict) reversal[verdict].push(change!);
      if (isMerged) reversal.merged.push(path);
    }
    return reversal;
  }

  private block(path: string): void {
    this.planned.set(path, { verdict: "blocked", change: { path } });
  }

  /** Whether a file or link is there that the reversal removes or replaces without a question. */
  private isReplaced(path: string): boolean {
    const { verdict, change } = this.planned.get(path) ?? {};
    return verdict === "safe" && unlessFolder(change!.before) !== undefined;
  }

  private async find(path: string): ReturnType<typeof inspect> {
    if (foldersAbove(path).some((folder) => this.isReplaced(folder))) return undefined;
    if (this.assumed.has(path)) return this.assumed.get(path);
    // What lies behind a link now is gone by the time that a folder has taken the link's place.
    const willBeReplaced = (folder: string): boolean => this.assumed.has(folder) && !entryAt(folder)?.isDirectory();
    return foldersAbove(path).some(willBeReplaced) ? undefined : inspect(path);
  }

  /** False if something that stays has taken the place of a folder above the path. */
  private async hasRoomFor(path: string): Promise<boolean> {
    for (const folder of foldersAbove(path)) {
      const found = await this.find(folder);
      if (found) return isFolder(found) || this.isReplaced(folder);
    }
    return true;
  }
}

/** A link, a folder or a read-only file is replaced only if the entry itself put it there. */
function mayReplace(now: Content | undefined, recorded: FileChange[]): boolean {
  if (!now || (!now.kind && (now.mode! & 0o222) !== 0)) return true;
  return sidesOf(recorded).some(({ kind, digest, mode }) =>
    kind === "folder" || kind === "unread" ? kind === now.kind : digest === now.digest && mode === now.mode,
  );
}

export async function reverseAll(
  changes: FileChange<Content>[],
  now: Content | undefined,
): Promise<Content | undefined | typeof CONFLICT> {
  let content = now;
  for (const change of changes.toReversed()) {
    const { before, after } = change;
    if (content?.digest === after?.digest) content = restored(change, content);
    else if (content?.digest !== before?.digest) {
      const areFiles = content && before && after && !content.kind && !before.kind && !after.kind;
      const bytes = areFiles && (await merge(after.bytes, before.bytes, content!.bytes));
      if (!bytes) return CONFLICT;
      content = contentOf(bytes, restored(change, content));
    }
  }
  return content;
}

/** The mode stays as it is now, unless the change itself set it. */
function restored({ before, after }: FileChange<Content>, now: Content | undefined): Content | undefined {
  const keepsMode = before && now && before.kind === now.kind && before.mode === after?.mode;
  return keepsMode ? { ...before, mode: now.mode, owner: now.owner } : before;
}
