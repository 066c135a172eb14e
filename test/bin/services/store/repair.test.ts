// Each fault is made in real files, must be reported, and must be mended.
import { expect } from "chai";
import { randomBytes } from "node:crypto";
import { cpSync, existsSync, readdirSync, readFileSync, rmSync, statSync, truncateSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { type RepairOptions, repairSession } from "../../../../bin/services/store/repair.ts";
import { mirrorOf, updateMirror } from "../../../../bin/services/sync/mirror.ts";
import { Home, type Visibility } from "../../../../core/index.ts";
import { Store } from "../../../../core/journal/store.ts";
import { changeRules, listRules } from "../../../../plugins/lib/rules.ts";
import rules from "../../../../plugins/tools/rules/index.ts";
import { openChat } from "../../../support/chat.ts";
import { paidCompactor, rejection, reopen, transcript } from "../../../support/drive.ts";
import { filesBelow, scratch, until, writeFiles } from "../../../support/scratch.ts";
import { carry, openSession } from "../../../support/travel.ts";
import { slowIt } from "../../../support/size.ts";

const notes = (count: number) =>
  Array.from({ length: count }, () => ({ kind: "note" as const, text: randomBytes(400).toString("hex") }));

/** A closed session: 100 notes, their summaries and a turn in a table, and then 60 notes and a turn in the log. */
async function stored({ mirror = true, visibility = "private" as Visibility } = {}) {
  const first = await openChat({ visibility, ...paidCompactor().options, summaries: false });
  await first.client.set({ mode: "plan" });
  await first.client.addHistory({ messages: notes(100) });
  await first.say("one");
  await first.client.summarize();
  const chat = await reopen(first);
  for (let batch = 0; batch < 6; batch++) await chat.client.addHistory({ messages: notes(10) });
  await chat.say("two");
  await chat.client.summarize();
  const [status, events, messages] = [await chat.client.status(), await chat.events(), await transcript(chat)];
  if (mirror) await updateMirror(chat.host.home, chat.host.session);
  await chat.client.close();

  const folder = chat.host.home.directoryOf(status.session);
  const file = (pattern: RegExp) => filesBelow(folder).find((path) => pattern.test(path))!;
  const problems: string[] = [];
  const repair = (options?: Partial<RepairOptions>) =>
    repairSession(chat.host, status.session, {
      onProblem: (text) => problems.push(text),
      acceptLoss: async () => false,
      ...options,
    });
  return { chat, status, events, messages, folder, file, repair, problems };
}

type Stored = Awaited<ReturnType<typeof stored>>;
const [TABLE, LOG, MANIFEST] = [/\.ldb$/, /\d\.log$/, /MANIFEST/];

function overwrite(path: string, share: number, length: number, byte: (old: number) => number = () => 0) {
  const bytes = readFileSync(path);
  const start = Math.min(Math.floor(bytes.length * share), bytes.length - length);
  for (let at = start; at < start + length; at++) bytes[at] = byte(bytes[at]!);
  writeFileSync(path, bytes);
}
const flip = (path: string, share: number) => overwrite(path, share, 1, (old) => old ^ 4);
const cut = (path: string, share: number) => truncateSync(path, Math.floor(statSync(path).size * share));

const FAULTS: Record<string, (session: Stored) => void> = {
  "zeroed bytes in a table": ({ file }) => overwrite(file(TABLE), 0.3, 200),
  "a flipped bit in a table": ({ file }) => flip(file(TABLE), 0.1),
  "a table cut short": ({ file }) => cut(file(TABLE), 0.5),
  "a missing table": ({ file }) => rmSync(file(TABLE)),
  "a flipped bit in the log": ({ file }) => flip(file(LOG), 0.2),
  "a truncated log": ({ file }) => cut(file(LOG), 0.5),
  "a missing log": ({ file }) => rmSync(file(LOG)),
  "a flipped bit in the MANIFEST": ({ file }) => flip(file(MANIFEST), 0.7),
  "a MANIFEST cut short": ({ file }) => cut(file(MANIFEST), 0.8),
  "a missing CURRENT": ({ file }) => rmSync(file(/CURRENT/)),
  "a missing database": ({ folder }) => rmSync(join(folder, "journal"), { recursive: true }),
};

async function expectWhole({ chat, status }: Stored) {
  const again = await openChat(chat.options);
  expect(await again.client.verify({})).to.include({ head: status.head, projection: status.projection });
  expect(await again.say("after")).to.include({ outcome: "answered" });
  return again;
}

describe("damage and its repair", () => {
  for (const [name, harm] of Object.entries(FAULTS)) {
    (name === "a flipped bit in the log" ? it : slowIt)(
      `${name}: is refused until every event is restored`,
      async () => {
        const session = await stored();
        harm(session);
        const tables = filesBelow(session.folder).filter((path) => TABLE.test(path));
        for (const _ of [1, 2]) {
          const error = await rejection(openChat(session.chat.options));
          expect([error.code, error.message.includes("annal repair")]).to.eql(["damaged", true]);
        }
        expect(new Home(session.chat.home).list()[0]!.problem).to.contain("damaged");
        expect(tables.filter((path) => !existsSync(path))).to.eql([]);

        const repair = await session.repair();
        expect(repair).to.deep.include({
          repaired: true,
          head: session.status.head,
          lost: { events: [], messages: [] },
        });
        expect(readdirSync(repair.aside!)).to.include("head.json");
        expect((await (await expectWhole(session)).client.status()).settings.mode).to.equal("plan");
        expect(readdirSync(join(session.chat.home, "incoming"))).to.eql([]);
      },
    );
  }

  for (const visibility of ["private", "public"] as const) {
    slowIt(`needs no copy when only the index of a ${visibility} table and the MANIFEST are gone`, async () => {
      const session = await stored({ mirror: false, visibility });
      overwrite(session.file(TABLE), 1, 300);
      rmSync(session.file(MANIFEST));
      expect((await session.repair()).sources).to.eql({ database: session.events.length });
      await expectWhole(session);
    });
  }

  slowIt("restores a session of which only the keys and the mirror are left", async () => {
    const session = await stored();
    rmSync(session.folder, { recursive: true });
    expect(await session.repair()).to.deep.include({
      endUnknown: true,
      sources: { mirror: session.events.length },
    });
    await expectWhole(session);
  });

  slowIt("leaves an intact session alone, and refuses an open one", async () => {
    const session = await stored();
    expect(await session.repair()).to.include({ repaired: false, events: session.events.length });
    expect(existsSync(join(session.chat.home, "aside"))).to.equal(false);
    await expectWhole(session);
    expect(await rejection(session.repair())).to.include({ code: "locked" });
  });

  slowIt("changes nothing when nothing is left", async () => {
    const session = await stored({ mirror: false });
    for (const pattern of [TABLE, LOG]) cut(session.file(pattern), 0);
    expect((await rejection(session.repair())).message).to.contain("--from FILE");
    expect(existsSync(session.folder)).to.equal(true);
  });

  slowIt("takes what a damaged mirror lacks from a file, and not from a rival branch", async () => {
    const session = await stored();
    const open = await openChat({ ...session.chat.options, summaries: false });
    const rival = await carry(open);
    await rival.say("theirs");
    await updateMirror(open.host.home, rival.host.session);
    await open.say("ours");
    const events = await open.events();
    await open.client.close();
    const packs = filesBelow(mirrorOf(open.host.home, session.status.session));
    flip(
      packs.find((path) => /\/0-\d+-/.test(path))!,
      0.5,
    );
    rmSync(join(session.folder, "journal"), { recursive: true });

    const file = join(scratch({ file: events.map((event) => JSON.stringify(event)).join("\n") }), "file");
    expect(await session.repair({ file })).to.deep.include({
      events: events.length,
      lost: { events: [], messages: [] },
    });
    expect(session.problems.join()).to.contain("(mirror) is passed over");
    expect(await (await openChat(session.chat.options)).events()).to.eql(events);
  });

  slowIt("asks before it gives up events that an unreadable copy may have", async () => {
    const session = await stored({ mirror: false });
    cut(session.file(LOG), 0.2);
    writeFiles(session.chat.home, { [`sync/${session.status.session}/remotes.json`]: "{" });
    expect((await rejection(session.repair())).message).to.contain("Nothing was changed");
    expect(existsSync(join(session.chat.home, "aside"))).to.equal(false);
    expect(await session.repair({ acceptLoss: async () => true })).to.include({ repaired: true });
  });

  slowIt("names the end that no copy has", async () => {
    const session = await stored({ mirror: false });
    cut(session.file(LOG), 0.2);
    const { events, lost, rescued } = await session.repair();
    const kept = await transcript(await openChat(session.chat.options));
    expect(kept).to.eql(session.messages.slice(0, kept.length)).and.have.length.above(102);
    expect(lost).to.eql({
      events: [[events, session.events.length - 1]],
      messages: [[kept.length, session.messages.length - 1]],
    });
    expect(rescued).to.equal(undefined);
  });

  for (const [place, share] of [
    ["the middle", 0.2],
    ["the very start", 0],
  ] as const) {
    slowIt(`goes on in a new session past a gap at ${place}, and marks each lost message`, async () => {
      const session = await stored({ mirror: false });
      overwrite(session.file(TABLE), share, 3000);
      const { lost, rescued } = await session.repair();
      const isLost = (spans: number[][], at: number) => spans.some(([from, to]) => at >= from! && at <= to!);
      const inLostEvents = session.events.filter(({ seq, type }) => type === "message" && isLost(lost.events, seq));
      expect(inLostEvents.length).to.be.within(1, 12);

      const { jobs, options } = paidCompactor();
      const chat = await openChat({ ...session.chat.options, ...options });
      expect(chat.client.session).to.equal(rescued);
      const expected = session.messages.map((text, id) => {
        expect(isLost(lost.messages, id)).to.equal(inLostEvents.some(({ body }) => body.id === id));
        return isLost(lost.messages, id) ? `note: [Message ${id} was lost when the journal was damaged.]` : text;
      });
      expect(await transcript(chat)).to.eql(expected);
      await chat.client.summarize();
      expect(jobs).to.eql([]);
      expect(await chat.say("after")).to.include({ outcome: "answered" });
      await (await carry(chat)).client.verify({});
      if (share > 0)
        expect(await (await openSession(chat.home, session.status.session)).events()).to.eql(
          session.events.slice(0, lost.events[0]![0]),
        );
    });
  }

  slowIt("takes the standing rules past a gap", async () => {
    const session = await stored({ mirror: false });
    const options = { ...session.chat.options, plugins: { rules } };
    const before = await openChat(options);
    await changeRules(before.client, { text: "Use pnpm." });
    await before.client.close();
    const tables = filesBelow(session.folder).filter((path) => TABLE.test(path));
    overwrite(tables.sort()[0]!, 0.2, 3000);
    const { rescued } = await session.repair();
    const { client } = await openChat(options);
    expect(client.session).to.equal(rescued);
    expect((await listRules(client))!.map(({ text }) => text)).to.deep.equal(["Use pnpm."]);
  });

  slowIt("finishes a replacement that was killed between its two renames", async () => {
    const session = await stored();
    cpSync(session.folder, join(session.chat.home, "ready", session.status.session), { recursive: true });
    rmSync(session.folder, { recursive: true });
    await expectWhole(session);
  });
});

describe("noticing damage", () => {
  /** As if the disk had altered the table by itself, `days` after it was last read. */
  function rot({ file, folder }: Stored, days: number) {
    flip(file(TABLE), 0.1);
    const { size, mtimeMs, ctimeMs } = statSync(file(TABLE));
    const checked = { stamp: `${size} ${mtimeMs} ${ctimeMs}`, at: Date.now() - days * 86_400_000 };
    writeFileSync(join(folder, "tables.json"), JSON.stringify({ [file(TABLE).split("/").at(-1)!]: checked }));
  }

  slowIt("reads a table again after a day, though its times have not changed", async () => {
    const session = await stored();
    rot(session, 1.1);
    expect((await rejection(openChat(session.chat.options))).message).to.contain("does not match its checksums");
  });

  slowIt("does not read a known table at opening, but remembers what verify finds in it", async () => {
    const session = await stored();
    rot(session, 0);
    const chat = await openChat({ ...session.chat.options, summaries: false });
    const { message } = await rejection(chat.client.verify({}));
    expect(message).to.match(/damaged: event \d+/);
    expect(await rejection(reopen(chat))).to.include({ message });
  });

  slowIt("takes no input once a table was written to under an open chat", async () => {
    const session = await stored();
    const table = session.file(TABLE);
    const chat = await openChat(session.chat.options);
    const before = chat.model.requests.length;
    overwrite(table, 0.1, 200);
    expect(await rejection(chat.say("hello"))).to.include({ code: "damaged" });
    await until(() => chat.notices().join().includes("annal repair"));
    expect(chat.model.requests).to.have.length(before);
  });

  slowIt("takes neither a half-written table nor a torn end of the log for damage", async () => {
    const session = await stored();
    writeFileSync(join(session.folder, "journal", "000099.ldb"), randomBytes(5000));
    writeFileSync(
      session.file(LOG),
      Buffer.concat([readFileSync(session.file(LOG)), Buffer.from("1234\xff\x00\x01torn", "latin1")]),
    );
    await expectWhole(session);
    expect(filesBelow(session.folder).filter((path) => path.endsWith(".torn"))).to.eql([]);
  });

  it("holds the lock against an opener while it works on the files", async () => {
    const { chat, folder } = await stored();
    const error = await Store.whileLocked(join(folder, "journal"), () => rejection(openChat(chat.options)));
    expect(error.code).to.equal("locked");
  });
});
