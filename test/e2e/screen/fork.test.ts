import { expect } from "chai";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { Annal } from "../../support/cli.ts";
import { until } from "../../support/scratch.ts";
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

/** Its fork outlasts many keys. */
async function longChat() {
  const messages = Array.from({ length: 3000 }, (_, id) => ({ kind: "user", text: `m${id}` }));
  const annal = new Annal({ "chat.jsonl": jsonLines(messages) });
  const { session } = await annal.json("import", "chat.jsonl");
  const folder = join(annal.home, "incoming");
  const incoming = () => (existsSync(folder) ? readdirSync(folder) : []);
  return { annal, session, incoming, copying: () => until(() => incoming().length > 0) };
}

describe("a fork of a long chat", () => {
  slowIt("shows its work and the keys, stops at Esc or Ctrl+C, and takes what was sent meanwhile", async () => {
    const { annal, session, incoming, copying } = await longChat();
    const terminal = await TestTerminal.open(annal);
    terminal.type("/fork", KEYS.enter, "early words", KEYS.enter, "a draft");
    await terminal.shows("Forking the chat", "queued  early words", "› a draft");
    terminal.type(KEYS.escape);
    await terminal.shows("The fork was stopped", "› early words", "a draft");
    expect(incoming()).to.eql([]);

    terminal.type(ctrl("c"), "/fork", KEYS.enter);
    await copying();
    terminal.type(ctrl("c"));
    await terminal.exited();
    expect(incoming()).to.eql([]);
    expect(await annal.json("list")).to.have.length(1);

    const again = await TestTerminal.open(annal);
    again.type("/fork", KEYS.enter, "for the fork", KEYS.enter, ctrl("d"));
    await again.exited();
    expect(await texts(annal)).to.include("for the fork");
    expect(await texts(annal, "--session", session)).to.have.length(3000);
  });

  slowIt("leaves nothing when it is interrupted, and the next one clears what a kill left", async () => {
    const { annal, incoming, copying } = await longChat();
    for (const [signal, left] of [
      ["SIGINT", 0],
      ["SIGKILL", 1],
    ] as const) {
      const { child, finished } = annal.start("fork");
      await copying();
      child.kill(signal);
      await finished;
      expect(incoming()).to.have.length(left);
    }
    await annal.ok("fork", "--at", "3");
    expect(incoming()).to.eql([]);
  });
});
