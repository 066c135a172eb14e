// Two machines, each with its own copy of a folder that a syncing service fills late, in parts and more than once.
import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { basename, dirname, join, relative } from "node:path";
import { pathToFileURL } from "node:url";
import { expect } from "chai";
import { redirect } from "../../../../bin/services/sync/join.ts";
import { parseLink, printLink } from "../../../../bin/services/sync/link.ts";
import { FRESH_MS } from "../../../../bin/services/sync/syncer.ts";
import type { Plugin } from "../../../../core/index.ts";
import { Chance, seeds } from "../../../faults/chance.ts";
import { FakeWorld } from "../../../support/fake-world.ts";
import { filesBelow, scratch } from "../../../support/scratch.ts";
import { Machine, type SyncedChat } from "../../../support/sync.ts";
import { sized } from "../../../support/size.ts";

const STEPS = 40;

const noter: Plugin = (annal) => {
  annal.command({ name: "note", description: "Adds a note", run: (text, { messages }) => messages.add(text) });
};

class Device {
  readonly world = new FakeWorld();
  readonly machine = Object.assign(new Machine(this.world), { plugins: { noter }, attended: false });
  readonly folder = scratch();
  chat!: SyncedChat;
}

class Service {
  /** Each pack's whole bytes, by its path in the folder, and the device that is to get it. */
  private readonly files = new Map<string, { bytes: Buffer; to: Device }>();

  constructor(private readonly devices: Device[]) {}

  list() {
    for (const [at, { folder }] of this.devices.entries()) {
      for (const path of filesBelow(folder).filter((each) => each.endsWith(".pack"))) {
        const name = relative(folder, path);
        if (!this.files.has(name)) this.files.set(name, { bytes: readFileSync(path), to: this.devices[1 - at]! });
      }
    }
    return [...this.files.keys()];
  }

  copy(name: string, how: "whole" | "half" | "temporary") {
    const { bytes, to } = this.files.get(name)!;
    const path = join(to.folder, name);
    const temporary = join(dirname(path), `.service.${basename(path)}.tmp`);
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(
      how === "temporary" ? temporary : path,
      how === "whole" ? bytes : bytes.subarray(0, bytes.length / 2),
    );
    if (how === "whole") rmSync(temporary, { force: true });
  }

  late() {
    return this.list().filter((name) => {
      const { bytes, to } = this.files.get(name)!;
      return !existsSync(join(to.folder, name)) || !readFileSync(join(to.folder, name)).equals(bytes);
    });
  }

  catchUp() {
    for (const name of this.late()) this.copy(name, "whole");
  }
}

/** While files are missing, Annal refuses some requests. Any other error fails the test. */
const unlessIncomplete = <Result>(work: Promise<Result>) =>
  work.catch((error) => void expect(error.code, error.message).to.equal("unverified"));

describe("two machines on a folder whose files come late, in parts and twice", () => {
  for (const seed of seeds(sized("1", "0-1"))) {
    it(`end with one chat that has every accepted message once, with the seed ${seed}`, async () => {
      const chance = new Chance(`sync ${seed}`);
      const devices = [new Device(), new Device()] as [Device, Device];
      const [a, b] = devices;
      const service = new Service(devices);
      a.chat = await a.machine.open();
      await a.chat.push({ url: a.folder });
      service.catchUp();
      const link = await redirect(
        await b.machine.setup(),
        parseLink(await a.chat.link()),
        pathToFileURL(b.folder).href,
      );
      b.chat = await b.machine.pull(printLink(link));

      // With an odd seed only B talks, so all that A writes is bookkeeping.
      const talkers = seed % 2 ? [b] : devices;
      const said = new Map<string, { by: Device; after: string[] }>();
      const [notes, titles]: [string[], string[]] = [[], []];
      for (let step = 0; step < STEPS; step++) {
        const [device, roll] = [chance.pick(devices), chance.below(100)];
        const { chat, world, machine } = device;
        if (roll < 25) {
          const by = chance.pick(talkers);
          const text = `message ${step}${chance.below(2) ? " and more".repeat(80) : ""}`;
          const result = await unlessIncomplete(by.chat.say(text));
          if (!result) continue;
          expect(result.outcome).to.equal("answered");
          const live = (await by.chat.messages()).filter(({ imported }) => !imported);
          said.set(text, { by, after: live.map((each) => each.text) });
        } else if (roll < 37) {
          // Several events make this branch longer than one with a turn.
          for (let times = 1 + chance.below(12); times > 0; times--)
            await chat.client.rename({ title: `title ${step}` });
          titles.push(`title ${step}`);
        } else if (roll < 42) await chat.client.command({ name: "note", args: notes[notes.push(`note ${step}`) - 1]! });
        else if (roll < 47) await chat.client.summarize();
        else if (roll < 62) await unlessIncomplete(chat.push());
        else if (roll < 68) await unlessIncomplete(chat.pull());
        else if (roll < 73) world.shiftClock(chance.pick([-3_600_000, FRESH_MS]));
        else if (roll < 80) {
          await chat.client.close();
          device.chat = await machine.open();
        } else if (roll < 83) service.catchUp();
        else {
          const names = roll < 96 && service.late().length > 0 ? service.late() : service.list();
          service.copy(chance.pick(names), chance.pick(["whole", "whole", "whole", "half", "temporary"] as const));
        }
      }

      for (let round = 0; round < 4; round++) {
        service.catchUp();
        for (const { chat } of devices) await chat.push();
      }
      expect(service.late(), "the machines have stopped writing").to.deep.equal([]);
      expect(await a.chat.tip()).to.deep.equal(await b.chat.tip());
      for (const { chat } of devices) {
        await chat.client.verify({});
        expect((await chat.client.status()).sync).to.include({ unpushed: 0, missing: 0 });
      }

      const messages = await a.chat.messages();
      for (const text of [...said.keys(), ...notes]) {
        expect(
          messages.filter((each) => each.text === text),
          text,
        ).to.have.length(1);
      }
      for (const [text, { by, after }] of said) {
        const { id, imported } = messages.find((each) => each.text === text)!;
        if (!imported) continue;
        const rivals = [...said].filter(([other, theirs]) => theirs.by !== by && !after.includes(other));
        expect(
          rivals.filter(([, theirs]) => !theirs.after.includes(text)),
          `what displaced ${text}`,
        ).not.to.be.empty;
        const ranges = messages.map((each) => /two branches\. Messages? (\d+)(?: to (\d+))?/.exec(each.text) ?? []);
        const covering = ranges.filter(([, first, last = first]) => Number(first) <= id && id <= Number(last));
        expect(covering, `the notes about ${text}`).to.have.length(1);
      }
      if (titles.length > 0) expect((await a.chat.client.status()).title).to.be.oneOf(titles);
      if (talkers.length === 1) expect([...(await a.machine.forks()), ...(await b.machine.forks())]).to.be.empty;
    });
  }
});
