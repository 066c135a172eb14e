import { expect } from "chai";
import { readFileSync } from "node:fs";
import { Annal } from "../../support/cli.ts";
import { jsonLines } from "../../support/served.ts";
import { slowIt } from "../../support/size.ts";
import { ctrl, KEYS, TestTerminal } from "../../support/terminal.ts";

const texts = async (annal: Annal, ...args: string[]) =>
  (await annal.exported("jsonl", ...args)).map(({ text }) => text);

describe("forking on the screen", () => {
  slowIt("edits one of the user's messages in a fork, and forks after any other", async () => {
    const said = ["first question", "first answer", "second question", "second answer"];
    const annal = new Annal({
      "chat.jsonl": jsonLines(said.map((text, at) => ({ kind: at % 2 ? "talk" : "user", text }))),
    });
    const { session } = await annal.json("import", "chat.jsonl");
    const terminal = await TestTerminal.open(annal, { columns: 120 });
    await terminal.shows("second answer");
    terminal.type(ctrl("x"), "r");
    await terminal.shows("Edit message 2 in a fork");
    terminal.type(KEYS.escape);
    await terminal.shows("Say what to do");

    terminal.type(ctrl("x"), "r", KEYS.enter);
    await terminal.shows("This is a fork");
    await terminal.hides("second answer");
    terminal.send(", reworded");
    await terminal.shows("┃ second question, reworded", "[demo]");

    terminal.type(ctrl("x"), "r", KEYS.pageUp, KEYS.down);
    await terminal.shows("Fork after message 1");
    terminal.type(KEYS.enter);
    await terminal.hides("reworded");
    await terminal.shows("This is a fork");
    await terminal.quit();
    expect(await texts(annal)).to.eql(said.slice(0, 2));
    expect(await texts(annal, "--session", session)).to.eql(said);
  });

  it("shows a read-only session, and offers a fork for what is typed there", async () => {
    const annal = new Annal({ events: readFileSync(new URL("../../fixtures/envelope.jsonl", import.meta.url)) });
    const { session } = await annal.json("import", "events");
    const terminal = await TestTerminal.open(annal, { args: ["--session", session] });
    await terminal.shows("Kept at 3.", "read-only", "/fork goes on in a copy");
    terminal.send("my own words");
    await terminal.shows("Fork it, and go on in the copy");
    terminal.type(KEYS.enter);
    await terminal.shows("This is a fork", "my own words");
    terminal.type(KEYS.enter);
    await terminal.shows("[demo]");
    await terminal.quit();
    expect(await texts(annal)).to.include.members(["Kept at 3.", "my own words"]);
  });
});
