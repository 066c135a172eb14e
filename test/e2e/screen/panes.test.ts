import { expect } from "chai";
import { call } from "../../support/anthropic-server.ts";
import { Annal } from "../../support/cli.ts";
import { until, writeFiles } from "../../support/scratch.ts";
import { history, jsonLines, served } from "../../support/served.ts";
import { slowIt } from "../../support/size.ts";
import { ctrl, KEYS, TestTerminal } from "../../support/terminal.ts";

const leader = (key: string) => ctrl("x") + key;

describe("the memory pane", () => {
  it("opens a line down to its message and date, and jumps the chat there", async () => {
    const messages = history(64).map((message) => ({ ...message, date: "2025-03-04T05:06:00Z" }));
    const annal = new Annal({ "old.jsonl": jsonLines(messages) });
    writeFiles(annal.home, { "config.json": '{"view": {"high": 4000, "low": 2000}}' });
    await annal.ok("import", "old.jsonl");
    const [{ n }] = await annal.json("view");
    expect(n).to.be.above(2);

    const terminal = await TestTerminal.open(annal, { columns: 140, rows: 40 });
    await terminal.shows("2025-03-04 ╌", "/4.0 KB", "up to date");
    terminal.type(KEYS.f2, KEYS.home);
    await terminal.shows(`▸ 0+${n} `);
    for (let span = n; span >= 1; span /= 2) {
      terminal.type(KEYS.right);
      await terminal.shows(`▾ 0+${span} `);
    }
    await terminal.shows("· 2025-03-04 05:06 user: Message");
    await terminal.shows(/user: Message.*\n.*│ [^ ▸▾].*parser/);
    terminal.type("g");
    await terminal.shows("▌ Message number 0 is here.");
    terminal.type(KEYS.enter);
    await terminal.shows("Message 0, user, 2025-03-04 05:06");
    terminal.type(KEYS.escape, KEYS.left, KEYS.left);
    await terminal.shows("▸ 0+2 ");
  });

  it("shortens the mark of imported history where the words would not fit", async () => {
    const said = ["Pears", "Plums"].map((text) => ({ kind: "user", text, date: "2025-03-04T05:06:00Z" }));
    const annal = new Annal({ "old.jsonl": jsonLines(said) });
    await annal.ok("import", "old.jsonl");
    const terminal = await TestTerminal.open(annal, { columns: 80, rows: 24 });
    await terminal.shows("↓ » Pears", "↓ » Plums");
    terminal.type(KEYS.f2, KEYS.home);
    await terminal.shows("0+1 [history", "1+1 ↓ user: Plums");
  });

  it("shows that summaries are behind, and why they fail", async () => {
    const { server, annal } = await served();
    server.compactor = { status: 401 };
    const terminal = await TestTerminal.open(annal);
    terminal.send("long ".repeat(120));
    await terminal.shows("✗ failing, 2 to go", "The compactor failed");
  });
});

describe("the journal pane", () => {
  it("shows events as they land, the verified head, and one event whole", async () => {
    const annal = new Annal();
    const terminal = await TestTerminal.open(annal, { columns: 120, rows: 40 });
    terminal.send("hello");
    terminal.type(KEYS.f3);
    await terminal.shows("turn.ended answered", "✓ verified from event 0");
    await until(async () => terminal.has(`head ${(await annal.json("list"))[0].head.slice(0, 16)}`));
    terminal.type(KEYS.home, KEYS.enter);
    await terminal.shows("Event 0, session.created", /"visibility": "private"[^]*"sig":/);
  });

  slowIt("says at 80 columns how much of a long journal is verified", async () => {
    const annal = new Annal({ "chat.jsonl": jsonLines(Array(3100).fill({ kind: "user", text: "hi" })) });
    await annal.ok("import", "chat.jsonl");
    const terminal = await TestTerminal.open(annal, { columns: 80, rows: 24 });
    terminal.type(KEYS.f3);
    await terminal.shows(/✓ last 1\d\d verified/);
    terminal.type("v");
    await terminal.shows("✓ verified from event 0");
  });
});

describe("the sessions pane", () => {
  slowIt("searches, opens, creates and renames, and the project resumes where the user left", async () => {
    const annal = new Annal();
    await annal.ok("new", "--title", "parser work");
    await annal.ok("run", "-c", "--model", "demo", "about the parser");
    await annal.ok("new", "--title", "docs work");
    const terminal = await TestTerminal.open(annal, { rows: 40 });
    terminal.type(KEYS.f4);
    await terminal.shows("● docs work", "  parser work");
    terminal.type("third one");
    await terminal.shows("No match. Ctrl+T starts");
    terminal.type(ctrl("t"));
    await terminal.shows("third one · offline demo");

    terminal.type(KEYS.f4, "pars");
    await terminal.hides("docs work");
    terminal.type(ctrl("r"), ctrl("w"), "rewrite", KEYS.enter);
    await terminal.shows("parser rewrite");
    terminal.type("rewrite", KEYS.enter);
    await terminal.shows("┃ about the parser", "parser rewrite · offline demo");
    await terminal.quit();
    expect(await annal.json("status")).to.include({ title: "parser rewrite" });
  });

  it("lets a turn go on out of sight, and says when it needs the user", async () => {
    const { server, annal } = await served();
    let release!: () => void;
    server.will(
      async () => (await new Promise<void>((resolve) => (release = resolve)), call("shell", { command: "true" })),
    );
    await annal.ok("new", "--title", "slow");
    const terminal = await TestTerminal.open(annal);
    terminal.send("work");
    await until(() => release);
    terminal.send("/new other");
    await terminal.shows("other · ");
    release();
    await terminal.shows("slow needs you");
    terminal.send("/session slow");
    await terminal.shows("[1] yes");
  });
});

describe("splits and layout", () => {
  it("runs two chats at once, each with its own composer, and remembers them", async () => {
    const { server, annal } = await served();
    let release!: (text: string) => void;
    server.will(() => new Promise<string>((resolve) => (release = resolve)), "Right answer.");
    await annal.ok("new", "--title", "left");
    const terminal = await TestTerminal.open(annal, { columns: 160 });
    terminal.send("slow question");
    terminal.type("left draft", leader("v"));
    await terminal.shows("A new session");
    terminal.type(KEYS.enter);
    await terminal.shows(/› left draft +│ › Say what to do/);
    await until(() => release);
    terminal.send("quick question");
    await terminal.shows(/┃ slow question +│ ┃ quick question/, "Right answer.", "Waiting for the model");
    release("Left answer.");
    await terminal.shows(/Left answer\. +│ │ Right answer\./);

    const divider = () => terminal.lines.find((line) => line.includes("┃ quick question"))!.indexOf("┃ quick");
    const before = divider();
    terminal.type(leader("+"), "+");
    await until(() => divider() < before - 8);
    terminal.type(leader("z"));
    await terminal.hides("Left answer.");
    terminal.type(leader("z"), leader("b"));
    await terminal.shows(/^ │ Left answer\.[^]*^ │ Right answer\./m);
    terminal.type(KEYS.f2, KEYS.f2);
    await terminal.hides("Memory");
    await terminal.quit();

    // The split has reported to the first chat, which needs room for that.
    const again = await TestTerminal.open(annal, { columns: 160, rows: 50 });
    await again.shows(/^ │ Left answer\.[^]*^ │ Right answer\./m);
    expect(again.text).not.to.include("Memory");
    again.type(leader("o"), leader("x"));
    await again.hides("│ Right answer.");
    await annal.ok("verify", "--session", (await annal.json("list")).find(({ title }) => !title).session);
  });

  it("lets side panes give way on a narrow terminal, and survives every size", async () => {
    const terminal = await TestTerminal.open(new Annal());
    terminal.send("run echo 日本語 😀");
    await terminal.shows("Allow shell?", "Memory");
    terminal.resize(60, 20);
    await terminal.hides("Memory");
    terminal.type(KEYS.f2);
    await terminal.shows(/^ Memory/m);

    for (const keys of [KEYS.f3, KEYS.f4, KEYS.escape, ctrl("p"), KEYS.f1, KEYS.escape + ctrl("x")]) {
      terminal.type(keys);
      for (const [columns, rows] of [
        [2, 1],
        [20, 6],
        [21, 50],
        [300, 7],
        [79, 9],
      ] as const) {
        const written = terminal.raw.length;
        terminal.resize(columns, rows);
        await until(() => terminal.raw.includes("\x1b[?2026l", written) || terminal.exit);
      }
    }
    terminal.type(KEYS.escape);
    terminal.resize(100, 30);
    await terminal.shows("Allow shell?", "Memory", "Journal", "Sessions");
  });
});

describe("commands, keys and themes", () => {
  it("lists commands with their keys in the palette, and runs one", async () => {
    const terminal = await TestTerminal.open(new Annal({ "AGENTS.md": "Use tabs." }));
    terminal.type(ctrl("p"));
    await terminal.shows(/\/help +Show the commands and keys +F1/);
    terminal.type("context", KEYS.enter);
    await terminal.shows("The next turn opens with this", "<chat>");
    terminal.type("q");
    terminal.send("/nonsense");
    await terminal.shows("There is no command /nonsense");
    terminal.send("/permissions");
    await terminal.shows("/mode sets how much is asked");
  });

  it("loads a new plugin on /reload, with its command and its pane", async () => {
    const annal = new Annal();
    const terminal = await TestTerminal.open(annal);
    const plugin = (
      word: string,
    ) => `export default (annal) => annal.command({ name: "board", description: "Show the board.",
      run(args, { show }) { console.log("logged ${word}"); show("Board", { text: "${word} " + args, format: "text" }); } });`;
    for (const word of ["first", "second"]) {
      writeFiles(annal.home, { "plugins/board.mjs": plugin(word) });
      terminal.send("/reload");
      await terminal.shows(word === "first" ? "Loaded 1 plugin" : /logged first[^]*Loaded 1 plugin/);
      terminal.send("/board card");
      await terminal.shows("│ Board", `│ ${word} card`, `· logged ${word}`);
    }
  });

  it("copies the last reply through the terminal", async () => {
    const { annal } = await served();
    const terminal = await TestTerminal.open(annal);
    terminal.send("hi");
    await terminal.shows("│ ok");
    terminal.send("/copy");
    await terminal.shows("clipboard");
    expect(terminal.raw).to.include(`\x1b]52;c;${btoa("ok")}\x07`);
  });

  it("takes keys from the configuration, and names a wrong one", async () => {
    const annal = new Annal();
    writeFiles(annal.home, { "config.json": '{"ui": {"keys": {"palette": "Ctrl+K"}}}' });
    const terminal = await TestTerminal.open(annal);
    await terminal.shows("Ctrl+K commands");
    terminal.type(ctrl("k"));
    await terminal.shows("Type to search");
    await terminal.kill("SIGTERM");

    writeFiles(annal.home, { "config.json": '{"ui": {"keys": {"palette": "hyper-k"}}}' });
    const refused = new TestTerminal(annal, { columns: 250 });
    expect(await refused.exited()).to.include({ exitCode: 1 });
    expect(refused.text).to.include('"hyper-k" for palette');
  });

  it("follows the terminal's background until a theme is chosen, and uses no colour with NO_COLOR", async () => {
    const annal = new Annal();
    const terminal = await TestTerminal.open(annal);
    await terminal.shows("offline demo · review");
    const accent = (of: TestTerminal) => of.cellOf("offline demo · review").getFgColor();
    const dark = accent(terminal);
    terminal.type("\x1b]11;rgb:ffff/ffff/ffff\x07");
    await until(() => accent(terminal) !== dark);
    terminal.send("/theme dark");
    await until(() => accent(terminal) === dark);
    await terminal.quit();

    annal.env.NO_COLOR = "1";
    const plain = await TestTerminal.open(annal);
    plain.send("hello");
    await plain.shows("[demo]");
    expect(plain.raw).not.to.match(/\x1b\[[\d;]*[34]8;5/);
  });
});
