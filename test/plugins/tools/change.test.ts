import { chmodSync, chownSync, existsSync, lstatSync, readFileSync, statSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect } from "chai";
import { applyPatch } from "diff";
import { hunksOf } from "../../../plugins/tools/files/diff.ts";
import { writeFiles } from "../../support/scratch.ts";
import { openTools } from "./open-tools.ts";
import { slowIt } from "../../support/size.ts";

const bytes = (text: string) => Buffer.from(text, "latin1");
const contentOf = (cwd: string, name = "a") => readFileSync(join(cwd, name), "latin1");

describe("write", () => {
  it("creates a file and its folders, and returns the diff", async () => {
    const { cwd, use } = await openTools();
    const { diff } = await use("write", { path: "x/y/a", content: "hi\n" });
    expect(contentOf(cwd, "x/y/a")).to.equal("hi\n");
    expect(diff).to.equal("--- /dev/null\n+++ b/x/y/a\n@@ -0,0 +1,1 @@\n+hi\n");
  });

  it("writes through a link, and keeps mode and owner", async () => {
    const { cwd, ok } = await openTools({ a: "old" });
    const path = join(cwd, "a");
    if (process.getuid!() === 0) chownSync(path, 1234, 1234);
    chmodSync(path, 0o775);
    const { mode, uid, gid } = statSync(path);
    symlinkSync("a", join(cwd, "link"));
    symlinkSync("b", join(cwd, "dangling"));
    for (const link of ["link", "dangling"]) {
      await ok("write", { path: link, content: "new" });
      expect(lstatSync(join(cwd, link)).isSymbolicLink()).to.equal(true);
    }
    expect([contentOf(cwd), contentOf(cwd, "b")]).to.deep.equal(["new", "new"]);
    expect(statSync(path)).to.include({ mode, uid, gid });
  });

  it("refuses what it cannot save as asked", async () => {
    const { cwd, fails } = await openTools({ a: "old", "folder/b": "", big: Buffer.alloc(10_000_001, "x") });
    chmodSync(join(cwd, "a"), 0o444);
    expect(await fails("write", { path: "a", content: "new" })).to.include("read-only");
    expect(await fails("edit", { path: "a", old: "old", new: "new" })).to.include("read-only");
    expect(await fails("write", { path: "folder", content: "" })).to.include("is a folder");
    expect(await fails("write", { path: "new/", content: "" })).to.include("names a folder");
    expect(await fails("write", { path: "new", content: "\ud800" })).to.include("surrogate");
    expect(await fails("edit", { path: "big", old: "x", new: "y" })).to.include("10,000,000 bytes");
    expect(contentOf(cwd)).to.equal("old");
    expect(existsSync(join(cwd, "new"))).to.equal(false);
  });

  slowIt("never saves the label of a masked credential in place of the key", async () => {
    const key = "made-up-key-0123456789";
    const { cwd, model, ok, fails } = await openTools({ a: `KEY=${key}\nx=1\n`, doc: "[masked credential]\n" });
    model.mask(key);
    expect(await ok("read", { path: "a" })).to.include("KEY=[masked credential]");
    expect(await fails("write", { path: "a", content: "KEY=[masked credential]\n" })).to.include("destroy");
    expect(await fails("edit", { path: "a", old: "x=1", new: "[masked credential]" })).to.include("destroy");
    expect(await fails("edit", { path: "a", old: "KEY=[masked credential]", new: "" })).to.include("stands for");
    expect(contentOf(cwd)).to.equal(`KEY=${key}\nx=1\n`);
    await ok("write", { path: "doc", content: "See [masked credential]\n" });
  });
});

describe("edit", () => {
  const BOM = "\xef\xbb\xbf";
  const cases = [
    ["keeps a byte that is not UTF-8", "caf\xe9\nx=1\n", "x=1", "x=2", "caf\xe9\nx=2\n"],
    ["keeps CRLF and the BOM", `${BOM}a\r\nb\r\n`, "a\nb\n", "a\nc\nb\n", `${BOM}a\r\nc\r\nb\r\n`],
    ["adds CRLF lines after a last line with no ending", "a\r\nb", "b", "b\nc", "a\r\nb\r\nc"],
    ["takes the whole CRLF when old begins at one", "a\r\nb\r\n", "\nb", "", "a\r\n"],
    ["takes CRLF from the model too", "a\r\nb\r\n", "a\r\nb", "b\r\na", "b\r\na\r\n"],
    ["leaves mixed endings alone", "a\r\nb\nc\r\nd\n", "b", "b\nx", "a\r\nb\nx\nc\r\nd\n"],
    ["takes $& literally", "a b", "a", "$& $1 $$", "$& $1 $$ b"],
    ["writes UTF-8", "\xc3\xa9=1", "é", "ü", "\xc3\xbc=1"],
  ] as const;
  for (const [title, before, old, replacement, after] of cases) {
    it(title, async () => {
      const { cwd, ok } = await openTools({ a: bytes(before) });
      chmodSync(join(cwd, "a"), 0o751);
      await ok("edit", { path: "a", old, new: replacement });
      expect(contentOf(cwd)).to.equal(after);
      expect(statSync(join(cwd, "a")).mode & 0o777).to.equal(0o751);
    });
  }

  it("names several matches, and replaces them all on request", async () => {
    const { cwd, ok, fails } = await openTools({ a: "x\r\nyyy\nx\n" });
    expect(await fails("edit", { path: "a", old: "x", new: "z" })).to.include("2 times in a, at lines 1, 3");
    expect(await fails("edit", { path: "a", old: "yy", new: "z" })).to.include("2 times in a, at line 2");
    expect(await ok("edit", { path: "a", old: "x", new: "1\n2", all: true })).to.include("2 matches");
    expect(contentOf(cwd)).to.equal("1\r\n2\r\nyyy\n1\n2\n");
  });

  it("gives the nearest text when nothing matches", async () => {
    const { fails } = await openTools({ a: "// top\nfunction sum(a, b) {\n\treturn a + b;\n}\n" });
    const miss = (old: string) => fails("edit", { path: "a", old, new: "" });
    expect(await miss("function sum(a, b) {\n  return a + b;")).to.include(
      "2\tfunction sum(a, b) {\n3\t\treturn a + b;",
    );
    expect(await miss("return a - b;")).to.match(/:\n3\t\treturn a \+ b;$/);
    expect(await miss("zzzz")).to.include("Nothing is near");
  });

  it("refuses an edit that is empty, would mix encodings or would grow too large", async () => {
    const { cwd, fails } = await openTools({ a: bytes("caf\xe9\n"), binary: "a\0", many: "x".repeat(10_000) });
    expect(await fails("edit", { path: "a", old: "", new: "x" })).to.include("old is empty");
    expect(await fails("edit", { path: "a", old: "c", new: "c" })).to.include("the same");
    expect(await fails("edit", { path: "a", old: "c", new: "ç" })).to.include("not UTF-8");
    expect(await fails("edit", { path: "a", old: "caf\ufffd", new: "x" })).to.include("stands for a byte");
    expect(await fails("edit", { path: "binary", old: "a", new: "b" })).to.include("binary");
    expect(await fails("edit", { path: "none", old: "a", new: "b" })).to.include("does not exist");
    expect(await fails("edit", { path: "many", old: "x", new: "y".repeat(2000), all: true })).to.include("up to");
    expect(contentOf(cwd)).to.equal("caf\xe9\n");
  });

  it("shows a diff for approval, and keeps what the user changed meanwhile", async () => {
    const chat = await openTools({ a: "x=1\n" }, { flags: { mode: "approve" }, attended: true });
    expect(await chat.fails("edit", { path: "a", old: "nothing", new: "" })).to.include("not found");
    expect(await chat.events("approval.requested")).to.deep.equal([]);

    const edited = chat.ok("edit", { path: "a", old: "x=1", new: "x=2" });
    const { id, detail } = await chat.question();
    expect(detail).to.deep.equal({ format: "diff", text: "--- a/a\n+++ b/a\n@@ -1,1 +1,1 @@\n-x=1\n+x=2\n" });
    expect(contentOf(chat.cwd)).to.equal("x=1\n");
    writeFiles(chat.cwd, { a: "x=1\nmine\n" });
    await chat.client.answer({ question: id, choice: "yes" });
    await edited;
    expect(contentOf(chat.cwd)).to.equal("x=2\nmine\n");
  });
});

describe("the diff of a change", () => {
  const lines = (prefix: string, count: number) => Array.from({ length: count }, (_, at) => prefix + at).join("\n");

  it("is short for a small change to a long file", async () => {
    const before = lines("", 100_000);
    const diff = await hunksOf(before, before.replace("\n70000\n", "\nx\n"));
    expect(diff).to.include("@@ -69998,7 +69998,7 @@\n 69997\n 69998\n 69999\n-70000\n+x\n");
  });

  it("still applies when the sides are too far apart to compare", async () => {
    const [before, after] = ["a", "b"].map((prefix) => `${lines("same", 10)}\n${lines(prefix, 20_000)}`);
    expect(applyPatch(before!, await hunksOf(before!, after!))).to.equal(after);
  });

  it("says how much it leaves out of a huge change", async () => {
    expect(await hunksOf("", lines("", 60_000))).to.match(/\+49999\n\[10,000 more "\+" lines/);
  });
});
