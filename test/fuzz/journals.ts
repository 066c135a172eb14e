// Packs, bundles and links, and the events inside them.
import { createHash } from "node:crypto";
import { join } from "node:path";
import { deflateRawSync } from "node:zlib";
import { expect } from "chai";
import { StagedSession } from "../../bin/services/store/staged-session.ts";
import { readBundle } from "../../bin/services/store/bundle.ts";
import { parseLink, printLink } from "../../bin/services/sync/link.ts";
import {
  digestOfBody,
  hashOf,
  Home,
  type JournalEvent,
  type SessionKeys,
  unpack,
  verifyProjection,
} from "../../core/index.ts";
import { sealerOf } from "../../core/journal/seal.ts";
import type { Offered } from "../../core/index.ts";
import { realWorld } from "../../core/util/world.ts";
import rules from "../../plugins/tools/rules/index.ts";
import { PASSWORD } from "../compatibility/release.ts";
import { scratch, scratchHome } from "../support/scratch.ts";
import { jsonLines } from "../support/served.ts";
import { openSession, signed, type Unsigned } from "../support/travel.ts";
import { spoilBytes, spoilJsonLines, spoilValue } from "./mutate.ts";
import { allJournals, isTaken, sample, sampleEvents, type Target } from "./target.ts";

const sampleLink = (): string => JSON.parse(String(sample("expected.json"))).link;

async function arrive(keys: SessionKeys, events: Offered) {
  const home = new Home(scratchHome());
  const staged = await StagedSession.begin(home, keys);
  try {
    await staged.receive(events);
    await staged.commit();
  } finally {
    await staged.close();
  }
  return home;
}

export const packs: Target = {
  attempts: 40,
  prepare() {
    const events = sampleEvents().slice(0, 24);
    const { session, reader } = parseLink(sampleLink());
    const lines = Buffer.from(jsonLines(events));
    const seal = (deflated: Buffer) => Buffer.concat([Buffer.of(1), sealerOf(reader, realWorld).seal(deflated)]);
    return (chance) => {
      const pack = chance.pick([
        () => spoilBytes(lines, chance),
        () => Buffer.from(spoilJsonLines(String(lines), chance)),
        () => spoilBytes(seal(deflateRawSync(lines)), chance),
        () => seal(spoilBytes(deflateRawSync(lines), chance)),
      ])();
      async function take() {
        const home = await arrive({ session, reader }, unpack(pack, { reader }));
        expect(events.map(hashOf), "what was taken is a start of the chain").to.include(home.list()[0]!.head);
      }
      return isTaken(take, "unverified", "newer-format");
    };
  },
};

/** A pack with stand-ins and carried events. Whatever is taken is valid, and has only words that the writer signed. */
export const erasures: Target = {
  attempts: 40,
  prepare() {
    const texts = ["Hello.", "The code is [erased].", "Noted: [erased]"];
    const messages = texts.map((text, id): Unsigned => ["message", { id, kind: "note", text }]);
    const originals = JSON.parse(JSON.stringify(messages).replaceAll("[erased]", "violet-anchor"));
    const standIn = (event: JournalEvent) => ({ ...event, body: messages[event.seq - 1]![1], erased: true as const });
    const named = signed(originals)
      .events.slice(2)
      .map((event) => ({ seq: event.seq, digest: digestOfBody(standIn(event)) }));
    const { keys, events: chain } = signed([...originals, ["erasure", { events: named }]]);
    const [standIns, erasure] = [chain.slice(2, 4).map(standIn), chain[4]!];
    const carried = (event: JournalEvent) => ({ carried: event });
    const lines = jsonLines([...chain.slice(0, 2), carried(erasure), ...standIns, ...standIns.map(carried), erasure]);
    const withVersion = (text: string) => Buffer.concat([Buffer.of(2), Buffer.from(text)]);
    return (chance) => {
      const pack = chance.pick([
        () => spoilBytes(withVersion(lines), chance),
        () => withVersion(spoilJsonLines(lines, chance)),
      ])();
      async function take() {
        const session = await (await arrive(keys, unpack(pack, {}))).open(keys.session);
        await verifyProjection(session.journal, session.state);
        const taken = Array.from({ length: session.state.messages }, (_, id) => session.message(id).text);
        await session.close();
        expect(taken).to.eql(texts.slice(0, taken.length));
      }
      return isTaken(take, "unverified", "newer-format");
    };
  },
};

export const bundles: Target = {
  attempts: 3,
  prepare() {
    const sound = sample("chat.bundle");
    return (chance) => {
      const cut = chance.pick([45, 600, sound.length]);
      const bytes = Buffer.concat([spoilBytes(sound.subarray(0, cut), chance), sound.subarray(cut)]);
      const path = join(scratch({ bundle: bytes }), "bundle");
      async function take() {
        const home = await readBundle(
          path,
          async () => PASSWORD,
          ({ keys, events }) => arrive(keys, events),
        );
        expect(home.list()[0]!.head).to.equal(hashOf(sampleEvents().at(-1)));
      }
      return isTaken(take, "unverified", "newer-format");
    };
  },
};

export const links: Target = {
  attempts: 300,
  prepare() {
    const sound = sampleLink();
    function withCheck(json: Buffer) {
      const payload = json.toString("base64url");
      return `annal:1:${payload}:${createHash("sha256").update(payload).digest("hex").slice(0, 8)}`;
    }
    return (chance) => {
      const text = chance.pick([
        () => String(spoilBytes(Buffer.from(sound), chance)),
        () => withCheck(spoilBytes(Buffer.from(JSON.stringify(parseLink(sound))), chance)),
        () => printLink(spoilValue(parseLink(sound), chance)),
      ])();
      function take() {
        const link = parseLink(text);
        expect(link.session).to.match(/^[0-9a-f]{64}$/);
        expect(link.remotes.flatMap(({ url, address }) => [typeof url, typeof address])).not.to.include.oneOf([
          "object",
          "number",
          "undefined",
        ]);
        expect(parseLink(printLink(link))).to.deep.equal(link);
      }
      return isTaken(take, "usage", "input", "newer-format");
    };
  },
};

/** Anyone can sign nonsense. What Annal takes, it must be able to show and to go on from. */
export const events: Target = {
  attempts: 20,
  prepare() {
    // A verdict is tied to its own session.
    const journals = allJournals().map((journal) =>
      journal.map(({ type, body }) =>
        body.review ? { type, body: { call: body.call, verdict: body.verdict, by: "user" } } : { type, body },
      ),
    );
    const types = [...new Set(journals.flatMap((journal) => journal.slice(1).map(({ type }) => type)))];
    return async (chance) => {
      const wanted = chance.pick(types);
      const sound = chance.pick(journals.filter((journal) => journal.some(({ type }) => type === wanted)));
      const at = chance.pick(sound.flatMap(({ type }, seq) => (type === wanted ? [seq] : [])));
      const spoilt = sound.with(at, { type: wanted, body: spoilValue(sound[at]!.body, chance) });
      const journal = signed(spoilt.slice(1, at + 1 + chance.below(12)).map(({ type, body }) => [type, body]));
      let home!: Home;
      if (!(await isTaken(async () => (home = await arrive(journal.keys, journal.events)), "unverified"))) return false;

      const chat = await openSession(home.path, journal.keys.session, { plugins: { rules } });
      await chat.client.query({ name: "rule-history" });
      await chat.client.recalled({ from: 0, limit: 1000 });
      await Promise.all([chat.client.status(), chat.client.view(), chat.client.usage(), chat.messages()]);
      for (const { seq } of journal.events.filter(({ type }) => type === "request").slice(-2))
        await isTaken(() => chat.client.request({ seq }), "unverified");
      // The chat stays with whatever provider its journal names, until one is set here.
      await chat.client.set({ model: "scripted" });
      expect(await chat.say("and now?")).to.include({ outcome: "answered" });
      await chat.client.verify({});
      return true;
    };
  },
};
