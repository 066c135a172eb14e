import {
  chmodSync,
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  statSync,
  writeFileSync,
} from "node:fs";
import { dirname, join } from "node:path";
import { deflateRawSync } from "node:zlib";
import { expect } from "chai";
import { StagedSession } from "../../../../bin/services/store/staged-session.ts";
import { type Plugin, unpack } from "../../../../core/index.ts";
import { sealerOf } from "../../../../core/journal/seal.ts";
import { realWorld } from "../../../../core/util/world.ts";
import { mirrorOf } from "../../../../bin/services/sync/mirror.ts";
import { listBuckets, readPacks, writePack } from "../../../../plugins/lib/pack-files.ts";
import { filesBelow, scratch, until } from "../../../support/scratch.ts";
import { failureOf, Machine, numbered, pushed } from "../../../support/sync.ts";
import { slowIt } from "../../../support/size.ts";

/** The head of the session that its mirror alone gives. */
async function mirroredHead({ home }: Machine, id: string) {
  const staged = await StagedSession.begin(new Machine().home, home.keysOf(id));
  for await (const { bytes } of readPacks(mirrorOf(home, id), 0)) await staged.receive(unpack(bytes, home.keysOf(id)));
  const head = staged.session?.state.head;
  await staged.close();
  return head;
}

describe("the mirror", () => {
  it("has each finished turn and import while the chat is open, and the rest on closing", async () => {
    const machine = new Machine();
    const chat = await machine.open();
    const id = chat.client.session;
    for (const write of [() => chat.say("a secret word"), () => chat.add("imported")]) {
      await write();
      await until(async () => (await mirroredHead(machine, id)) === (await chat.tip()).head);
    }
    await chat.client.rename({ title: "last" });
    const { head } = await chat.tip();
    await chat.client.close();
    expect(await mirroredHead(machine, id)).to.equal(head);
    for (const path of filesBelow(join(machine.home.path, "mirror"))) {
      expect([path, dirname(path), dirname(dirname(path))].map((each) => statSync(each).mode & 0o777)).to.deep.equal([
        0o600, 0o700, 0o700,
      ]);
      expect(readFileSync(path, "latin1")).not.to.contain("secret");
    }
  });

  it("is left alone when nothing is new, and written again when it was removed", async () => {
    const machine = new Machine();
    const chat = await machine.open();
    await chat.say("hello");
    const { head } = await chat.tip();
    await chat.client.close();
    const folder = join(machine.home.path, "mirror");
    const files = () => filesBelow(folder).map((path) => [path, statSync(path).ino]);
    const before = files();
    await (await machine.open()).client.close();
    expect(files()).to.deep.equal(before);
    rmSync(folder, { recursive: true });
    await (await machine.open()).client.close();
    expect(await mirroredHead(machine, chat.client.session)).to.equal(head);
  });

  slowIt("takes pulled packs as they came, but none that is forged or would show a private word", async () => {
    const { remote, chat, link } = await pushed();
    const { head } = await chat.tip();
    const { keys } = chat.host.session.journal;
    const mirrored = ({ home }: Machine) => filesBelow(join(home.path, "mirror")).map((path) => readFileSync(path));

    const plain = new Machine();
    await (await plain.pull(link)).client.close();
    expect(mirrored(plain)).to.have.deep.members(remote.packs.map(({ bytes }) => bytes));

    const last = remote.packs.at(-1)!;
    const events = [...unpack(last.bytes, keys)] as object[];
    const linesOf = (values: object[]) => Buffer.from(values.map((each) => `${JSON.stringify(each)}\n`).join(""));
    const forged = linesOf(events.map((event) => ({ ...event, sig: "0".repeat(128) })));
    const sealed = Buffer.concat([Buffer.of(1), sealerOf(keys.reader, realWorld).seal(deflateRawSync(forged))]);
    remote.packs.splice(-1, 1, { ...last, bytes: sealed }, { ...last, bytes: linesOf(events) });
    const other = new Machine();
    await (await other.pull(link)).client.close();
    expect(Buffer.concat(mirrored(other)).toString()).not.to.contain("shared");
    expect(await mirroredHead(other, keys.session)).to.equal(head);
  });

  it("takes an import that is still being written at closing, and reports no fault", async () => {
    const machine = new Machine();
    const chat = await machine.open();
    const { session } = chat.host;
    await chat.add("first");
    const added = chat.add(...numbered("late", 200));
    await chat.client.close();
    await added;
    expect(await mirroredHead(machine, session.id)).to.equal(session.state.head);
    expect([...chat.notices(), ...machine.told]).to.be.empty;
  });

  it("holds a child's session too", async () => {
    const machine = new Machine();
    const spawn: Plugin = (annal) => {
      const run = async (prompt: string, context: any) => (await context.child({ prompt })).session;
      annal.command({ name: "spawn", description: "", run });
    };
    machine.plugins = { spawn };
    const { text: child } = await (await machine.open()).client.command({ name: "spawn", args: "work" });
    expect(await mirroredHead(machine, child!)).to.equal(
      machine.home.list().find(({ session }) => session === child)!.head,
    );
  });

  it("that cannot be written is reported once, and catches up later", async () => {
    const machine = new Machine();
    const obstacle = join(machine.home.path, "mirror");
    writeFileSync(obstacle, "");
    const chat = await machine.open();
    for (const text of numbered("turn", 3)) expect((await chat.say(text)).outcome).to.equal("answered");
    await until(() => chat.notices().length > 0);
    rmSync(obstacle);
    const { head } = await chat.tip();
    await chat.client.close();
    expect([...chat.notices(), ...machine.told]).to.have.length(1);
    expect(chat.notices()[0]).to.contain("cannot be written");
    expect(await mirroredHead(machine, chat.client.session)).to.equal(head);
  });
});

describe("the folder transport", () => {
  it("finds the newest packs in one small folder at any length, and passes over other files", async () => {
    const folder = scratch();
    for (let first = 0; first < 40_000; first += 1000) {
      await writePack(folder, { first, count: 1000, head: "a".repeat(64), bytes: Buffer.from("x") }, 0o700);
    }
    for (const name of [".DS_Store", "9/.annal-1.tmp", `9/39000-1000-${"a".repeat(64)} (conflicted copy).pack`])
      writeFileSync(join(folder, name), "");
    expect(await listBuckets(folder, 39_999)).to.deep.equal(["9"]);
    const found = [];
    for await (const { first } of readPacks(folder, 36_500)) found.push(first);
    expect(found).to.deep.equal([36_000, 37_000, 38_000, 39_000]);
  });

  it("writes as openly as the folder that it is given, and never stands in for a missing drive", async () => {
    const drive = join(scratch(), "a drive");
    const chat = await new Machine().open();
    expect((await failureOf(chat.push({ url: join(drive, "annal") }))).message).to.contain("may not be mounted");
    expect(existsSync(drive)).to.equal(false);
    mkdirSync(drive);
    chmodSync(drive, 0o770);
    await chat.push({ url: drive });
    expect(filesBelow(drive).map((path) => statSync(path).mode & 0o777)).to.deep.equal([0o660]);
    expect(readdirSync(drive)[0]).not.to.contain(chat.client.session.slice(0, 16));
  });

  for (const [where, below] of Object.entries({ "a folder on the drive": "annal", "the drive's top": "" })) {
    it(`writes nothing into an empty mount point, for a remote at ${where}`, async () => {
      const [drive, away] = [scratch(), join(scratch(), "away")];
      const remote = { url: join(drive, below) };
      const chat = await new Machine().open();
      await chat.push(remote);
      const link = await chat.link();
      const other = await new Machine().join(link);
      renameSync(drive, away);
      mkdirSync(drive);
      await chat.add("later");
      const attempts = [chat.push, () => chat.push(remote), () => chat.push(remote, true), chat.pull, other.push];
      for (const attempt of attempts) {
        expect((await failureOf(attempt())).message).to.match(/may not be mounted.*annal sync forget/);
      }
      const { sync } = await chat.client.status();
      expect(sync).to.include({ unpushed: 1 });
      expect(sync!.remotes[0]!.problem).to.contain("may not be mounted");
      expect(readdirSync(drive)).to.be.empty;

      renameSync(away, drive);
      expect((await chat.push()).sent).to.equal(1);
    });
  }

  it("fills a wiped drive once it was forgotten and named again", async () => {
    const url = join(scratch(), "annal");
    const chat = await new Machine().open();
    await chat.add("first");
    await chat.push({ url });
    rmSync(url, { recursive: true });
    await chat.client.sync({ action: "forget", url });
    await chat.push({ url });
    expect(await (await new Machine().pull(await chat.link())).texts()).to.deep.equal(["first"]);
  });

  it("mends a damaged file when asked to check", async () => {
    const drive = scratch();
    const chat = await new Machine().open();
    await chat.add("first");
    await chat.push({ url: drive });
    const [damaged] = filesBelow(drive);
    await chat.add("second");
    await chat.push();
    writeFileSync(damaged!, "");
    expect((await chat.push(undefined, true)).sent).to.equal(2);
    expect(await (await new Machine().pull(await chat.link())).texts()).to.deep.equal(["first", "second"]);
  });
});
