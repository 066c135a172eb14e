// Takes the status of every file in a tree, and reads no content. It follows no link.
import { lstatSync, readdirSync, type Stats } from "node:fs";
import { setImmediate as nextTurn } from "node:timers/promises";
import { isBuildFolder, isCacheFile, isMarkedAsCache } from "../../../lib/build-folders.ts";
import { MAX_KEPT_BYTES } from "../content.ts";
import { decodeName, isMissing, raw } from "../disk.ts";
import { isIgnoredBy, isOtherHistory, type RuleFiles, type Rules } from "./ignore-rules.ts";
import { LIMITS, type Node, type Size } from "./nodes.ts";
import { COMPARED, isFile } from "./status-threads.ts";

/** Calls that do not wait are several times as fast, so they are used, with a pause for the screen this often. */
const SLICE_MS = 12;
const NO_THROW = { throwIfNoEntry: false } as const;

/** How much later than the disk's `time` a change may have happened. Some disks keep only whole or even seconds. */
export const clockStepOf = (time: number): number => (time % 1000 === 0 ? 2000 : 25);

export class TooBig extends Error {}

export interface WalkOptions {
  ruleFiles: RuleFiles;
  /** Annal's own files. */
  excluded: Set<string>;
  /**
   * Set while a command runs, to what may still be added. Each folder is then entered or not as it was before, so that
   * a new rule or a limit never looks like a change to files.
   */
  room?: Size;
  /** Look only at these paths and what is new below them. It holds the folders above each too. Needs `room`. */
  only?: Set<string>;
  /** Whether another thread has found, since this walk began, that a folder's files are as its node has them. Needs `room`. */
  isChecked?: (folder: Node) => boolean;
  signal?: AbortSignal;
}

/** A generator, since a promise for each folder would cost more than the rare pause. */
type Steps<Result> = Generator<void, Result>;

interface Place {
  path: string;
  rules: Rules | undefined;
  isIgnored: boolean;
  /** It is new in this walk, and so is all below it. */
  isNew: boolean;
  /** The count at which the folder that is being tried is given up. */
  ceiling: Size;
}

export class Walk {
  /** With `room`, only what is new is counted. */
  readonly count: Size = { entries: 0, bytes: 0 };
  /** A walk without `room` would leave out or take in something else. */
  isOutdated = false;
  private readonly startedAt = Date.now();
  private pausedAt = performance.now();
  private visited = 0;

  constructor(private readonly options: WalkOptions) {}

  /** Throws TooBig, unless there is `room`. */
  async run(path: string, old: Node | undefined): Promise<Node> {
    const { room, signal } = this.options;
    const stats = lstatSync(raw(path), NO_THROW);
    if (!stats?.isDirectory()) {
      if (old) return { ...old, recheck: true, children: new Map() };
      throw new Error(`${path} is not a folder`);
    }
    const place = { path, rules: undefined, isIgnored: false, isNew: false, ceiling: room ?? LIMITS.tree };
    const names = this.list(path, stats, old)?.filter((name) => name !== ".git") ?? [];
    const hasRepository = lstatSync(raw(`${path}/.git`), NO_THROW) !== undefined;
    const rules = this.options.ruleFiles.inside(path, hasRepository ? [...names, ".git"] : names, undefined);
    const steps = this.enter({ ...place, rules }, stats, names, old);
    for (let step = steps.next(); ; step = steps.next()) {
      if (step.done) return step.value;
      await nextTurn();
      signal?.throwIfAborted();
      this.pausedAt = performance.now();
    }
  }

  private *enter(place: Place, stats: Stats, names: string[], old: Node | undefined): Steps<Node> {
    const { excluded, only, room } = this.options;
    const known = old?.children;
    const nodes: (Node | undefined)[] = [];
    let isChanged = !known || known.size !== names.length;
    let isPartial = false;
    const isChecked = known && this.options.isChecked?.(old);
    for (const name of names) {
      if (++this.visited % 256 === 0 && performance.now() - this.pausedAt > SLICE_MS) yield;
      const was = known?.get(name);
      if (isChecked && room && was && isFile(was)) {
        nodes.push(was);
        continue;
      }
      const path = `${place.path}/${name}`;
      const isPassedOver = only && !place.isNew && !only.has(path);
      const found = isPassedOver || (!was && (excluded.has(path) || isCacheFile(name))) ? "unknown" : statusOf(path);
      let node: Node | undefined;
      if (found === "unknown") node = was;
      else if (found?.isDirectory()) node = yield* this.folder(place, name, found, was);
      else if (found) node = this.file(found, was);

      if (node && (!room || !was) && !this.admits(node, place.ceiling)) {
        if (!room || place.isNew) throw new TooBig();
        // The files that were there before must still be compared, so only this new one is left out.
        [node, isPartial, this.isOutdated] = [undefined, true, true];
      }
      if (isPassedOver && !was) isPartial = true;
      if (node !== was || !node) isChanged = true;
      nodes.push(node);
    }
    if (!isChanged && isSame(old!, stats)) return old!;

    const children = new Map<string, Node>();
    for (const [at, node] of nodes.entries()) if (node) children.set(names[at]!, node);
    for (const [name, was] of only && known ? known : []) {
      if (children.has(name) || only!.has(`${place.path}/${name}`)) continue;
      children.set(name, was);
      isPartial = true;
    }
    const folder = this.nodeOf("folder", stats, children);
    folder.recheck ||= isPartial;
    return folder;
  }

  private *folder(parent: Place, name: string, stats: Stats, old: Node | undefined): Steps<Node> {
    const { room, ruleFiles } = this.options;
    const path = `${parent.path}/${name}`;
    const notEntered = (kind: Node["kind"]): Node =>
      old?.kind === kind && isSame(old, stats) ? old : this.nodeOf(kind, stats);
    if (isOtherHistory(name)) return notEntered("large");
    const isIgnored = parent.isIgnored || name === ".git" || isIgnoredBy(parent.rules, `${path}/`);
    const isKept = room !== undefined && old?.kind === "folder";
    const isBuild = isBuildFolder(name, isIgnored && !/\/\.git\//.test(path)) && !ruleFiles.holdsTrackedFiles(path);
    if (room && (old?.kind === "build" || old?.kind === "large")) {
      this.isOutdated ||= !isBuild && !isSame(old, stats);
      return notEntered(old.kind);
    }
    if (isBuild && !isKept) return notEntered("build");
    if (old?.kind === "large" && isIgnored && isSame(old, stats)) return old;

    const names = this.list(path, stats, old);
    if (!names)
      return old?.children ? { ...this.nodeOf("folder", stats, old.children), recheck: true } : notEntered("large");
    const isCache = isMarkedAsCache(names) && !ruleFiles.holdsTrackedFiles(path);
    if (isCache && !isKept) return notEntered("build");
    this.isOutdated ||= isBuild || isCache;

    const before = { ...this.count };
    const isNew = parent.isNew || (room !== undefined && !isKept);
    const hasOwnLimit = isIgnored && !parent.isIgnored && !isKept;
    const ceiling = hasOwnLimit ? lower(parent.ceiling, before, LIMITS.ignoredFolder) : parent.ceiling;
    const rules = ruleFiles.inside(path, names, parent.rules);
    try {
      return yield* this.enter(
        { path, rules, isIgnored: isIgnored && !names.includes(".git"), isNew, ceiling },
        stats,
        names,
        old,
      );
    } catch (error) {
      if (!(error instanceof TooBig) || !(hasOwnLimit || (isNew && !parent.isNew))) throw error;
      Object.assign(this.count, before);
      this.isOutdated ||= !hasOwnLimit;
      return notEntered("large");
    }
  }

  /** Undefined for a pipe, socket or device. */
  private file(stats: Stats, old: Node | undefined): Node | undefined {
    if (old && isSame(old, stats)) return old;
    if (stats.isSymbolicLink()) return this.nodeOf("link", stats);
    return stats.isFile() ? this.nodeOf(stats.size > MAX_KEPT_BYTES ? "unread" : "file", stats) : undefined;
  }

  private admits({ kind, size }: Node, ceiling: Size): boolean {
    const bytes = kind === "file" ? size : 0;
    if (this.count.entries >= ceiling.entries || this.count.bytes + bytes > ceiling.bytes) return false;
    this.count.entries++;
    this.count.bytes += bytes;
    return true;
  }

  /** A folder whose times are as before has the same entries. Undefined if it cannot be read. */
  private list(path: string, stats: Stats, old: Node | undefined): string[] | undefined {
    if (old?.children && isSame(old, stats)) return [...old.children.keys()];
    try {
      const names = readdirSync(raw(path));
      return names.some((name) => name.includes("\ufffd")) ? readdirSync(raw(path), "buffer").map(decodeName) : names;
    } catch (error) {
      return isMissing(error) ? [] : undefined;
    }
  }

  private nodeOf(kind: Node["kind"], stats: Stats, children?: Node["children"]): Node {
    const { ino, size, mtimeMs, ctimeMs, mode, uid, gid } = stats;
    const recheck = ctimeMs > this.startedAt - clockStepOf(ctimeMs);
    return { kind, ino, size, mtimeMs, ctimeMs, mode, uid, gid, recheck, digest: undefined, children };
  }
}

function statusOf(path: string): Stats | "unknown" | undefined {
  try {
    return lstatSync(raw(path), NO_THROW);
  } catch (error) {
    return isMissing(error) ? undefined : "unknown";
  }
}

function isSame(node: Node, stats: Stats): boolean {
  return !node.recheck && COMPARED.every((key) => node[key] === stats[key]);
}

function lower(ceiling: Size, count: Size, limit: Size): Size {
  return {
    entries: Math.min(ceiling.entries, count.entries + limit.entries),
    bytes: Math.min(ceiling.bytes, count.bytes + limit.bytes),
  };
}
