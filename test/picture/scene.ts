// A short piece of work for the picture. The tools, memory and journal are real; the model's part is a script.
import { call } from "../support/anthropic-server.ts";
import { writeFiles } from "../support/scratch.ts";
import { jsonLines, served } from "../support/served.ts";
import { type TerminalOptions, TestTerminal } from "../support/terminal.ts";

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
  "package.json": '{ "type": "module" }',
};

const PARTS = ["the uploader", "the queue", "the config loader", "the CLI", "the cache", "the logger", "the parser"];
const WISHES = ["Add tests for", "Simplify", "Find out what slows down", "Document", "Fix the race in"];

function earlierWork() {
  const turns = Array.from({ length: 700 }, (_, at) => {
    const part = PARTS[at % PARTS.length]!;
    const wish = WISHES[at % WISHES.length]!;
    const asked = at === 0 ? "Never try a request more than 3 times in all." : `${wish} ${part}.`;
    const answered = `Done: ${wish.toLowerCase()} ${part}. ${"Its callers were checked, and the tests pass. ".repeat(1 + (at % 9))}`;
    return [
      { kind: "user", text: asked },
      { kind: "talk", text: answered },
    ];
  });
  return jsonLines(turns.flat());
}

const REPLY = `The loop counted from **0**, so it made four attempts. It now stops at three, as you asked in message 0:

\`\`\`js
await retry(upload); // three attempts, then it throws
\`\`\``;

export async function playScene(options: TerminalOptions) {
  const { server, annal } = await served(FILES);
  writeFiles(annal.home, { "earlier.jsonl": earlierWork(), "config.json": '{"compactor": "extractive"}' });
  await annal.ok("new", "--title", "uploader");
  await annal.ok("import", `${annal.home}/earlier.jsonl`);
  server.will(
    call("zoom", { id: 0, n: 1 }),
    call("read", { path: "retry.js" }),
    call("edit", { path: "retry.js", old: "attempt = 0", new: "attempt = 1" }),
    call("shell", { command: "node test.js" }),
    REPLY,
    call("shell", { command: 'git commit -am "Count attempts from one"' }),
  );

  const terminal = await TestTerminal.open(annal, options);
  terminal.send("The retry test fails. Fix it, and keep to the limit we agreed on.");
  await terminal.shows("[1] yes");
  await terminal.choose("yes");
  await terminal.shows("then it throws");
  terminal.send("Good. Commit it.");
  await terminal.shows("┃ git commit", "[1] yes");
  return terminal;
}
