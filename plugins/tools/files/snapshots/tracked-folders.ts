// Tells whether git tracks files in a folder, as it may in one that a broad rule such as `build` ignores.
import { readFileSync } from "node:fs";
import { join, relative } from "node:path";
import { quietly, repositoryAt, statOf } from "annal/plugin";

/** These are tracked only to keep an otherwise empty folder. */
const PLACEHOLDER = /\/(\.gitkeep|\.keep|\.gitignore|README(\.\w+)?)$/;
const NAME_LENGTH_BITS = 0xfff;

/** In git's index, a file's path comes after two bytes that hold its length, and ends in NUL. */
function hasPathBelow(index: Buffer, folder: string): boolean {
  const start = Buffer.from(`${folder}/`);
  for (let at = index.indexOf(start, 2); at >= 0; at = index.indexOf(start, at + 1)) {
    const end = index.indexOf(0, at);
    const isWholePath = (index.readUInt16BE(at - 2) & NAME_LENGTH_BITS) === end - at;
    if (isWholePath && !PLACEHOLDER.test(index.toString("utf8", at, end))) return true;
  }
  return false;
}

/** The folders of one worktree. Its index is searched again only when it has changed. */
export class TrackedFolders {
  private readonly indexFile: string;
  private readonly answers = new Map<string, boolean>();
  private index = { stamp: "", bytes: Buffer.alloc(0) };

  constructor(private readonly root: string) {
    const { common = join(root, ".git"), worktree } = quietly(() => repositoryAt(root)) ?? {};
    this.indexFile = worktree === undefined ? join(common, "index") : join(common, "worktrees", worktree, "index");
  }

  has(folder: string): boolean {
    const stats = statOf(this.indexFile);
    if (!stats?.isFile()) return false;
    const stamp = `${stats.ino} ${stats.size} ${stats.ctimeMs}`;
    if (stamp !== this.index.stamp) {
      this.index = { stamp, bytes: quietly(() => readFileSync(this.indexFile)) ?? Buffer.alloc(0) };
      this.answers.clear();
    }
    if (!this.answers.has(folder))
      this.answers.set(folder, hasPathBelow(this.index.bytes, relative(this.root, folder)));
    return this.answers.get(folder)!;
  }
}
