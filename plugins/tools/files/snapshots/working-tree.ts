// Keeps the snapshot of one folder up to date. What changes between two looks is recorded for the commands that were
// running then, and is otherwise the user's own. Call each method within `exclusively`.
import { existsSync, mkdirSync } from "node:fs";
import { basename, join } from "node:path";
import { formatCount, isInside, messageOf } from "annal/plugin";
import { groupBy } from "../../../lib/collections.ts";
import { userHome } from "../../../lib/prompt-files.ts";
import type { FileChange } from "../content.ts";
import { foldersAbove } from "../disk.ts";
import type { Source } from "./command-diff.ts";
import { Copies, type Marker } from "./copies.ts";
import { FolderWatch } from "./folder-watch.ts";
import { RuleFiles } from "./ignore-rules.ts";
import { removeMarker, writeMarker } from "./markers.ts";
import { type Difference, differences, LIMITS, roomLeft, type Size } from "./nodes.ts";
import type { OpenTree } from "./open-trees.ts";
import { OtherWriters } from "./other-writers.ts";
import type { RunningCommand } from "./running-command.ts";
import { changesIn, type Scan, scan } from "./scan.ts";
import { SealedCopy } from "./sealed-copy.ts";
import { StatusThreads } from "./status-threads.ts";
import { TooBig, type WalkOptions } from "./walk.ts";

/** Finding that a tree is too big takes a walk of the largest that is not, so it is believed for this long. */
const TOO_BIG_MS = 60_000;
/** The disk's clock may lag by this much. */
const CLOCK_LAG_MS = 50;

const kindOf = ({ isBackground }: RunningCommand): Marker["kind"] => (isBackground ? "background" : "command");

export class WorkingTree implements OpenTree {
  /** The sessions that have used it and are still open. */
  readonly sessions = new Set<string>();
  readonly commands = new Set<RunningCommand>();
  /** The files and folders whose contents are not in the snapshot, build folders aside. */
  readonly uncovered = new Set<string>();
  /** Why the last `refresh` left no snapshot, as the start of a sentence. */
  problem: string | undefined;
  private readonly copies: Copies;
  private readonly ruleFiles = new RuleFiles();
  private folder: string | undefined;
  private copy: SealedCopy | undefined;
  private readonly others = new OtherWriters();
  private readonly threads = new StatusThreads();
  private watch = this.newWatch();
  private size: Size = { entries: 0, bytes: 0 };
  /** The next walk must decide afresh which folders to enter. */
  private isOutdated = true;
  /** What the first look finds may be the work of an earlier launch. */
  private hasLooked = false;
  private tooBigAt = -Infinity;
  /** Since the last full walk, the snapshot has been taken on the watch's word up to this time. */
  private watchedUntil = 0;

  constructor(
    readonly path: string,
    private readonly home: string,
    private readonly excluded: Set<string>,
  ) {
    this.copies = new Copies(home);
  }

  get hasSnapshot(): boolean {
    return this.copy?.root !== undefined;
  }

  /** Takes a snapshot for a command that is about to start, or sets `problem`. Throws only if it is cancelled. */
  async refresh(signal: AbortSignal): Promise<void> {
    if (performance.now() - this.tooBigAt < TOO_BIG_MS) return;
    try {
      await this.catchUp(await this.opened(), signal);
      this.problem = undefined;
    } catch (error) {
      this.isOutdated = true;
      signal.throwIfAborted();
      if (error instanceof TooBig) this.tooBigAt = performance.now();
      else await this.closeCopy();
      const { entries, bytes } = LIMITS.tree;
      this.problem =
        error instanceof TooBig
          ? `${this.path} is too big to snapshot (over ${formatCount(entries)} files or ${bytes / 1e6} MB)`
          : `${this.path} could not be snapshotted (${messageOf(error)})`;
    }
  }

  /** Resolves once the snapshot and the command's marker would survive a crash. Call it again for the background. */
  async begin(command: RunningCommand): Promise<void> {
    const { root, turn, startedAt, isBackground } = command;
    const marked = { tree: this.path, turn: { ...turn, time: isBackground ? undefined : startedAt } };
    this.watch.extend();
    await Promise.all([this.copy?.sync(), writeMarker(this.folder!, kindOf(command), root, marked)]);
    if ([...this.commands].every((each) => each.isBackground)) this.others.forgetEvents();
    this.commands.add(command);
    await this.removeSpareMarkers();
  }

  async recordFor(session: string): Promise<void> {
    if ([...this.commands].some(({ root }) => root.session === session)) await this.look();
  }

  async recordChangesTo(files: FileChange[]): Promise<void> {
    if (this.commands.size > 0) await this.look(files.map(({ path }) => path));
  }

  async acceptChangesTo(files: FileChange[]): Promise<void> {
    if (this.commands.size === 0) this.others.noteAgentsEdits(files);
    if (this.commands.size > 0)
      await this.look(
        files.map(({ path }) => path),
        { records: false },
      );
  }

  /** A marker that is still there lets the session record its command's changes when it is next opened. */
  async close(): Promise<void> {
    await this.closeCopy();
    if (this.folder) this.copies.release(this.folder);
  }

  /** After a failure the snapshot stays as it was, so the next look finds the same changes. */
  private async look(paths?: string[], { records } = { records: true }): Promise<void> {
    try {
      await this.compare(await this.opened(), { paths, records });
    } catch (error) {
      await this.closeCopy();
      const text = `What a command changed in ${this.path} is not kept for /undo yet: ${messageOf(error)}`;
      [...this.commands].at(-1)?.root.notify(text);
    }
  }

  private async catchUp(copy: SealedCopy, signal: AbortSignal): Promise<void> {
    const askedAt = Date.now();
    const paths = this.isOutdated ? undefined : await this.watch.take();
    const mustRecord = this.commands.size > 0;
    if (paths || mustRecord) await this.compare(copy, { paths, records: true, signal });
    // The watch does not reach into a folder that has just appeared.
    const isWatched = paths !== undefined && this.watch.isComplete;
    if (paths && !isWatched && mustRecord) await this.compare(copy, { records: true, signal });
    if (isWatched) this.watchedUntil = askedAt;

    if (copy.isWasteful(this.size)) {
      await copy.clear();
      this.reset();
    }
    if ((isWatched || mustRecord) && !this.isOutdated) return;
    await this.watch.restart(this.size.entries);
    await this.keep(await scan(this.path, copy, this.optionsWith({ signal })));
    [this.isOutdated, this.watchedUntil] = [false, 0];
  }

  /** Looks at the tree, or only at `paths`, entering the same folders as before. */
  private async compare(
    copy: SealedCopy,
    { paths, records, signal }: { paths?: string[]; records: boolean; signal?: AbortSignal },
  ): Promise<void> {
    const over = paths ? [] : [...this.commands].filter(({ isOver }) => isOver);
    const inside = paths?.filter((path) => isInside(this.path, path));
    if (copy.root && inside?.length !== 0) {
      const only = inside && new Set(inside.flatMap((path) => [path, ...foldersAbove(path)]));
      if (!only) await this.watch.restart(this.size.entries);
      const wasIgnored = this.ruleFiles.asLastRead();
      const isChecked = only ? undefined : this.threads.start(this.path, copy.root, this.size.entries);
      const options = this.optionsWith({ room: roomLeft(this.size), only, isChecked, signal });
      const scanned = await scan(this.path, copy, options);
      if (records && this.commands.size > 0) await this.record(scanned, copy, wasIgnored);
      await this.keep(scanned);
      if (!only) this.watchedUntil = 0;
    }
    if (over.length === 0) return;
    for (const command of over) this.commands.delete(command);
    await this.removeSpareMarkers();
  }

  private async record(scanned: Scan, copy: SealedCopy, wasIgnored: Source["isIgnored"]): Promise<void> {
    const found = changesIn(scanned, copy);
    // A write through a memory map or another hard link raises no event, so it is found only now.
    found.changes = found.changes.filter(({ inPlace, at }) => !inPlace || at >= this.watchedUntil - CLOCK_LAG_MS);
    if (found.changes.length + found.uncovered.length === 0) return;
    const isIgnored = this.ruleFiles.asLastRead();
    // Programs keep logins and histories in the dot files of a home, where no rule ignores them.
    const dotFiles = isInside(this.path, userHome()) ? `${userHome()}/.` : undefined;
    const source: Source = {
      bytesOf: (version) => copy.require(version),
      isIgnored: (path) => wasIgnored(path) || isIgnored(path) || (dotFiles !== undefined && path.startsWith(dotFiles)),
    };
    const waitedFor = [...this.commands].filter(({ isBackground }) => !isBackground);
    const bySession = groupBy(waitedFor.length > 0 ? waitedFor : this.commands, ({ root }) => root.session);
    const hasNeighbour = bySession.size > 1 || this.copies.hasNeighbour(this.path);
    for (const commands of bySession.values()) {
      const command = commands.findLast(({ endedAt, isOver }) => isOver || endedAt !== undefined) ?? commands.at(-1)!;
      await command.record(found, source, hasNeighbour, this.others);
    }
  }

  private async keep(scanned: Scan): Promise<void> {
    await scanned.save();
    if (this.hasLooked && this.commands.size === 0) this.others.noteIdleChanges(scanned.changed);
    this.hasLooked = true;
    for (const difference of scanned.changed) this.note(difference);
    this.isOutdated ||= scanned.walk.isOutdated;
  }

  private note(difference: Difference): void {
    const { path, before, after } = difference;
    this.size.entries += Number(!!after) - Number(!!before);
    this.size.bytes += (after?.kind === "file" ? after.size : 0) - (before?.kind === "file" ? before.size : 0);
    if (after?.kind === "unread" || after?.kind === "large") this.uncovered.add(path);
    else this.uncovered.delete(path);
    this.isOutdated ||= basename(path) === ".gitignore" && before?.digest !== after?.digest;
    this.watch.note(difference);
  }

  private newWatch(): FolderWatch {
    return new FolderWatch((path) => this.others.hear(path));
  }

  private optionsWith(more: Partial<WalkOptions>): WalkOptions {
    return { ruleFiles: this.ruleFiles, excluded: this.excluded, ...more };
  }

  private async removeSpareMarkers(): Promise<void> {
    const needed = [...this.commands].map((command) => `${command.root.session} ${kindOf(command)}`);
    for (const marker of this.copies.markersIn(this.folder!)) {
      if (!needed.includes(`${marker.session} ${marker.kind}`)) await removeMarker(this.folder!, marker);
    }
  }

  private async opened(): Promise<SealedCopy> {
    // The user may delete the copies at any time. A command that is running is still compared with the open files.
    if (this.copy && (this.commands.size > 0 || existsSync(join(this.folder!, "index")))) return this.copy;
    await this.closeCopy();
    if (!this.folder) {
      this.folder = this.copies.take(this.path);
      await this.copies.sweep().catch(() => {});
    }
    mkdirSync(this.folder, { recursive: true, mode: 0o700 });
    this.copy = await SealedCopy.open(this.folder, this.home);
    this.reset();
    return this.copy;
  }

  /** Works out again all that follows from the copy's snapshot. */
  private reset(): void {
    this.watch.close();
    [this.watch, this.size, this.isOutdated] = [this.newWatch(), { entries: 0, bytes: 0 }, true];
    this.hasLooked = false;
    this.uncovered.clear();
    for (const difference of differences(this.path, undefined, this.copy!.root)) this.note(difference);
  }

  private async closeCopy(): Promise<void> {
    this.watch.close();
    this.threads.close();
    await this.copy?.close();
    this.copy = undefined;
  }
}
