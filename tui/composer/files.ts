import { spawn } from "node:child_process";
import { createInterface } from "node:readline";

const MAX_FILES = 200_000;
const FRESH_MS = 10_000;

async function listFiles(cwd: string): Promise<string[]> {
  const { rgPath } = await import("@vscode/ripgrep");
  const args = ["--no-config", "--files", "--hidden", "--no-require-git", "--glob=!.git"];
  const ripgrep = spawn(rgPath, args, { cwd, stdio: ["ignore", "pipe", "ignore"] });
  ripgrep.on("error", () => ripgrep.stdout.destroy());
  const files: string[] = [];
  for await (const file of createInterface({ input: ripgrep.stdout })) if (files.push(file) >= MAX_FILES) break;
  ripgrep.kill();
  return files.sort((a, b) => a.length - b.length || (a < b ? -1 : 1));
}

/** Finds the files below a directory by a few of their letters, leaving out what .gitignore names. */
export class FileFinder {
  private listing: { at: number; files: Promise<string[]> } | undefined;

  constructor(private readonly cwd: string) {}

  async find(query: string, limit: number): Promise<string[]> {
    if (!this.listing || performance.now() - this.listing.at > FRESH_MS)
      this.listing = { at: performance.now(), files: listFiles(this.cwd) };
    const [files, { default: fuzzysort }] = await Promise.all([this.listing.files, import("fuzzysort")]);
    if (!query) return files.slice(0, limit);
    return fuzzysort.go(query, files, { limit, threshold: 0 }).map(({ target }) => target);
  }
}
