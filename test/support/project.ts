// A project's files as one value, a patch that touches several, and a way into the file system's calls.
import fs from "node:fs";
import { syncBuiltinESMExports } from "node:module";
import { join, relative } from "node:path";
import { afterTest } from "./scratch.ts";

/** Each file's bytes as latin1, by name. An empty folder is `null`, and a link is `-> target`. */
export function treeOf(root: string, folder = root): Record<string, string | null> {
  const entries = fs.readdirSync(folder, { withFileTypes: true });
  if (entries.length === 0 && folder !== root) return { [relative(root, folder)]: null };
  const trees = entries.map((entry) => {
    const path = join(folder, entry.name);
    if (entry.isDirectory()) return treeOf(root, path);
    const text = entry.isSymbolicLink() ? `-> ${fs.readlinkSync(path)}` : fs.readFileSync(path, "latin1");
    return { [relative(root, path)]: text };
  });
  return Object.assign({}, ...trees);
}

/** The kind, mode and bytes of everything in a folder, by the bytes of its name. */
export function exactTreeOf(root: string, below = ""): Record<string, string> {
  const pathOf = (name: string) => Buffer.concat([Buffer.from(root), Buffer.from(name, "latin1")]);
  const trees = fs.readdirSync(pathOf(below), "latin1").map((entry) => {
    const name = `${below}/${entry}`;
    const stats = fs.lstatSync(pathOf(name));
    if (stats.isSymbolicLink()) return { [name]: `-> ${fs.readlinkSync(pathOf(name), "latin1")}` };
    const mode = stats.mode.toString(8);
    if (stats.isDirectory()) return { [name]: mode, ...exactTreeOf(root, name) };
    return { [name]: `${mode} ${fs.readFileSync(pathOf(name), "latin1")}` };
  });
  return Object.assign({}, ...trees);
}

export const BEFORE = { a: "one\n", b: "two\n", gone: "old\n", from: "moved\n" };
export const AFTER = { a: "ONE\n", b: "TWO\n", "new/deep/file": "fresh\n", to: "moved\n" };
export const PATCH = {
  changes: [
    { action: "edit", path: "a", old: "one", new: "ONE" },
    { action: "add", path: "new/deep/file", content: "fresh\n" },
    { action: "delete", path: "gone" },
    { action: "move", path: "from", to: "to" },
    { action: "edit", path: "b", old: "two", new: "TWO" },
  ],
};

/** Runs `hook` before each call that changes a folder's entries. It may throw. Returns the function that ends this. */
export function beforeFileCalls(hook: (name: string, paths: string[]) => unknown) {
  const promises = fs.promises as any;
  const originals = ["rename", "link", "mkdir", "rm", "rmdir"].map((name) => [name, promises[name]] as const);
  for (const [name, original] of originals) {
    promises[name] = async (...args: unknown[]) => {
      await hook(
        name,
        args.filter((each) => typeof each === "string"),
      );
      return original(...args);
    };
  }
  syncBuiltinESMExports();
  function stop() {
    Object.assign(promises, Object.fromEntries(originals));
    syncBuiltinESMExports();
  }
  afterTest(stop);
  return stop;
}
