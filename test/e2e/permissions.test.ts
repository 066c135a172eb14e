import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { expect } from "chai";
import { call } from "../support/anthropic-server.ts";
import { Annal } from "../support/cli.ts";
import { latch } from "../support/drive.ts";
import { writeFiles } from "../support/scratch.ts";
import { served } from "../support/served.ts";
import { slowIt } from "../support/size.ts";
import { TestTerminal } from "../support/terminal.ts";

const shell = (command: string) => call("shell", { command });
const verdict = (said: string, reason: string) => JSON.stringify({ reason, verdict: said });

describe("permissions, through the built program", () => {
  it("asks for `cd . && touch x` although cd is always allowed", async () => {
    const annal = new Annal();
    await annal.ok("config", "allow", "shell", "cd");
    expect((await annal.run("run", "--continue", "run cd .", "--model", "demo")).stderr).not.to.include("refused");
    expect((await annal.run("run", "--continue", "run cd . && touch x", "--model", "demo")).stderr).to.include(
      "needs approval",
    );
    expect(readdirSync(annal.cwd)).to.deep.equal([]);
    const approvals = await annal.json("inspect", "--type", "approval");
    expect(approvals.map(({ body }: any) => body.by)).to.deep.equal(["rule", "nobody"]);
  });

  slowIt("sets, shows and removes overrides and rules, remembered ones too", async () => {
    const annal = new Annal();
    const { stderr } = await annal.pipe(
      "run touch a\n/approve always\n/mode\nrun touch b\n",
      "--plain",
      "--model",
      "demo",
    );
    expect(stderr).to.include('[4] always allow "touch …" in this project');
    expect(readdirSync(annal.cwd)).to.deep.equal(["a", "b"]);
    await annal.ok("config", "allow", "shell", "git status");
    expect((await annal.run("config", "ask", "shell")).stderr).to.include("shell_start");
    await annal.ok("config", "unset", "permissions.tools.shell");
    await annal.ok("config", "deny", "wr*");
    await annal.ok("config", "set", "permissions.tools.read", "ask");
    const [file, remembered] = ["config.json", "rules.json"].map((name) => join(annal.home, name));
    expect(await annal.json("config", "get", "permissions")).to.have.deep.members([
      { key: "permissions.rules.shell", value: ["git status"], source: file },
      { key: "permissions.tools.wr*", value: "deny", source: file },
      { key: "permissions.tools.read", value: "ask", source: file },
      { key: "permissions.remembered.shell", value: ["touch"], source: remembered },
    ]);
    expect(await annal.ok("tools"))
      .to.match(/^write +edit +off \(override wr\*\)/m)
      .and.include('shell always runs "git status …"\nshell always runs "touch …"');

    await annal.ok("config", "forget", "shell", "touch");
    expect((await annal.run("run", "run touch c", "--model", "demo")).stderr).to.include("needs approval");
    for (const tool of ["shell", "wr*", "read"]) await annal.ok("config", "forget", tool);
    expect((await annal.run("config", "get", "permissions")).stderr).to.include("is not set");
  });

  it("refuses a setting that could not work, with its cause", async () => {
    const annal = new Annal();
    const causes: [string[], string][] = [
      [["allow", "shell", "git *"], "No command can match"],
      [["allow", "read", "src"], "read takes no rules"],
      [["deny", "a*b"], "the start of one and *"],
      [["deny", "shell", "rm"], "take a value"],
      [["set", "reviewer", "nobody/small"], "Unknown model"],
      [["forget", "shell", "ls"], 'no rule "ls"'],
    ];
    for (const [args, cause] of causes) {
      const { status, stderr } = await annal.run("config", ...args);
      expect(status).not.to.equal(0);
      expect(stderr).to.include(cause);
    }
    expect(existsSync(join(annal.home, "config.json"))).to.equal(false);
  });

  it("writes to .git unasked only in auto mode", async () => {
    const { server, annal } = await served();
    await annal.ok("config", "allow", "write");
    const write = () => call("write", { path: ".git/description", content: "x" });
    server.will(write(), "Refused.", write(), "Done.");
    expect((await annal.run("run", "go")).stderr).to.include("It changes git's own files");
    expect(readdirSync(annal.cwd)).to.deep.equal([]);
    await annal.ok("run", "go", "--mode", "auto");
    expect(readdirSync(annal.cwd)).to.deep.equal([".git"]);
  });

  it("lets a reviewer decide, and verifies its verdicts in the session and in a file", async () => {
    const { server, annal } = await served();
    await annal.ok("config", "set", "reviewer", "anthropic/claude-opus-5-6");
    server.will(shell("touch a"), shell("touch b"));
    // The server gives `compactor` every request that has no tools.
    server.compactor = ({ text }) =>
      text.includes("touch a") ? verdict("approve", "Makes a.") : verdict("hand over", "Not asked for.");
    const { stderr } = await annal.run("run", "--continue", "make a", "--compactor", "extractive");
    expect(stderr).to.include("is deciding").and.include("approved shell: Makes a.").and.include("Not asked for.");
    expect(readdirSync(annal.cwd)).to.deep.equal(["a"]);
    const signed = /^Reviewer anthropic\/claude-opus-5-6 signed 2 verdicts with the key [0-9a-f]{64}$/m;
    expect(await annal.ok("verify")).to.match(signed);
    const other = new Annal();
    writeFiles(other.cwd, { events: await annal.ok("export", "--format", "events") });
    expect(await other.ok("verify", "events")).to.match(signed);
    await annal.pipe("Not asked for", "erase", "--yes");
    expect(await annal.ok("verify")).to.match(/signed 1 verdict with the key \w+; 1 more lost that signature/);
  });

  it("says on the screen who decides, and has a key for always", async () => {
    const { server, annal } = await served();
    await annal.ok("config", "set", "reviewer", "anthropic/claude-opus-5-6");
    const reviewed = latch<string>();
    server.will(shell("mkdir a && touch a/b"), shell("touch c"), "Done.");
    server.compactor = () => reviewed.opened;
    const terminal = await TestTerminal.open(annal, { args: ["--compactor", "extractive"], columns: 120 });
    terminal.send("go");
    await terminal.shows("Asking the reviewer, anthropic/claude-opus-5-6", "the reviewer decides");
    reviewed.open(verdict("hand over", "Unclear."));
    await terminal.shows(
      "hands it to you: Unclear.",
      /[\d.]+k\/1M · .*you decide/,
      '[4] always allow "mkdir …" and "touch …" in this project',
    );
    await terminal.choose("always");
    await terminal.shows("Done.");
    expect(readdirSync(annal.cwd)).to.deep.equal(["a", "c"]);
  });

  it("offers no rule in a pane too small to show it", async () => {
    const { server, annal } = await served();
    server.will(shell("touch a"));
    const terminal = await TestTerminal.open(annal, { columns: 20, rows: 6 });
    terminal.send("go");
    await terminal.shows("[1]");
    expect(terminal.has("[4]")).to.equal(false);
  });
});
