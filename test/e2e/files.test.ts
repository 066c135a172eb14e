import { join } from "node:path";
import { expect } from "chai";
import { call } from "../support/anthropic-server.ts";
import { AFTER, BEFORE, PATCH, treeOf } from "../support/project.ts";
import { scratch, writeFiles } from "../support/scratch.ts";
import { served } from "../support/served.ts";
import { slowIt } from "../support/size.ts";

/** Makes the program send itself SIGKILL just before it renames a file to a path that matches KILL_AT. */
const KILLER = `
const { promises } = require("node:fs");
const { rename } = promises;
promises.rename = (from, to) => {
  if (new RegExp(process.env.KILL_AT).test(to)) process.kill(process.pid, "SIGKILL");
  return rename(from, to);
};
require("node:module").syncBuiltinESMExports();
`;

async function killedAt(pattern: string, ...args: string[]) {
  const { server, annal } = await served(BEFORE);
  server.will(call("patch", PATCH));
  const killer = join(scratch({ "killer.cjs": KILLER }), "killer.cjs");
  Object.assign(annal.env, { NODE_OPTIONS: `--require ${killer}`, KILL_AT: pattern });
  const { child, finished } = annal.start("run", ...args, "patch it");
  child.stdin.end();
  await finished;
  expect(child.signalCode).to.equal("SIGKILL");
  delete annal.env.NODE_OPTIONS;
  return { server, annal };
}

describe("a SIGKILL during a patch", () => {
  it("leaves nothing if no file was touched yet, and the turn goes on unasked", async () => {
    const { server, annal } = await killedAt("/changes/", "-c");
    const { status, stderr } = await annal.run("run", "-c");
    expect([status, treeOf(annal.cwd)]).to.deep.equal([0, BEFORE]);
    for (const text of [stderr, server.last.text]) expect(text).to.include("No file was changed");
  });

  slowIt("is finished halfway, before a new message is answered, and can be undone", async () => {
    const { server, annal } = await killedAt("/to$", "-c");
    expect(treeOf(annal.cwd)).to.include({ a: "ONE\n", b: "two\n" });
    server.will(() => JSON.stringify(treeOf(annal.cwd)));
    const { status, stderr } = await annal.run("run", "-c", "and now?");
    expect([status, treeOf(annal.cwd)]).to.deep.equal([0, AFTER]);
    for (const text of [stderr, server.agentRequests[1]!.text]) expect(text).to.include("applied in full");
    const seen = (await annal.exported("jsonl")).find(({ kind }) => kind === "talk");
    expect(JSON.parse(seen.text)).to.deep.equal(AFTER);
    await annal.pipe("/undo\n");
    expect(treeOf(annal.cwd)).to.deep.equal(BEFORE);
    expect(server.refused).to.be.empty;
    await annal.ok("verify");
  });

  it("is taken back by the next session if the user has changed a file that was still to come", async () => {
    const { server, annal } = await killedAt("/b$");
    writeFiles(annal.cwd, { b: "mine\n" });
    const { stderr } = await annal.run("run", "hello");
    expect(treeOf(annal.cwd)).to.deep.equal({ ...BEFORE, b: "mine\n" });
    for (const text of [stderr, server.last.text]) expect(text).to.include("No file was changed");
  });

  it("is settled by `annal resolve` too", async () => {
    const { annal } = await killedAt("/to$", "-c");
    expect((await annal.run("resolve", "done")).stderr).to.include("applied in full");
    expect(treeOf(annal.cwd)).to.deep.equal(AFTER);
  });
});

describe("file edits in line mode", () => {
  it("are shown, undone and redone outside any repository, and by a fork", async () => {
    const { server, annal } = await served(BEFORE);
    server.will(call("patch", PATCH));
    const { stdout, stderr } = await annal.pipe("patch it\n/diff\n/undo\nand now?\n");
    expect(stderr).to.include("• patch a, new/deep/file").and.include("── Diff ──").and.include("-one\n+ONE\n");
    expect(stdout).to.include('Undid the file edits of the turn "patch it"');
    expect(server.last.text).to.include("The user ran /undo");
    expect(treeOf(annal.cwd)).to.deep.equal(BEFORE);
    await annal.pipe("/redo\n");
    await annal.ok("fork");
    expect((await annal.pipe("/undo\n")).stdout).to.include("Undid the file edits");
    expect(treeOf(annal.cwd)).to.deep.equal(BEFORE);
    expect(server.refused).to.be.empty;
  });

  it("never lose the user's line without a question", async () => {
    const { server, annal } = await served({ a: "one\n" });
    server.will(call("edit", { path: "a", old: "one", new: "ONE" }), "ok", call("write", { path: "a", content: "" }));
    await annal.ok("run", "-c", "edit it");
    writeFiles(annal.cwd, { a: "ONE\nmine\n" });
    await annal.pipe("empty it\n/undo\n/redo\n/undo\n");
    expect(server.last.results[0]).to.include("has changed since you last read it");
    expect(treeOf(annal.cwd)).to.deep.equal({ a: "one\nmine\n" });

    writeFiles(annal.cwd, { a: "all mine\n" });
    const unanswered = await annal.pipe("/redo\n");
    expect(unanswered.stderr).to.include("would lose other changes to a").and.include("No file was changed");
    expect([unanswered.status, treeOf(annal.cwd)]).to.deep.equal([1, { a: "all mine\n" }]);
    expect((await annal.pipe("/redo\n3\n")).stdout).to.include("Redid");
    expect(treeOf(annal.cwd)).to.deep.equal({ a: "ONE\nmine\n" });
  });
});
