// Recalled talk and the main chat's history, through the built program.
import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { expect } from "chai";
import { call, calls } from "../support/anthropic-server.ts";
import { scratch, until, writeFiles } from "../support/scratch.ts";
import { history, jsonLines, served } from "../support/served.ts";
import { slowIt } from "../support/size.ts";
import { KEYS, TestTerminal } from "../support/terminal.ts";

const FACT = "The staging proxy listens on port 48213.";
const QUESTION = "Which port does the staging proxy listen on?";
const EXCERPT = '<excerpt id="37" kind="user" date="2025-01-02" history="yes"';

async function withHistory(count: number) {
  const messages: object[] = history(count).map((message) => ({ ...message, date: "2025-03-04T05:06:00Z" }));
  const text = `${"Some notes on the office. ".repeat(40)}${FACT} ${"More notes. ".repeat(40)}The end.`;
  messages[37] = { kind: "user", text, date: "2025-01-02T03:04:00Z" };
  const { annal, server } = await served({ "old.jsonl": jsonLines(messages) });
  writeFiles(annal.home, { "config.json": '{"view": {"high": 4000, "low": 2000}}' });
  await annal.ok("import", "old.jsonl", "--compactor", "extractive");
  return { annal, server };
}

describe("recalled talk", () => {
  slowIt("gives a one-off run a sentence from 20,000 messages ago", async function (this: Mocha.Context) {
    this.timeout(180_000);
    const { annal, server } = await withHistory(20_100);
    for (const flags of [[], ["--continue"]]) {
      await annal.ok("run", ...flags, QUESTION);
      expect(server.last.text).to.include(EXCERPT).and.include(FACT);
    }
  });

  it("reaches the main chat from a run, closed or open, and zoom opens what is found there", async () => {
    const { annal, server } = await withHistory(256);
    const { stderr } = await annal.run("run", QUESTION);
    expect(server.last.text).to.include(`${EXCERPT} chat="main">`).and.include(FACT);
    expect(stderr).to.include("Recalled main:37 user 2025-01-02: ");

    const host = annal.start("serve");
    await until(() => host.output.stdout + host.output.stderr);
    const lookBack = calls(call("recall", { query: "48213" }), call("zoom", { id: 37, n: 1, chat: "main" }));
    server.will(lookBack, "done");
    await annal.ok("run", QUESTION);
    expect(server.last.text).to.include(EXCERPT).and.include("main:37 user, history").and.include("The end.");

    server.will(lookBack, "done");
    await annal.ok("run", "--no-memory", QUESTION);
    expect(server.last.text)
      .to.include("no main chat")
      .and.not.match(/staging proxy listens|The end/);
  });

  slowIt("reaches the main chat from a child, and with /recall and /zoom in a side session", async () => {
    const { annal, server } = await withHistory(256);
    server.will(call("delegate", { task: QUESTION }), "48213", "done");
    const { session } = await annal.json("run", "--mode", "auto", "go on");
    expect(server.requests.filter(({ text }) => text.includes(`${EXCERPT} chat="main">`))).to.have.length(1);
    const { stdout } = await annal.pipe("/recall 48213\n/zoom main:37\n", "--plain", "--session", session);
    expect(stdout).to.include("main:37 user").and.include("The end.");
  });

  slowIt("reaches the main chat from a worktree, and not from a public or shared session", async () => {
    const { annal, server } = await withHistory(256);
    const worktree = join(scratch(), "linked");
    const git = (...args: string[]) => execFileSync("git", args, { cwd: annal.cwd, env: annal.env, stdio: "pipe" });
    git("init");
    git("-c", "user.name=A", "-c", "user.email=a@example.com", "commit", "--allow-empty", "-m", "First");
    git("worktree", "add", worktree);
    const lookBack = calls(call("recall", { query: "48213" }), call("zoom", { id: 37, n: 1, chat: "main" }));
    server.will(lookBack, "done");
    await annal.with({}, worktree).ok("run", "-c", QUESTION);
    expect(server.last.text).to.include(EXCERPT).and.include("main:37 user").and.include("The end.");
    for (const visibility of ["public", "shared"]) {
      server.will(lookBack, "done");
      await annal.ok("run", "--visibility", visibility, QUESTION);
      expect(server.last.text).not.to.match(/staging proxy listens|The end/);
    }
  });

  it("is shown under the message on the screen, and again after a restart", async () => {
    const { annal } = await withHistory(256);
    const shown = ["┆ recalled 1 older message; /zoom 37 opens one", `┆ 37 user 2025-01-02: …${FACT}`];
    const terminal = await TestTerminal.open(annal, { columns: 120, rows: 40 });
    terminal.type(QUESTION, KEYS.enter);
    await terminal.shows(...shown);
    await terminal.quit();
    const again = await TestTerminal.open(annal, { columns: 120, rows: 40 });
    await again.shows(...shown);
    again.type("/zoom 37", KEYS.enter);
    await again.shows("The end.");
  });
});
