import { expect } from "chai";
import { deflateRawSync } from "node:zlib";
import { hashOf, MAX_PACK_BYTES, type Pack, type PackOptions, packsOf, unpack } from "../../../core/index.ts";
import { sealerOf } from "../../../core/journal/seal.ts";
import { realWorld } from "../../../core/util/world.ts";
import { type Chat, openChat } from "../../support/chat.ts";
import { addNotes, rejection, times } from "../../support/drive.ts";
import { keysOf } from "../../support/travel.ts";

async function packs(chat: Chat, options?: PackOptions) {
  const all: Pack[] = [];
  for await (const pack of packsOf(chat.host.session.journal, options)) all.push(pack);
  return all;
}

const reader = "ab".repeat(32);
const sealed = (clear: Buffer) => Buffer.concat([Buffer.of(1), sealerOf(reader, realWorld).seal(clear)]);
const faultOf = (bytes: Uint8Array, keys: object = { reader }) => rejection(() => [...unpack(bytes, keys)]);

describe("packs", () => {
  for (const visibility of ["public", "private"] as const) {
    it(`of a ${visibility} session cover a range, within their bound`, async () => {
      const chat = await openChat({ visibility, summaries: false });
      await addNotes(chat, [...times(20, 300), 9000, ...times(20, 300)]);
      const events = await chat.events();
      const made = await packs(chat, { from: 3, until: 40, maxBytes: 4000 });
      expect(made.flatMap(({ bytes }) => [...unpack(bytes, keysOf(chat))])).to.eql(events.slice(3, 40));
      for (const { first, count, head, bytes } of made) {
        expect([...unpack(bytes, keysOf(chat))]).to.eql(events.slice(first, first + count));
        expect(head).to.equal(hashOf(events[first + count - 1]));
        if (first === 21) expect(count).to.equal(1);
        else expect(bytes.length).to.be.at.most(4000);
        expect(Buffer.from(bytes).includes('"kind":"note"')).to.equal(visibility === "public");
      }
      expect(await packs(chat, { from: events.length })).to.eql([]);
    });
  }

  it("refuse any altered byte, a cut end, and a wrong or missing key", async () => {
    const [{ bytes }] = (await packs(await openChat(), { key: reader })) as [Pack];
    for (const at of bytes.keys()) {
      expect((await faultOf(Buffer.from(bytes).fill(bytes[at]! ^ 0x40, at, at + 1))).code).to.equal("unverified");
      expect((await faultOf(bytes.subarray(0, at))).code).to.equal("unverified");
    }
    expect((await faultOf(bytes, { reader: "cd".repeat(32) })).message).to.contain("another key");
    expect((await faultOf(bytes, {})).message).to.contain("reader key");
    expect((await faultOf(Buffer.from('{"v":1}\n{"v"'))).message).to.contain("cut short");
  });

  it("refuse a bomb, and name a newer format", async () => {
    const bomb = sealed(deflateRawSync(Buffer.alloc(MAX_PACK_BYTES + 1), { level: 1 }));
    expect((await faultOf(bomb)).message).to.contain("unpacks to over 64,000,000 bytes");
    expect((await faultOf(Buffer.of(3, 0, 0))).code).to.equal("newer-format");
  });
});
