import { spawn } from "node:child_process";
import { createInterface } from "node:readline";
import { setImmediate as nextTurn } from "node:timers/promises";

const MAX_FILES = 200_000;
const FRESH_MS = 10_000;
/** Keys are read after each so many paths. */
const SLICE = 5000;
/** Ranking takes about 2 KB a path, so only this many of each kind of match are ranked. */
const MOST_RANKED = 1000;

/** The shortest paths come first. */
async function listFiles(cwd: string): Promise<string[]> {
  const { rgPath } = await import("@vscode/ripgrep");
  const args = ["--no-config", "--files", "--hidden", "--no-require-git", "--glob=!.git"];
  const ripgrep = spawn(rgPath, args, { cwd, stdio: ["ignore", "pipe", "ignore"] });
  ripgrep.on("error", () => ripgrep.stdout.destroy());
  const byLength: string[][] = [];
  let count = 0;
  for await (const file of createInterface({ input: ripgrep.stdout })) {
    (byLength[file.length] ??= []).push(file);
    if (++count >= MAX_FILES) break;
  }
  ripgrep.kill();
  for (const group of byLength) if (group?.sort().length > SLICE / 10) await nextTurn();
  return byLength.flat();
}

/** Drops case and accents, as the ranking does. */
const fold = (text: string): string =>
  (/[^ -~]/.test(text) ? text.normalize("NFD").replace(/\p{M}/gu, "") : text).toLowerCase();

function hasInOrder(path: string, word: string): boolean {
  let at = -1;
  for (let letter = 0; letter < word.length; letter++) if ((at = path.indexOf(word[letter]!, at + 1)) < 0) return false;
  return true;
}

/** 0 and 1: the file's name has the word whole, or its letters in order. 2 and 3: its path has. -1: no match. */
function kindOfMatch(path: string, word: string): number {
  if (!hasInOrder(path, word)) return -1;
  const name = path.slice(path.lastIndexOf("/") + 1);
  return name.includes(word) ? 0 : hasInOrder(name, word) ? 1 : path.includes(word) ? 2 : 3;
}

/** Finds the files below a directory by a few of their letters, leaving out what .gitignore names. */
export class FileFinder {
  private listing: { at: number; files: Promise<string[]> } | undefined;

  private searches = 0;

  constructor(private readonly cwd: string) {}

  /** A search that a later one overtakes finds nothing. */
  async find(query: string, limit: number): Promise<string[]> {
    const search = ++this.searches;
    if (!this.listing || performance.now() - this.listing.at > FRESH_MS)
      this.listing = { at: performance.now(), files: listFiles(this.cwd) };
    const [files, { default: fuzzysort }] = await Promise.all([this.listing.files, import("fuzzysort")]);
    if (!query) return files.slice(0, limit);
    const word = fold(query);
    const kinds: string[][] = [[], [], [], []];
    for (let from = 0; from < files.length; from += SLICE) {
      if (from > 0) await nextTurn();
      if (search !== this.searches) return [];
      for (const file of files.slice(from, from + SLICE)) {
        const kind = kinds[kindOfMatch(fold(file), word)];
        if (kind && kind.length < MOST_RANKED) kind.push(file);
      }
    }
    const ranked = fuzzysort.go(query, kinds.flat(), { limit, threshold: 0 }).map(({ target }) => target);
    fuzzysort.cleanup();
    return ranked;
  }
}
