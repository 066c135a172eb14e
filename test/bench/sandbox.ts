// What the sandbox adds to a command, in a repository with an env file.
import { commitAll, openSandboxed } from "../support/sandbox.ts";
import { scratch, writeFiles } from "../support/scratch.ts";
import { median, report } from "./figures.ts";

const ROUNDS = 21;

export async function measureSandbox() {
  const files = Array.from({ length: 1000 }, (_, at) => [`src/${at % 100}/${at}.ts`, `${at}\n`]);
  const cwd = commitAll(scratch(Object.fromEntries(files)));
  writeFiles(cwd, { ".env": "API_TOKEN=q7Zk2Lm9Xw4Rt8Vb3Nc6\n" });
  const chat = await openSandboxed(cwd);
  const times = { auto: [] as number[], review: [] as number[] };
  for (let round = 0; round < ROUNDS; round++) {
    for (const mode of ["auto", "review"] as const) {
      await chat.client.set({ mode });
      const began = performance.now();
      await chat.ok("shell", { command: "true" });
      times[mode].push(performance.now() - began);
    }
  }
  report("a turn with one command, in auto mode", median(times.auto), "ms");
  report("what the sandbox adds among 1,000 files", median(times.review) - median(times.auto), "ms", "25");
  report("what it adds to a session's first command", times.review[0]! - median(times.auto), "ms");
}
