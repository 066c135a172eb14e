import { utimesSync } from "node:fs";
import { join } from "node:path";
import { expect } from "chai";
import delegate from "../../../plugins/tools/delegate.ts";
import { treeOf } from "../../support/project.ts";
import { writeFiles } from "../../support/scratch.ts";
import { call } from "../../support/scripted.ts";
import { openTools } from "./open-tools.ts";
import { slowIt } from "../../support/size.ts";

const STALE = "has changed since you last read it";
const write = { path: "a", content: "new\n" };

describe("a file that has changed since the agent read it", () => {
  it("is neither replaced nor deleted until it is read again, across a restart", async () => {
    const first = await openTools({ a: "x=1\n" });
    await first.ok("read", { path: "a" });
    await first.client.close();
    writeFiles(first.cwd, { a: "x=1\nmine\n" });
    const { cwd, ok, fails } = await openTools({}, first.options);
    expect(await fails("write", write)).to.include(STALE);
    expect(await fails("write", write)).to.include(STALE);
    expect(await fails("patch", { changes: [{ action: "delete", path: "a" }] })).to.include(STALE);
    expect(await fails("read", { path: "a", offset: 9 })).to.include("ends at");
    expect(await fails("write", write)).to.include(STALE);
    expect(treeOf(cwd)).to.deep.equal({ a: "x=1\nmine\n" });
    await ok("read", { path: "a" });
    await ok("write", write);
  });

  it("may be edited and moved, which keeps the change and leaves it unseen", async () => {
    const { cwd, ok, fails } = await openTools({ a: "x=1\n" });
    await ok("read", { path: "a" });
    writeFiles(cwd, { a: "x=1\nmine\n" });
    expect(await fails("edit", { path: "a", old: "x=0", new: "" })).to.include(STALE);
    expect(await ok("edit", { path: "a", old: "x=1", new: "x=2" })).to.include("has other changes");
    await ok("patch", { changes: [{ action: "move", path: "a", to: "b" }] });
    expect(await fails("write", { ...write, path: "b" })).to.include(STALE);
    expect(treeOf(cwd)).to.deep.equal({ b: "x=2\nmine\n" });
  });

  slowIt("is told by content, and the agent's own edits do not count", async () => {
    const { cwd, ok, fails } = await openTools({ a: "x=1\n", binary: "\0" });
    expect(await ok("write", { path: "a", content: "x=2\n" })).to.include("that you had not read");
    expect(await ok("edit", { path: "a", old: "2", new: "3" })).not.to.include("other changes");
    utimesSync(join(cwd, "a"), 1, 1);
    expect(await ok("write", write)).to.equal("Replaced a (4 bytes).");
    await ok("shell", { command: "echo more >> a" });
    expect(await fails("write", write)).to.include(STALE);
    await ok("shell", { command: "rm a" });
    await ok("write", write);

    writeFiles(cwd, { a: "\0" });
    expect(await fails("write", write)).to.include(STALE);
    expect(await fails("read", { path: "a" })).to.include("is binary");
    await ok("write", write);
  });

  for (const before of [{ a: "old\n" }, {}] as Record<string, string>[]) {
    it(`is not overwritten if it was ${before.a ? "changed" : "created"} during the approval`, async () => {
      const chat = await openTools(before, { flags: { mode: "approve" }, attended: true });
      const failed = chat.fails("write", write);
      const { id } = await chat.question();
      writeFiles(chat.cwd, { a: "mine\n" });
      await chat.client.answer({ question: id, choice: "yes" });
      expect(await failed).to.include(STALE);
      expect(treeOf(chat.cwd)).to.deep.equal({ a: "mine\n" });
    });
  }

  it("binds a child by what its parent read, and the parent by what the child wrote", async () => {
    const { cwd, model, say, ok, fails } = await openTools({ a: "x=1\n" }, { plugins: { delegate } });
    await ok("read", { path: "a" });
    writeFiles(cwd, { a: "mine\n" });
    const child = [call("write", write), call("read", { path: "a" }), call("write", write), "written"];
    model.will(call("delegate", { task: "write it" }), ...child);
    await say("go");
    expect(JSON.stringify(model.requests.at(-2)!.entries)).to.include(STALE);
    expect(treeOf(cwd)).to.deep.equal({ a: "new\n" });
    expect(await fails("write", { path: "a", content: "parent\n" })).to.include(STALE);
  });
});

describe("the answer to a call that cannot work", () => {
  it("names the likely cause", async () => {
    const { fails } = await openTools({
      a: "const limit = 20;\n",
      wide: Buffer.from("\ufeffhi", "utf16le"),
      image: Buffer.from("89504e470d0a1a0a00", "hex"),
    });
    const miss = (old: string) => fails("edit", { path: "a", old, new: "limit = 20" });
    expect(await miss("limit = 10")).to.include("new is already there, at line 1");
    expect(await miss("1\tconst limit")).to.include("Leave out the line numbers");
    expect(await fails("read", { path: "wide" })).to.include("iconv -f UTF-16");
    expect(await fails("edit", { path: "image", old: "P", new: "" })).to.include("9 bytes, starting with hex 89504e47");
  });
});
