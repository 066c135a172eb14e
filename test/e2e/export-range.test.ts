import { expect } from "chai";
import { hashOf } from "../../core/index.ts";
import { served } from "../support/served.ts";

const FORMATS = ["events", "html", "markdown", "jsonl"];
const prompt = (turn: number) => `Remark${turn} is here. ${`More of remark${turn}. `.repeat(40)}`;

async function fourTurns(...flags: string[]) {
  const { annal } = await served();
  await annal.ok("new", "--title", "Remark0");
  await annal.pipe([0, 1, 2, 3].map((turn) => `${prompt(turn)}\n`).join(""), "--plain", ...flags);
  return annal;
}

describe("an export of a range", () => {
  it("holds no text from outside it, in any format", async () => {
    const annal = await fourTurns("--compactor", "extractive");
    for (const format of FORMATS) {
      const text = await annal.ok("export", "--format", format, "--from", "2", "--to", "5");
      expect(text, format)
        .to.include(prompt(1).trim())
        .and.not.match(/remark[03]/i);
    }
    const events = await annal.exported("events", "--from", "2");
    expect(events.find(({ type }) => type === "summary"))
      .to.deep.include({ body: {}, withheld: true })
      .and.not.have.property("salt");
    expect(events.slice(1).map(({ prev }) => prev)).to.eql(events.slice(0, -1).map(hashOf));
  });

  it("shows no summary by a model, which has seen the rest of the chat", async () => {
    const { server, annal } = await served({
      "chat.jsonl": [0, 1, 2, 3].map((turn) => JSON.stringify({ kind: "user", text: prompt(turn) })).join("\n"),
    });
    server.compactor = () => "user: goes on from remark0";
    await annal.ok("import", "chat.jsonl", "--yes");
    expect(await annal.ok("export", "--format", "html")).to.include("goes on from remark0");
    expect(await annal.ok("export", "--format", "html", "--from", "2"))
      .to.include("Remark2")
      .and.not.match(/remark[01]/i);
  });
});
