// Shares a walk's work with other threads. They check folders from the tree's end, while the walk comes from its start.
// The walk never waits for them, and itself reads whatever they have not yet found unchanged.
import { availableParallelism } from "node:os";
import { Worker } from "node:worker_threads";
import { quietly } from "annal/plugin";
import type { Node } from "./nodes.ts";

/** A smaller tree is not worth a thread's memory. */
export const THREADED = { fromEntries: 10_000, threads: Math.min(availableParallelism() - 1, 3) };
/** The threads get a new list once the walk meets this share of folders that theirs lacks. */
const MOST_UNLISTED = 0.1;
/** What tells that a file is as it was. */
export const COMPARED = ["ctimeMs", "mtimeMs", "size", "ino", "mode"] as const;

/** A thread writes a walk's number into `unchanged` for each folder whose files are all as listed. */
const THREAD = `
const { lstatSync } = require("fs");
const { parentPort, workerData: { compared, share, threads } } = require("worker_threads");
let list;
function isUnchanged({ path, names, values }) {
  let at = 0;
  try {
    return names.every((name) => {
      const stats = lstatSync(path + "/" + name);
      return compared.every((key) => stats[key] === values[at++]);
    });
  } catch {
    return false;
  }
}
parentPort.on("message", (message) => {
  if (typeof message !== "number") return void (list = message);
  const { folders, unchanged, reached } = list;
  for (let at = folders.length - 1 - share; at > Atomics.load(reached, 0); at -= threads) {
    if (isUnchanged(folders[at])) Atomics.store(unchanged, at, message);
  }
});`;

const shared = (length: number): Int32Array => new Int32Array(new SharedArrayBuffer(length * 4));

export class StatusThreads {
  private workers: Worker[] | undefined;
  /** Each folder's place in the threads' list. A folder in which anything changes gets a new node. */
  private places = new WeakMap<Node, number>();
  private unchanged = shared(0);
  /** The place that the walk has come to. */
  private readonly reached = shared(1);
  private walks = 0;
  private unlisted = Infinity;

  /** Call it as a full walk starts. The test says whether all but the folders in a folder are as its node has them. */
  start(path: string, root: Node, entries: number): ((folder: Node) => boolean) | undefined {
    const { fromEntries, threads } = THREADED;
    const walk = ++this.walks;
    // Starting them costs more than one walk gains, and many a launch runs one command.
    if (entries < fromEntries || threads < 1 || walk === 1) return undefined;
    this.workers ??= Array.from({ length: threads }, (_, share) => quietly(() => newWorker(share)) ?? []).flat();
    if (this.unlisted > this.unchanged.length * MOST_UNLISTED) this.list(path, root);
    this.unlisted = 0;
    Atomics.store(this.reached, 0, -1);
    for (const worker of this.workers) worker.postMessage(walk);
    return (folder) => {
      const place = this.places.get(folder);
      if (place === undefined) this.unlisted++;
      else if (Atomics.load(this.unchanged, place) === walk) return true;
      else Atomics.store(this.reached, 0, place);
      return false;
    };
  }

  close(): void {
    for (const worker of this.workers ?? []) void worker.terminate();
    [this.workers, this.unlisted] = [undefined, Infinity];
  }

  private list(rootPath: string, root: Node): void {
    const folders: { path: string; names: string[]; values: number[] }[] = [];
    this.places = new WeakMap();
    const add = (path: string, folder: Node): void => {
      const files = [...folder.children!].filter(([, node]) => isFile(node));
      if (!files.some(([, node]) => node.recheck)) {
        const values = files.flatMap(([, node]) => COMPARED.map((key) => node[key]));
        this.places.set(folder, folders.push({ path, names: files.map(([name]) => name), values }) - 1);
      }
      for (const [name, node] of folder.children!) if (node.children) add(`${path}/${name}`, node);
    };
    add(rootPath, root);
    this.unchanged = shared(folders.length);
    for (const worker of this.workers!)
      worker.postMessage({ folders, unchanged: this.unchanged, reached: this.reached });
  }
}

export const isFile = ({ kind }: Node): boolean => kind === "file" || kind === "link" || kind === "unread";

function newWorker(share: number): Worker {
  const workerData = { compared: COMPARED, share, threads: THREADED.threads };
  const worker = new Worker(THREAD, { eval: true, execArgv: [], workerData }).on("error", () => {});
  worker.unref();
  return worker;
}
