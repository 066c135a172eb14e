import { expect } from "chai";
import fc from "fast-check";
import { readFileSync } from "node:fs";
import nacl from "tweetnacl";
import { hashOf } from "../../../core/journal/event.ts";
import { Journal } from "../../../core/journal/journal.ts";
import { createKeys, signerOf, verifierOf } from "../../../core/journal/keys.ts";
import { realWorld } from "../../../core/util/world.ts";
import { afterTest, scratch } from "../../support/scratch.ts";
import { nodeKeyPair, sodiumKeyPair } from "../../../core/util/ed25519.ts";
import { loadSodium } from "../../../core/util/sodium.ts";

const sample = readFileSync(new URL("../../fixtures/envelope.jsonl", import.meta.url), "utf8");
const hex = (bytes: Uint8Array) => Buffer.from(bytes).toString("hex");
const fromHex = (text: string) => Buffer.from(text, "hex");
const keysOf = (seed: Uint8Array) => createKeys("public", { ...realWorld, random: () => Buffer.from(seed) });

describe("signing", () => {
  it("reproduces the sample, byte for byte, from its seed, times and salts", async () => {
    const events = sample.trim().split("\n");
    let wanted: any;
    const world = { ...realWorld, now: () => Date.parse(wanted.time), random: () => fromHex(wanted.salt) };
    const journal = await Journal.create(scratch(), keysOf(Buffer.alloc(32, 7)), world);
    afterTest(() => journal.close());
    for (const line of events) {
      wanted = JSON.parse(line);
      expect(JSON.stringify(journal.append(wanted.type, wanted.body))).to.equal(line);
      expect(journal.read(wanted.seq)).to.deep.equal(wanted);
    }
    expect(journal.length).to.equal(3);
  });

  it("gives the same key and signature with libsodium and without it", () => {
    const property = fc.property(fc.uint8Array({ minLength: 32, maxLength: 32 }), fc.uint8Array(), (seed, message) => {
      const [first, second] = [sodiumKeyPair(loadSodium()!, Buffer.from(seed)), nodeKeyPair(Buffer.from(seed))].map(
        (pair) => [hex(pair.publicKey), hex(pair.sign(Buffer.from(message)))],
      );
      expect(first).to.eql(second);
    });
    fc.assert(property, { seed: 1, numRuns: 30 });
    expect(() => signerOf("abcd")).to.throw("seed");
  });

  it("agrees with tweetnacl in both directions", async () => {
    const bytes = fc.uint8Array({ minLength: 32, maxLength: 32 });
    const property = fc.asyncProperty(bytes, bytes, async (seed, hash) => {
      const theirs = nacl.sign.keyPair.fromSeed(seed);
      const { session, writer } = keysOf(seed);
      expect(session).to.equal(hex(theirs.publicKey));
      expect(nacl.sign.detached.verify(hash, fromHex(signerOf(writer!)(hex(hash))), theirs.publicKey)).to.equal(true);
      expect(await verifierOf(session)(hex(hash), hex(nacl.sign.detached(hash, theirs.secretKey)))).to.equal(true);
    });
    await fc.assert(property, { seed: 1, numRuns: 4 });
  });

  it("refuses a malleated signature, which tweetnacl accepts", async () => {
    const event = JSON.parse(sample.split("\n")[0]!);
    const order = 2n ** 252n + 27742317777372353535851937790883648493n;
    const s = BigInt(`0x${hex(fromHex(event.sig.slice(64)).reverse())}`) + order;
    const malleated = event.sig.slice(0, 64) + hex(fromHex(s.toString(16).padStart(64, "0")).reverse());
    const hash = hashOf(event);
    expect(nacl.sign.detached.verify(fromHex(hash), fromHex(malleated), fromHex(event.session))).to.equal(true);
    expect(await verifierOf(event.session)(hash, event.sig)).to.equal(true);
    expect(await verifierOf(event.session)(hash, malleated)).to.equal(false);
  });

  it("refuses every key of small order, for which anyone can sign", async () => {
    const identity = `01${"00".repeat(31)}`;
    const keys = [
      identity,
      `ec${"ff".repeat(30)}7f`,
      "00".repeat(32),
      `${"00".repeat(31)}80`,
      "c7176a703d4dd84fba3c0b760d10670f2a2053fa2c39ccc64ec7fd7792ac037a",
      "c7176a703d4dd84fba3c0b760d10670f2a2053fa2c39ccc64ec7fd7792ac03fa",
      "26e8958fc2b227b045c3f489f2ef98f0d5dfac05d3c63339b13802886d53fc05",
      "26e8958fc2b227b045c3f489f2ef98f0d5dfac05d3c63339b13802886d53fc85",
      `ee${"ff".repeat(30)}7f`,
    ];
    // R = identity and S = 0 passes the equation for one hash in eight or more.
    const forged = identity + "00".repeat(32);
    const hashes = Array.from({ length: 64 }, (_, at) => hex(Buffer.alloc(32, at)));
    for (const key of keys)
      expect(await Promise.all(hashes.map((hash) => verifierOf(key)(hash, forged))), key).not.to.include(true);
  });
});
