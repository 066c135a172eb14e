// Recall in a real session, on LevelDB.
import { crc32 } from "node:zlib";
import { expect } from "chai";
import type { StoreKey } from "../../../../core/api/plugin-store.ts";
import { receive } from "../../../../core/index.ts";
import { forkSession } from "../../../../bin/services/store/fork.ts";
import recall from "../../../../plugins/tools/recall/index.ts";
import type { Found } from "../../../../plugins/tools/recall/request.ts";
import { follow, keepUp } from "../../../../plugins/tools/recall/catch-up.ts";
import { readSlots } from "../../../../plugins/tools/recall/stored-index.ts";
import { type Chat, type ChatOptions, openChat } from "../../../support/chat.ts";
import { until } from "../../../support/scratch.ts";
import { call, ScriptedModel } from "../../../support/scripted.ts";
import { carry, keysOf, openSession } from "../../../support/travel.ts";
import { openTools, repairCurrent } from "../open-tools.ts";
import { memoryChat } from "./memory-chat.ts";
import { slowIt } from "../../../support/size.ts";

const plugins = { recall };
const notes = (count: number, word: string) => ({
  messages: Array.from({ length: count }, (_, at) => ({ kind: "note" as const, text: `${word} ${word}${at}x` })),
});
const hitsOf = async ({ client }: Chat, query: string) =>
  ((await client.query({ name: "recall", input: { query } })).result as Found).hits;
const bestOf = async (chat: Chat, query: string) => (await hitsOf(chat, query))[0]?.id;
const storeOf = (chat: Chat) => chat.host.session.journal.store;
const indexKeys = (chat: Chat) => storeOf(chat).keys({ gte: "k", lt: "l" });

async function indexed(options: ChatOptions = {}) {
  const chat = await openChat({ plugins, summaries: false, ...options });
  await chat.client.addHistory(notes(300, "zebra"));
  expect(await bestOf(chat, "zebra7x")).to.equal(7);
  return chat;
}

describe("the recall tool", () => {
  for (const window of [1_000_000, 32_000]) {
    it(`leads to a fact in the middle of a long result with one zoom, in chat mode with a window of ${window}`, async () => {
      const model = new ScriptedModel();
      model.info = { window };
      const { client, ok } = await openTools({}, { plugins, model, flags: { mode: "chat" }, summaries: "eager" });
      const noise = "ok 日本語 é passed\n".repeat(2500);
      await client.addHistory({ messages: [{ kind: "echo", text: `${noise}The staging port is 48213.\n${noise}` }] });
      await client.addHistory(notes(300, "zebra"));
      await client.summarize();

      const result = await ok("recall", { query: "which port does staging use?", kind: "echo" });
      expect(model.last.system).to.include("recall(query)");
      const [, line, page] = /^0 echo, .*, in line (\S+), zoom page (\d+) of \d+\n {2}….*port is 48213.*…$/.exec(
        result,
      )!;
      expect(line).to.equal(`0+${(await client.view()).lines[0]!.n}`);
      expect(await ok("zoom", { id: 0, n: 1, page: Number(page) })).to.include("The staging port is 48213.");

      expect(await ok("recall", { query: "48213", kind: "tool,echo" })).to.match(/^0 echo.*\n.*$/);
    });
  }

  it("finds neither the question that it is called for nor its neighbours, but searches a long paste", async () => {
    const chat = await openTools({}, { plugins });
    const noise = "ok passed\n".repeat(200);
    await chat.client.addHistory({
      messages: [{ kind: "echo", text: `${noise}The proxy's port is 48213.\n${noise}` }],
    });
    await chat.client.addHistory(notes(20, "zebra"));
    async function idsFor(request: string) {
      const asked = chat.host.session.state.messages;
      chat.model.will({ text: "I will look for the proxy's port.", ...call("recall", { query: "proxy port" }) });
      await chat.say(request);
      const { text } = chat.host.session.message(asked + 3);
      return { asked, ids: text.match(/^\d+/gm)!.map(Number) };
    }
    const question = await idsFor("Which port does the proxy use?");
    expect(question.ids).to.deep.equal([0, 1]);
    const paste = await idsFor(`${noise.repeat(70)}The proxy's port is 80.`);
    expect(paste.ids).to.include.members([question.asked, paste.asked]);
  });

  it("passes over the turn's own calls, and gives at most two hits that lack the query's words", async () => {
    const chat = await openTools({}, { plugins });
    const said = Array.from({ length: 12 }, (_, at) => (at === 5 ? "The proxy port is 48213." : `Ticket ${at}.`));
    await chat.client.addHistory({ messages: said.map((text) => ({ kind: "user" as const, text })) });
    chat.model.will(call("grep", { pattern: "proxy port" }), call("recall", { query: "the proxy and its port" }));
    await chat.say("Look.");
    const { text } = chat.host.session.message(16);
    expect(text.match(/^\d+/gm)!.map(Number)).to.deep.equal([5, 6, 7]);
  });

  slowIt("fills the result with a day's talk, and says how much there is", async () => {
    const { client, ok } = await openTools({}, { plugins });
    const day = notes(400, "zebra").messages.map((message) => ({ ...message, date: "2025-03-04T12:00:00Z" }));
    await client.addHistory({ messages: day });
    const pages = [];
    for (const page of [1, 2, 3]) pages.push(await ok("recall", { from: "2025-03", to: "2025-03", page }));
    expect(pages[0]).to.include("More of the 400 messages of that time: recall again with page 2.");
    expect(pages.join("\n").match(/^\d+/gm)!.map(Number)).to.deep.equal([...day.keys()]);
  });

  slowIt("names every page that a match lies on", async () => {
    const { client, ok } = await openTools({}, { plugins });
    for (const before of [29_820, 29_825, 29_828, 29_829, 29_830]) {
      const [id, text] = [(await client.status()).messages, `${" ".repeat(before)}日本${before}${" ".repeat(500)}`];
      await client.addHistory({ messages: [{ kind: "note", text }] });
      const { hits } = (await client.query({ name: "recall", input: { query: `"日本${before}"` } })).result as Found;
      const pages = [await ok("zoom", { id, n: 1 }), await ok("zoom", { id, n: 1, page: 2 })];
      const pageWith = (part: string) => 1 + pages.findIndex((each) => each.trimEnd().includes(part));
      const lastPage = /\]\n *$/.test(pages[1]!) ? 1 : 2;
      expect(hits[0]).to.include({ id, page: pageWith("日"), lastPage, pages: 2 });
    }
  });

  it("pages, and says what is wrong with a filter", async () => {
    const { client, ok, fails } = await openTools({}, { plugins });
    await client.addHistory(notes(15, "zebra"));
    expect(await ok("recall", { query: '"zebra"' })).to.match(/More: recall again with page 2\.$/);
    expect((await ok("recall", { query: '"zebra"', page: 2 })).split("\n")).to.have.length(10);
    expect(await ok("recall", { query: "okapi" })).to.include("No message matches");
    expect(await fails("recall", { query: "zebra", from: "whenever" })).to.include("is a date such as");
  });
});

describe("the recall index of a session", () => {
  it("adds no event, and is used again after a restart", async () => {
    let chat = await indexed();
    expect(await chat.events()).to.have.length(301);
    await chat.client.close();
    chat = await openChat(chat.options);
    await chat.client.view();
    const { session } = chat.host;
    const [message, read] = [session.message.bind(session), new Set<number>()];
    session.message = (id) => (read.add(id), message(id));
    expect(await bestOf(chat, "7x")).to.equal(7);
    expect(read.size).to.be.below(100);
  });

  it("takes the place of release 0.1's, and leaves none of that", async () => {
    const chat = await openChat({ plugins, summaries: false });
    await chat.client.addHistory(notes(300, "zebra"));
    const { store } = chat.host.contextFor("recall", { cwd: chat.cwd, flags: {}, attended: false }, chat.host.signal);
    const slots = JSON.stringify({ slots: [{ from: 0, to: 300, parts: 2, full: false }], mark: 0 });
    const manifest = Buffer.from(`....${slots}`);
    manifest.writeUInt32BE(crc32(slots, crc32("1 manifest")));
    await store.batch(["manifest", "0/0", "0/1"].map((key) => [key, manifest]));
    expect(await bestOf(chat, "zebra7x")).to.equal(7);
    expect([await store.get("0/0"), await store.get("0/1")]).to.deep.equal([undefined, undefined]);
  });

  it("is deleted by an erasure, with the parts that no manifest names", async () => {
    const chat = await indexed();
    const { store } = chat.host.contextFor("recall", { cwd: chat.cwd, flags: {}, attended: false }, chat.host.signal);
    const orphans: StoreKey[] = ["0/0", "3/200", ["44", "90/300"]];
    for (const key of orphans) await store.set(key, Buffer.from("hashes of terms"));
    const before = await indexKeys(chat);
    expect(before.length).to.be.above(orphans.length + 4);
    await chat.client.erase({ texts: ["zebra7x"] });
    expect((await indexKeys(chat)).filter((key) => before.includes(key))).to.deep.equal([]);
    expect(await hitsOf(chat, '"zebra7x"')).to.deep.equal([]);
    expect(await bestOf(chat, "zebra8x")).to.equal(8);
  });

  it("serves a private fork of a public session, under hashed keys", async () => {
    const chat = await indexed({ visibility: "public" });
    const id = await forkSession(chat.host.home, chat.host.session, { visibility: "private" });
    const fork = await openSession(chat.home, id, { plugins });
    const keys = await indexKeys(fork);
    expect(await bestOf(fork, "zebra7x")).to.equal(7);
    expect(await indexKeys(fork)).to.deep.equal(keys);
    expect(keys.join()).not.to.include("recall");
  });

  slowIt("is built again after a repair", async () => {
    const first = await indexed();
    await first.client.close();
    await repairCurrent(first);
    const chat = await openChat(first.options);
    expect(await bestOf(chat, "zebra7x")).to.equal(7);
    expect(await indexKeys(chat)).not.to.be.empty;
  });

  it("holds nothing in the clear for a private session, and its keys do not depend on the words", async () => {
    const [hidden, open] = [await indexed(), await indexed({ visibility: "public" })];
    const contents = async (chat: Chat) =>
      (await indexKeys(chat)).map((key) => key + storeOf(chat).get(key)!.toString("latin1")).join();
    expect(await contents(open))
      .to.include("slots")
      .and.not.include("zebra");
    expect(await contents(hidden)).to.not.match(/slots|manifest|recall|zebra/);
    for (const key of await indexKeys(open))
      expect(key).to.match(/^k\["recall","(manifest|\d+"\]\n\["recall","\d+\/\d+)"\]$/);
  });

  for (const visibility of ["private", "public"] as const) {
    slowIt(`is built again when any of its values is altered or dropped, in a ${visibility} session`, async () => {
      const chat = await indexed({ visibility });
      const query = { name: "recall", input: { query: "zebra7x", from: "2000" } };
      const expected = await chat.client.query(query);
      for (const key of await indexKeys(chat)) {
        for (const altered of [
          storeOf(chat)
            .get(key)!
            .map((byte, at) => (at === 6 ? ~byte : byte)),
          undefined,
        ]) {
          storeOf(chat).put(key, altered && Buffer.from(altered));
          expect(await chat.client.query(query)).to.deep.equal(expected);
        }
      }
    });
  }

  slowIt("sees what a read-only session receives, and all of a fork", async () => {
    const chat = await indexed();
    const follower = await carry(chat, { plugins }, { ...keysOf(chat), writer: undefined });
    expect(await bestOf(follower, "zebra299x")).to.equal(299);
    for (const [count, word] of [
      [1, "okapi"],
      [250, "tapir"],
    ] as const) {
      const first = (await chat.client.status()).messages;
      await chat.client.addHistory(notes(count, word));
      await receive(follower.host.session, await chat.events());
      expect(await bestOf(follower, `${word}0x`)).to.equal(first);
    }
    const fork = await openSession(chat.home, await forkSession(chat.host.home, chat.host.session), { plugins });
    expect(await bestOf(fork, "tapir249x")).to.equal(550);
  });

  slowIt("is kept up in the background of a running chat", async () => {
    const chat = await openChat({ plugins });
    await chat.client.addHistory(notes(70, "zebra"));
    await chat.say("hello");
    expect(await indexKeys(chat)).to.be.empty;
    await until(async () => (await indexKeys(chat)).length > 0);
  });
});

describe("catching up", () => {
  const many = (count: number, word: string) => notes(count, word).messages;

  it("follows an import into one segment, and reads each message once", async () => {
    const { chat, history, ids } = memoryChat();
    const { get } = chat.messages;
    let read = 0;
    chat.messages.get = (id) => (read++, get(id));
    for (let batch = 0; batch < 8; batch++) {
      history.push(...many(250, `zebra${"z".repeat(batch)}`));
      await follow(chat);
    }
    await keepUp(chat, 1);
    expect(await readSlots(chat)).to.have.length(1);
    expect(read).to.be.below(2010);
    expect((await ids("zebrazzzzzzz5x"))[0]).to.equal(1755);
  });

  it("starts again when another history takes the place of the indexed one", async () => {
    const { history, ids } = memoryChat(many(300, "zebra"));
    await ids("zebra");
    history.splice(0, 300, ...many(300, "okapi"));
    expect((await ids("okapi5x"))[0]).to.equal(5);
    history.length = 10;
    expect((await ids("okapi5x"))[0]).to.equal(5);
  });

  it("reports progress, lets other work run, and serves searches that come meanwhile", async () => {
    const { chat, ids } = memoryChat(many(17_000, "zebra"));
    const { batch } = chat.store;
    const reports: number[] = [];
    chat.store.batch = (changes) => until(() => reports.length > 0).then(() => batch(changes));
    const { get } = chat.messages;
    let [read, readAtFirstTick] = [0, 0];
    chat.messages.get = (id) => (read++, get(id));
    setImmediate(() => (readAtFirstTick = read));

    const found = await Promise.all([
      ids("zebra16999x", {}, { report: ({ indexed: done }) => reports.push(done) }),
      ids("zebra3x"),
    ]);
    expect(found.map(([best]) => best)).to.deep.equal([16_999, 3]);
    expect(reports[0]).to.be.within(1, 16_384);
    expect(readAtFirstTick).to.be.within(1, 16_000);
    expect(read).to.be.below(17_500);
  });

  it("goes on when its segments are replaced under a search", async () => {
    const { chat, history, ids } = memoryChat(many(100, "zebra"));
    await keepUp(chat, 1);
    const { get } = chat.store;
    chat.store.get = async (key) => {
      if (key[1] === "0/0" && history.length === 100) {
        history.push(...many(100, "okapi"));
        await keepUp(chat, 1);
      }
      return get(key);
    };
    expect((await ids("zebra5x"))[0]).to.equal(5);
  });
});
