import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "chai";
import { call, calls, type Received } from "../support/anthropic-server.ts";
import { until, writeFiles } from "../support/scratch.ts";
import { isAlive, served } from "../support/served.ts";
import { TestTerminal } from "../support/terminal.ts";

const pidIn = async (cwd: string) =>
  Number(await until(() => existsSync(join(cwd, "pid")) && readFileSync(join(cwd, "pid"), "utf8")));

describe("reads in one response", () => {
  it("may be eight searches, with no warning from Node about their listeners", async () => {
    const { server, annal } = await served({ "a.txt": "needle" });
    server.will(calls(...Array.from({ length: 8 }, (_, at) => call("grep", { pattern: `needle|${at}` }))));
    const { status, stderr } = await annal.run("run", "go");
    expect([status, server.last.results.length]).to.eql([0, 8]);
    expect(stderr).not.to.include("Warning");
  });

  it("run at once and are journaled in order, while anything else runs alone", async () => {
    const { server, annal } = await served();
    // The first read ends only after the second has.
    const plugin = `export default (annal) => {
      let running = 0, release; const second = new Promise((resolve) => (release = resolve));
      const add = (name, effect, work) => annal.tool({ name, effect, description: name, input: { type: "object" },
        run: async () => { const others = running++; await work(); running--; return name + " beside " + others; } });
      add("first", "read", () => second);
      add("second", "read", () => setTimeout(release, 20));
      add("change", "edit", () => new Promise((resolve) => setTimeout(resolve, 20)));
    }`;
    writeFiles(annal.home, { "plugins/order.mjs": plugin });
    server.will(
      calls(
        call("first"),
        call("read", { path: "gone" }),
        call("second"),
        call("change"),
        call("change"),
        call("second"),
      ),
    );
    await annal.ok("run", "go");
    const [first, missing, ...rest] = server.last.results;
    expect([first, ...rest]).to.deep.equal([
      "first beside 0",
      "second beside 1",
      "change beside 0",
      "change beside 0",
      "second beside 0",
    ]);
    expect(missing).to.include("gone");
  });
});

describe("background commands", () => {
  it("take input, give their output once, and can be cancelled", async () => {
    const { server, annal } = await served();
    let id = "";
    const named = ({ results }: Received) => (id = /Command (\w+)/.exec(results[0]!)![1]!);
    server.will(
      call("shell_start", { command: "echo ready; while read line; do echo got $line; done; exit 3" }),
      (request) => call("shell_input", { id: named(request), text: "one\n", close: true }),
      () => call("shell_poll", { id, wait: 30 }),
      call("shell_start", { command: "echo $$ > pid; sleep 60" }),
      (request) => call("shell_cancel", { id: named(request) }),
      call("shell_poll", {}),
    );
    await annal.ok("run", "--mode", "auto", "go");
    const results = server.agentRequests.flatMap((request) => request.results);
    expect(
      results
        .slice(0, 3)
        .join("\n")
        .match(/ready|got one|Exit status 3/g),
    ).to.deep.equal(["ready", "got one", "Exit status 3"]);
    expect(results.slice(4)).to.deep.equal([`[Command ${id} has ended. It was cancelled.]`, "None is running."]);
    expect(isAlive(await pidIn(annal.cwd))).to.equal(false);
  });

  it("are bounded in number and output, and end with their host", async () => {
    const { server, annal } = await served();
    const start = () => call("shell_start", { command: "echo $$ >> pids; yes | head -c 1000000; sleep 60" });
    server.will(calls(...Array.from({ length: 9 }, start)));
    await annal.ok("run", "--mode", "auto", "go");
    const results = (await annal.exported("jsonl")).filter(({ kind }) => kind === "echo").map(({ text }) => text);
    expect(Math.max(...results.map(({ length }) => length))).to.be.below(30_100);
    expect(results[8]).to.include("8 commands are running already");
    const pids = readFileSync(join(annal.cwd, "pids"), "utf8").trim().split("\n").map(Number);
    expect(pids.map(isAlive)).to.deep.equal(Array(8).fill(false));
  });

  it("show their output as they run, and end when the host is killed", async () => {
    const { server, annal } = await served();
    server.will(call("shell", { command: "trap '' TERM; echo $$ > pid; echo step $((6 * 7)); sleep 60" }));
    const terminal = await TestTerminal.open(annal, { args: ["--mode", "auto"] });
    terminal.send("go");
    await terminal.shows("Running shell", "step 42");
    const pid = await pidIn(annal.cwd);
    await terminal.kill("SIGKILL");
    await until(() => !isAlive(pid));
  });
});

describe("the loop guard", () => {
  const read = (path: string) => call("read", { path });
  const loops: [string, (step: number) => object, number, string][] = [
    ["a repeated call", () => read("a"), 3, "the same call"],
    ["calls that alternate", (step) => read(step % 2 ? "a" : "b"), 6, "taking turns"],
    ["failures in a row", (step) => read(`missing-${step}`), 5, "failing"],
  ];
  for (const [name, next, warnedAt, trouble] of loops) {
    it(`warns once of ${name}, and then asks for the answer`, async () => {
      const { server, annal } = await served({ a: "a", b: "b" });
      server.otherwise = ({ body }) =>
        body.tool_choice?.type === "none" ? "I am stuck." : next(server.requests.length);
      const { stdout, stderr } = await annal.run("run", "go");
      expect(stdout).to.equal("I am stuck.\n");
      expect(stderr).to.include(trouble);
      const warnings = server.agentRequests.map(({ text }) => text.split("You seem to be stuck").length - 1);
      expect(warnings).to.deep.equal([...Array(warnedAt).fill(0), 1, 1, 1]);
    });
  }

  it("leaves a repeated call alone while its result changes", async () => {
    const { server, annal } = await served();
    server.will(...Array.from({ length: 6 }, () => call("shell", { command: "echo x >> log; wc -l log" })));
    await annal.ok("run", "--mode", "auto", "go");
    expect(server.last.text).not.to.include("stuck");
  });
});

describe("plan mode", () => {
  const steps = [{ text: "Read the parser", status: "done" }, { text: "Split it" }];
  const ask = () => call("ask", { question: "Which way?", choices: ["By file", "By stage"] });

  it("offers no change, journals the plan, takes answers, and gives the old mode back", async () => {
    const { server, annal } = await served();
    server.will(ask(), ask(), call("plan", { goal: "Tidy up", steps }), "That is the plan.");
    const script = [
      "/mode approve",
      "/plan on",
      "plan it",
      "/answer 9",
      "/answer 2 but keep the names",
      "/answer neither",
      "/answer Keep planning",
      "/plan off",
    ];
    const { stdout, stderr } = await annal.pipe(`${script.join("\n")}\n`);
    expect(server.last.body.tools.map(({ name }: any) => name))
      .to.include("read")
      .and.not.include("write")
      .and.not.include("shell");
    expect(server.last.text)
      .to.include("By stage\nThey add: but keep the names")
      .and.include("in their own words: neither");
    expect(stderr).to.include("a number from 1 to 3");
    expect(stdout).to.include("the mode is approve");
    expect(
      (await annal.exported("events")).find(({ type }) => type === "plugin:planning:updated").body.steps,
    ).to.deep.equal(steps);
    expect((await annal.pipe("/plan\n")).stderr).to.include("Tidy up\n[x] 1. Read the parser\n[ ] 2. Split it");
  });

  it("shows the plan in a pane, and the question with a key for each choice", async () => {
    const { server, annal } = await served();
    server.will(call("plan", { steps }), ask(), "Good.");
    const terminal = await TestTerminal.open(annal, { columns: 140 });
    terminal.send("plan it");
    await terminal.shows("[x] 1. Read the parser", "Which way?", "[2] By stage");
    await terminal.choose("By stage");
    await terminal.shows("Good.");
    expect(server.last.results).to.deep.equal(["The user chose: By stage"]);
  });
});
