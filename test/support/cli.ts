// The built program, in a scrubbed environment with a scratch home.
import { spawn } from "node:child_process";
import { dirname, join } from "node:path";
import { afterTest, scratch, scratchHome } from "./scratch.ts";

export const ROOT = join(import.meta.dirname, "..", "..");
export const PROGRAM = join(ROOT, "dist", "annal.js");

export interface Finished {
  status: number | null;
  stdout: string;
  stderr: string;
}

export class Annal {
  /** With the offline demo as its model. */
  static withDemo(files: Record<string, string | Uint8Array> = {}, env: Record<string, string> = {}) {
    return new Annal(files, { ANNAL_MODEL: "demo", ...env });
  }

  program = PROGRAM;
  readonly home = scratchHome();
  readonly cwd: string;
  readonly env: Record<string, string>;

  constructor(files: Record<string, string | Uint8Array> = {}, env: Record<string, string> = {}) {
    this.cwd = scratch(files);
    const PATH = `${dirname(process.execPath)}:/usr/bin:/bin`;
    // Tests must pass where no sandbox can start, so only those of the sandbox turn it on.
    this.env = {
      PATH,
      HOME: scratch(),
      ANNAL_HOME: this.home,
      LANG: "C.UTF-8",
      TZ: "UTC",
      ANNAL_SANDBOX: "off",
      ...env,
    };
  }

  /** Another terminal of the same user, with other variables or in another directory. Undefined unsets a variable. */
  with(changes: Record<string, string | undefined>, cwd = this.cwd): Annal {
    const env = JSON.parse(JSON.stringify({ ...this.env, ...changes }));
    return Object.assign(Object.create(Annal.prototype), this, { env, cwd });
  }

  /** Leaves standard input open, unless a prompt would wait for it. `output` grows as the program prints. */
  start(...args: string[]) {
    const started = this.startWithOpenInput(...args);
    if (args[0] === "run" || args[0] === "submit") started.child.stdin.end();
    return started;
  }

  startWithOpenInput(...args: string[]) {
    const child = spawn(process.execPath, [this.program, ...args], { cwd: this.cwd, env: this.env });
    const output: Finished = { status: null, stdout: "", stderr: "" };
    child.stdout.setEncoding("utf8").on("data", (text) => (output.stdout += text));
    child.stderr.setEncoding("utf8").on("data", (text) => (output.stderr += text));
    child.stdin.on("error", () => {});
    const finished = new Promise<Finished>((resolve) => child.on("close", (status) => resolve({ ...output, status })));
    afterTest(() => (child.kill("SIGKILL"), finished));
    return { child, output, finished };
  }

  /** With no arguments, `input` is a script for line mode. */
  pipe(input: string | Uint8Array, ...args: string[]) {
    const { child, finished } = this.startWithOpenInput(...(args.length > 0 ? args : ["--plain"]));
    child.stdin.end(input);
    return finished;
  }

  run(...args: string[]) {
    return this.pipe("", ...args);
  }

  /** Standard output of a command that must succeed. */
  async ok(...args: string[]) {
    const { status, stdout, stderr } = await this.run(...args);
    if (status !== 0) throw new Error(`annal ${args.join(" ")} exited with ${status}: ${stderr}`);
    return stdout;
  }

  async json(...args: string[]) {
    return JSON.parse(await this.ok(...args, "--json"));
  }

  /** The session's export, one parsed line an item. */
  async exported(format: "events" | "jsonl", ...args: string[]): Promise<any[]> {
    const text = await this.ok("export", "--format", format, ...args);
    return text
      .split("\n")
      .filter(Boolean)
      .map((line) => JSON.parse(line));
  }
}
