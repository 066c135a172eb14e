// Tells which paths have changed since the last full walk, so that a large tree is walked once for a command, not twice.
// The walk after a command never relies on it. In a tree of any size, its events also hint at who wrote a file.
import { type FSWatcher, readFileSync, statfsSync, watch } from "node:fs";
import { setImmediate as nextTurn } from "node:timers/promises";
import { quietly } from "annal/plugin";
import { decodeName, isMissing, raw } from "../disk.ts";
import type { Difference } from "./nodes.ts";

/** A smaller tree is walked in no time, so it is walked before a command too. */
export const WATCHED = { fromEntries: 3000 };
/** ext4, XFS, Btrfs, F2FS, ZFS, tmpfs and overlayfs. On a network disk, another machine's changes raise no event. */
const LOCAL_DISKS = new Set([0xef53, 0x58465342, 0x9123683e, 0xf2f52010, 0x2fc12fc1, 0x01021994, 0x794c7630]);
const MOST_CHANGED_PATHS = 1000;
/** The user's editor and dev server need watches too. */
const SHARE_OF_WATCHES = 0.2;

/** Only Linux has these limits, and only there is an event queued before the change returns. Elsewhere they are 0. */
const limitOf = (name: string): number =>
  Number(quietly(() => readFileSync(`/proc/sys/fs/inotify/${name}`, "utf8")) ?? 0);

/** The kernel's queue is shared by all of a process's watchers, so an overflow may have cost any of them an event. */
let events = 0;

export class FolderWatch {
  private readonly watchers = new Map<string, FSWatcher>();
  private readonly unwatched = new Set<string>();
  private readonly changed = new Set<string>();
  private eventsAtWalk = events;
  private safeEvents: number | undefined;
  private hasFailed = false;
  /** The tree is large, and no watcher is newer than the last full walk. */
  private isTrusted = false;

  constructor(private readonly onEvent: (path: string) => void) {}

  /** Follows the folders that come and go in the snapshot. */
  note({ path, before, after }: Difference): void {
    if (before?.children && after?.children && before.ino === after.ino) return;
    this.forget(path);
    if (after?.children) this.unwatched.add(path);
  }

  /** Call it just before a full walk. */
  async restart(entries: number): Promise<void> {
    if (this.hasFailed) return;
    this.safeEvents ??= limitOf("max_queued_events") / 2;
    await delivered();
    if (this.mayHaveOverflowed) for (const path of this.watchers.keys()) this.renew(path);
    if (this.unwatched.size > 0) this.watchRest();
    this.changed.clear();
    this.eventsAtWalk = events;
    this.isTrusted = entries >= WATCHED.fromEntries;
  }

  /** Watches the folders that the last walk has found, so that the events of a command that starts now are heard. */
  extend(): void {
    if (this.hasFailed || this.unwatched.size === 0) return;
    this.isTrusted = false;
    this.watchRest();
  }

  get isComplete(): boolean {
    return (
      this.isTrusted &&
      !this.hasFailed &&
      this.watchers.size > 0 &&
      this.unwatched.size === 0 &&
      !this.mayHaveOverflowed
    );
  }

  /** The paths that have changed since they were last taken. Undefined if only a full walk can tell. */
  async take(): Promise<string[] | undefined> {
    if (!this.isComplete) return undefined;
    await delivered();
    if (!this.isComplete || this.changed.size > MOST_CHANGED_PATHS) return undefined;
    const paths = [...this.changed];
    this.changed.clear();
    return paths;
  }

  close(): void {
    this.hasFailed = true;
    for (const path of this.watchers.keys()) this.forget(path);
  }

  private get mayHaveOverflowed(): boolean {
    return events - this.eventsAtWalk >= this.safeEvents!;
  }

  private watchRest(): void {
    if (this.watchers.size + this.unwatched.size > limitOf("max_user_watches") * SHARE_OF_WATCHES) return this.close();
    for (const folder of this.unwatched) {
      try {
        if (!LOCAL_DISKS.has(statfsSync(raw(folder)).type)) return this.close();
        const watcher = watch(raw(folder), { persistent: false, encoding: "buffer" }, (type, name) =>
          this.hear(name ? `${folder}/${decodeName(name)}` : folder, type),
        );
        this.watchers.set(
          folder,
          watcher.on("error", () => this.close()),
        );
        this.unwatched.delete(folder);
      } catch (error) {
        // The walk will find that the folder is gone.
        if (!isMissing(error)) return this.close();
      }
    }
  }

  private hear(path: string, type: string): void {
    events++;
    this.onEvent(path);
    if (this.changed.size <= MOST_CHANGED_PATHS) this.changed.add(path);
    // A folder that is removed and made again may get its old inode number, but not its old watch.
    if (type === "rename" && this.watchers.has(path)) this.renew(path);
  }

  private renew(path: string): void {
    this.forget(path);
    this.unwatched.add(path);
  }

  private forget(path: string): void {
    this.watchers.get(path)?.close();
    this.watchers.delete(path);
    this.unwatched.delete(path);
  }
}

/** Resolves once the events that the kernel holds now have been heard. */
async function delivered(): Promise<void> {
  await nextTurn();
  await nextTurn();
}
