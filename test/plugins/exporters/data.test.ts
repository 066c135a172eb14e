import { join } from "node:path";
import { expect } from "chai";
import fc from "fast-check";
import { hashOf, KINDS, verifyEventsFile } from "../../../core/index.ts";
import { scratch } from "../../support/scratch.ts";
import { readHistory } from "../importers/support.ts";
import { chatOf, chunksFrom, codingChat, exported, hostileTexts, numbered } from "./support.ts";
import { slowIt } from "../../support/size.ts";

const fileOf = (text: string) => join(scratch({ file: text }), "file");
const parsed = (text: string) => text.split("\n").flatMap((line) => (line ? [JSON.parse(line)] : []));

describe("the jsonl export", () => {
  slowIt("imports back to the same messages, of every kind and with any text", async () => {
    const odd = ["", " ", "\n", "\r\n", "\ufeffmark", "\u2028\u0085", "\ud800 half", '{"sig":1}', "😀".repeat(300_000)];
    const random = fc.sample(fc.string({ unit: "binary" }), { seed: 5, numRuns: 30 });
    const texts = [...odd, ...odd.slice(0, 2), ...hostileTexts("http://127.0.0.1"), ...random];
    const chat = await codingChat(texts.flatMap((text) => KINDS.map((kind) => ({ kind, text }))));
    const written = await exported(chat, "jsonl");
    const messages = (await chat.messages()).map(({ id, kind, text, date }) => ({ id, kind, text, date }));
    expect(parsed(written)).to.deep.equal(messages);

    const { messages: read } = await readHistory(fileOf(written));
    expect(await exported(await chatOf(read, { summaries: false }), "jsonl")).to.equal(written);
  });

  it("holds a range with both its ends", async () => {
    const chat = await chatOf(numbered(6));
    const ids = async (range) => parsed(await exported(chat, "jsonl", range)).map(({ id }) => id);
    expect(await ids({ from: 2, to: 4 })).to.deep.equal([2, 3, 4]);
    expect(await ids({ from: 5 })).to.deep.equal([5]);
    expect(await ids({ to: 0 })).to.deep.equal([0]);
  });
});

describe("the events export", () => {
  it("verifies when whole, and never for a range, even one of every message", async () => {
    const chat = await codingChat();
    const { head, messages } = await chat.client.status();
    expect(await verifyEventsFile(fileOf(await exported(chat, "events")))).to.include({ head });

    for (const range of [
      { from: 0, to: messages - 1 },
      { from: 0, to: 2 },
      { from: 3, to: 5 },
    ]) {
      const text = await exported(chat, "events", range);
      const events = parsed(text);
      expect([events[0].body.id, events.at(-1).body.id]).to.deep.equal([range.from, range.to]);
      expect(events.slice(1).map(({ prev }) => prev)).to.deep.equal(events.slice(0, -1).map(hashOf));
      const error = await verifyEventsFile(fileOf(text)).catch((thrown) => thrown);
      expect(error.message).to.include("at event 0 (line 1): it is missing");
    }
  });
});

describe("every export", () => {
  slowIt("streams: it writes what it has read before it reads much more", async () => {
    const messages = numbered(400).map((message) => ({ ...message, text: message.text.padEnd(20_000, ".") }));
    const chat = await chatOf(messages, { summaries: false });
    let read = 0;
    const counted = (query) => async (page) => {
      const items = await query(page);
      read += JSON.stringify(items).length;
      return items;
    };
    const client = { ...chat.client, messages: counted(chat.client.messages), events: counted(chat.client.events) };
    for (const format of ["html", "markdown", "jsonl", "events"]) {
      let written = (read = 0);
      for await (const chunk of await chunksFrom({ ...chat, client }, format)) {
        expect(read - written, format).to.be.below(1_500_000);
        written += chunk.length;
      }
      expect(written, format).to.be.above(8_000_000);
    }
  });

  it("copes with an empty session", async () => {
    const chat = await chatOf([]);
    expect(await exported(chat, "jsonl")).to.equal("");
    expect(await exported(chat, "markdown")).to.include("0 messages");
    expect(await exported(chat, "html")).to.include("Nothing has been said yet.");
  });
});
