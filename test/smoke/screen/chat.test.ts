import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "chai";
import { call } from "../../support/anthropic-server.ts";
import { Annal } from "../../support/cli.ts";
import { paced } from "../../support/paced.ts";
import { until } from "../../support/scratch.ts";
import { history, isAlive, jsonLines, served } from "../../support/served.ts";
import { slowIt } from "../../support/size.ts";
import { ctrl, KEYS, TestTerminal } from "../../support/terminal.ts";

describe("the chat pane", () => {
  it("opens with no key, has the demo read a file and ask before a command, and is there after a restart", async () => {
    const annal = new Annal({ "README.md": "A real line of the file.\n" });
    const terminal = await TestTerminal.open(annal, { columns: 80, rows: 24 });
    await terminal.shows("Memory", "offline demo", "ANTHROPIC_API_KEY", "Say what to do");
    terminal.send("read README.md");
    await terminal.shows("✓ read README.md", "A real line of the file.", "» read README.md");
    terminal.send("run touch made");
    await terminal.shows("Allow shell?", "[1] yes");
    expect(existsSync(join(annal.cwd, "made"))).to.equal(false);
    await terminal.choose("yes");
    await terminal.shows("✓ shell touch made");
    expect(existsSync(join(annal.cwd, "made"))).to.equal(true);
    expect(await terminal.quit()).to.include({ exitCode: 0 });

    await (await TestTerminal.open(annal)).shows("┃ read README.md", "A real line of the file.", "✓ shell touch made");
  });

  it("keeps a line that was typed before it opened as a second terminal", async () => {
    const annal = new Annal();
    const host = annal.start();
    await until(() => host.output.stderr.includes("Session"));
    const terminal = new TestTerminal(annal);
    terminal.send("typed ahead");
    await terminal.shows("› typed ahead");
  });

  it("gives what is typed right after /new to the new session", async () => {
    const annal = new Annal();
    const terminal = await TestTerminal.open(annal);
    terminal.type("/new second", KEYS.enter, "hello", KEYS.enter, "a draft");
    await terminal.shows("second · offline demo", "┃ hello", "› a draft");
  });

  it("streams a reply as Markdown, after its thinking", async () => {
    const { annal, stream, finish } = paced();
    const terminal = await TestTerminal.open(annal);
    terminal.send("explain");
    await terminal.shows("Thinking", "Weighing the options");
    stream("Some **bold** words\n\n- one\n- two\n\n```ts\nconst half");
    await terminal.shows("│ Some bold words", "│ • two", "const half", "Writing");
    expect(terminal.cellOf("bold").isBold()).not.to.equal(0);
    finish(" = 1;\n```\n\n| name | n |\n|---|--:|\n| apples | 12 |\n");
    await terminal.shows("const half = 1;", /name +n/, /apples +12/);
    await terminal.hides("Writing");
    await until(() => terminal.cellOf("const half").getFgColor() !== terminal.cellOf("half =").getFgColor());
    expect(terminal.text.match(/^ │ Some bold words/gm)).to.have.length(1);
  });

  it("shows calls as cards, a diff in colour, the rest on Ctrl+O, and the usage below", async () => {
    const { server, annal } = await served({ "a.txt": "old line\n" });
    server.will(
      call("edit", { path: "a.txt", old: "old", new: "new" }),
      call("shell", { command: "seq 101 110; exit 3" }),
      "Done.",
    );
    const terminal = await TestTerminal.open(annal, { args: ["--mode", "auto"], rows: 40 });
    terminal.send("change it");
    await terminal.shows("✓ edit a.txt  +1 -1", "1 - old line", "1 + new line", "✗ shell seq", "110", "Done.");
    expect(terminal.cellOf("- old line").getFgColor()).not.to.equal(terminal.cellOf("+ new line").getFgColor());
    expect(terminal.text).not.to.match(/^ +102/m);
    terminal.type(ctrl("o"));
    await terminal.shows(/^ +102/m, /claude-sonnet-5-6 · auto · no sandbox +\d+s · [\d.]+k\/1M · ~\$0\.\d+/);
  });

  it("cancels a running command on Esc, and takes the next message", async () => {
    const { server, annal } = await served();
    server.will(call("shell", { command: "sleep 60 & echo $! > pid; wait" }), "Hello.");
    const terminal = await TestTerminal.open(annal, { args: ["--mode", "auto"] });
    terminal.send("wait");
    await terminal.shows("● shell", "Running shell");
    const pid = await until(
      () => existsSync(join(annal.cwd, "pid")) && Number(readFileSync(join(annal.cwd, "pid"), "utf8")),
    );
    terminal.type("\x1b");
    await terminal.shows("Cancelled.", "✗ shell");
    await until(() => !isAlive(pid as number));
    terminal.send("hi");
    await terminal.shows("Hello.");
    expect(server.refused).to.be.empty;
  });

  it("shows a failure with its cause, and goes on", async () => {
    const { server, annal } = await served();
    server.will({ status: 529, retryAfter: 100 }, { status: 401 }, "Back again.");
    const terminal = await TestTerminal.open(annal);
    terminal.send("one");
    await terminal.shows(/Attempt 2 in 1m/, "529");
    terminal.type(KEYS.escape);
    terminal.send("two");
    await terminal.shows("401");
    terminal.send("three");
    await terminal.shows("┃ one", "┃ two", "Back again.");
  });

  slowIt("scrolls through the whole history by key and wheel, finds in it, and follows the end again", async () => {
    const annal = new Annal({ "old.jsonl": jsonLines(history(2500)) });
    await annal.ok("import", "old.jsonl");
    const terminal = await TestTerminal.open(annal);
    const inChat = (id: number) => new RegExp(`^ [│┃▌] Message number ${id} is`, "m");
    await terminal.shows(inChat(2499));
    terminal.type("\x1b[<64;10;10M".repeat(6));
    await terminal.hides(inChat(2499));
    await terminal.shows("more below");
    terminal.type(KEYS.pageDown);
    await terminal.hides("more below");

    terminal.type(KEYS.pageUp.repeat(20));
    await terminal.shows(/^ [│┃] Message number 24[34]\d is/m);
    terminal.type(KEYS.ctrlHome);
    await terminal.shows(inChat(0));

    terminal.type(ctrl("s"), "NUMBER 77");
    await terminal.shows(inChat(779), "message 779");
    terminal.type(KEYS.enter);
    await terminal.shows(inChat(778), "message 778");
    terminal.type(" nowhere");
    await terminal.shows("no match");
    terminal.type(KEYS.escape);
    terminal.send("list");
    await terminal.shows("✓ list");
  });

  it("keeps hostile text as text, and the panes aligned beside CJK and emoji", async () => {
    const { server, annal } = await served();
    server.will(
      "{red-fg}tag{/} \x1b]52;c;aGk=\x07 \x9d52;c;aGk=\x9c \x1b[8mhid \u202eevil\n\n日本語のテキスト 😀 👨‍👩‍👧 é end",
    );
    const terminal = await TestTerminal.open(annal);
    terminal.send("say it");
    await terminal.shows("{red-fg}tag{/}", "␛[8mhid", "<U+202E>evil", "end");
    expect(terminal.raw).not.to.match(/\x1b\]52|[\x80-\x9f\u202e]/);
    const divider = terminal.lines[0]!.indexOf("│ Memory");
    for (let y = 0; y < 28; y++) expect(terminal.cell(divider, y).getChars(), `row ${y}`).to.equal("│");
  });
});
