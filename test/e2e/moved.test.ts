import { execFileSync } from "node:child_process";
import { readFileSync, renameSync } from "node:fs";
import { join } from "node:path";
import { expect } from "chai";
import { call } from "../support/anthropic-server.ts";
import { scratch, writeFiles } from "../support/scratch.ts";
import { served } from "../support/served.ts";
import { TestTerminal } from "../support/terminal.ts";

const gitInit = (cwd: string) => execFileSync("git", ["init", "-q"], { cwd, env: { PATH: process.env.PATH } });

describe("a project that is moved", () => {
  it("takes /undo and /redo along, and leaves the project at its old path alone", async () => {
    const { server, annal } = await served({ a: "old\n" });
    gitInit(annal.cwd);
    server.will(call("edit", { path: "a", old: "old", new: "new" }), "Done.");
    await annal.ok("run", "-c", "--mode", "auto", "edit it");
    const { session } = await annal.json("status");
    const there = annal.with({}, join(scratch(), "moved"));
    renameSync(annal.cwd, there.cwd);
    writeFiles(annal.cwd, { a: "new\n" });
    gitInit(annal.cwd);
    const contents = () => [annal, there].map(({ cwd }) => readFileSync(join(cwd, "a"), "utf8"));

    expect((await annal.pipe("/undo\n", "--plain", "--session", session)).stderr).to.include("no longer at");
    expect(contents()).to.deep.equal(["new\n", "new\n"]);
    expect((await there.pipe("/diff\n", "--plain")).stderr)
      .to.include("+new")
      .and.not.include(annal.cwd);
    await there.pipe("/undo\n", "--plain");
    expect(contents()).to.deep.equal(["new\n", "old\n"]);
    await there.pipe("/redo\n", "--plain");
    expect(contents()).to.deep.equal(["new\n", "new\n"]);
  });

  it("stops a message under an open chat, and says why once", async () => {
    const { server, annal } = await served();
    const terminal = await TestTerminal.open(annal, { columns: 200 });
    renameSync(annal.cwd, join(scratch(), "moved"));
    terminal.send("hello");
    await terminal.shows("was moved or removed; put it back", "› hello");
    expect(terminal.text.split("was moved or removed")).to.have.length(2);
    expect(terminal.text).not.to.include("ENOENT");
    expect(server.requests).to.deep.equal([]);
  });
});
