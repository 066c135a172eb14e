import { chmodSync, existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "chai";
import { call } from "../../support/anthropic-server.ts";
import { scratch, until, writeFiles } from "../../support/scratch.ts";
import { served } from "../../support/served.ts";
import { KEYS, TestTerminal } from "../../support/terminal.ts";

const LINES = Array.from({ length: 30 }, (_, at) => `let v${at + 1} = 0;\n`).join("");
const edit = (name: string) => call("edit", { path: "a.js", old: `${name} = 0`, new: `${name} = 1` });

describe("reviewing on the screen", () => {
  it("opens /diff large and current, takes back a hunk, puts it back, and sends a remark", async () => {
    const { server, annal } = await served({ "a.js": LINES });
    const file = () => readFileSync(join(annal.cwd, "a.js"), "utf8");
    server.will(edit("v5"), edit("v25"), call("write", { path: "b.txt", content: "b\n" }), "Edited.");
    const terminal = await TestTerminal.open(annal, { args: ["--mode", "auto"], columns: 130, rows: 40 });
    terminal.send("edit");
    await terminal.shows("Edited.", "25 + let v25 = 1;", "Say what to do");
    terminal.send("/diff");
    await terminal.shows(/^ Diff ━/, /M a\.js +\+2 -2/, /A b\.txt +\+1 -0/, " 5 - let v5 = 0;");
    writeFiles(annal.cwd, { "a.js": `// mine\n${file()}` });
    await terminal.shows("26 + let v25 = 1;");

    const edited = file();
    terminal.type("nnX");
    await terminal.shows("Take back the marked hunk?");
    terminal.type(KEYS.enter);
    await terminal.shows("Took back the change at line 26 of a.js", /M a\.js +\+1 -1/);
    expect(file()).to.equal(edited.replace("v25 = 1", "v25 = 0"));
    terminal.type("U");
    await terminal.shows("Put the hunk back", "26 + let v25 = 1;");
    expect(file()).to.equal(edited);

    server.will(edit("v15"), "Remark taken.");
    terminal.type(KEYS.home, "n", KEYS.down, "r");
    terminal.send("quite wrong, fix v15 too");
    await terminal.shows("Sent your remark on line 6 of a.js", "16 + let v15 = 1;", "6 + let v5 = 1;");
    expect(JSON.stringify(server.requests.at(-1)))
      .to.include("quite wrong, fix v15 too\\n\\nAbout line 6 of a.js, which was added:\\n> let v5 = 1;")
      .and.include("The user took back the change at line 26");
    terminal.type(KEYS.escape);
    await terminal.shows("Remark taken.");
    expect(terminal.text).not.to.include("Diff ─");
  });

  it("copies what the mouse selects in one pane, through the terminal and the system's programs", async () => {
    const programs = scratch({ xclip: '#!/bin/sh\ncat > "$0.$2"\n', tmux: '#!/bin/sh\ncat > "$0.$1"\n' });
    for (const name of ["xclip", "tmux"]) chmodSync(join(programs, name), 0o755);
    const { server, annal } = await served(
      {},
      { DISPLAY: ":made-up", TMUX: "made-up", PATH: `${programs}:/usr/bin:/bin` },
    );
    const reply = `Start ${"日本語 and more words, ".repeat(6)}end.\n\nSecond.`;
    server.will(reply);
    const terminal = await TestTerminal.open(annal, { columns: 100, rows: 30 });
    terminal.send("say it");
    await terminal.shows("│ Second.", "Memory", "Say what to do");
    const [from, to] = ["│ Start", "│ Second."].map(
      (text) => terminal.lines.findIndex((line) => line.startsWith(` ${text}`)) + 1,
    );
    terminal.type(`\x1b[<0;1;${from}M\x1b[<0;1;${from}m`, `\x1b[<0;1;${from}M\x1b[<32;95;${to}M`);
    await until(() => !terminal.cell(5, to! - 1).isBgDefault());
    expect([terminal.cell(1, to! - 1).isBgDefault(), terminal.raw.includes("\x1b]52")]).to.deep.equal([true, false]);
    terminal.type(`\x1b[<0;95;${to}m`);
    await terminal.shows(`Copied ${reply.length} characters.`);
    expect(terminal.raw).to.include(`\x1b]52;c;${Buffer.from(reply).toString("base64")}\x07`);
    for (const path of ["xclip.clipboard", "tmux.load-buffer"].map((name) => join(programs, name)))
      await until(() => existsSync(path) && readFileSync(path, "utf8") === reply);
  });
});
