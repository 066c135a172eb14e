import { chmodSync, readFileSync, renameSync, rmSync, statSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect } from "chai";
import { Home, sha256 } from "../../../core/index.ts";
import delegate from "../../../plugins/tools/delegate.ts";
import files from "../../../plugins/tools/files/index.ts";
import { KEPT } from "../../../plugins/tools/files/stacks.ts";
import { merge } from "../../../plugins/tools/files/merge.ts";
import { bodies, latch, rejection } from "../../support/drive.ts";
import { AFTER, BEFORE, beforeFileCalls, PATCH, treeOf } from "../../support/project.ts";
import { afterTest, filesBelow, scratch, until, writeFiles } from "../../support/scratch.ts";
import { call, textOf } from "../../support/scripted.ts";
import { carry } from "../../support/travel.ts";
import { openUndo as open, repairCurrent } from "./open-tools.ts";
import { slowIt } from "../../support/size.ts";

const edit = (old: string, replacement: string, path = "a") => call("edit", { path, old, new: replacement });
const write = (path: string, content: string) => call("write", { path, content });

describe("/undo and /redo", () => {
  it("go back and forth turn by turn, outside any repository and across a restart", async () => {
    const first = await open(BEFORE);
    for (const name of ["gone", "from"]) chmodSync(join(first.cwd, name), 0o751);
    await first.turn(call("patch", PATCH));
    await first.turn(edit("ONE", "1"), edit("1", "2"), write("new/more", "x"));
    await first.say("thanks");
    await first.client.close();

    const { cwd, run, tree, say, model } = await open({}, first.options);
    const modeOf = (name: string) => statSync(join(cwd, name)).mode & 0o777;
    expect(await run("undo"))
      .to.include("Restored a. Removed new/more.")
      .and.include("shell commands");
    expect(tree()).to.deep.equal(AFTER);
    await run("undo");
    expect(tree()).to.deep.equal(BEFORE);
    expect([modeOf("gone"), modeOf("from")]).to.deep.equal([0o751, 0o751]);
    expect(await run("undo")).to.include("no file edits");
    await say("what now?");
    expect(textOf(model.last)).to.include("The user ran /undo").and.include("Removed new/more");

    await run("redo");
    expect([tree(), modeOf("to")]).to.deep.equal([AFTER, 0o751]);
    await run("redo");
    expect(tree()).to.deep.equal({ ...AFTER, a: "2\n", "new/more": "x" });
    expect(await run("redo")).to.include("nothing to redo");
    for (const name of ["undo", "undo"]) await run(name);
    expect(tree()).to.deep.equal(BEFORE);
  });

  it("end what can be redone at a new edit", async () => {
    const { run, turn } = await open(BEFORE);
    await turn(edit("one", "1"));
    await run("undo");
    await turn(edit("two", "2", "b"));
    expect(await run("redo")).to.include("nothing to redo");
  });

  it("turn a folder back into a file, and keep a folder that holds something else", async () => {
    const { cwd, run, tree, turn } = await open({ a: "file\n" });
    await turn(call("patch", { changes: [{ action: "delete", path: "a" }] }), write("a/b", "b"), write("c/d", "d"));
    writeFiles(cwd, { "c/mine": "mine" });
    await run("undo");
    expect(tree()).to.deep.equal({ a: "file\n", "c/mine": "mine" });
    await run("redo");
    expect(tree()).to.deep.equal({ "a/b": "b", "c/d": "d", "c/mine": "mine" });
  });

  it("keep a line and a mode that the user set afterwards, and a line added between two edits", async () => {
    const { cwd, run, tree, turn } = await open({ a: Buffer.from("x=1\r\ncaf\xe9\r\ny=1\r\n", "latin1") });
    const addLine = (line: string) => writeFiles(cwd, { a: Buffer.from(`${tree().a}${line}\r\n`, "latin1") });
    await turn(edit("x=1", "x=2"), () => (addLine("during"), edit("y=1", "y=2")));
    addLine("after");
    chmodSync(join(cwd, "a"), 0o700);
    expect(await run("undo")).to.include("Other changes were kept in a");
    expect(tree()).to.deep.equal({ a: "x=1\r\ncaf\xe9\r\ny=1\r\nduring\r\nafter\r\n" });
    addLine("later");
    await run("redo");
    expect(tree()).to.deep.equal({ a: "x=2\r\ncaf\xe9\r\ny=2\r\nduring\r\nafter\r\nlater\r\n" });
    expect(statSync(join(cwd, "a")).mode & 0o777).to.equal(0o700);
  });

  const edited = { a: "mine\n", b: "2\n", made: "new\nmine\n" };
  const choices = { Cancel: edited, Leave: { ...edited, b: "two\n" }, Overwrite: { a: "one\n", b: "two\n" } };
  for (const [choice, expected] of Object.entries(choices)) {
    it(`ask before they lose the user's lines: ${choice}`, async () => {
      const chat = await open({ a: "one\n", b: "two\n" }, { attended: true });
      await chat.turn(edit("one", "1"), edit("two", "2", "b"), write("made", "new\n"));
      writeFiles(chat.cwd, edited);
      const undone = chat.run("undo");
      const { title, detail } = await chat.question();
      expect([title, detail!.text].join()).to.include("a, made").and.include("-mine");
      await chat.answer(choice);
      await undone;
      expect(chat.tree()).to.deep.equal(expected);
      await chat.run("redo");
      expect(chat.tree()).to.deep.equal(edited);
    });
  }

  it("ask again if the file changes during the question, and refuse with nobody to ask", async () => {
    const chat = await open(BEFORE, { attended: true });
    await chat.turn(edit("one", "1"));
    writeFiles(chat.cwd, { a: "mine\n" });
    const refused = rejection(chat.run("undo"));
    await chat.question();
    writeFiles(chat.cwd, { a: "more\n" });
    await chat.answer("Overwrite");
    expect((await chat.question()).detail!.text).to.include("-more");
    await chat.client.attend({ attended: false });
    expect((await refused).message).to.include("No file was changed");
    expect(chat.tree().a).to.equal("more\n");
  });

  it("change nothing if one file cannot be put back", async () => {
    const { cwd, run, tree, turn } = await open(BEFORE);
    await turn(call("patch", PATCH));
    const stop = beforeFileCalls((_name, [, to]) => {
      if (to === join(cwd, "b")) throw new Error("The disk failed.");
    });
    expect((await rejection(run("undo"))).message).to.equal("The disk failed. No file was changed.");
    expect(tree()).to.deep.equal(AFTER);
    stop();
    await run("undo");
    expect(tree()).to.deep.equal(BEFORE);
  });

  it("are refused during a turn", async () => {
    const { run, tree, turn, model } = await open(BEFORE);
    const released = latch<string>();
    const running = turn(edit("one", "1"), () => released.opened);
    await until(() => model.requests.length === 2);
    expect((await rejection(run("undo"))).message).to.include("A turn is open");
    released.open("done");
    await running;
    expect(tree().a).to.equal("1\n");
  });

  it("take back the edits of children and their children with the turn", async () => {
    const { run, tree, turn, diff } = await open(BEFORE, { plugins: { delegate } });
    const task = () => call("delegate", { task: "help" });
    await turn(edit("one", "1"), task(), edit("1", "2"), task(), write("c/d", "x"), "inner", "outer");
    expect(await diff())
      .to.include("-one\n+2\n")
      .and.include("+++ b/c/d");
    await run("undo");
    expect(tree()).to.deep.equal(BEFORE);
  });

  it("never follow a link that has appeared since", async () => {
    const chat = await open({ "sub/a": "one\n" }, { attended: true });
    await chat.turn(edit("one", "1", "sub/a"), write("sub/new/b", "b"));
    const outside = join(scratch(), "sub");
    renameSync(join(chat.cwd, "sub"), outside);
    symlinkSync(outside, join(chat.cwd, "sub"));
    rmSync(join(outside, "new/b"));
    const undone = chat.run("undo");
    expect((await chat.question()).choices).to.have.length(2);
    await chat.answer("Leave");
    expect(await undone).to.include("Left alone sub/a");
    expect(treeOf(outside)).to.deep.equal({ a: "1\n", new: null });
  });

  it("do nothing from another directory, or from a copy of the journal", async () => {
    const first = await open(BEFORE);
    await first.turn(edit("one", "1"));
    const copy = await carry(first, { plugins: { files } });
    writeFiles(copy.cwd, { a: "1\n" });
    expect((await copy.client.command({ name: "undo", args: "" })).text).to.include("no file edits");
    await first.client.close();

    const cwd = scratch({ a: "1\n" });
    await new Home(first.home).setCurrent(cwd, first.client.session);
    const elsewhere = await open({}, { home: first.home, cwd });
    expect((await rejection(elsewhere.run("undo"))).message).to.include(`made in ${first.cwd}`);
    expect([first.cwd, copy.cwd, cwd].map((each) => treeOf(each).a)).to.deep.equal(["1\n", "1\n", "1\n"]);
  });

  it("reach the edits from before a repair, and later ones", async () => {
    const first = await open(BEFORE);
    await first.turn(edit("one", "1"));
    await first.client.close();
    await repairCurrent(first);
    const { run, turn, tree } = await open({}, first.options);
    await turn(edit("1", "2"));
    await run("undo");
    expect(tree().a).to.equal("1\n");
    await run("undo");
    expect(tree()).to.deep.equal(BEFORE);
    expect(await run("undo")).to.include("no file edits");
  });

  it("journal only digests, and keep the old bytes sealed", async () => {
    const secret = "a line that is far from the edit";
    const before = `${secret}\n${"\n".repeat(9)}x=1\n`;
    const chat = await open({ a: before });
    await chat.turn(edit("x=1", "x=2"));
    const digests = { before: sha256(before), after: sha256(chat.tree().a!) };
    expect(await bodies(chat, "plugin:files:changed")).to.deep.equal([{ files: [{ path: "a", ...digests }] }]);
    await chat.run("undo");
    expect(JSON.stringify(await chat.events())).not.to.include(secret);
    await chat.client.close();
    const stored = filesBelow(chat.home).map((path) => readFileSync(path, "latin1"));
    expect(stored.join()).not.to.include(secret);
  });

  slowIt("keep whole turns within their bounds, and free the rest", async () => {
    const real = { ...KEPT };
    afterTest(() => Object.assign(KEPT, real));
    Object.assign(KEPT, { turns: 2, bytes: 100 });
    const { host, run, tree, turn } = await open({ a: "0" });
    for (const content of ["1", "2", "3"]) await turn(write("a", content));
    for (const name of ["undo", "undo", "undo"]) await run(name);
    expect(tree()).to.deep.equal({ a: "1" });
    for (const name of ["undo", "diff"]) expect(await run(name)).to.include("latest 2 turns");
    await turn(write("b", "b".repeat(60)), write("c", "c".repeat(60)), write("d", "d"));
    expect(await run("undo")).to.include("more than is kept");
    const { store } = host.contextFor("files", { cwd: "", flags: {}, attended: false }, host.signal);
    for (const content of ["0", "1", "2", "3", "b".repeat(60), "d"]) {
      expect(await store.get(`bytes ${sha256(content)}`)).to.equal(undefined);
    }
    for (const name of ["e", "f", "g"]) await turn(write(name, name));
    for (const name of ["undo", "undo"]) await run(name);
    expect(await run("undo")).to.include("latest 2 turns");
  });
});

describe("/diff", () => {
  slowIt("shows the last turn that changed files, or all, and never the user's own lines as the agent's", async () => {
    const { cwd, run, turn, say, diff } = await open(BEFORE);
    expect(await run("diff")).to.include("no file edits");
    await turn(call("patch", PATCH));
    writeFiles(cwd, { b: "TWO\nmine\n" });
    await turn(edit("ONE", "1"), edit("TWO", "2", "b"));
    await say("thanks");
    const changed = (text: string) => text.match(/^([-+]\w|\+\+\+).*/gm)!.join(" ");
    expect(changed(await diff())).to.equal("+++ b/a -ONE +1 +++ b/b -TWO +2");
    expect(changed(await diff("all"))).to.equal(
      "+++ b/a -one +1 +++ b/b -two +2 +++ /dev/null -old +++ b/new/deep/file +fresh +++ b/to",
    );
    expect((await rejection(run("diff", "x"))).message).to.include("/diff all");
  });
});

describe("merging two changes", () => {
  const cases = [
    ["a\nb\n", "A\nb\n", "a\nB\n", "A\nB\n"],
    ["a\n", "A\n", "x\na\ny\n", "x\nA\ny\n"],
    ["a\nb\nc\n", "a\nc\n", "a\nc\nd\n", "a\nc\nd\n"],
    ["a\n", "A\n", "B\n", undefined],
    ["a\n", "a\nx\n", "a\ny\n", undefined],
    ["a\nb\n", "", "a\nx\nb\n", undefined],
    ["a\n", "A", "a\nx\n", undefined],
    ["\0\na\n", "\0\nA\n", "x\n\0\na\n", undefined],
  ];
  it("keeps both, or says that it cannot", async () => {
    for (const [base, first, second, expected] of cases) {
      for (const sides of [
        [first, second],
        [second, first],
      ]) {
        const merged = await merge(Buffer.from(base!), Buffer.from(sides[0]!), Buffer.from(sides[1]!));
        expect(merged?.toString(), JSON.stringify([base, ...sides])).to.equal(expected);
      }
    }
  });
});
