// One look at a tree: it walks it, copies the contents that are new, and says which files have changed.
import { closeSync, constants, fstatSync, openSync, readFileSync, readlinkSync } from "node:fs";
import { basename } from "node:path";
import { setImmediate as nextTurn } from "node:timers/promises";
import { groupBy } from "../../../lib/collections.ts";
import { changesSomething, type Content, contentOf, type FileChange, linkOf, MAX_KEPT_BYTES } from "../content.ts";
import { isMissing, raw } from "../disk.ts";
import { type Difference, differences, type Node, versionOfNode } from "./nodes.ts";
import type { SealedCopy } from "./sealed-copy.ts";
import { Walk, type WalkOptions } from "./walk.ts";

const SLICE_MS = 12;
const { O_RDONLY, O_NOFOLLOW, O_NONBLOCK } = constants;

export type TimedChange = FileChange & {
  /** When the disk says that it happened. */
  at: number;
  /** The same file was written to, and not replaced. */
  inPlace: boolean;
  /** A folder above it is new there. Moving a folder leaves the times of its files as they were. */
  isInNewFolder: boolean;
};

export interface Found {
  changes: TimedChange[];
  /** What has changed and cannot be taken back, since no snapshot held it. */
  uncovered: string[];
  /** Something that no snapshot held is gone, so a new file may be all that is left of it. */
  isAnythingLost: boolean;
}

export interface Scan {
  walk: Walk;
  changed: Difference[];
  /** Makes it the snapshot that the next scan is compared with. */
  save(): Promise<void>;
}

export async function scan(path: string, copy: SealedCopy, options: WalkOptions): Promise<Scan> {
  const walk = new Walk(options);
  const root = await walk.run(path, copy.root);
  const changed = differences(path, copy.root, root);
  let pausedAt = performance.now();
  for (const difference of changed) {
    if (copyContent(difference, copy)) await copy.write();
    if (performance.now() - pausedAt < SLICE_MS) continue;
    await nextTurn();
    options.signal?.throwIfAborted();
    pausedAt = performance.now();
  }
  await copy.write();
  return { walk, changed, save: () => copy.save(root, changed, path) };
}

/** Completes a new node. Returns true if it is time to write the copy. */
function copyContent(difference: Difference, copy: SealedCopy): boolean {
  const { path, after: node, parent } = difference;
  if (node?.kind !== "file" && node?.kind !== "link") return false;
  let content: Content;
  try {
    content = node.kind === "link" ? linkOf(readlinkSync(raw(path), "buffer")) : contentOf(readSameFile(path, node));
  } catch (error) {
    if (isMissing(error)) {
      parent!.children!.delete(basename(path));
      parent!.recheck = true;
      difference.after = undefined;
    } else Object.assign(node, { kind: "unread", recheck: true });
    return false;
  }
  Object.assign(node, { digest: content.digest, size: content.size });
  return copy.put(content.digest, content.bytes);
}

/** A running command may have put a link or a pipe in the file's place, or in that of a folder above it. */
function readSameFile(path: string, { ino }: Node): Buffer {
  const file = openSync(raw(path), O_RDONLY | O_NOFOLLOW | O_NONBLOCK);
  try {
    const stats = fstatSync(file);
    if (!stats.isFile() || stats.ino !== ino || stats.size > MAX_KEPT_BYTES) throw new Error("It has been replaced.");
    return readFileSync(file);
  } finally {
    closeSync(file);
  }
}

/** The changes that /undo can know about. */
export function changesIn({ changed }: Scan, copy: SealedCopy): Found {
  const found: Found = { changes: [], uncovered: [], isAnythingLost: false };
  let repository: string | undefined;
  const newFolders = new Set<Node | undefined>();
  for (const { path, before: old, after: now, parent } of changed) {
    const isInNewFolder = newFolders.has(parent);
    if (now?.children && (isInNewFolder || old?.ino !== now.ino)) newFolders.add(now);
    // A nested repository's history counts only when it comes or goes whole, as a commit is no edit of files.
    if (repository && path.startsWith(repository)) continue;
    if (path.endsWith("/.git") && old?.children && now?.children) repository = `${path}/`;
    const [before, after] = [old && versionOfNode(old), now && versionOfNode(now)];
    const change = { path, before, after, byCommand: true as const };
    if (old?.kind === "large" || now?.kind === "large") {
      if (old?.kind !== now?.kind) found.uncovered.push(path);
      found.isAnythingLost ||= old?.kind === "large" && now?.kind !== "large";
      if (!before && !after) continue;
    }
    if (!changesSomething(change) || !parent) continue;
    if (before && (before.kind === "unread" || !copy.get(before))) {
      found.uncovered.push(path);
      found.isAnythingLost ||= after?.kind !== "unread";
    } else
      found.changes.push({
        ...change,
        isInNewFolder,
        at: (now ?? parent).ctimeMs,
        inPlace: !!old && old.ino === now?.ino,
      });
  }
  if (found.isAnythingLost) {
    const isNewAndUnread = ({ before, after }: FileChange): boolean => !before && after?.kind === "unread";
    found.uncovered = [...found.uncovered, ...found.changes.filter(isNewAndUnread).map(({ path }) => path)];
    found.changes = found.changes.filter((change) => !isNewAndUnread(change));
  }
  findMoves(found.changes);
  return found;
}

function findMoves(changes: FileChange[]): void {
  const deleted = changes.filter(({ before, after }) => !after && before!.size > 0);
  const byDigest = groupBy(deleted.toReversed(), ({ before }) => before!.digest);
  for (const change of changes) if (!change.before) change.from = byDigest.get(change.after!.digest)?.pop()?.path;
}
