import { expect } from "chai";
import fc from "fast-check";
import type { Pack } from "../../../core/index.ts";
import { sign } from "../../../plugins/sync/nostr/signing.ts";
import { split } from "../../../plugins/sync/nostr/wire.ts";
import { altered, firstSeqOf, TestRelay } from "../../support/relay.ts";
import { until } from "../../support/scratch.ts";
import {
  addressOf,
  chainOf,
  collect,
  expectPacks,
  failureOf,
  INSTALLATION,
  keyOf,
  openRemote,
  packOf,
  putAll,
  versionOf,
  WRITER,
} from "./nostr-remote.ts";
import { slowIt } from "../../support/size.ts";

async function holding(packs: Pack[], settings = {}, options = {}) {
  const relay = await TestRelay.start(settings);
  await putAll(await openRemote(relay.url), packs);
  return { relay, remote: await openRemote(relay.url, options) };
}

const isPart = (event) => event.tags[0][0] === "c";

describe("the nostr transport", () => {
  for (const negentropy of [true, false]) {
    describe(negentropy ? "with NIP-77" : "without NIP-77", () => {
      slowIt("reads back more packs of one second than a reply holds, and a pack of 1 MB", async () => {
        const packs = [...chainOf(600), packOf(600, 1, 1_000_000), packOf(601, 5000, 32_768), packOf(5601, 1, 0)];
        const { relay, remote } = await holding(packs, { negentropy });
        expectPacks(await collect(remote.read(0)), packs);
        expect(relay.counts["NEG-MSG"]! > 0).to.equal(negentropy);
        expect(relay.counts.served).to.be.below(relay.events.size * 1.25);
      });

      it("has old packs and the parts of a killed push deleted, and sees when a relay keeps them", async () => {
        const [old, kept] = [packOf(0, 5, 100_000), packOf(5, 1, 100_000)];
        const replacement = { ...old, bytes: packOf(0, 5, 70_000, "new").bytes };
        const { relay, remote } = await holding([old, kept, replacement], { negentropy, deletes: false });
        relay.faults.drop = (event) => !isPart(event);
        await remote.put(packOf(6, 1, 100_000));
        relay.faults = { refuse: ([type, event]) => type === "EVENT" && event.kind === 5 && "blocked: no deletions" };
        expect(await remote.remove!([versionOf(old)])).to.equal(false);
        relay.faults = {};
        expect(await remote.remove!([versionOf(old)])).to.equal(false);
        relay.settings.deletes = true;
        expect(await remote.remove!([versionOf(old)])).to.equal(true);
        expectPacks(await collect(remote.read(0)), [replacement, kept]);
        expect([...relay.events.values()].filter(({ kind }) => kind === 4817)).to.have.length(3 + 4);
      });

      slowIt("loses nothing to a relay that cuts its replies without saying so", async () => {
        const packs = chainOf(150, 3);
        const { remote } = await holding(packs, { negentropy, results: 12, describesItself: negentropy });
        expectPacks(await collect(remote.read(0)), packs);
      });

      slowIt("gives exactly the packs that reach a seq, across gaps, overlaps and rival branches", async () => {
        const seq = fc.oneof(fc.nat(80), fc.nat(5000), fc.nat(2 ** 30 - 1000));
        const shapes = fc.array(fc.tuple(seq, fc.integer({ min: 1, max: 700 })), { maxLength: 40, size: "max" });
        const relay = await TestRelay.start({ negentropy, results: 6 });
        const remote = await openRemote(relay.url);
        const property = fc.asyncProperty(shapes, seq, async (given, from) => {
          relay.events.clear();
          const packs = given.map(([first, count], index) => packOf(first, count, 40, `branch ${index}`));
          await putAll(remote, packs);
          const read = await collect(remote.read(from));
          const ends = read.map(({ first, count }) => first + count);
          expect(ends).to.deep.equal(ends.toSorted((a, b) => a - b));
          const wanted = packs.filter(({ first, count }) => first + count > from);
          expect(read.map(({ head }) => head)).to.have.members(wanted.map(({ head }) => head));
        });
        await fc.assert(property, { seed: 5, numRuns: 15 });
      });

      it("is not misled by reordering, repeats, rubbish or forgeries beside the real events", async () => {
        const packs = [...chainOf(30, 9), packOf(270, 1, 100_000)];
        const { relay, remote } = await holding(packs, { negentropy });
        const foreign = sign(split(packOf(271, 1), 1024).lead, keyOf(9));
        const forge = (event) => [altered(event), null, { ...event, sig: "f".repeat(9000) }, foreign, event];
        relay.faults = { reorder: true, repeat: true, forge };
        expectPacks(await collect(remote.read(0)), packs);
      });

      it("gives what is genuine and then fails when the last pack is forged", async () => {
        const packs = chainOf(5, 10);
        const { relay, remote } = await holding(packs, { negentropy });
        relay.faults.forge = (event) => [firstSeqOf(event) === 40 ? altered(event) : event];
        const read: Pack[] = [];
        expect(await failureOf(collect(remote.read(0), read))).to.contain(
          "forged, altered or incomplete copy of events 40 to 49",
        );
        expectPacks(read, packs.slice(0, 4));
      });

      it("logs in only when it must, and names its key when that is refused", async () => {
        const key = await addressOf(INSTALLATION);
        const { relay, remote } = await holding(chainOf(20), { negentropy, allowed: [key] });
        expectPacks(await collect(remote.read(0)), chainOf(20));
        expect(relay.counts.AUTH).to.equal(2);

        const stranger = await openRemote(relay.url, { installation: keyOf(3) });
        for (const work of [() => collect(stranger.read(0)), () => stranger.put(packOf(0, 1))]) {
          expect(await failureOf(work()))
            .to.contain("not a member")
            .and.contain(await addressOf(keyOf(3)));
        }
        const open = await holding(chainOf(2), { negentropy });
        await collect(open.remote.read(0));
        expect(open.relay.counts.AUTH).to.equal(0);
      });
    });
  }

  it("keeps sessions apart", async () => {
    const { relay, remote } = await holding(chainOf(3));
    await (await openRemote(relay.url, { secret: keyOf(7) })).put(packOf(3, 1));
    expectPacks(await collect(remote.read(0)), chainOf(3));
  });

  it("takes the same pack twice at once", async () => {
    const { remote } = await holding([packOf(0, 1, 70_000), packOf(0, 1, 70_000)]);
    expectPacks((await collect(remote.read(0))).slice(0, 1), [packOf(0, 1, 70_000)]);
  });

  it("fits its events and queries to the limits that a relay states", async () => {
    const packs = [packOf(2 ** 30 - 2, 1, 50_000)];
    const { remote } = await holding(packs, { messageBytes: 4096, subscriptions: 2, results: 3 });
    expect(remote.packBytes).to.equal(2304);
    expectPacks(await collect(remote.read(0)), packs);
    const tiny = await openRemote((await TestRelay.start({ messageBytes: 1500 })).url);
    expect(await failureOf(tiny.put(packOf(0, 1)))).to.contain("too small");
  });

  it("says so when a relay refuses an event, or hangs up, over a size that it did not state", async () => {
    const refusing = await holding([], { eventBytes: 9000 });
    expect(await failureOf(refusing.remote.put(packOf(0, 1, 20_000)))).to.contain("invalid: event too large");
    const closing = await holding([], { messageBytes: 9000, describesItself: false });
    expect(await failureOf(closing.remote.put(packOf(0, 1, 20_000)))).to.contain("too big for it");
  });

  it("does without NIP-77 where it is promised and fails", async () => {
    const { relay, remote } = await holding(chainOf(30), {}, { timeoutSeconds: 1 });
    relay.settings.negentropy = false;
    expectPacks(await collect(remote.read(0)), chainOf(30));
    expect(relay.counts["NEG-OPEN"]).to.equal(1);
  });

  it("fails for a withheld part, until another pack holds those events", async () => {
    const { relay, remote } = await holding([packOf(0, 1), packOf(1, 1, 100_000)]);
    relay.events.delete([...relay.events.values()].find(isPart)!.id);
    expect(await failureOf(collect(remote.read(0)))).to.contain("incomplete copy of events 1 to 1");
    await remote.put(packOf(1, 1, 100_000, "again"));
    expectPacks(await collect(remote.read(1)), [packOf(1, 1, 100_000, "again")]);
  });

  it("shows no pack whose parts were not all taken", async () => {
    const { relay, remote } = await holding([]);
    relay.faults.refuse = ([type, event]) =>
      type === "EVENT" && event.tags[0][1].endsWith(":2") && "error: \x1b[2Jfull";
    expect(await failureOf(remote.put(packOf(0, 1, 100_000)))).to.contain('refused an event with "error: [2Jfull"');
    expect(await collect(remote.read(0))).to.deep.equal([]);
  });

  it("passes over a signed pack past the limits, and refuses a newer format", async () => {
    const { relay, remote } = await holding([]);
    const plant = (index: number, value: string) => {
      const { lead } = split(packOf(0, 1), 1024);
      lead.tags[0]![index] = value;
      const event = sign(lead, WRITER);
      relay.events.set(event.id, event);
    };
    plant(5, "9999999999");
    plant(6, "0");
    expect(await collect(remote.read(0))).to.deep.equal([]);
    plant(1, "2");
    expect(await failureOf(collect(remote.read(0)))).to.contain("A newer Annal");
  });

  slowIt("backs off from a rate limit, and gives up on one that lets nothing through", async () => {
    const { relay, remote } = await holding([], {}, { rateLimitSeconds: 1 });
    let requests = 0;
    relay.faults.refuse = () => ++requests % 20 < 3 && "rate-limited: slow down";
    await putAll(remote, chainOf(40));
    expectPacks(await collect(remote.read(0)), chainOf(40));
    expect(remote.waits[0]).to.contain("rate limit");

    relay.faults.refuse = () => "rate-limited: slow down";
    const before = relay.counts.EVENT!;
    expect(await failureOf(remote.put(packOf(40, 1))))
      .to.contain("slow down")
      .and.contain("later");
    expect(relay.counts.EVENT! - before).to.be.below(10);
  });

  it("publishes without waiting for each answer", async () => {
    const { relay, remote } = await holding([]);
    relay.faults.silent = () => true;
    const putting = putAll(remote, chainOf(40));
    await until(() => relay.counts.EVENT === 16);
    remote.stop.abort(new Error("Enough."));
    expect(await failureOf(putting)).to.equal("Enough.");
  });

  it("goes on over a slow connection that keeps breaking", async () => {
    const { relay, remote } = await holding([]);
    let messages = 0;
    relay.faults.hangUp = () => ++messages % 37 === 0;
    await putAll(remote, chainOf(80));
    relay.faults = { delayMs: 5, hangUp: () => ++messages === 200 };
    messages = 185;
    expectPacks(await collect(remote.read(0)), chainOf(80));
    expect(remote.waits[0]).to.contain("again");
  });

  it("never takes silence for an OK, or for the end of a reply", async () => {
    const { relay, remote } = await holding(chainOf(3), {}, { timeoutSeconds: 0.2 });
    relay.faults = { silent: () => true };
    expect(await failureOf(remote.put(packOf(3, 1)))).to.contain("gave no answer for 0.2 seconds");
    relay.faults = { neverEnds: true };
    expect(await failureOf(collect(remote.read(0)))).to.contain("gave no answer");
  });

  it("says that a relay is down", async () => {
    const { relay, remote } = await holding([]);
    await relay.close();
    expect(await failureOf(openRemote(relay.url)))
      .to.contain(`${relay.url} cannot be reached`)
      .and.contain("ECONNREFUSED");
    expect(await failureOf(remote.put(packOf(0, 1)))).to.contain("cannot be reached");
  });

  it("follows live, catches up after an outage, and stops when told", async () => {
    const packs = [...chainOf(3), packOf(3, 1, 100_000), packOf(4, 1), packOf(5, 1)];
    const { relay, remote } = await holding(packs.slice(0, 2));
    const writer = await openRemote(relay.url);
    const seen: Pack[] = [];
    const following = failureOf(collect(remote.follow!(1), seen));
    for (const [index, pack] of packs.slice(2, 4).entries()) {
      await until(() => seen.length === index + 1);
      await writer.put(pack);
    }
    await until(() => seen.length === 3);

    relay.faults.down = true;
    relay.disconnect();
    await until(() => remote.waits.some((reason) => reason.includes("come back")));
    const missed = sign(split(packs[4]!, 1024).lead, WRITER);
    relay.events.set(missed.id, missed);
    relay.faults.down = false;
    await until(() => seen.length === 4);
    await writer.put(packs[5]!);
    await until(() => seen.length === 5);
    remote.stop.abort(new Error("Enough."));
    expect(await following).to.equal("Enough.");
    expectPacks(seen, packs.slice(1));
  });
});
