// No old copy of a session brings erased text back, through a repair, an import or a fork.
import { expect } from "chai";
import { cpSync, existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { addJob } from "../../../../bin/services/erase/jobs.ts";
import { deleteSession } from "../../../../bin/services/store/delete.ts";
import { importContents } from "../../../../bin/services/store/import-session.ts";
import { withSessionFile } from "../../../../bin/services/store/read-bundle.ts";
import { repairSession } from "../../../../bin/services/store/repair.ts";
import { StagedSession } from "../../../../bin/services/store/staged-session.ts";
import { Sessions } from "../../../../bin/services/attach/sessions.ts";
import { syncFolderOf } from "../../../../bin/services/sync/remotes.ts";
import { hashOf, isErasure, openJson, packsOf, unpack } from "../../../../core/index.ts";
import type { SessionKeys, Visibility } from "../../../../core/index.ts";
import events from "../../../../plugins/exporters/events.ts";
import { scratch } from "../../../support/scratch.ts";
import { jsonLines } from "../../../support/served.ts";
import { slowIt } from "../../../support/size.ts";
import { FakeRemote, failureOf, Machine, type SyncedChat } from "../../../support/sync.ts";
import { tracesOf } from "../../../support/traces.ts";

const [FIRST, SECOND] = ["violet-anchor-4471", "amber-kettle-9082"];
const CLEAN = ["Hello.", "ok", "The codes are [erased] and [erased].", "ok", "Goodbye.", "ok"];
const askPassword = async () => "";

const eventsOf = (chat: SyncedChat) => chat.client.events({ from: 0, limit: 1000 });
const fileOf = (all: object[]) => join(scratch({ events: jsonLines(all) }), "events");

/** A closed session with two erasures, and copies of it from before each. Its remote is never told of them. */
async function erased(visibility?: Visibility) {
  const [machine, remote] = [new Machine(), new FakeRemote()];
  const chat = await machine.open({ visibility, start: true });
  for (const words of ["Hello.", `The codes are ${FIRST} and ${SECOND}.`, "Goodbye."]) await chat.say(words);
  await chat.client.rename({ title: `About ${FIRST}` });
  await chat.push(remote);
  const { home } = machine;
  const { id, journal } = chat.host.session;
  const [old, stalePacks, oldHome] = [await eventsOf(chat), [...remote.packs], scratch()];
  await chat.client.close();
  cpSync(home.path, oldHome, { recursive: true });

  const again = await machine.open();
  await again.client.erase({ texts: [FIRST] });
  const between = await eventsOf(again);
  await again.client.erase({ texts: [SECOND] });
  const latest = await eventsOf(again);
  await again.client.close();
  remote.packs = stalePacks;
  remote.faults.put = () => "drop";

  const lose = (...folders: string[]) =>
    folders.forEach((folder) => rmSync(join(home.path, folder, id), { recursive: true, force: true }));
  const restore = (folder: string) => {
    lose(folder);
    cpSync(join(oldHome, folder, id), join(home.path, folder, id), { recursive: true });
  };
  const repair = async (file?: string) =>
    repairSession(await machine.setup(), id, { file, askPassword, onProblem() {}, acceptLoss: async () => true });
  return { machine, remote, home, id, keys: journal.keys, old, between, latest, lose, restore, repair };
}

function importFile(machine: Machine, all: object[], keys: SessionKeys, asFork = false) {
  const open = async (id: string) => (await machine.open({ id })).client;
  return withSessionFile(fileOf(all), askPassword, (contents) =>
    importContents(machine.home, { ...contents, keys }, { project: machine.cwd, asFork, open }),
  );
}

/** The session is valid, says that it was erased, and can go on. Returns its texts. */
async function expectClean(machine: Machine, id: string) {
  expect([FIRST, SECOND].flatMap((secret) => tracesOf(secret, machine.home.path))).to.eql([]);
  // What a pull would add is no part of these tests.
  rmSync(syncFolderOf(machine.home, id), { recursive: true, force: true });
  const chat = await machine.open({ id, start: true });
  const messages = await chat.messages();
  expect(messages.filter((each) => each.text.includes("erased]")).map((each) => each.erased)).not.to.include(undefined);
  await chat.client.verify({});
  if (!(await chat.client.status()).readOnly) expect((await chat.say("Go on.")).text).to.equal("ok");
  await chat.client.verify({});
  await chat.client.close();
  return messages.map((each) => each.text);
}

type Erased = Awaited<ReturnType<typeof erased>>;

/** Leaves the erasures in the record, and takes out their stand-ins. */
function loseStandIns({ home, id }: Erased) {
  const folder = join(home.path, "erased", id);
  const path = join(folder, readdirSync(folder)[0]!);
  const isKept = (line: string) =>
    line && isErasure(openJson<any>(home.sealerOf(id), Buffer.from(JSON.parse(line)[1], "base64")).event);
  writeFileSync(path, readFileSync(path, "utf8").split("\n").filter(isKept).join("\n"));
}

describe("repairing an erased session", () => {
  const cases: Record<string, (session: Erased) => string | void> = {
    "only an old file": ({ lose, remote, old }) => (lose("sessions", "mirror"), (remote.packs = []), fileOf(old)),
    "a file from between two erasures": ({ lose, between }) => (lose("sessions", "mirror"), fileOf(between)),
    "only a stale remote": ({ lose }) => lose("sessions", "mirror"),
    "a stale mirror": ({ lose, restore }) => (lose("sessions"), restore("mirror")),
    "the mirror, a stale remote and no record": ({ lose, old }) => (lose("sessions", "erased"), fileOf(old)),
    "a stale mirror, a new file and no record": ({ lose, restore, latest }) => (
      lose("sessions", "erased"),
      restore("mirror"),
      fileOf(latest)
    ),
    "a damaged database from before": ({ restore, home, id }) => {
      restore("sessions");
      rmSync(join(home.directoryOf(id), "journal", "CURRENT"));
    },
  };
  for (const [index, [name, harm]] of Object.entries(cases).entries()) {
    (index === 0 ? it : slowIt)(`keeps the furthest stand-ins, given ${name}`, async () => {
      const session = await erased(index % 2 ? "public" : "private");
      const repair = await session.repair(harm(session) ?? undefined);
      expect(repair).to.include({ repaired: true, aside: undefined }).and.not.have.property("blanked");
      expect(await expectClean(session.machine, session.id)).to.eql(CLEAN);
    });
  }

  slowIt("changes no hash if nothing is lost, and never takes a stand-in that no erasure names", async () => {
    const { machine, home, id, latest, repair, lose } = await erased();
    rmSync(join(home.directoryOf(id), "journal"), { recursive: true });
    lose("mirror");
    const forged = latest.map((event: any) =>
      event.body.text === "Hello." ? { ...event, erased: true, body: { ...event.body, text: "[erased]" } } : event,
    );
    expect(await repair(fileOf(forged))).to.include({ head: hashOf(latest.at(-1)!) });
    expect(await expectClean(machine, id)).to.eql(CLEAN);
  });

  slowIt("puts none of the text in a rescued session", async () => {
    const { machine, home, id, remote, old, lose, repair } = await erased("public");
    rmSync(join(home.directoryOf(id), "journal"), { recursive: true });
    lose("mirror");
    const gap = old.findIndex(({ type }) => type === "message");
    const rest = old.toSpliced(gap, 1);
    remote.packs = [{ first: 0, count: old.length, head: hashOf(old.at(-1)!), bytes: Buffer.from(jsonLines(rest)) }];
    const { rescued } = await repair();
    expect((await expectClean(machine, rescued!)).slice(1)).to.eql(CLEAN.slice(1));
  });

  for (const readOnly of [false, true]) {
    slowIt(
      `blanks an event whose stand-in is lost everywhere${readOnly ? ", in a read-only session" : ""}`,
      async () => {
        const session = await erased();
        loseStandIns(session);
        session.lose("sessions", "mirror");
        if (readOnly) {
          rmSync(join(session.home.path, "keys"), { recursive: true });
          await session.home.saveKeys({ ...session.keys, writer: undefined });
        }
        const { blanked, rescued = session.id } = await session.repair(fileOf(session.old));
        expect([blanked!.length > 0, rescued !== session.id]).to.eql([true, readOnly]);
        expect(await expectClean(session.machine, rescued)).to.eql(CLEAN.with(2, "[message erased]"));
      },
    );
  }

  slowIt("takes no text from a remote with old packs into a chain that it has cut short", async () => {
    const { machine, remote, id, old, lose, repair } = await erased();
    lose("sessions", "mirror");
    remote.faults.down = true;
    await repair(fileOf(old.slice(0, old.findIndex(({ type }) => type === "turn.ended") + 1)));
    remote.faults = {};
    const chat = await machine.open({ id });
    expect(await chat.texts()).to.eql(CLEAN.slice(0, 2));
    expect((await failureOf(chat.pull())).message, "it lacks the erasures").to.contain("does not give events");
    expect(await chat.texts()).to.eql(CLEAN);
    await chat.client.close();
    expect(await expectClean(machine, id)).to.eql(CLEAN);
  });

  slowIt("finishes the erasure that was waiting for the repair", async () => {
    const { machine, home, id, restore, lose, repair } = await erased();
    lose("erased");
    for (const folder of ["sessions", "mirror"]) restore(folder);
    rmSync(join(home.directoryOf(id), "journal", "CURRENT"));
    await addJob(home, id, { texts: [FIRST, SECOND], messages: [] });
    expect(await repair()).to.include({ aside: undefined });
    expect(await expectClean(machine, id)).to.eql(CLEAN);
  });

  slowIt("needs no repair if an old database was put back, and `delete` removes the record", async () => {
    const { machine, home, id, restore } = await erased();
    for (const folder of ["sessions", "mirror"]) restore(folder);
    const sessions = new Sessions(await machine.setup(), "brief");
    await (await sessions.open(id, { cwd: machine.cwd, flags: {}, attended: false })).close();
    await sessions.close();
    expect(await expectClean(machine, id)).to.eql(CLEAN);
    await deleteSession(home, id, []);
    expect(existsSync(join(home.path, "erased", id))).to.equal(false);
  });
});

describe("importing a session that has an erasure", () => {
  slowIt("erases the copy here if the file is newer, and takes nothing from an older one", async () => {
    const { keys, id, old, between, latest } = await erased();
    const other = new Machine();
    const outcomes = [];
    for (const file of [old, between, old, latest, between])
      outcomes.push((await importFile(other, file, keys)).outcome);
    expect(outcomes).to.eql(["new", "extended", "known", "extended", "known"]);
    expect(await expectClean(other, id)).to.eql(CLEAN);
  });

  for (const lost of [["sessions", "mirror"], ["sessions", "erased"], ["keys"], ["sessions", "mirror", "keys"]]) {
    slowIt(`restores what is lost from an old file, without the text: ${lost.join(", ")}`, async () => {
      const { machine, home, keys, id, old, lose } = await erased();
      lose(...lost);
      if (lost.includes("keys")) rmSync(join(home.path, "keys"), { recursive: true });
      await importFile(machine, old, keys);
      expect(await expectClean(machine, id)).to.eql(CLEAN);
    });
  }

  slowIt("remembers the erasures of a session that came with them, and extends it from an old file", async () => {
    const { keys, id, old, latest } = await erased();
    const other = new Machine();
    await importFile(other, latest, keys);
    rmSync(other.home.directoryOf(id), { recursive: true });
    await importFile(other, old.slice(0, 3), keys);
    expect((await importFile(other, old, keys)).outcome).to.equal("extended");
    expect(await expectClean(other, id)).to.eql(CLEAN);
  });

  slowIt("forks an old file that went another way, and erases from what only it has", async () => {
    const { machine, keys, id, old } = await erased();
    const other = new Machine();
    await importFile(other, old, keys);
    const offline = await other.open({ id, start: true });
    await offline.say(`Again: ${FIRST}.`);
    const diverged = await eventsOf(offline);
    expect((await failureOf(importFile(machine, diverged, keys))).code).to.equal("diverged");
    const { session } = await importFile(machine, diverged, keys, true);
    expect(await expectClean(machine, session)).to.eql([...CLEAN, "Again: [erased].", "ok"]);
  });

  for (const asFork of [false, true]) {
    slowIt(`erases the copy here if a newer file went another way${asFork ? ", and is forked" : ""}`, async () => {
      const { keys, id, old, latest } = await erased();
      const other = new Machine();
      await importFile(other, old, keys);
      const offline = await other.open({ id, start: true });
      await offline.say(`Again: ${FIRST}.`);
      await offline.client.close();
      const outcome = await importFile(other, latest, keys, asFork).then(
        (imported) => imported.outcome,
        (error) => error.code,
      );
      expect(outcome).to.equal(asFork ? "forked" : "diverged");
      expect(await expectClean(other, id)).to.eql([...CLEAN, "Again: [erased].", "ok"]);
    });
  }

  slowIt("refuses an old file that was altered, as it would with no erasure here", async () => {
    const { machine, keys, old, lose } = await erased();
    lose("sessions", "mirror");
    const altered = JSON.parse(JSON.stringify(old).replaceAll(FIRST, "other words"));
    expect((await failureOf(importFile(machine, altered, keys))).message).to.contain("its body was changed");
  });

  slowIt("shares and backs up a chain that is cut before its erasure, and refuses to export its events", async () => {
    const { machine, keys, id, old } = await erased();
    const { host } = await machine.open({ id });
    const cut = new Machine();
    cut.plugins = { events };
    await using staged = await StagedSession.begin(cut.home, keys);
    for await (const { bytes } of packsOf(host.session.journal, { until: old.length }))
      await staged.receive(unpack(bytes, keys));
    await staged.commit();
    const chat = await cut.open({ id });
    for (const kind of ["share", "backup"] as const) {
      const [file, clean] = [join(scratch(), kind), new Machine()];
      await chat.client.bundle({ file, kind, password: "password" });
      await withSessionFile(
        file,
        async () => "password",
        (contents) => importContents(clean.home, contents, { project: clean.cwd, open: () => expect.fail() }),
      );
      expect(await expectClean(clean, id)).to.eql(CLEAN);

      const holder = new Machine();
      await importFile(holder, old, kind === "backup" ? keys : { ...keys, writer: undefined });
      const open = async () => (await holder.open({ id })).client;
      await withSessionFile(
        file,
        async () => "password",
        (contents) => importContents(holder.home, contents, { project: holder.cwd, open }),
      );
      expect(await expectClean(holder, id), "a copy that has the originals").to.eql(CLEAN);
    }
    const exporter = (await cut.setup()).registry.find("exporter", "events")!.item;
    const exportAll = () => text(exporter.export(chat.client, { from: 0, to: 5, whole: true }));
    expect((await failureOf(exportAll())).message).to.contain("ends before the erasure");
    await chat.client.rename({ title: "Goes on" });
    expect(await exportAll()).not.to.be.empty;
  });
});
