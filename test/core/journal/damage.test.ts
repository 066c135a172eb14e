import { expect } from "chai";
import { ClassicLevel } from "classic-level";
import { readFileSync, rmSync, truncateSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Home, type Visibility } from "../../../core/index.ts";
import { sortable } from "../../../core/journal/store.ts";
import { openChat } from "../../support/chat.ts";
import { addNotes, rejection, reopen, times } from "../../support/drive.ts";
import { filesBelow } from "../../support/scratch.ts";

const keyOf = (seq: number) => `e${sortable(seq)}`;

/** A closed session whose events 1 to 20 are messages 0 to 19. */
async function stored(visibility: Visibility = "private") {
  const chat = await openChat({ visibility, summaries: false });
  for (let batch = 0; batch < 4; batch++) await addNotes(chat, times(5, 400));
  await chat.client.close();
  const folder = join(chat.home, "sessions", chat.client.session);
  return {
    chat,
    folder,
    log: filesBelow(folder).find((path) => path.endsWith(".log"))!,
    snapshot: () => filesBelow(folder).map((path) => [path, readFileSync(path, "hex")]),
    async edit(change: (db: ClassicLevel<string, Buffer>) => Promise<unknown>) {
      const db = new ClassicLevel<string, Buffer>(join(folder, "journal"), { valueEncoding: "buffer" });
      await db.open();
      await change(db);
      await db.close();
    },
  };
}

async function expectDamage(work: Promise<unknown>, message: RegExp) {
  const error = await rejection(work);
  expect(error.message).to.match(message);
  expect(error.code).to.equal("damaged");
}

describe("a damaged journal", () => {
  for (const visibility of ["public", "private"] as const) {
    it(`names a ${visibility} record in which any one byte is altered, or that is cut off`, async () => {
      const { chat } = await stored(visibility);
      const { journal } = (await reopen(chat)).host.session;
      const record = journal.store.get(keyOf(7))!;
      const altered = [...record.keys()].map((at) => Buffer.from(record).fill(record[at]! ^ 1, at, at + 1));
      for (const bytes of [...altered, ...[0, 50, 104, 130, record.length - 1].map((end) => record.subarray(0, end))]) {
        journal.store.put(keyOf(7), bytes);
        expect(() => journal.read(7)).to.throw(/damaged: event 7 cannot be read/);
      }
    });
  }

  it("does not go on with part of its past altered", async () => {
    const { chat, edit } = await stored();
    await edit(async (db) => db.put(keyOf(7), (await db.get(keyOf(8)))!));
    const again = await reopen(chat);
    await expectDamage(again.client.verify({}), /event 7/);
    await expectDamage(again.say("hello"), /event 7/);
    expect(again.model.requests).to.deep.equal([]);
    expect(again.notices().join()).to.contain("event 7");
  });

  it("stops a turn that is the first to meet the damage", async () => {
    const { chat, edit } = await stored();
    await edit(async (db) => db.put(keyOf(7), (await db.get(keyOf(7)))!.fill(0, 200, 220)));
    const again = await reopen(chat);
    const { error } = await again.say("hello").catch(({ message }) => ({ error: message }));
    expect(error).to.match(/damaged: event 7/);
    expect(again.model.requests).to.deep.equal([]);
  });

  it("names a record that is missing from the middle", async () => {
    const { chat, edit } = await stored();
    await edit((db) => db.del(keyOf(7)));
    await expectDamage(reopen(chat), /event 7 is missing/);
  });

  it("names what zeroed bytes took from LevelDB's log", async () => {
    const { chat, log } = await stored();
    writeFileSync(log, readFileSync(log).fill(0, 5000, 5100));
    await expectDamage(reopen(chat), /missing/);
  });

  it("names the end that a truncated log lost", async () => {
    const { chat, log } = await stored();
    truncateSync(log, 5000);
    await expectDamage(reopen(chat), /events 6 to 20 are missing/);
  });

  it("names an index entry that is missing or wrong", async () => {
    const { chat, edit } = await stored();
    await edit((db) =>
      db
        .batch()
        .del(`m${sortable(3)}`)
        .put(`m${sortable(4)}`, Buffer.from("9"))
        .write(),
    );
    const { client } = await reopen(chat);
    await expectDamage(client.verify({}), /event 4 is missing from its index/);
    await expectDamage(client.zoom({ id: 3, n: 1 }), /message 3 is missing/);
    await expectDamage(client.zoom({ id: 4, n: 1 }), /wrong event/);
  });

  it("only notes the damage when CURRENT is missing", async () => {
    const { chat, folder, snapshot } = await stored();
    rmSync(join(folder, "journal", "CURRENT"));
    const before = snapshot();
    await expectDamage(reopen(chat), /CURRENT/);
    expect(snapshot().filter(([path]) => !path!.endsWith("damage.txt"))).to.deep.equal(before);
  });

  it("writes a missing head file again", async () => {
    const { chat, folder } = await stored();
    rmSync(join(folder, "head.json"));
    expect(new Home(chat.home).list()[0]!.problem).to.contain("head file is missing");
    await (await reopen(chat)).client.close();
    expect(new Home(chat.home).list()[0]).to.include({ events: 21, messages: 20 });
  });
});

describe("a newer format", () => {
  it("is refused untouched", async () => {
    const { chat, folder, snapshot } = await stored();
    const path = join(folder, "head.json");
    writeFileSync(path, JSON.stringify({ ...JSON.parse(readFileSync(path, "utf8")), format: 3 }));
    const before = snapshot();
    expect(await rejection(reopen(chat))).to.include({ code: "newer-format" });
    expect(snapshot()).to.deep.equal(before);
  });

  it("is refused by the database's own mark when the head file is gone", async () => {
    const { chat, folder, edit } = await stored();
    rmSync(join(folder, "head.json"));
    await edit((db) => db.put("format", Buffer.from("3")));
    expect((await rejection(reopen(chat))).message).to.match(/format 3.*upgrade/);
  });
});
