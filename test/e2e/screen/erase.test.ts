import { expect } from "chai";
import { Annal } from "../../support/cli.ts";
import { ctrl, KEYS, TestTerminal } from "../../support/terminal.ts";
import { tracesOf } from "../../support/traces.ts";

const SECRET = "violet-anchor-4471";
const STAND_IN = "▨ changed by an erasure";

async function say(terminal: TestTerminal, annal: Annal, text: string) {
  const { messages } = await annal.json("status");
  terminal.send(text);
  while ((await annal.json("status")).messages < messages + 2);
}

describe("/erase", () => {
  it("takes a hidden text out of every open screen and its history", async () => {
    const annal = Annal.withDemo();
    const [here, there] = [await TestTerminal.open(annal, { columns: 140, rows: 50 }), await TestTerminal.open(annal)];
    const drafting = await TestTerminal.open(annal);
    drafting.type(`Unsent: ${SECRET}`);
    await drafting.shows(`› Unsent: ${SECRET}`);
    await say(here, annal, "I only say [erased] here.");
    await say(there, annal, `The code is ${SECRET}.`);
    there.type(KEYS.up);
    await there.shows(`› The code is ${SECRET}`);
    await here.shows(SECRET);

    here.send("/erase");
    await here.shows("it is not shown");
    here.paste(`${SECRET}\n`);
    await here.shows("•".repeat(SECRET.length));
    here.type(KEYS.enter);
    await here.shows("for good?", "The code is [erased].");
    await here.choose("Erase it");
    await here.shows("Not reached:", "change that now", /▨ +» The code is \[erased\]/);
    for (const terminal of [here, there]) {
      await terminal.shows(new RegExp(`${STAND_IN}.*\n ┃ The code is \\[erased\\]`));
      await terminal.hides(SECRET);
    }
    expect(here.text).not.to.match(/▨.*\n ┃ I only/);
    there.type(KEYS.up, KEYS.up);
    await there.shows("› The code is [erased].");
    await drafting.shows("The code is [erased].", `› Unsent: ${SECRET}`);
    for (const terminal of [drafting, there, here]) await terminal.kill("SIGTERM");
    expect(tracesOf(SECRET, annal.home)).to.eql([]);
  });

  it("keeps a text that is typed after it out of the history, and erases a picked message", async () => {
    const annal = Annal.withDemo();
    const terminal = await TestTerminal.open(annal, { rows: 50 });
    await say(terminal, annal, "My salary is ninety thousand.");
    terminal.send(`/erase ${SECRET}`);
    await terminal.choose("Keep it");
    await terminal.shows("Nothing was erased.");
    terminal.type(KEYS.up);
    await terminal.shows(/› \/erase\s/);
    expect(terminal.text).not.to.contain(SECRET);

    terminal.type(KEYS.enter);
    await terminal.shows("it is not shown");
    terminal.type(KEYS.enter);
    await terminal.choose("A whole message");
    await terminal.shows("Erase message 0");
    terminal.type(KEYS.enter);
    await terminal.choose("Erase it");
    await terminal.shows("┃ [message erased]", STAND_IN);
    terminal.type(`/erase ${SECRET}`);
    await terminal.shows(SECRET);
    await terminal.kill("SIGTERM");
    expect([SECRET, "ninety"].flatMap((text) => tracesOf(text, annal.home))).to.eql([]);
  });

  it("reaches both chats of a split from the side session", async () => {
    const annal = Annal.withDemo();
    await annal.pipe(`Main has ${SECRET}.\n`);
    const { session } = await annal.json("new", "--side");
    await annal.ok("run", "--session", session, `Side has ${SECRET}.`);
    const terminal = await TestTerminal.open(annal, { columns: 160, rows: 60 });
    terminal.send(`/split ${session.slice(0, 8)}`);
    await terminal.shows(`Main has ${SECRET}`, `Side has ${SECRET}`);
    terminal.send(`/erase ${SECRET}`);
    await terminal.choose("Erase it");
    await terminal.shows("of 2 sessions", "Main has [erased]", "Side has [erased]");
    await terminal.hides(SECRET);
    await terminal.kill("SIGTERM");
    expect(tracesOf(SECRET, annal.home)).to.eql([]);
  });

  it("works in line mode, where no line of a paste becomes a message", async () => {
    const annal = Annal.withDemo();
    await annal.pipe("Here: first half second half, and Zq7xK2mP9wL4vB8n.\n");
    const terminal = new TestTerminal(annal.with({ API_TOKEN: "Zq7xK2mP9wL4vB8n" }), { args: ["--plain"], rows: 60 });
    await terminal.shows(/^> /m);
    terminal.type("/erase ");
    terminal.paste("first half\nsecond half\n");
    await terminal.shows("it is not shown");
    terminal.type(KEYS.enter);
    await terminal.choose("Erase it");
    await terminal.shows("change that now");
    terminal.send("/erase --scan");
    await terminal.choose("That one");
    await terminal.shows(/That one[^]*Erase it/);
    await terminal.choose("Erase it");
    await terminal.shows(/change that now[^]*change that now/);
    terminal.type(ctrl("d"));
    await terminal.exited();
    expect((await annal.exported("jsonl")).length).to.equal(2);
    expect(["half", "Zq7x"].flatMap((text) => tracesOf(text, annal.home))).to.eql([]);
  });
});
