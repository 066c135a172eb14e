import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "chai";
import { call } from "../../support/anthropic-server.ts";
import { served } from "../../support/served.ts";
import { ctrl, KEYS, TestTerminal } from "../../support/terminal.ts";

const shell = (command: string) => call("shell", { command });

describe("approval on the screen", () => {
  it("has a key each for no, no with a reason, and yes for this turn", async () => {
    const { server, annal } = await served();
    server.will(shell("touch a"), shell("touch b"), shell("touch c"), shell("touch d"), "Done.", shell("touch e"));
    const terminal = await TestTerminal.open(annal);
    terminal.send("go");
    await terminal.shows("┃ touch a", "[n] no");
    terminal.type("n");
    await terminal.shows("┃ touch b", "[r] no, with a reason");
    terminal.type("r");
    await terminal.shows("why:");
    terminal.type("oops", ctrl("c"));
    await terminal.shows("[r] no, with a reason");
    terminal.type("r");
    await terminal.shows("why:");
    terminal.send("not yet, try c");
    await terminal.shows("┃ touch c", "[t] yes for this turn");
    expect(server.last.results[0]).to.include("not yet, try c");
    terminal.type("t");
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
    await terminal.shows("Allow edit?", "┃ -old", "┃ +new", "[y] yes");
    expect(readFileSync(join(annal.cwd, "a.txt"), "utf8")).to.equal("old\n");
    terminal.type("y");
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
    await terminal.shows("[y] yes");
    terminal.paste("y");
    await terminal.shows("back to the question");
    expect(terminal.text.match(/y{2,}/g)!.join("")).to.have.length(typed + 1);
    expect(existsSync(join(annal.cwd, "a"))).to.equal(false);

    terminal.type(KEYS.escape);
    await terminal.shows("[y] yes");
    terminal.type("y");
    await terminal.shows("✓ shell touch a");
  });

  it("takes /deny, whose letters are also its keys", async () => {
    const { server, annal } = await served();
    server.will(shell("touch a"), "Understood.");
    const terminal = await TestTerminal.open(annal);
    terminal.send("go");
    await terminal.shows("[y] yes");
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
    await terminal.shows("Allow shell?", "┃ touch a", "↓ 2 more lines", "[y]", "y yes");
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
    await terminal.shows("[y] yes", "━ needs you");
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
