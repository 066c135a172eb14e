import { randomBytes } from "node:crypto";
import { setImmediate as tick } from "node:timers/promises";
import { expect } from "chai";
import fc from "fast-check";
import { STALL_MS } from "../../../../bin/services/sync/connection.ts";
import { GRACE_MS } from "../../../../bin/services/sync/exchange.ts";
import { hashOf, type Pack } from "../../../../core/index.ts";
import { FakeWorld } from "../../../support/fake-world.ts";
import { until } from "../../../support/scratch.ts";
import { failureOf, FakeRemote, Machine, numbered, pushed } from "../../../support/sync.ts";
import { slowIt } from "../../../support/size.ts";

/** A public pack with its events changed, under claims that fit them. */
function rewritten(pack: Pack, change: (events: any[]) => void): Pack {
  const events = Buffer.from(pack.bytes)
    .toString()
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
  change(events);
  const bytes = Buffer.from(events.map((event) => `${JSON.stringify(event)}\n`).join(""));
  return { first: events[0].seq, count: events.length, head: hashOf(events.at(-1)), bytes };
}

const FORGERIES: ((pack: Pack) => Pack)[] = [
  (pack) => ({ ...pack, bytes: randomBytes(200).fill(1, 0, 1) }),
  (pack) => ({ ...pack, bytes: pack.bytes.slice(0, -9) }),
  (pack) => ({ ...pack, bytes: Buffer.from("{}\nnull\n") }),
  (pack) => ({ ...pack, bytes: undefined as never }),
  (pack) => ({ ...pack, first: pack.first + 1000 }),
  (pack) => ({ ...pack, first: -1, count: Number.NaN }),
  (pack) => ({ ...pack, head: "../../escape" }),
  (pack) => rewritten(pack, (events) => (events.at(-1).body.text = "forged")),
  (pack) => rewritten(pack, (events) => (events[0].sig = "0".repeat(128))),
  (pack) => rewritten(pack, (events) => (events.at(-1).time = "2030-01-01T00:00:00Z")),
  (pack) => rewritten(pack, (events) => events.splice(1) && (events[0].seq += 5000)),
];

describe("a remote that", () => {
  slowIt("reorders, repeats and forges still gives the true session", async () => {
    const { remote, chat: a, link } = await pushed(40, { visibility: "public" });
    const all = remote.packs.flatMap((pack, at) => [
      pack,
      pack,
      ...FORGERIES.filter((_, kind) => kind % 4 === at % 4).map((forge) => forge(pack)),
    ]);
    const orders = fc.shuffledSubarray(all, { minLength: all.length });
    for (const order of [all.toReversed(), ...fc.sample(orders, { seed: 5, numRuns: 3 })]) {
      remote.faults.serve = () => order;
      const b = await new Machine().pull(link);
      expect(await b.tip()).to.deep.equal(await a.tip());
      expect((await b.client.status()).sync).to.include({ missing: 0, unpushed: 0 });
      expect(b.notices().join()).to.match(/sent \d+ packs that were refused/);
      await b.client.verify({});
    }
  });

  slowIt("forges the only copy gives all before it, and an error", async () => {
    const { remote, link } = await pushed(20, { visibility: "public" });
    const victim = remote.packs[3]!;
    for (const forge of FORGERIES) {
      remote.faults.serve = (packs) => packs.map((pack) => (pack === victim ? forge(pack) : pack));
      const b = await new Machine().join(link);
      expect((await failureOf(b.pull(link))).code).to.equal("unverified");
      const texts = await b.texts();
      expect(texts.length + 1).to.be.within(victim.first, victim.first + victim.count - 1);
      expect(texts).to.deep.equal(numbered("shared", texts.length));
    }
  });

  it("withholds the end is found out by the link's head, now and later", async () => {
    const { remote, link } = await pushed(30);
    const last = remote.packs.pop()!;
    const machine = new Machine();
    const b = await machine.join(link);
    const { code, message } = await failureOf(b.pull(link));
    expect(code).to.equal("unverified");
    expect(message).to.match(new RegExp(`does not give events? ${last.first}( to 30)?, the end of`));
    await b.client.close();
    const again = await machine.open();
    expect((await failureOf(again.pull())).message).to.equal(message);
    remote.packs.push(last);
    expect((await again.pull()).received).to.equal(last.count);
  });

  it("takes back what it once gave is found out, and is sent it again", async () => {
    const { remote, chat } = await pushed(30);
    const kept = remote.packs.splice(3)[0]!.first;
    for (let times = 0; times < 2; times++) {
      expect((await failureOf(chat.pull())).message)
        .to.contain(`events ${kept} to 30`)
        .and.contain("this machine has it all");
    }
    expect((await chat.push()).sent).to.equal(31 - kept);
    await chat.pull();
  });

  it("has lost a pack in the middle shows a gap, which a checking push fills", async () => {
    const { remote, chat: a, link } = await pushed(30);
    const [lost] = remote.packs.splice(3, 1) as [Pack];
    const b = await new Machine().join(link);
    const { message } = await failureOf(b.pull(link));
    expect(message).to.contain(`events ${lost.first} to ${lost.first + lost.count - 1}, which leaves a gap`);
    expect((await a.push(undefined, true)).sent).to.equal(lost.count);
    await b.pull();
    expect(await b.tip()).to.deep.equal(await a.tip());
  });

  it("holds nothing of the session makes none appear", async () => {
    const { remote, link } = await pushed(3);
    remote.packs = [];
    const machine = new Machine();
    expect((await failureOf(machine.pull(link))).message).to.contain("holds nothing of this session");
    expect(machine.home.list()).to.deep.equal([]);
  });

  it("acknowledges packs and drops them is sent them again, and then given up on", async () => {
    const { remote, chat } = await pushed(3);
    let drops = 1;
    remote.faults.put = () => drops-- > 0 && "drop";
    await chat.add(...numbered("more", 10));
    await chat.push();
    expect(remote.packs.reduce((sum, { count }) => sum + count, 0)).to.equal(14);
    drops = Infinity;
    await chat.add("last");
    expect((await failureOf(chat.push())).message).to.contain("accepts event 14, but does not give that back");
    expect((await chat.client.status()).sync!.unpushed).to.equal(1);
  });

  it("has a pack of a newer format asks for an upgrade", async () => {
    const { remote, chat } = await pushed(3);
    const b = await new Machine().pull(await chat.link());
    await chat.add("new");
    await chat.push();
    remote.packs.at(-1)!.bytes[0] = 3;
    expect((await failureOf(b.pull())).message).to.contain("upgrade Annal");
  });

  it("hangs, or repeats itself for ever, is given up on", async () => {
    const world = new FakeWorld();
    const { remote, chat } = await pushed(3, { world });
    async function* forever(packs: Pack[]) {
      for (;;) yield tick(packs[0]!);
    }
    for (const faults of [{ slow: new Promise(() => {}) }, { serve: forever }]) {
      remote.faults = faults;
      let failure: Error | undefined;
      void failureOf(chat.pull()).then((error) => (failure = error));
      await until(() => (world.advance(STALL_MS), failure));
      expect(failure!.message).to.contain("got nowhere in 90 seconds");
    }
  });

  it("hangs keeps the others waiting only briefly", async () => {
    const world = new FakeWorld();
    const { remote: hanging, chat } = await pushed(3, { world });
    const healthy = new FakeRemote();
    await chat.push(healthy);
    await chat.add("new");
    const release = hanging.stall();
    const push = chat.push();
    await world.elapse(GRACE_MS);
    await until(() => healthy.length === 5);
    expect(hanging.length).to.equal(4);
    release();
    await push;
    expect(hanging.length).to.equal(5);
  });
});
