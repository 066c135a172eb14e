// Two agents at work, for the picture. The tools, memory and journal are real; the models' part is a script.
import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { call, type Received, type Step } from "../support/anthropic-server.ts";
import { writeFiles } from "../support/scratch.ts";
import { jsonLines, served } from "../support/served.ts";
import { ctrl, KEYS, type TerminalOptions, TestTerminal } from "../support/terminal.ts";

const FILES = {
  "retry.js": `export async function retry(task, limit = 3) {
  for (let attempt = 0; ; attempt++) {
    try {
      return await task();
    } catch (error) {
      if (attempt >= limit) throw error;
    }
  }
}
`,
  "test.js": `import assert from "node:assert";
import { retry } from "./retry.js";
let calls = 0;
await retry(() => { calls++; throw new Error(); }).catch(() => {});
assert.equal(calls, 3);
console.log("ok: gives up after 3 attempts");
`,
  "upload.js": `import { retry } from "./retry.js";
import { send } from "./send.js";

export function upload(url, body) {
  return retry(() => send(url, body));
}
`,
  "package.json": '{ "type": "module" }',
};

const EARLIER = [
  ["Why are large uploads slow?", "Each chunk waited for the one before it. They now go four at a time."],
  ["Keep the queue on disk.", "Done. It lives in queue.db, and survives a restart."],
  ["Does the CLI show progress?", "It does now, with --progress."],
  ["Drop the old logger.", "Removed, with its 3 callers."],
];

function earlierWork() {
  return jsonLines(
    EARLIER.flatMap(([asked, answered], at) => {
      const date = new Date(Date.now() - (at < 2 ? 6 : 1) * 86_400_000).toISOString();
      return [
        { kind: "user", text: asked, date },
        { kind: "talk", text: answered, date },
      ];
    }),
  );
}

const FIX = "The retry test fails. Fix it.";
const TASK = "Add an upload timeout";
const REPLY = "The loop counted from **0**, so it made four attempts. It now stops at three, as your rule says.";

export async function playScene(options: TerminalOptions) {
  const { server, annal: user } = await served();
  const cwd = join(user.env.HOME!, "uploader");
  writeFiles(cwd, FILES);
  const annal = user.with({ ANNAL_SANDBOX: undefined, COLORTERM: "truecolor" }, cwd);
  const author = ["-c", "user.name=test", "-c", "user.email=test@example.com"];
  for (const args of [
    ["init", "-qb", "main"],
    ["add", "."],
    [...author, "commit", "-qm", "Start"],
  ])
    execFileSync("git", args, { cwd, env: annal.env });
  writeFiles(annal.home, { "earlier.jsonl": earlierWork(), "config.json": '{"compactor": "extractive"}' });
  await annal.ok("import", `${annal.home}/earlier.jsonl`);
  await annal.ok("remember", "Try a request 3 times at most.");

  const main: Step[] = [
    call("read", { path: "retry.js" }),
    call("edit", { path: "retry.js", old: "attempt = 0", new: "attempt = 1" }),
    call("shell", { command: "node test.js" }),
    REPLY,
    { text: "The README still says four attempts, so I will", breaks: "stall" },
  ];
  const beside: Step[] = [
    call("read", { path: "upload.js" }),
    call("edit", {
      path: "upload.js",
      old: "  return retry(() => send(url, body));",
      new: "  const signal = AbortSignal.timeout(30_000);\n  return retry(() => send(url, body, signal));",
    }),
    { text: "An upload now gives up after 30 seconds.", ...call("shell", { command: "git push -u origin HEAD" }) },
  ];
  server.otherwise = (request: Received) => (request.text.includes(TASK) ? beside : main).shift() as string;

  const terminal = await TestTerminal.open(annal, options);
  terminal.send(FIX);
  await terminal.shows(/your\W+rule|rule\W+says/);
  await terminal.hides("Add to this turn");
  terminal.send("Good. Check the docs too.");
  await terminal.shows("so I will");
  terminal.type(TASK, ctrl("x"), "w");
  await terminal.shows("needs you");
  terminal.type(KEYS.f4, KEYS.escape);
  return terminal;
}
