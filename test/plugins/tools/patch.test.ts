import { chmodSync, readdirSync, statSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect } from "chai";
import protectedFiles from "../../../plugins/tools/files/guard.ts";
import { AFTER, BEFORE, beforeFileCalls, PATCH, treeOf } from "../../support/project.ts";
import { scratch, writeFiles } from "../../support/scratch.ts";
import { openTools } from "./open-tools.ts";
import { slowIt } from "../../support/size.ts";

const of = (...changes: object[]) => ({ changes });
const diskFull = () => Object.assign(new Error("ENOSPC"), { code: "ENOSPC", errno: -28 });

describe("patch", () => {
  it("is approved as one diff, and then applied", async () => {
    const chat = await openTools(BEFORE, { flags: { mode: "approve" }, attended: true });
    const used = chat.use("patch", PATCH);
    const { id, detail } = await chat.question();
    expect(detail!.text.split("\n").filter((line) => /^[-+]/.test(line))).to.deep.equal(
      [
        ["--- a/a", "+++ b/a", "-one", "+ONE"],
        ["--- /dev/null", "+++ b/new/deep/file", "+fresh"],
        ["--- a/gone", "+++ /dev/null", "-old"],
        ["--- a/from", "+++ b/to"],
        ["--- a/b", "+++ b/b", "-two", "+TWO"],
      ].flat(),
    );
    expect(treeOf(chat.cwd)).to.deep.equal(BEFORE);
    await chat.client.answer({ question: id, choice: "yes" });
    expect(await used).to.include({ outcome: "done", diff: detail!.text });
    expect(treeOf(chat.cwd)).to.deep.equal(AFTER);
    expect(readdirSync(join(chat.home, "changes"))).to.be.empty;
  });

  it("applies changes in order, and keeps bytes, CRLF, the BOM and the mode", async () => {
    const { cwd, ok } = await openTools({ a: Buffer.from("\xef\xbb\xbfcaf\xe9\r\nx=1\r\n", "latin1"), b: "\0b" });
    chmodSync(join(cwd, "a"), 0o751);
    await ok(
      "patch",
      of(
        { action: "edit", path: "a", old: "x=1\n", new: "x=2\ny=1\n", content: "", to: "" },
        { action: "move", path: "a", to: "spare", all: false },
        { action: "move", path: "b", to: "a" },
        { action: "move", path: "spare", to: "b" },
        { action: "edit", path: "./b", old: "y=1", new: "y=2" },
        { action: "add", path: "empty", content: "" },
      ),
    );
    expect(treeOf(cwd)).to.deep.equal({ a: "\0b", b: "\xef\xbb\xbfcaf\xe9\r\nx=2\r\ny=2\r\n", empty: "" });
    expect(statSync(join(cwd, "b")).mode & 0o777).to.equal(0o751);
  });

  slowIt("names every problem at once, and changes nothing", async () => {
    const { cwd, fails } = await openTools({ ...BEFORE, "folder/x": "" });
    const text = await fails(
      "patch",
      of(
        { action: "delete", path: "gone" },
        { action: "edit", path: "a", old: "once", new: "x" },
        { action: "edit", path: "a", old: "x", new: "y" },
        { action: "add", path: "b", content: "" },
        { action: "edit", path: "gone", old: "old", new: "x" },
      ),
    );
    expect(text.match(/^Change \d/gm)).to.deep.equal(["Change 2", "Change 4", "Change 5"]);
    expect(text).to.include("1\tone").and.include("already exists").and.include("No file was changed");
    const refusals: [string, ...object[]][] = [
      ["move needs to", { action: "move", path: "a" }],
      ["edit needs new", { action: "edit", path: "a", old: "one" }],
      ["takes no to", { action: "edit", path: "a", old: "one", new: "1", to: "c" }],
      ["b already exists", { action: "move", path: "a", to: "b" }],
      ["onto itself", { action: "move", path: "a", to: "./a" }],
      ["is a folder", { action: "delete", path: "folder" }],
      ["does not exist", { action: "delete", path: "none" }],
      ["cannot both be files", { action: "add", path: "x", content: "" }, { action: "move", path: "a", to: "x/y" }],
      ["destroy the secret", { action: "add", path: "x", content: "[masked credential]" }],
    ];
    for (const [words, ...changes] of refusals) expect(await fails("patch", { changes })).to.include(words);
    expect(treeOf(cwd)).to.deep.equal({ ...BEFORE, "folder/x": "" });
  });

  slowIt("has no way out of the working directory", async () => {
    const around = scratch({ "in/a": "one\n", "out/secret": "one\n" });
    const cwd = join(around, "in");
    const links = { folder: "../out", file: "../out/secret", dangling: "../out/none", inner: "a" };
    for (const [name, target] of Object.entries(links)) symlinkSync(target, join(cwd, name));
    const untouched = treeOf(around);
    const { fails } = await openTools({}, { cwd });
    for (const path of ["../out/secret", join(around, "out/new"), "folder/secret", "file", "dangling"]) {
      const changes = [
        { action: "add", path, content: "x" },
        { action: "edit", path, old: "one", new: "x" },
        { action: "delete", path },
        { action: "move", path, to: "here" },
        { action: "move", path: "a", to: path },
      ];
      for (const change of changes) expect(await fails("patch", of(change))).to.include("outside the working");
    }
    expect(await fails("patch", of({ action: "delete", path: "inner" }))).to.include("symbolic link");
    expect(await fails("patch", of({ action: "move", path: "inner", to: "x/y" }))).to.include("symbolic link");
    expect(treeOf(around)).to.deep.equal(untouched);
  });

  it("tells the guards of both ends of a move", async () => {
    const { use } = await openTools({ a: "" }, { flags: { mode: "review" }, plugins: { protectedFiles } });
    for (const to of [".git/hooks/pre-commit", "package.json"]) {
      expect(await use("patch", of({ action: "move", path: "a", to }))).to.include({ outcome: "denied" });
    }
  });

  for (const trouble of ["a full disk", "a cancel"]) {
    slowIt(`changes nothing after ${trouble} at any point`, async () => {
      const chat = await openTools(BEFORE);
      let countdown = Infinity;
      beforeFileCalls((name, [path]) => {
        if (!path!.startsWith(chat.cwd) || name === "rm" || name === "link" || countdown-- !== 0) return undefined;
        if (trouble === "a cancel") return chat.client.cancel();
        throw diskFull();
      });
      let point = 0;
      for (; ; point++) {
        countdown = point;
        chat.model.steps = [];
        const { outcome, text } = await chat.use("patch", PATCH);
        if (outcome === "done") break;
        expect(outcome).to.equal(trouble === "a cancel" ? "cancelled" : "failed");
        expect(text).to.include("No file was changed");
        expect(treeOf(chat.cwd)).to.deep.equal(BEFORE);
      }
      expect(point).to.be.above(6);
      expect(treeOf(chat.cwd)).to.deep.equal(AFTER);
    });
  }

  it("gives way to a change that is made while it is applied", async () => {
    const { cwd, fails } = await openTools(BEFORE);
    beforeFileCalls((name, [, to]) => name === "rename" && to === join(cwd, "a") && writeFiles(cwd, { b: "mine\n" }));
    expect(await fails("patch", PATCH)).to.include("b was changed by something else");
    expect(treeOf(cwd)).to.deep.equal({ ...BEFORE, b: "mine\n" });
  });

  it("can be taken back on a disk that has no hard links", async () => {
    const { cwd, fails } = await openTools(BEFORE);
    beforeFileCalls((name, [, to]) => {
      if (name === "link" || to === join(cwd, "b")) throw diskFull();
    });
    expect(await fails("patch", PATCH)).to.include("b cannot be used: the disk is full");
    expect(treeOf(cwd)).to.deep.equal(BEFORE);
  });
});
