// Runs ripgrep with the rules that list and grep share.
import { spawn } from "node:child_process";
import { existsSync } from "node:fs";
import { join, relative } from "node:path";
import { isInside, projectRootOf, startOf, type ToolContext } from "annal/plugin";
import { literal } from "./glob.ts";

const STDERR_BYTES = 1000;

export interface Scope {
  /** Absolute. Paths and globs are relative to it. */
  folder: string;
  /** Annal's own files, which are never entered or read. */
  annalPaths: string[];
  glob?: string;
  withIgnored?: boolean;
  context: ToolContext;
}

/** One search. Its results come in the order of their paths, which begin with "./". */
export class Ripgrep {
  /** What the user of the results should know about them. */
  readonly notes: string[] = [];
  private unignored: { paths: AsyncGenerator<string>; current: string | void } | undefined;

  constructor(private readonly scope: Scope) {}

  files(): AsyncGenerator<string> {
    return this.records(["--files", "."], "\0");
  }

  /** Yields the output, split at `terminator`. Leaving the loop early ends the process. */
  async *records(args: string[], terminator: string): AsyncGenerator<string> {
    const { folder, context } = this.scope;
    const all = [...this.rules(), ...args];
    if (all.some((arg) => arg.includes("\0"))) throw new Error("A pattern or glob cannot hold a NUL character.");
    const { rgPath } = await import("@vscode/ripgrep");
    const plain = { command: rgPath, args: all, cwd: folder, env: { ...process.env } };
    const { command, args: wrappedArgs, cwd, env } = await context.wrapProcess(plain, "search");
    const child = spawn(command, wrappedArgs, { cwd, env, signal: context.signal, stdio: ["ignore", "pipe", "pipe"] });
    const ended = new Promise<number | null | Error>((resolve) => child.on("close", resolve).on("error", resolve));
    let stderr = "";
    child.stderr.setEncoding("utf8").on("data", (text: string) => {
      stderr = startOf(stderr + text, STDERR_BYTES);
    });
    try {
      let unfinished = "";
      for await (const text of child.stdout.setEncoding("utf8") as AsyncIterable<string>) {
        const records = (unfinished + text).split(terminator);
        unfinished = records.pop()!;
        yield* records;
      }
      this.checkEnding(await ended, stderr.replace(/^rg: /gm, "").trim());
    } finally {
      child.kill();
      await this.unignored?.paths.return(undefined);
    }
  }

  /**
   * In ripgrep a glob outranks .gitignore, so `*` would bring back all that is ignored. This walks a second listing,
   * made with no glob, in step with the results. Ask in the order in which they come.
   */
  async isIgnored(path: string): Promise<boolean> {
    if (!this.scope.glob) return false;
    this.unignored ??= { paths: new Ripgrep({ ...this.scope, glob: undefined }).files(), current: "" };
    const cursor = this.unignored;
    while (cursor.current !== undefined && comesBefore(cursor.current, path)) {
      cursor.current = (await cursor.paths.next()).value as string | void;
    }
    return cursor.current !== path;
  }

  /** If no file at all is in scope, says why, so that an empty result is not taken for an answer. */
  async whyNoFiles(nameOf: (path: string) => string): Promise<string[]> {
    const listing = new Ripgrep(this.scope);
    for await (const file of listing.files()) if (!(await listing.isIgnored(file))) return [];
    for await (const file of new Ripgrep({ ...this.scope, withIgnored: true }).files()) {
      return [`Every file in question is ignored, such as ${nameOf(file)}; give an ignored file or folder as path.`];
    }
    if (!this.scope.glob) return ["The folder holds no file to search."];
    return [`No file's name fits the glob. It is one pattern, relative to ${nameOf(".")}, such as **/*.{js,ts}.`];
  }

  private rules(): string[] {
    const { folder, annalPaths, glob, withIgnored } = this.scope;
    const rules = ["--no-config", "--hidden", "--sort=path", "--null"];
    // Within a repository, this flag would also apply the .gitignore files above its root.
    if (!existsSync(join(projectRootOf(folder), ".git"))) rules.push("--no-require-git");
    if (glob) rules.push(`--glob=${glob}`);
    if (withIgnored) rules.push("--no-ignore");
    // The last glob that matches wins, so none from the model can undo these.
    rules.push("--glob=!.git");
    for (const path of annalPaths.filter((each) => isInside(folder, each))) {
      rules.push(`--glob=!/${literal(relative(folder, path))}`);
    }
    return rules;
  }

  private checkEnding(status: number | null | Error, stderr: string): void {
    this.scope.context.signal.throwIfAborted();
    if (status instanceof Error) throw new Error(`ripgrep could not run (${status.message}); search with shell.`);
    if (status === null) throw new Error("ripgrep was killed before it finished; try a narrower search.");
    if (status < 2 || stderr.startsWith("No files were searched")) return;
    // An error that begins with a path is about that file alone, and the other files were searched.
    if (!/^\.{0,2}\//.test(stderr)) throw new Error(`The search could not start: ${stderr}`);
    this.notes.push(`Not everything could be read: ${startOf(stderr.split("\n")[0]!, 150)}`);
  }
}

/** ripgrep's order: folder by folder, and by bytes within each. */
function comesBefore(first: string, second: string): boolean {
  const keyOf = (path: string): Buffer => Buffer.from(path.replaceAll("/", "\0"));
  return keyOf(first).compare(keyOf(second)) < 0;
}
