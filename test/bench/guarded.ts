// What secret files add to a sandboxed command, in the built program. `BENCH_SECRETS` chooses the sizes.
import { execFileSync } from "node:child_process";
import { call } from "../support/anthropic-server.ts";
import { served } from "../support/served.ts";
import { median, report } from "./figures.ts";

const ROUNDS = 5;

async function measure(count: number) {
  const files = Array.from({ length: count }, (_, at) => [
    `packages/${at}/config/.env`,
    `API_TOKEN=q7Zk2Lm9Xw4Rt8Vb${at}\n`,
  ]);
  const { server, annal } = await served(Object.fromEntries(files), { ANNAL_SANDBOX: "on" });
  execFileSync("git", ["init"], { cwd: annal.cwd, env: annal.env, stdio: "ignore" });
  server.will(...Array.from({ length: ROUNDS + 1 }, () => call("shell", { command: "true" })), "Done.");
  await annal.ok("run", "--mode", "review", "go");

  const events = await annal.exported("events");
  const [first, ...later] = events.flatMap(({ time, body: { result } }) => {
    if (!result) return [];
    if (result.outcome !== "done") throw new Error("A command did not run; this benchmark needs the sandbox.");
    return [Date.parse(time) - Date.parse(events.find(({ body }) => body.call?.name && body.id === result.call).time)];
  });
  report(`${count} env files: a command, from its call to its result`, median(later), "ms");
  report("  the project's first command", first!, "ms");
}

export async function measureGuarded() {
  for (const count of (process.env.BENCH_SECRETS ?? "0,100,1000").split(",")) await measure(Number(count));
}
