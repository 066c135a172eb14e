import { once } from "node:events";
import { expect } from "chai";
import { ClassicLevel } from "classic-level";
import fc from "fast-check";
import { finalizeEvent, getPublicKey, matchFilter, nip19 } from "nostr-tools";
import { WebSocket } from "ws";
import type { Pack } from "../../../core/index.ts";
import { answer, negentropyOf } from "../../../plugins/sync/nostr/negentropy.ts";
import { runRelay } from "../../../plugins/sync/nostr/relay-command.ts";
import { type RelaySettings, startRelay } from "../../../plugins/sync/nostr/relay-server.ts";
import { LevelRepository } from "../../../plugins/sync/nostr/relay-store.ts";
import { altered } from "../../support/relay.ts";
import { afterTest, scratch, until } from "../../support/scratch.ts";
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
  WRITER,
} from "./nostr-remote.ts";
import { tracesOf } from "../../support/traces.ts";
import { slowIt } from "../../support/size.ts";

const now = () => Math.floor(Date.now() / 1000);
const plain = (value) => JSON.parse(JSON.stringify(value));
const eventOf = (fields = {}, key: Uint8Array = WRITER) =>
  plain(finalizeEvent({ kind: 4817, created_at: now(), tags: [], content: "", ...fields }, key));

async function relayWith(settings: Partial<RelaySettings> = {}) {
  const warnings: string[] = [];
  const allowed = new Set([await addressOf(INSTALLATION)]);
  const defaults = { host: "127.0.0.1", names: [], port: 0, directory: scratch(), allowed, rate: 100_000 };
  const all = { ...defaults, warn: (text) => void warnings.push(text), ...settings };
  const relay = await startRelay(all);
  afterTest(() => relay.close());
  return { ...relay, warnings, directory: all.directory };
}

/** Any Nostr client: it knows nothing of Annal. */
async function clientOf(url: string) {
  const socket = new WebSocket(url);
  const inbox: any[][] = [];
  socket.on("message", (data: Buffer) => inbox.push(JSON.parse(data.toString())));
  await once(socket, "open");
  const next = async () => (await until(() => inbox.length), inbox.shift()!);
  const ask = (...message: unknown[]) => (socket.send(JSON.stringify(message)), next());
  const [, challenge] = await next();
  const logIn = (key: Uint8Array = INSTALLATION, tags = {}) =>
    ask("AUTH", eventOf({ kind: 22242, tags: Object.entries({ relay: url, challenge, ...tags }) }, key));
  return { socket, next, ask, logIn };
}

describe("the embedded relay", () => {
  let authors: string[];
  before(async () => (authors = [await addressOf(WRITER)]));

  it("carries packs, live and after a restart", async () => {
    const packs = [...chainOf(260), packOf(260, 1, 300_000)];
    const first = await relayWith();
    const [writer, follower] = [await openRemote(first.url), await openRemote(first.url)];
    await putAll(writer, packs.slice(0, 260));
    const seen: Pack[] = [];
    void collect(follower.follow!(259), seen).catch(() => {});
    await until(() => seen.length === 1);
    await writer.put(packs[260]!);
    await until(() => seen.length === 2);
    expectPacks(seen, packs.slice(259));

    await first.close();
    const second = await relayWith({ directory: first.directory });
    expectPacks(await collect((await openRemote(second.url)).read(0)), packs);
  });

  it("deletes an event for its author alone, refuses it afterwards, and keeps nothing of it in its files", async () => {
    const first = await relayWith({ allowed: undefined });
    const client = await clientOf(first.url);
    const [early, late, kept] = ["early", "late", "kept"].map((word) => eventOf({ content: `the ${word} content` }));
    const deletion = (key, ...events) => eventOf({ kind: 5, tags: events.map(({ id }) => ["e", id]) }, key);
    for (const event of [early, kept, deletion(keyOf(3), early, kept, late)]) await client.ask("EVENT", event);
    await first.close();
    expect(tracesOf(early.content, first.directory)).not.to.be.empty;

    // One event is in a table by now, and the other only in the log.
    const second = await relayWith({ allowed: undefined, directory: first.directory });
    const again = await clientOf(second.url);
    for (const event of [late, deletion(WRITER, early, late)])
      expect((await again.ask("EVENT", event))[2]).to.equal(true);
    expect([early, late].flatMap(({ content }) => tracesOf(content, first.directory))).to.eql([]);
    expect((await again.ask("EVENT", early)).slice(2)).to.eql([false, "blocked: its author has deleted this event"]);
    expect([await again.ask("REQ", "a", { authors }), await again.next()]).to.eql([
      ["EVENT", "a", kept],
      ["EOSE", "a"],
    ]);
    expect(second.warnings).to.eql([]);
  });

  it("serves nothing before a login, and tells a stranger which key to have allowed", async () => {
    const { url } = await relayWith();
    const client = await clientOf(url);
    const stranger = await addressOf(keyOf(3));
    expect((await client.logIn(keyOf(3)))[3]).to.contain(`--allow ${stranger}`);
    expect((await client.logIn(INSTALLATION, { challenge: "another" }))[3]).to.contain("challenge");
    expect((await client.logIn(INSTALLATION, { relay: "wss://elsewhere.invalid" }))[3]).to.contain(
      "--name elsewhere.invalid",
    );
    for (const message of [
      ["EVENT", eventOf()],
      ["REQ", "a", { authors }],
      ["NEG-OPEN", "a", { authors }, "61"],
    ]) {
      expect((await client.ask(...message)).at(-1)).to.match(/^auth-required: /);
    }
    const remote = await openRemote(url, { installation: keyOf(3) });
    expect(await failureOf(remote.put(packOf(0, 1)))).to.contain(`--allow ${stranger}`);
  });

  it("answers to any loopback name and to those it is given, and can do without a login", async () => {
    const named = await clientOf((await relayWith({ names: ["proxy.invalid"] })).url);
    for (const relay of ["ws://localhost:1", "wss://proxy.invalid/path"]) {
      expect((await named.logIn(INSTALLATION, { relay }))[2]).to.equal(true);
    }
    const open = await clientOf((await relayWith({ allowed: undefined })).url);
    expect((await open.ask("EVENT", eventOf()))[2]).to.equal(true);
  });

  it("takes a good event after a corrupt copy, shows it at once, and heeds tags when live", async () => {
    const { url } = await relayWith({ allowed: undefined });
    const [writer, reader] = [await clientOf(url), await clientOf(url)];
    const [other, wanted] = [eventOf({ tags: [["b", "0:1"]] }), eventOf({ tags: [["b", "0:2"]] })];
    const filter = { authors, "#b": ["0:2"] };
    expect(await reader.ask("REQ", "a", filter)).to.deep.equal(["EOSE", "a"]);
    expect((await writer.ask("EVENT", altered(wanted))).slice(2)).to.deep.equal([false, "invalid: id is wrong"]);
    for (const event of [other, wanted]) expect((await writer.ask("EVENT", event))[2]).to.equal(true);
    expect(await reader.next()).to.deep.equal(["EVENT", "a", wanted]);
    expect(await reader.ask("REQ", "b", filter)).to.deep.equal(["EVENT", "b", wanted]);
    expect((await writer.ask("EVENT", wanted))[3]).to.match(/^duplicate/);
  });

  slowIt("states its limits, and keeps to them", async () => {
    const { url } = await relayWith({ allowed: undefined });
    const response = await fetch(url.replace("ws", "http"), { headers: { accept: "application/nostr+json" } });
    const { limitation, supported_nips } = (await response.json()) as any;
    expect(supported_nips).to.deep.equal([1, 9, 11, 42, 77]);
    await putAll(await openRemote(url), chainOf(limitation.max_limit + 1));

    const client = await clientOf(url);
    let served = 0;
    for (let reply = await client.ask("REQ", "all", { authors, limit: 9999 }); reply[0] !== "EOSE"; served++) {
      reply = await client.next();
    }
    expect(served).to.equal(limitation.max_limit);
    for (let open = 1; open < limitation.max_subscriptions; open++) {
      expect((await client.ask("REQ", `s${open}`, { authors, limit: 0 }))[0]).to.equal("EOSE");
    }
    const refused: [unknown[], RegExp][] = [
      [["REQ", "more", { authors }], /too many subscriptions/],
      [["REQ", "s1", {}], /authors or ids/],
      [["REQ", "s1", ...Array(limitation.max_filters + 1).fill({ authors })], /filters/],
      [["REQ", "s1", { authors, "#b": Array.from({ length: 65 }, (_, n) => `${n}`) }], /pairs/],
      [["REQ", "s1", { authors: "me" }], /^invalid/],
      [["EVENT", eventOf({ kind: 1 })], /only Annal's packs/],
      [["EVENT", eventOf({ created_at: now() + 3600 })], /future/],
      [["EVENT", eventOf({ tags: Array(33).fill(["b", "x"]) })], /^invalid/],
      [["EVENT", null], /^invalid/],
      [["NEG-OPEN", "n", { authors }, "61ff"], /cut short/],
      [["NEG-MSG", "unknown", "61"], /^closed/],
      [["constructor", "x"], /^invalid/],
      [[], /^invalid/],
    ];
    for (const [message, reason] of refused) expect((await client.ask(...message)).at(-1)).to.match(reason);
    client.socket.send("x".repeat(limitation.max_message_length + 1));
    expect((await once(client.socket, "close"))[0]).to.equal(1009);
  });

  it("takes 64 connections, and tells the next one and its operator that it is full", async () => {
    const { url, warnings } = await relayWith({ allowed: undefined });
    const clients = await Promise.all(Array.from({ length: 64 }, () => clientOf(url)));
    const push = async () => (await openRemote(url)).put(packOf(0, 1));
    expect(await failureOf(push())).to.contain("is full; try again when a client has left");
    expect(warnings).to.deep.equal(["The relay is full, and turns clients away: it serves 64 at a time."]);
    clients[0]!.socket.close();
    await push();
  });

  slowIt("reads no more of a reply than its client takes", async () => {
    const directory = scratch();
    const repository = await LevelRepository.open(directory, () => {});
    const large = eventOf({ content: "a".repeat(60_000) });
    for (let at = 0; at < 500; at++)
      await repository.upsert({ ...large, id: String(at).padStart(64, "0"), tags: [["c", String(at % 2)]] });
    await repository.destroy();
    const { url } = await relayWith({ allowed: undefined, directory });
    const prototype = LevelRepository.prototype as any;
    const { get } = prototype;
    let reads = 0;
    prototype.get = function (...args) {
      reads++;
      return get.apply(this, args);
    };
    afterTest(() => (prototype.get = get));

    const [stalled, reading] = [await clientOf(url), await clientOf(url)];
    const query = JSON.stringify(["REQ", "a", { authors, "#c": ["0"] }, { authors, "#c": ["1"] }]);
    const countReply = async (client) => {
      let count = 0;
      while ((await client.next())[0] === "EVENT") count++;
      return count;
    };
    stalled.socket.pause();
    for (const { socket } of [stalled, reading]) socket.send(query);
    expect(await countReply(reading)).to.equal(500);
    // The system's buffers take some megabytes.
    expect(reads - 500).to.be.below(250);
    stalled.socket.resume();
    expect(await countReply(stalled)).to.equal(500);
  });

  slowIt("slows a fast client down, and loses nothing of it", async () => {
    const remote = await openRemote((await relayWith({ rate: 10 })).url);
    await putAll(remote, chainOf(35));
    expect(remote.waits[0]).to.contain("rate limit");
    expectPacks(await collect(remote.read(32)), chainOf(35).slice(32));
  });

  it("names a port or a folder that is taken", async () => {
    const { url, directory } = await relayWith();
    expect(await failureOf(relayWith({ directory }))).to.contain("Another relay is using");
    expect(await failureOf(relayWith({ port: Number(new URL(url).port) }))).to.contain("another program has that port");
  });

  it("reports a damaged event, and serves the rest", async () => {
    const first = await relayWith();
    await putAll(await openRemote(first.url), chainOf(3));
    await first.close();
    const db = new ClassicLevel(first.directory);
    await db.put((await db.keys({ gt: "e", limit: 1 }).all())[0]!, "{");
    await db.close();
    const second = await relayWith({ directory: first.directory });
    expect(await collect((await openRemote(second.url)).read(0))).to.have.length(2);
    expect(second.warnings[0]).to.contain("is damaged");
  });

  const hex = (n: number) => n.toString(16).padStart(4, "0").repeat(16);

  it("finds through its indexes what a scan would", async () => {
    const repository = await LevelRepository.open(scratch(), expect.fail);
    afterTest(() => repository.destroy());
    const value = fc.constantFrom("", "1", "1:1", '1"]', "é\0");
    const author = fc.constantFrom(hex(1), hex(2));
    const tags = fc.array(fc.tuple(fc.constantFrom("b", "c", "long"), value), { maxLength: 3 });
    const events = fc
      .sample(fc.record({ pubkey: author, created_at: fc.nat(12), tags }), { seed: 1, numRuns: 80 })
      .map((fields, n) => ({ ...fields, id: hex(n), kind: 4817, content: "", sig: "0".repeat(128) }));
    await Promise.all(events.map((event) => repository.upsert(event as any)));

    const some = <T>(item: fc.Arbitrary<T>) => fc.array(item, { minLength: 1, maxLength: 3 });
    const time = fc.integer({ min: 1, max: 12 });
    const fields = { authors: some(author), "#b": some(value), "#c": some(value), since: time, until: time };
    const others = { ids: some(fc.nat(90).map(hex)), kinds: some(fc.constantFrom(1, 4817)), limit: fc.nat(9) };
    const property = fc.asyncProperty(
      fc.record({ ...fields, ...others }, { requiredKeys: ["authors"] }),
      async (filter) => {
        const scanned = events
          .filter((event) => matchFilter(filter, event))
          .sort((a, b) => b.created_at - a.created_at);
        expect(await repository.find(filter)).to.deep.equal(plain(scanned.slice(0, filter.limit)));
      },
    );
    await fc.assert(property, { seed: 2, numRuns: 400 });
  });

  it("answers NIP-77 so that nostr-tools' client learns the exact difference", () => {
    const set = fc.uniqueArray(fc.nat(900), { maxLength: 600, size: "max" });
    const property = fc.property(set, fc.array(fc.nat(900)), fc.array(fc.nat(900)), (held, less, more) => {
      const own = [...new Set([...held.filter((n) => !less.includes(n)), ...more])];
      const negentropy = (all: number[]) => negentropyOf(all.map((n) => ({ id: hex(n), created_at: 1.7e9 + (n % 7) })));
      const [client, have, need] = [negentropy(own), [] as string[], [] as string[]];
      const reply = answer(negentropy(held), client.initiate());
      expect(
        client.reconcile(
          reply,
          (id) => have.push(id),
          (id) => need.push(id),
        ),
      ).to.equal(null);
      expect(have).to.have.members(own.filter((n) => !held.includes(n)).map(hex));
      expect(need).to.have.members(held.filter((n) => !own.includes(n)).map(hex));
    });
    fc.assert(property, { seed: 3, numRuns: 40 });
  });
});

describe("annal relay --key", () => {
  it("gives JSON with --json", async () => {
    const secret = new Uint8Array(32).fill(7);
    const keyWith = (json: boolean) =>
      runRelay(["--key"], { json, home: "/", installation: async () => secret } as any);
    const key = getPublicKey(secret);
    expect(await keyWith(false)).to.equal(key);
    expect(JSON.parse((await keyWith(true))!)).to.deep.equal({ key, npub: nip19.npubEncode(key) });
  });
});
