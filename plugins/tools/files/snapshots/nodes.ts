// A snapshot is a tree of nodes. A later one shares every node that has not changed, so comparing two is quick.
import type { Stats } from "node:fs";
import { attributesOf, folderOf, unreadOf, type Version, versionOf } from "../content.ts";

export const LIMITS = {
  /** A larger tree is not snapshotted. Folders count as entries. */
  tree: { entries: 100_000, bytes: 500_000_000 },
  /** A larger ignored folder is left out. */
  ignoredFolder: { entries: 5000, bytes: 100_000_000 },
};

export type Size = typeof LIMITS.tree;

export interface Node extends Pick<Stats, "ino" | "size" | "mtimeMs" | "ctimeMs" | "mode" | "uid" | "gid"> {
  /** A `build` or `large` folder is not entered. */
  kind: "file" | "link" | "unread" | "folder" | "build" | "large";
  /** It may change, or have changed, without its times showing it, so it is read again. */
  recheck: boolean;
  /** A file or link has none until its content is in the copy. */
  digest: string | undefined;
  children: Map<string, Node> | undefined;
}

export interface Difference {
  path: string;
  before?: Node;
  after?: Node;
  /** The folder that holds it now, or the nearest one above that is left. */
  parent?: Node;
}

/** Every node that differs, with a folder before its children. */
export function differences(path: string, before: Node | undefined, after: Node | undefined): Difference[] {
  const found: Difference[] = [];
  function compare(difference: Difference): void {
    const { path: folder, before: old, after: now } = difference;
    found.push(difference);
    const parent = now ?? difference.parent;
    for (const [name, child] of now?.children ?? []) {
      const was = old?.children?.get(name);
      if (was !== child) compare({ path: `${folder}/${name}`, before: was, after: child, parent });
    }
    for (const [name, was] of old?.children ?? []) {
      if (!now?.children?.has(name)) compare({ path: `${folder}/${name}`, before: was, parent });
    }
  }
  if (before !== after) compare({ path, before, after });
  return found;
}

/** Undefined for a folder that is not entered. */
export function versionOfNode(node: Node): Version | undefined {
  const { kind, digest, size } = node;
  if (kind === "file") return { digest: digest!, size, ...attributesOf(node) };
  if (kind === "link") return { kind, digest: digest!, size };
  if (kind === "folder") return versionOf(folderOf(node));
  return kind === "unread" ? versionOf(unreadOf(node)) : undefined;
}

export function forEachNode(path: string, node: Node, visit: (node: Node, path: string) => void): void {
  visit(node, path);
  for (const [name, child] of node.children ?? []) forEachNode(`${path}/${name}`, child, visit);
}

export function roomLeft({ entries, bytes }: Size): Size {
  return { entries: LIMITS.tree.entries - entries, bytes: LIMITS.tree.bytes - bytes };
}

export function sizeOf(root: Node): Size {
  const total = { entries: 0, bytes: 0 };
  forEachNode("", root, ({ kind, size }) => {
    total.entries++;
    total.bytes += kind === "file" ? size : 0;
  });
  return total;
}
