// The folders in `snapshots/` of Annal's home, each with the sealed copy of one tree. A folder's name says which tree
// it copies and which process holds it. A later process takes it over by renaming it, and so starts with a copy.
import { randomBytes } from "node:crypto";
import { existsSync, mkdirSync, renameSync, utimesSync } from "node:fs";
import { rm } from "node:fs/promises";
import { uptime } from "node:os";
import { join } from "node:path";
import { quietly, sha256, statOf } from "annal/plugin";
import { isAlive, namesInFolder } from "../../../lib/system.ts";

const DAY_MS = 86_400_000;
/** The limits on the copies that no process holds. One that a crashed command still needs has only its own. */
export const IDLE = { copies: 20, bytes: 2_000_000_000, ms: 7 * DAY_MS, neededMs: 30 * DAY_MS };

const COPY_NAME = /^(?<tree>[0-9a-f]{32})\.(?<id>[0-9a-f]+)\.(?<holder>\d+)$/;
const MARKER_NAME = /^(?<session>[0-9a-f]{64})\.(?<kind>command|background)$/;

/** The copies that this process holds. */
const held = new Set<string>();

const treeNameOf = (root: string): string => sha256(root).slice(0, 32);

/** A file in a copy's folder, which is there for as long as a command of that session runs. */
export interface Marker {
  session: string;
  kind: "command" | "background";
}

export const markerPath = (copy: string, { session, kind }: Marker): string => join(copy, `${session}.${kind}`);

export class Copies {
  private readonly folder: string;

  constructor(private readonly home: string) {
    this.folder = join(home, "snapshots");
  }

  /** Takes the latest idle copy of the tree, or else an empty folder. */
  take(root: string): string {
    for (const { path } of this.idle(root).filter((copy) => this.markersIn(copy.path).length === 0)) {
      const taken = this.claim(path);
      if (taken) return taken;
    }
    const path = join(this.folder, `${treeNameOf(root)}.${randomBytes(6).toString("hex")}.${process.pid}`);
    mkdirSync(path, { recursive: true, mode: 0o700 });
    held.add(path);
    return path;
  }

  /** Undefined if another process was quicker. */
  claim(path: string): string | undefined {
    const taken = path.replace(/\d+$/, String(process.pid));
    return quietly(() => {
      renameSync(path, taken);
      utimesSync(taken, new Date(), new Date());
      held.add(taken);
      return taken;
    });
  }

  release(path: string): void {
    held.delete(path);
  }

  /** The copies that were left behind while a command of this session ran. */
  leftBy(session: string): string[] {
    const isMarked = (path: string): boolean => this.markersIn(path).some((marker) => marker.session === session);
    // A session has one host at a time, so the one that wrote the marker is gone, whoever has its process id now.
    return this.all().flatMap(({ path }) => (!held.has(path) && isMarked(path) ? [path] : []));
  }

  /** Whether another process is waiting for a command in this tree. */
  hasNeighbour(root: string): boolean {
    const others = this.all(root).filter(({ path, isIdle }) => !isIdle && !held.has(path));
    return others.some(({ path }) => this.markersIn(path).some(({ kind }) => kind === "command"));
  }

  /** Leaves out those of deleted sessions. */
  markersIn(copy: string): Marker[] {
    const markers = namesInFolder(copy).flatMap((name) => (MARKER_NAME.exec(name)?.groups as Marker | undefined) ?? []);
    return markers.filter(({ session }) => existsSync(join(this.home, "sessions", session)));
  }

  /** Removes the idle copies that are past the limits, the oldest first. */
  async sweep(): Promise<void> {
    let [count, bytes] = [0, 0];
    for (const { path, usedAt } of this.idle()) {
      const isNeeded = this.markersIn(path).length > 0;
      const size = namesInFolder(path).reduce((sum, name) => sum + (statOf(join(path, name))?.size ?? 0), 0);
      const fits = isNeeded || (count < IDLE.copies && bytes + size <= IDLE.bytes);
      if (fits && Date.now() - usedAt < (isNeeded ? IDLE.neededMs : IDLE.ms)) {
        [count, bytes] = [count + 1, bytes + size];
        continue;
      }
      const taken = this.claim(path);
      if (taken) await rm(taken, { recursive: true, force: true }).finally(() => this.release(taken));
    }
  }

  /**
   * Removes every copy that no command and no other process is using. A copy keeps contents that it no longer names, so
   * it cannot be searched for a text. The next command makes a new one.
   */
  async removeUnused(): Promise<void> {
    for (const { path, isIdle } of this.all().filter((copy) => this.markersIn(copy.path).length === 0)) {
      const taken = isIdle ? this.claim(path) : undefined;
      if (taken) await rm(taken, { recursive: true, force: true }).finally(() => this.release(taken));
      else if (held.has(path)) await rm(path, { recursive: true, force: true });
    }
  }

  /** The latest first. */
  private idle(root?: string): { path: string; usedAt: number }[] {
    return this.all(root)
      .filter(({ isIdle }) => isIdle)
      .sort((a, b) => b.usedAt - a.usedAt);
  }

  private all(root?: string): { path: string; usedAt: number; isIdle: boolean }[] {
    const wanted = root && treeNameOf(root);
    return namesInFolder(this.folder).flatMap((name) => {
      const { tree, holder } = COPY_NAME.exec(name)?.groups ?? {};
      if (holder === undefined || (wanted && tree !== wanted)) return [];
      const path = join(this.folder, name);
      const usedAt = statOf(path)?.mtimeMs ?? 0;
      const isOver =
        Number(holder) === process.pid || !isAlive(Number(holder)) || usedAt < Date.now() - uptime() * 1000;
      return [{ path, usedAt, isIdle: isOver && !held.has(path) }];
    });
  }
}
