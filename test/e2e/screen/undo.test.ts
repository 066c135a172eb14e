import { expect } from "chai";
import { call } from "../../support/anthropic-server.ts";
import { BEFORE, PATCH, treeOf } from "../../support/project.ts";
import { writeFiles } from "../../support/scratch.ts";
import { served } from "../../support/served.ts";
import { ctrl, KEYS, TestTerminal } from "../../support/terminal.ts";

describe("a patch on the screen", () => {
  it("is approved and shown by file, and /undo asks before it loses a line", async () => {
    const { server, annal } = await served(BEFORE);
    server.will(call("patch", PATCH), "Patched.");
    const terminal = await TestTerminal.open(annal, { args: ["--mode", "approve"], columns: 120, rows: 50 });
    terminal.send("patch it");
    await terminal.shows("[1] yes", "new/deep/file (new)", "gone (deleted)", "from → to", "+ TWO");
    await terminal.choose("yes");
    await terminal.shows("Patched.", "✓ patch a, new/deep/file, gone, from, b  +3 -3", "gone (deleted)");

    terminal.send("/diff");
    await terminal.shows(/^ Diff ━/, "Edits to 6 paths in the turn", "from → to");
    terminal.type(ctrl("x"), "z", KEYS.escape);
    await terminal.shows("Diff ─", "Say what to do");
    writeFiles(annal.cwd, { b: "mine\n" });
    terminal.send("/undo");
    await terminal.shows("/undo would lose other changes to b", "- mine", "[2] Leave these files");
    expect(terminal.text).not.to.include("cancel the turn");
    await terminal.choose("Leave these files");
    await terminal.shows("Undid the file edits", "Left alone b.", "note for the model", "There are no file edits");
    expect(terminal.text.split("Left alone b.")).to.have.length(2);
    expect(terminal.text).not.to.include("for the model: The user ran /undo");
    expect(treeOf(annal.cwd)).to.deep.equal({ ...BEFORE, b: "mine\n" });
    terminal.send("/redo");
    await terminal.shows("Redid the file edits", "Edits to 5 paths in the turn");

    terminal.resize(80, 24);
    await terminal.shows(/~\$[\d.]+ *\n.*$/);
    terminal.send("/diff");
    await terminal.shows(/^ Diff ━/);
    terminal.type(KEYS.escape);
    await terminal.shows("Say what to do");
    expect(terminal.text).not.to.include("Diff ─");
  });

  it("lets a message dismiss /undo's question, and shows /diff whole during a turn", async () => {
    const { server, annal } = await served(BEFORE);
    server.will(call("patch", PATCH), "Patched.", call("shell", { command: "touch later" }));
    const terminal = await TestTerminal.open(annal, { args: ["--mode", "approve"], columns: 80, rows: 24 });
    terminal.send("patch it");
    await terminal.shows("[1] yes");
    await terminal.choose("yes");
    await terminal.shows("Patched.", "Say what to do");
    writeFiles(annal.cwd, { b: "mine\n" });
    terminal.send("/undo");
    await terminal.shows("[1] Cancel");
    terminal.send("go on");
    await terminal.shows("A turn began, so /undo changed no file", "touch later", "[1] yes");
    terminal.send("/diff");
    await terminal.shows(/^ Diff ━/);
  });
});

describe("a command on the screen", () => {
  it("shows its output and its diff, and /rewind picks the message to go back to", async () => {
    const { server, annal } = await served(BEFORE);
    server.will(call("shell", { command: "echo 1 > a; echo printed$((6 * 7))" }), "First.");
    server.will(call("edit", { path: "b", old: "two", new: "2" }), "Second.");
    const terminal = await TestTerminal.open(annal, { args: ["--mode", "auto"], columns: 100, rows: 40 });
    terminal.send("change a");
    await terminal.shows("First.", "+1 -1", /printed42 .*\n +a .*\n +1 - one .*\n +1 \+ 1 /);
    terminal.send("change b");
    await terminal.shows("Second.", "Say what to do");
    terminal.send("/rewind");
    await terminal.shows("Rewind the files to before", /change b .* 1 file/, /change a .* 2 files/);
    terminal.type(KEYS.enter);
    await terminal.shows("Rewound to before message 4");
    expect(treeOf(annal.cwd)).to.deep.equal({ ...BEFORE, a: "1\n" });
  });
});
