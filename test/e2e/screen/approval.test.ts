import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "chai";
import { call } from "../../support/anthropic-server.ts";
import { served } from "../../support/served.ts";
import { ctrl, KEYS, TestTerminal } from "../../support/terminal.ts";

const shell = (command: string) => call("shell", { command });

describe("approval on the screen", () => {
  it("takes a digit or the arrows and then Enter, and takes words as a refusal with that reason", async () => {
    const { server, annal } = await served();
    server.will(shell("touch a"), shell("touch b"), shell("touch c"), shell("touch d"), "Done.", shell("touch e"));
    const terminal = await TestTerminal.open(annal);
    terminal.send("go");
    await terminal.choose("no");
    await terminal.shows("┃ touch b", "[1] yes");
    for (const key of "That is wrong") terminal.type(key);
    await terminal.shows("refuse with this reason");
    terminal.type(KEYS.enter);
    await terminal.shows("┃ touch c", "[2] yes for this turn");
    expect(server.last.results[0]).to.equal("The user refused this call: That is wrong");
    terminal.type(KEYS.enter, KEYS.down, KEYS.down);
    await terminal.shows("▸2◂ yes for this turn");
    terminal.type(KEYS.enter);
    await terminal.shows("Done.");
    terminal.send("again");
    await terminal.shows("┃ touch e");
    expect(["a", "b", "c", "d", "e"].filter((name) => existsSync(join(annal.cwd, name)))).to.deep.equal(["c", "d"]);
  });

  it("shows the diff of an edit before it is made", async () => {
    const { server, annal } = await served({ "a.txt": "old\n" });
    server.will(call("edit", { path: "a.txt", old: "old", new: "new" }));
    const terminal = await TestTerminal.open(annal, { args: ["--mode", "approve"] });
    terminal.send("go");
    await terminal.shows("Allow edit?", "┃  1 - old", "┃  1 + new", "[1] yes");
    expect(readFileSync(join(annal.cwd, "a.txt"), "utf8")).to.equal("old\n");
    await terminal.choose("yes");
    await terminal.shows("✓ edit");
    expect(readFileSync(join(annal.cwd, "a.txt"), "utf8")).to.equal("new\n");
  });

  it("is not answered by keys that were being typed, or by a paste, and keeps them in the draft", async () => {
    const { server, annal } = await served();
    server.will(shell("touch a"));
    const terminal = await TestTerminal.open(annal);
    terminal.send("go");
    let typed = 0;
    for (let afterwards = 0; afterwards < 20; typed++) {
      terminal.type("y");
      await new Promise((resolve) => setTimeout(resolve, 20));
      if (terminal.has("Allow shell?")) afterwards += 1;
    }
    await terminal.shows("[1] yes");
    terminal.paste("y");
    await terminal.shows(" 1  yes");
    expect(terminal.text.match(/y{2,}/g)!.join("")).to.have.length(typed + 1);
    expect(existsSync(join(annal.cwd, "a"))).to.equal(false);

    await terminal.shows("[1] yes");
    terminal.type(KEYS.down, KEYS.enter);
    await terminal.shows("✓ shell touch a", "› yyy");
  });

  it("is not answered by a 1 that was typed ahead, pasted, or that begins a message", async () => {
    const { server, annal } = await served();
    server.will(shell("touch a"), shell("touch b"), "Done.");
    const terminal = await TestTerminal.open(annal);
    terminal.type("go", KEYS.enter, "1");
    await terminal.shows("[1] yes", "› 1");
    terminal.type(KEYS.enter);
    await terminal.shows("That answered nothing");
    await terminal.shows("[1] yes");
    terminal.paste("1");
    await terminal.shows("› 1");
    terminal.type(KEYS.enter);
    await terminal.hides("› 1");
    await terminal.shows("[1] yes");
    // As a terminal that does not mark pastes sends two lines.
    terminal.type("1\rmore\r");
    await terminal.shows("┃ touch b", "[1] yes");
    expect(server.last.results).to.deep.equal(["The user refused this call: 1\nmore"]);
    terminal.type("1");
    await terminal.shows("▸1◂");
    terminal.send(" more thing");
    await terminal.shows("Done.");
    expect(server.last.results).to.deep.equal(["The user refused this call: 1 more thing"]);
    expect(readdirSync(annal.cwd)).to.deep.equal([]);
  });

  it("takes /approve only when it is typed in full at the question", async () => {
    const { server, annal } = await served();
    server.will(shell("touch a"));
    const terminal = await TestTerminal.open(annal);
    terminal.type("go", KEYS.enter, "/approve");
    await terminal.shows("Allow shell?");
    terminal.type(KEYS.enter);
    await terminal.shows("That answered nothing", "[1] yes");
    terminal.send("/appr");
    await terminal.shows("› /approve", "[1] yes");
    expect(readdirSync(annal.cwd)).to.deep.equal([]);
    terminal.type(KEYS.enter);
    await terminal.shows("✓ shell touch a");
  });

  it("queues a draft that was begun before it, and stays open after plain agreement", async () => {
    const { server, annal } = await served();
    server.will(shell("touch a"), "Done.", "Done.");
    const terminal = await TestTerminal.open(annal);
    terminal.type("go", KEYS.enter, "and then");
    await terminal.shows("[1] yes", "› and then");
    terminal.send(" the docs");
    await terminal.hides("› and then");
    terminal.send("ok, go ahead");
    await terminal.shows("type 1, then Enter", "[1] yes");
    expect(readdirSync(annal.cwd)).to.deep.equal([]);
    await terminal.choose("yes");
    await terminal.shows("✓ shell touch a", "Done.", "┃ and then the docs");
  });

  it("queues such a draft in line mode too", async () => {
    const { server, annal } = await served();
    const terminal = new TestTerminal(annal, { args: ["--plain"] });
    const afterTyping = async () => {
      terminal.type("and then");
      await terminal.shows("and then");
      return shell("touch a");
    };
    server.will(afterTyping, "Done.", "Done.");
    await terminal.shows("/help lists");
    terminal.send("go");
    await terminal.shows("words to refuse with: and then");
    terminal.send(" the docs");
    await terminal.shows(/the docs[^]*words to refuse with:/);
    terminal.send("y");
    await terminal.shows(/type 1, then Enter[^]*words to refuse with:/);
    terminal.send("1");
    await terminal.shows("Done.");
    expect(readdirSync(annal.cwd)).to.deep.equal(["a"]);
    expect(JSON.stringify(server.requests)).to.include("and then the docs");
  });

  it("is left open by Ctrl+D, which quits", async () => {
    const { server, annal } = await served();
    server.will(shell("touch a"));
    const terminal = await TestTerminal.open(annal);
    terminal.send("go");
    await terminal.shows("[1] yes");
    terminal.type(ctrl("d"));
    expect(await terminal.exited()).to.include({ exitCode: 0 });
    await (await TestTerminal.open(annal)).shows("Allow shell?", "[1] yes");
    expect(readdirSync(annal.cwd)).to.deep.equal([]);
  });

  it("takes /deny", async () => {
    const { server, annal } = await served();
    server.will(shell("touch a"), "Understood.");
    const terminal = await TestTerminal.open(annal);
    terminal.send("go");
    await terminal.shows("[1] yes");
    for (const key of "/deny try not to") terminal.type(key);
    terminal.type(KEYS.enter);
    await terminal.shows("Understood.");
    expect(server.last.results[0]).to.equal("The user refused this call: try not to");
  });

  it("keeps the command in sight in the smallest pane", async () => {
    const { server, annal } = await served();
    server.will(shell("touch a\ntouch b\ntouch c"));
    const terminal = await TestTerminal.open(annal, { columns: 20, rows: 6 });
    terminal.send("go");
    await terminal.shows("Allow shell?", "┃ touch a", "↓ 2 more lines", "[1]", "1 yes");
  });

  it("leaves a stacked chat its title", async () => {
    const { server, annal } = await served();
    server.will(shell("true\n".repeat(30)));
    const terminal = await TestTerminal.open(annal, { columns: 80, rows: 24 });
    terminal.type(ctrl("x"), "b");
    await terminal.shows("A new session");
    terminal.type(KEYS.enter);
    await terminal.shows(/Say what to do[^]*Say what to do/);
    terminal.send("go");
    await terminal.shows("[1] yes", "━ needs you");
  });

  it("hides nothing of a command: not behind controls, and not below the fold", async () => {
    const { server, annal } = await served();
    server.will(shell(`ls\r\x1b[2K\u202e\u200b${"\n".repeat(60)}touch hidden`));
    const terminal = await TestTerminal.open(annal, { columns: 80, rows: 24 });
    terminal.send("go");
    await terminal.shows("┃ ls␍␛[2K<U+202E><U+200B>", /↓ \d+ more lines/);
    terminal.type(KEYS.pageDown.repeat(8));
    await terminal.shows("┃ touch hidden", /↑ \d+ more lines/);
  });
});
