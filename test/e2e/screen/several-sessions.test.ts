import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "chai";
import { call } from "../../support/anthropic-server.ts";
import { until, writeFiles } from "../../support/scratch.ts";
import { served } from "../../support/served.ts";
import { ctrl, KEYS, TestTerminal } from "../../support/terminal.ts";

const FILES = { "a.txt": "one\n", ".git/HEAD": "ref: refs/heads/trunk\n" };

describe("several sessions on one screen", () => {
  it("lists what each does, carries the model over, and reaches the one that asks with one key", async () => {
    const { server, annal } = await served(FILES);
    let release!: () => void;
    const released = new Promise<void>((resolve) => (release = resolve));
    server.will(
      call("read", { path: "a.txt" }),
      call("edit", { path: "a.txt", old: "one", new: "two\nthree" }),
      () => released.then(() => call("shell", { command: "true" })),
      "All done.",
    );
    const terminal = await TestTerminal.open(annal, { columns: 200, rows: 50 });
    terminal.send("/model claude-haiku-5-5");
    await terminal.shows("The model is", ":trunk · ");
    terminal.type(ctrl("x"), "v");
    await terminal.shows("Open in the split");
    terminal.type(KEYS.enter);
    await terminal.shows(/Say what to do.*Say what to do/);
    terminal.send("Count further");
    await until(() => server.agentRequests.length === 3);
    expect(server.last.body.model).to.equal("claude-haiku-5-5");
    await terminal.shows("↳ 2 steps: edit a.txt (+2 -1)", "Today ╌");

    terminal.type(ctrl("x"), "x");
    await terminal.shows("1 more working");
    terminal.type("my draft", KEYS.f4, KEYS.escape);
    await terminal.shows("● Main chat", /● Count further.*\n.* working · trunk +\+2 -1 · ~\$0\.\d+/);
    release();
    await terminal.shows("! needs you", "Count further needs you (F6)");
    terminal.type(KEYS.f6);
    await terminal.choose("yes");
    await terminal.shows("All done.", "✓ done · trunk");
    terminal.type(KEYS.f6);
    await terminal.shows("› my draft", /│ {3}Count further.*\n.*✓ done · trunk +\+2 -1/);
  });

  it("reaches a session that waits in another terminal", async () => {
    const { server, annal } = await served(FILES);
    server.will(call("shell", { command: "true" }), "Ran it.");
    const other = new TestTerminal(annal, { args: ["run", "run it"] });
    await other.shows("Allow shell?");
    const terminal = await TestTerminal.open(annal);
    terminal.type(KEYS.f4);
    await terminal.shows("! needs you");
    terminal.type(KEYS.f6);
    await terminal.choose("yes");
    await other.shows("Ran it.");
  });

  it("cycles the mode, clears the chat, writes AGENTS.md and asks at the cap", async () => {
    const { server, annal } = await served(FILES);
    const terminal = await TestTerminal.open(annal, { columns: 70, args: ["--mode", "auto"] });
    for (const mode of ["review", "plan", "approve", "review"]) {
      terminal.type(KEYS.shiftTab);
      await terminal.shows(` · ${mode} `);
    }
    server.will(call("plan", { steps: [{ text: "Mend it" }] }));
    terminal.resize(140, 30);
    terminal.send("an old matter");
    await terminal.shows("│ ok", "[ ] 1. Mend it", /Plan [─━]/);
    await terminal.hides("Add to this turn");
    terminal.send("/clear");
    await terminal.shows("starts afresh");
    await terminal.hides(/Plan [─━]/);
    terminal.resize(70, 30);
    await terminal.hides("an old matter");
    terminal.type(KEYS.pageUp);
    await terminal.shows("┃ an old matter");

    terminal.send("/max-cost 0.0001");
    await terminal.shows("counted from now");
    server.will(call("write", { path: "AGENTS.md", content: "Use tabs.\n" }), "Written.");
    terminal.send("/init be brief");
    await terminal.shows("is spent, and the cap is $0.0001");
    expect(server.last.body.messages).to.have.length(1);
    expect(server.last.text).to.include("/init be brief").and.include("Write an AGENTS.md");
    await terminal.choose("Go on");
    await terminal.shows("Written.");
    expect(readFileSync(join(annal.cwd, "AGENTS.md"), "utf8")).to.equal("Use tabs.\n");
  });

  it("ends a run at its cap with status 4", async () => {
    const { server, annal } = await served(FILES);
    writeFiles(annal.home, { "config.json": '{"maxCost": 100}' });
    server.otherwise = call("read", { path: "a.txt" });
    const { status, stderr } = await annal.run("run", "--max-cost", "0.0001", "read for ever");
    expect([status, server.agentRequests.length]).to.eql([4, 1]);
    expect(stderr).to.include("Stopped at the spending cap.");
  });
});
