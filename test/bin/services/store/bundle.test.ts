import { expect } from "chai";
import { Sessions } from "../../../../bin/services/attach/sessions.ts";
import { createHash, scryptSync } from "node:crypto";
import { readdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Readable } from "node:stream";
import { deflateRawSync, inflateRawSync } from "node:zlib";
import nacl from "tweetnacl";
import { loadSetup } from "../../../../bin/services/setup/load.ts";
import { readBundle, writeBundle } from "../../../../bin/services/store/bundle.ts";
import { withSessionFile } from "../../../../bin/services/store/read-bundle.ts";
import { repairSession } from "../../../../bin/services/store/repair.ts";
import { importContents } from "../../../../bin/services/store/import-session.ts";
import { mirrorClosed, updateMirror } from "../../../../bin/services/sync/mirror.ts";
import { Home, MAX_PACK_BYTES } from "../../../../core/index.ts";
import { type Chat, openChat } from "../../../support/chat.ts";
import { addNotes, rejection, transcript } from "../../../support/drive.ts";
import { filesBelow, scratch, scratchHome } from "../../../support/scratch.ts";
import { slowIt } from "../../../support/size.ts";
import { carry, keysOf, openSession } from "../../../support/travel.ts";

const opener = (home: Home) => async (id: string) =>
  new Sessions(await loadSetup({ home, project: home.path, builtIns: {} }), "brief").open(id, {
    cwd: home.path,
    flags: {},
    attended: false,
  });

const PASSWORD = "café made-up";
const project = "/project";
const fileOf = (content: string | Buffer) => join(scratch({ file: content }), "file");

async function bundleOf(chat: Chat, keys: object = keysOf(chat)) {
  const chunks: Uint8Array[] = [];
  for await (const chunk of writeBundle(chat.host.session, keys, PASSWORD)) chunks.push(chunk);
  return Buffer.concat(chunks);
}

const importBundle = (home: Home, bundle: Buffer, password = PASSWORD) =>
  readBundle(
    fileOf(bundle),
    async () => password,
    (contents) => importContents(home, contents, { project, open: opener(home) }),
  );

const linesOf = (events: unknown[]) => events.map((event) => `${JSON.stringify(event)}\n`).join("");
const importEvents = (home: string, content: string, asFork = false) =>
  withSessionFile(fileOf(content), expect.fail, (contents) =>
    importContents(new Home(home), contents, { project, asFork, open: opener(new Home(home)) }),
  );

/** The format as docs/internals/journal.md gives it, with none of Annal's code. */
function byTheBook(bundle: Buffer) {
  const salt = bundle.subarray(15, 39);
  const key = scryptSync(PASSWORD, salt, 32, { N: 2 ** 17, r: 8, p: 1, maxmem: 2 ** 28 });
  const u32 = (number: number) => Buffer.from(number.toString(16).padStart(8, "0"), "hex");
  const nonce = (frame: number) => Buffer.concat([Buffer.alloc(20), u32(frame)]);
  const frames: Buffer[] = [];
  for (let at = 47; at < bundle.length; at += 4 + bundle.readUInt32BE(at)) {
    const sealed = bundle.subarray(at + 4, at + 4 + bundle.readUInt32BE(at));
    frames.push(Buffer.from(nacl.secretbox.open(sealed, nonce(frames.length), key)!));
  }
  const manifest = JSON.parse(frames[0]!.toString());
  const packKey = Buffer.from(manifest.packKey, "hex");
  const open = (pack: Buffer) => inflateRawSync(nacl.secretbox.open(pack.subarray(25), pack.subarray(1, 25), packKey)!);
  return {
    manifest,
    lines: Buffer.concat(frames.slice(1).map(open)).toString(),
    write(changes: object, contents: (string | Buffer)[]) {
      const zeros = Buffer.alloc(24);
      const packs = contents.map((content) =>
        Buffer.concat([Buffer.of(1), zeros, nacl.secretbox(deflateRawSync(content, { level: 1 }), zeros, packKey)]),
      );
      const clear = [Buffer.from(JSON.stringify({ ...manifest, ...changes })), ...packs];
      const sealed = clear.map((frame, at) => nacl.secretbox(frame, nonce(at), key));
      const check = createHash("sha256").update(salt).update(sealed[0]!).digest().subarray(0, 8);
      return Buffer.concat([bundle.subarray(0, 39), check, ...sealed.flatMap((frame) => [u32(frame.length), frame])]);
    },
  };
}

describe("a bundle", () => {
  it("is as documented, and restores the session under any spelling of its password", async () => {
    const chat = await openChat({ summaries: false });
    await addNotes(chat, [10, 1_200_000, 10]);
    const bundle = await bundleOf(chat);
    const { session, head, projection } = await chat.client.status();
    const { manifest, lines } = byTheBook(bundle);
    expect(manifest).to.deep.include({ session, head, events: 4, projection: { version: 1, hash: projection } });
    expect(lines).to.equal(linesOf(await chat.events()));

    const home = new Home(scratchHome());
    expect(await importBundle(home, bundle, PASSWORD.normalize("NFD"))).to.include({ outcome: "new", readOnly: false });
    expect(await (await openSession(home.path, session)).client.verify({})).to.include({ head, projection });
  });

  slowIt("is refused, with nothing left behind, for each thing that can be wrong with it", async () => {
    const chat = await openChat();
    await chat.say("hello");
    const bundle = await bundleOf(chat);
    const { manifest, lines, write } = byTheBook(bundle);
    const flipped = (at: number) =>
      Buffer.from(bundle).fill(
        bundle.at(at)! ^ 1,
        (bundle.length + at) % bundle.length,
        ((bundle.length + at) % bundle.length) + 1,
      );
    const faults: [Buffer, RegExp, string?][] = [
      [bundle.subarray(0, 20), /cut short/],
      [bundle.subarray(0, -1), /cut short/],
      [write({}, []), /cut short/],
      [flipped(20), /altered/],
      [flipped(47), /altered/],
      [flipped(60), /altered/],
      [flipped(-5), /altered/],
      [Buffer.concat([bundle, Buffer.of(0)]), /bytes after its end/],
      [Buffer.from(bundle).fill(2, 14, 15), /altered/],
      [Buffer.from(bundle).fill(3, 14, 15), /format 3.*upgrade/, "newer-format"],
      [write({ session: "../../x" }, [lines]), /malformed manifest/],
      [write({ writer: "ab".repeat(32) }, [lines]), /not its own/],
      [write({ head: "ab".repeat(32) }, [lines]), /stated head/],
      [write({ projection: { ...manifest.projection, hash: "ab".repeat(32) } }, [lines]), /projection hash/],
      [write({}, [lines.replace("hello", "jello")]), /body was changed/],
      [write({ events: 10_000 }, [lines, lines]), /where its manifest says/],
      [write({}, [Buffer.alloc(MAX_PACK_BYTES + 1)]), /unpacks to over/],
    ];
    const home = new Home(scratchHome());
    for (const [bytes, message, code = "unverified"] of faults) {
      const error = await rejection(importBundle(home, bytes));
      expect(error.message).to.match(message);
      expect(error.code).to.equal(code);
    }
    expect((await rejection(importBundle(home, bundle, "another"))).message).to.contain("not the password");
    expect(filesBelow(home.path)).to.eql([]);
  });
});

describe("importing a session that is already here", () => {
  slowIt("extends it with a longer copy, and not with one that is bad further on", async () => {
    const a = await openChat({ summaries: false });
    const b = await carry(a, {}, { session: a.client.session });
    await b.client.close();
    await addNotes(a, [10, 10, 10]);
    const lines = linesOf(await a.events());
    expect((await rejection(importEvents(b.home, lines.replace("n2 ", "n9 ")))).message).to.match(/event 3: its body/);
    expect(new Home(b.home).list()[0]).to.include({ events: 1 });
    expect(await importEvents(b.home, `\ufeff${lines.replaceAll("\n", "\r\n")}`)).to.include({
      outcome: "extended",
      added: 3,
      readOnly: true,
    });
    expect(await importEvents(b.home, linesOf((await a.events()).slice(0, 2)))).to.include({
      outcome: "known",
      added: 0,
    });

    expect(await importBundle(new Home(b.home), await bundleOf(a))).to.include({ gainedWriter: true });
    expect(await (await openChat(b.options)).say("mine")).to.include({ outcome: "answered" });
  });

  it("never merges or overwrites one that went another way, but can keep it as a fork", async () => {
    const a = await openChat({ summaries: false });
    await addNotes(a, [3, 3]);
    const b = await carry(a);
    await a.say("theirs");
    await b.client.addHistory({ messages: [{ kind: "note", text: "ours" }] });
    await b.client.close();
    const before = new Home(b.home).list();
    const lines = linesOf(await a.events());
    expect((await rejection(importEvents(b.home, lines))).message).to.match(/different ways at event 3.*--fork/);
    expect(new Home(b.home).list()).to.eql(before);
    const { session } = await importEvents(b.home, lines, true);
    expect(await transcript(await openSession(b.home, session))).to.eql(await transcript(a));
    expect(new Home(b.home).list()).to.deep.include(before[0]);
  });

  for (const lost of [["keys"], ["sessions"], ["keys", "sessions"], ["keys", "mirror"]]) {
    it(`keeps what was said since the backup, when ${lost.join(" and ")} were lost`, async () => {
      const chat = await openChat();
      await chat.say("hello");
      const [keys, events] = [keysOf(chat), await chat.events()];
      await chat.say("later");
      await updateMirror(chat.host.home, chat.host.session);
      await chat.client.close();
      for (const folder of lost) rmSync(join(chat.home, folder), { recursive: true });

      const home = new Home(chat.home);
      const contents = { keys, expected: {}, events: Readable.from(events) };
      expect(await importContents(home, contents, { project, open: opener(home) })).to.include({ gainedWriter: true });
      expect(home.keysOf(keys.session)).to.include(keys);
      expect(await transcript(await openChat(chat.options))).to.eql([
        "user: hello",
        "talk: ok",
        "user: later",
        "talk: ok",
      ]);
    });
  }

  it("puts aside a folder and a mirror that no key opens any more", async () => {
    const chat = await openChat();
    await chat.say("hello");
    const { session } = chat.client;
    const lines = linesOf(await chat.events());
    await updateMirror(chat.host.home, chat.host.session);
    await chat.client.close();
    for (const end of [".json", ".json.copy"]) writeFileSync(join(chat.home, "keys", session + end), "{}");
    const { aside } = await importEvents(chat.home, lines);

    await mirrorClosed(chat.host.home, session, expect.fail);
    rmSync(join(chat.host.home.directoryOf(session), "journal"), { recursive: true });
    await repairSession(chat.host, session, { onProblem: expect.fail, acceptLoss: async () => false });
    expect(await transcript(await openChat(chat.options))).to.eql(["user: hello", "talk: ok"]);
    expect(readdirSync(aside!)).to.include.members(["journal", "mirror"]);
  });
});
