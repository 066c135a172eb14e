import { join } from "node:path";
import { expect } from "chai";
import { parseDate } from "../../../plugins/importers/chats/date.ts";
import { scratch } from "../../support/scratch.ts";
import { readHistory } from "./support.ts";

async function read(content: string | Uint8Array, name = "chat.jsonl") {
  try {
    const { formats, messages } = await readHistory(join(scratch({ [name]: content }), name));
    return formats.jsonl ? messages : "not recognised";
  } catch (error) {
    return (error as Error).message;
  }
}

describe("the jsonl importer", () => {
  const expected = [
    { kind: "user", text: "Café\u2028日本", date: "2026-01-31T09:30:00.000Z" },
    { kind: "talk", text: "", date: undefined },
  ];
  const clean = '{"kind":"user","text":"Café\u2028日本","date":"2026-01-31T09:30:00Z"}\n{"kind":"talk","text":""}\n';

  it("reads a file as people save it", async () => {
    const saved = [
      clean,
      `\ufeff${clean}`,
      clean.replaceAll("\n", "\r\n"),
      `\n  \n${clean.replace("\n", "\n\n")}`.trimEnd(),
      clean.replace('"kind":"user"', '"Kind":" USER"').replace('""}', '"","date":null}'),
    ];
    for (const content of saved) expect(await read(content)).to.deep.equal(expected);
    expect(await read(clean, "chat.txt")).to.deep.equal(expected);
    expect(await read("Just a {note}", "chat.txt")).to.equal("not recognised");
  });

  it("refuses an array of messages under any name, so that it does not become one note", async () => {
    const messages = [{ text: "Hello", kind: "user" }];
    for (const content of [JSON.stringify(messages), JSON.stringify(messages, null, 2)])
      for (const name of ["chat.json", "chat.jsonl"]) expect(await read(content, name)).to.include("is a JSON array");
    expect(await read('[{"name": "a"}]', "data.json")).to.equal("not recognised");
  });

  it("names the line and the cause of what it cannot read", async () => {
    const cases = {
      '{"kind":"user","te': "not valid JSON",
      '["user"]': "not a JSON object",
      '{"text":"x"}': '"kind" must be one of',
      '{"kind":"user","text":7}': '"text" must be a string',
      '{"kind":"user","text":"x","date":"01/02/2026"}': "day or its month first",
    };
    for (const [line, cause] of Object.entries(cases))
      expect(await read(clean + line))
        .to.include("Line 3")
        .and.include(cause);
    expect(await read(Buffer.from(`\ufeff${clean}`, "utf16le"))).to.include("not UTF-8");
  });

  it("reads the usual spellings of a date", () => {
    const spellings = [
      "2026-01-31T09:30:00.000Z",
      "2026-01-31 09:30",
      "2026/1/31 9:30:00",
      "2026-01-31T11:30:00+02:00",
      "2026-01-31 04:30:00 -0500",
      "Sat, 31 Jan 2026 09:30:00 GMT",
      "January 31, 2026 9:30 AM",
      "January 31st, 2026 at 9:30 AM",
      "31-Jan-2026 09:30",
      "Sat Jan 31 2026 11:30:00 GMT+0200 (Eastern European Standard Time)",
      "Sat Jan 31 01:30:00 PST 2026",
      "Sat Jan 31 04:30:00 -0500 2026",
      "Sat Jan 31 11:30:00 2026 +0200",
      1_769_851_800,
      1_769_851_800_000,
      "1769851800",
    ];
    for (const spelling of spellings)
      expect(parseDate(spelling), String(spelling)).to.equal("2026-01-31T09:30:00.000Z");
  });

  it("refuses a long text as a date by its length, and quotes only its start", () => {
    expect(() => parseDate(`31 January 2026 (${"(".repeat(200)})`)).to.throw(/^".{1,100}…" is not a date/);
  });

  it("refuses what is no date", () => {
    for (const value of [
      "2026-02-30",
      "30 February 2026",
      "Jan 31 2026 09:30 CET",
      "202601310930",
      "2026-13-01",
      "soon 5",
      "May",
      42,
      true,
      {},
    ])
      expect(() => parseDate(value)).to.throw("not a date");
  });
});
