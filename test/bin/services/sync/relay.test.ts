// The engine and the nostr transport together.
import { randomBytes } from "node:crypto";
import { expect } from "chai";
import nostr from "../../../../plugins/sync/nostr/index.ts";
import { altered, firstSeqOf, type NostrEvent, TestRelay } from "../../../support/relay.ts";
import { failureOf, Machine, numbered } from "../../../support/sync.ts";
import { slowIt } from "../../../support/size.ts";

const machine = () => Object.assign(new Machine(), { plugins: { nostr } });
const isPart = (event: NostrEvent) => Number.isNaN(firstSeqOf(event));

const LOSSES: Record<string, (relay: TestRelay, events: NostrEvent[]) => unknown> = {
  "lost a pack": (relay, events) => relay.events.delete(events.find((event) => firstSeqOf(event) === 21)!.id),
  "lost a part of a pack": (relay, events) => relay.events.delete(events.find(isPart)!.id),
  "altered a pack": (relay, events) => {
    const victim = events.find((event) => firstSeqOf(event) === 21)!;
    relay.events.set(victim.id, altered(victim));
  },
};

describe("a relay that has", () => {
  for (const [loss, inflict] of Object.entries(LOSSES)) {
    slowIt(`${loss} fails a pull, until a checking push mends it`, async () => {
      const relay = await TestRelay.start();
      const a = await machine().open();
      await a.add(...numbered("before", 20), randomBytes(90_000).toString("base64"), ...numbered("after", 20));
      await a.push(relay);
      inflict(relay, [...relay.events.values()]);
      const link = await a.link();
      const b = await machine().join(link);
      expect((await failureOf(b.pull(link))).message).to.match(/events? 21.*push --check/);
      expect((await a.push(undefined, true)).sent).to.equal(1);
      await b.pull();
      expect(await b.tip()).to.deep.equal(await a.tip());
    });
  }
});
