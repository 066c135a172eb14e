// `npm run test:relay`: sync through a relay of which Annal has no part. It needs the package registry, and may compile
// SQLite. With ANNAL_TEST_RELAY_DIR set, the installation is kept in that folder for the next run.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { copyFileSync, mkdtempSync, rmSync } from "node:fs";
import { createRequire } from "node:module";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { expect } from "chai";
import type { Pack } from "../../core/index.ts";
import { chainOf, collect, expectPacks, openRemote, packOf, putAll } from "../plugins/sync/nostr-remote.ts";
import { Annal } from "../support/cli.ts";
import { afterTest, scratch, until, writeFiles } from "../support/scratch.ts";

const dependencies = {
  "@nostr-relay/common": "0.0.40",
  "@nostr-relay/core": "0.0.40",
  "@nostr-relay/event-repository-sqlite": "0.0.40",
  "@nostr-relay/validator": "0.0.40",
  ws: "8.23.4",
};

describe("@nostr-relay/core with its SQLite repository", function () {
  this.timeout(900_000);
  const kept = process.env.ANNAL_TEST_RELAY_DIR;
  let folder: string;

  before(() => {
    folder = kept ? resolve(kept) : mkdtempSync(join(tmpdir(), "annal-relay-"));
    writeFiles(folder, { "package.json": JSON.stringify({ private: true, dependencies }) });
    copyFileSync(join(import.meta.dirname, "peer.mjs"), join(folder, "peer.mjs"));
    execFileSync("npm", ["install", "--prefix", folder, "--ignore-scripts=false", "--no-audit", "--loglevel=error"], {
      cwd: folder,
    });
  });
  after(() => kept || rmSync(folder, { recursive: true, force: true }));

  async function startPeer() {
    const file = join(scratch(), "events.db");
    const child = spawn(process.execPath, [join(folder, "peer.mjs"), file], { env: {}, stdio: ["ignore", "pipe", 2] });
    const closed = once(child, "close");
    afterTest(() => (child.kill(), closed));
    let url = "";
    child.stdout!.on("data", (data) => (url += data));
    await until(() => url.endsWith("\n"), "the relay's URL");

    const stored = () => {
      const db = createRequire(join(folder, "peer.mjs"))("better-sqlite3")(file, { readonly: true });
      const rows: { tags: string; content: string }[] = db.prepare("select tags, content from events").all();
      db.close();
      return rows.map(({ tags, content }) => tags + content + Buffer.from(content, "base64").toString());
    };
    return { url: url.trim(), stored };
  }

  it("carries a private session to a second home and back, and holds no word of it", async () => {
    const relay = await startPeer();
    const texts = Array.from({ length: 10_000 }, (_, n) => `Message ${n} is about the marmalade.`);
    texts[5000] = Buffer.from(packOf(0, 1, 750_000).bytes).toString("base64");
    const a = Annal.withDemo({
      "history.jsonl": texts.map((text) => JSON.stringify({ kind: "user", text })).join("\n"),
    });
    const b = Annal.withDemo();
    const stateOf = async (annal: Annal) => {
      const { session, events, messages, head, projection } = await annal.json("status");
      return { session, events, messages, head, projection };
    };

    await a.ok("import", "history.jsonl", "--compactor", "extractive");
    await a.ok("sync", "push", relay.url);
    await b.ok("sync", "pull", (await a.ok("sync", "link", "--write")).trim());
    const pushed = await stateOf(a);
    expect(pushed.messages).to.equal(10_000);
    expect(await stateOf(b)).to.deep.equal(pushed);
    const before = relay.stored().length;

    await b.ok("run", "--continue", "And what of the quince?");
    await b.ok("sync", "push", relay.url);
    await a.ok("sync", "pull");
    expect(await stateOf(a)).to.deep.equal(await stateOf(b));
    expect((await a.exported("jsonl")).slice(10_000)[0].text).to.equal("And what of the quince?");
    await a.ok("verify");

    const added = relay.stored().length - before;
    expect(added).to.be.within(1, 10);
    const held = relay.stored().join("\n");
    for (const word of ["marmalade", "the quince", texts[5000].slice(0, 20), pushed.session]) {
      expect(held.includes(word), word).to.equal(false);
    }
    // The same search does find the words of a public session.
    await b.ok("new", "--visibility", "public");
    await b.ok("run", "--continue", "More marmalade.");
    await b.ok("sync", "push", relay.url, "--yes");
    expect(relay.stored().join("\n").includes("marmalade")).to.equal(true);
    console.log(`      ${pushed.events} journal events went as ${before} Nostr events, and the next turn as ${added}.`);
  });

  it("gives more packs of one second than a reply holds, a pack put a moment ago, and live packs", async () => {
    const { url } = await startPeer();
    const [writer, reader] = [await openRemote(url), await openRemote(url)];
    const packs = chainOf(1200);
    await putAll(writer, packs);
    expectPacks(await collect(reader.read(0)), packs);

    expect(await collect(reader.read(1200))).to.deep.equal([]);
    await writer.put(packOf(1200, 1));
    expectPacks(await collect(reader.read(1200)), [packOf(1200, 1)]);

    const seen: Pack[] = [];
    void collect(reader.follow!(1200), seen).catch(() => {});
    await until(() => seen.length === 1);
    await writer.put(packOf(1201, 1, 200_000));
    await until(() => seen.length === 2);
    expectPacks(seen, [packOf(1200, 1), packOf(1201, 1, 200_000)]);
  });
});
