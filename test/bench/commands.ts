// What the sandbox and the snapshots add to a command, in the built program. `BENCH_FILES` chooses the sizes.
import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { call } from "../support/anthropic-server.ts";
import { served } from "../support/served.ts";
import { bytesBelow, median, report } from "./figures.ts";

const ROUNDS = 15;
const COMMANDS = { "no file": "true", "one file": "echo more >> 0/0/0.ts" };

async function measure(count: number) {
  const pathOf = (at: number) => `${at % 50}/${at % (count / 10)}/${at}.ts`;
  const files = Array.from({ length: count }, (_, at) => [pathOf(at), `export const value = ${at};\n`.repeat(80)]);
  const { server, annal } = await served(Object.fromEntries(files), { ANNAL_SANDBOX: "on" });
  const git = (...args: string[]) => execFileSync("git", args, { cwd: annal.cwd, env: annal.env, stdio: "ignore" });
  // Git reads a file again if it is as new as the index.
  await sleep(1100);
  git("init");
  git("add", "-A");
  git("-c", "user.name=a", "-c", "user.email=a@example.com", "-c", "gc.auto=0", "commit", "-m", "all");
  const statuses = Array.from({ length: ROUNDS }, () => {
    const began = performance.now();
    git("status");
    return performance.now() - began;
  });

  // The user's own commands have neither sandbox nor snapshot. They take turns with the agent's, so noise falls on both.
  const script = ["!true"];
  for (let round = 0; round <= ROUNDS; round++) {
    server.will(...Object.values(COMMANDS).map((command) => call("shell", { command })), "Done.");
    script.push("go", "/status", "!true", "/status");
  }
  await annal.pipe(`${script.join("\n")}\n`, "--plain", "--mode", "review");
  server.will(call("shell", { command: "true" }), "Done.");
  await annal.ok("run", "-c", "--mode", "review", "go");

  const events = await annal.exported("events");
  const runs = events.flatMap(({ time, body: { result } }) => {
    if (!result) return [];
    if (result.outcome !== "done") throw new Error("A command did not run; this benchmark needs the sandbox.");
    const made = events.find(({ body }) => body.call?.name && body.id === result.call);
    return [{ ms: Date.parse(time) - Date.parse(made.time), byUser: made.body.call.byUser, changed: !!result.diff }];
  });
  const agents = runs.filter(({ byUser }) => !byUser);
  const bare = median(runs.filter(({ byUser }) => byUser).map(({ ms }) => ms));
  const added = (changed: boolean) =>
    median(
      agents
        .slice(2, -1)
        .filter((run) => run.changed === changed)
        .map(({ ms }) => ms),
    ) - bare;

  report(`${count} files: git status`, median(statuses), "ms");
  report("  a bare command, from its call to its result", bare, "ms");
  const target = count <= 1000 ? "under 60 ms" : "about one git status";
  report("  added to one that changes no file", added(false), "ms", target);
  report("  added to one that changes a file", added(true), "ms", target);
  report("  added to the project's first command", agents[0]!.ms - bare, "ms");
  report("  added to a later launch's first command", agents.at(-1)!.ms - bare, "ms");
  report("  the sealed copy", bytesBelow(join(annal.home, "snapshots")) / 1e6, "MB");
}

export async function measureCommands() {
  for (const count of (process.env.BENCH_FILES ?? "1000,50000").split(",")) await measure(Number(count));
}
