import { expect } from "chai";
import { call } from "../../support/anthropic-server.ts";
import { Annal } from "../../support/cli.ts";
import { paced } from "../../support/paced.ts";
import { until, writeFiles } from "../../support/scratch.ts";
import { served } from "../../support/served.ts";
import { ctrl, KEYS, TestTerminal } from "../../support/terminal.ts";

describe("the composer", () => {
  it("moves the terminal's real cursor four cells for 日本", async () => {
    const terminal = await TestTerminal.open(new Annal());
    await terminal.shows("Say what to do");
    const { x, y } = terminal.cursor;
    terminal.type("日本");
    await until(() => terminal.has("› 日本") && terminal.cursor.x === x + 4 && terminal.cursor.y === y);
    terminal.type(KEYS.left);
    await until(() => terminal.cursor.x === x + 2);
    expect(terminal.cell(x + 2, y).getChars()).to.equal("本");
  });

  it("adds a line on Ctrl+J, Alt+Enter and Shift+Enter in both its encodings", async () => {
    const { server, annal } = await served();
    const terminal = await TestTerminal.open(annal);
    terminal.send("a\nb\x1b\rc\x1b[13;2ud\x1b[27;2;13~e");
    await terminal.shows("│ ok");
    expect(server.agentRequests).to.have.length(1);
    expect(server.last.text).to.match(/\na\nb\nc\nd\ne$/);
  });

  it("folds a paste of 200 KB, and sends every byte of it", async () => {
    const { server, annal } = await served();
    const pasted = Array.from({ length: 5000 }, (_, at) => `line ${at} of a paste, with 日本 and a\ttab`).join("\n");
    expect(Buffer.byteLength(pasted)).to.be.above(200_000);
    const terminal = await TestTerminal.open(annal);
    terminal.type("see ");
    terminal.paste(pasted);
    await terminal.shows("› see [pasted 5,000 lines]");
    terminal.send(" thanks");
    await terminal.shows("│ ok", "5,000 lines");
    expect(server.last.text.endsWith(`see ${pasted} thanks`)).to.equal(true);
  });

  it("gives the model 15 lines that were pasted and queued during a turn, not their label", async () => {
    const { server, annal } = await served();
    const pasted = Array.from({ length: 15 }, (_, at) => `pasted line ${at}`).join("\n");
    server.will(call("shell", { command: "until [ -e go ]; do sleep 0.05; done" }));
    const terminal = await TestTerminal.open(annal, { args: ["--mode", "auto"] });
    terminal.send("start");
    await terminal.shows("Running shell");
    terminal.paste(pasted);
    await terminal.shows("[pasted 15 lines]");
    terminal.type(KEYS.enter);
    await terminal.shows("queued  pasted line 0");
    writeFiles(annal.cwd, { go: "" });
    await terminal.shows("│ ok");
    expect(server.agentRequests).to.have.length(2);
    expect(server.last.text.endsWith(pasted)).to.equal(true);
  });

  it("takes a queued message back", async () => {
    const { annal, finish } = paced();
    const terminal = await TestTerminal.open(annal);
    terminal.send("start");
    terminal.send("second thoughts");
    await terminal.shows("queued  second thoughts");
    terminal.type(KEYS.altUp);
    await terminal.shows("› second thoughts");
    await terminal.hides("queued");
    finish("Done.");
    terminal.type(ctrl("c"));
    await terminal.quit();
    expect((await annal.exported("jsonl")).map(({ text }) => text)).to.deep.equal(["start", "Done."]);
  });

  it("keeps its history across a restart, and searches it", async () => {
    const annal = new Annal();
    const first = await TestTerminal.open(annal);
    for (const line of ["about apples", "about pears", "/mode"]) first.send(line);
    await first.quit();

    const terminal = await TestTerminal.open(annal);
    terminal.type("draft", KEYS.up, KEYS.up);
    await terminal.shows("› about pears");
    terminal.type(KEYS.down, KEYS.down);
    await terminal.shows("› draft");
    terminal.type(ctrl("r"), "appl", KEYS.enter);
    await terminal.shows("› about apples");
  });

  it("completes commands, their arguments, paths, and files by a few letters", async () => {
    const files = {
      ".gitignore": "built/\n",
      "built/parser-core.js": "",
      "source/parser-core.ts": "",
      "source/printer.ts": "",
    };
    const terminal = await TestTerminal.open(new Annal(files));
    terminal.type("/");
    await terminal.shows(/─ 1 of \d+ ─.*\n +\/help/);
    terminal.type("mod");
    await terminal.shows("Show or set what runs");
    terminal.type(KEYS.tab, "ap", KEYS.enter);
    await terminal.shows("The mode is approve");

    terminal.type("see so", KEYS.tab);
    await terminal.shows("› see source/");
    terminal.type(KEYS.tab);
    await terminal.shows("› see source/p", "printer.ts");
    terminal.type(KEYS.escape, " and @prscor");
    await terminal.shows("source/parser-core.ts");
    expect(terminal.text).not.to.include("built/");
    terminal.type(KEYS.enter);
    await terminal.shows("› see source/p and @source/parser-core.ts");
  });

  it("runs !command into the chat without a model or a question, and the next turn sees it", async () => {
    const { server, annal } = await served();
    const terminal = await TestTerminal.open(annal);
    terminal.send("!echo $((6 * 7))");
    await terminal.shows("✓ shell echo", /^ +42/m);
    expect(server.requests).to.be.empty;
    terminal.send("what was that?");
    await terminal.shows("│ ok");
    expect(server.last.text).to.match(/<recent>.*42.*<\/recent>/s);
    expect(server.refused).to.be.empty;
  });

  it("hands the draft to $VISUAL and takes it back, or keeps it if the editor fails", async () => {
    const annal = new Annal(
      { "edit.sh": 'stty -a | grep -q " icanon" && read word && [ "$word" ] && echo " $word" >> "$1"' },
      { VISUAL: "sh edit.sh" },
    );
    const terminal = await TestTerminal.open(annal);
    const inEditor = () => until(() => terminal.emulator.buffer.active.type === "normal");
    // A key that is held down comes twice, and must start one editor.
    terminal.type("begun", ctrl("g"), ctrl("g"));
    await inEditor();
    await new Promise((resolve) => setTimeout(resolve, 100));
    terminal.send("finished");
    await terminal.shows("› begun finished");

    terminal.type(ctrl("g"));
    await inEditor();
    await new Promise((resolve) => setTimeout(resolve, 100));
    terminal.send("");
    await terminal.shows("ended with an error", "› begun finished");
  });
});
