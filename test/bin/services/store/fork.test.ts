import { expect } from "chai";
import { forkSession } from "../../../../bin/services/store/fork.ts";
import type { ForkOptions } from "../../../../core/api/types.ts";
import { hashOf, Home } from "../../../../core/index.ts";
import { type Chat, type ChatOptions, openChat } from "../../../support/chat.ts";
import {
  addNotes,
  bodies,
  paidCompactor,
  rejection,
  results,
  settle,
  times,
  tools,
  transcript,
} from "../../../support/drive.ts";
import { call, textOf } from "../../../support/scripted.ts";
import { carry, keysOf, openSession } from "../../../support/travel.ts";

async function fork(chat: Chat, options?: ForkOptions, chatOptions?: ChatOptions) {
  return openSession(chat.home, await forkSession(new Home(chat.home), chat.host.session, options), chatOptions);
}

const undated = async (chat: Chat) => (await chat.messages()).map(({ seq: _seq, ...message }) => message);

describe("a fork", () => {
  const config = { view: { high: 4000, low: 2000 } };

  it("has the messages, the view and the settings, under new keys, and nothing that was billed or allowed", async () => {
    const chat = await openChat({ config, plugins: { tools: tools({ act: { effect: "execute" } }) } });
    await chat.client.set({ mode: "plan" });
    await addNotes(chat, times(40, 700));
    chat.model.will(call("act"), {
      text: `long ${"reply ".repeat(200)}`,
      usage: { input: 5, output: 5, cacheRead: 0, cacheWrite: 0 },
    });
    await chat.say("hello");
    await chat.client.summarize();
    const parent = await chat.client.status();

    const copy = await fork(chat, { visibility: "public" }, { config });
    const status = await copy.client.status();
    expect(status.parent).to.eql({ session: parent.session, hash: parent.head, relation: "fork" });
    expect([status.visibility, status.settings.mode, status.usage.agent.requests]).to.eql(["public", "plan", 0]);
    expect(keysOf(copy).writer).not.to.equal(keysOf(chat).writer);
    expect(await undated(copy)).to.eql(await undated(chat));
    expect((await copy.client.view()).text).to.equal((await chat.client.view()).text);
    const types = new Set((await copy.events()).map(({ type }) => type));
    expect([...types]).to.have.members([
      "session.created",
      "message",
      "summary",
      "view.merged",
      "turn.started",
      "turn.ended",
    ]);
    expect((await chat.client.status()).head).to.equal(parent.head);

    await copy.say("go on");
    expect(textOf(copy.model.last)).to.contain("reply ".repeat(199));
    await (await carry(copy)).client.verify({});
  });

  it("keeps the summaries of what lies before the cut, though they were written after it", async () => {
    const chat = await openChat({ config, ...paidCompactor().options, summaries: false });
    await addNotes(chat, times(64, 700));
    await chat.client.summarize();
    const { jobs, options } = paidCompactor();
    const copy = await fork(chat, { at: 48 }, { config, ...options });
    await copy.client.summarize();
    expect(jobs).to.eql([]);
    expect(await copy.client.status()).to.include({ messages: 48, unsummarized: 0 });
    const summaries = await bodies(copy, "summary");
    expect(summaries).to.have.length(48 + 24 + 12 + 6 + 3 + 1);
    const events = await copy.events();
    for (const { id, n, sources } of summaries) {
      expect(sources.map((seq: number) => events[seq].body.id)).to.eql(n === 1 ? [id] : [id, id + n / 2]);
    }
  });

  it("can go on from any event of a turn, and runs nothing again", async () => {
    let runs = 0;
    const plugins = { tools: tools({ act: { run: () => String(++runs) } }) };
    const chat = await openChat({ plugins });
    chat.model.will(call("act"));
    await chat.say("hello");
    for (const event of await chat.events()) {
      const copy = await fork(chat, { at: hashOf(event).slice(0, 20).toUpperCase() }, { plugins });
      await settle(copy);
      expect(copy.model.requests).to.eql([]);
      expect(await copy.say("next")).to.include({ outcome: "answered" });
      const called = (await transcript(copy)).filter((line) => line.startsWith("tool:"));
      expect(await results(copy)).to.have.length(called.length);
      expect((await copy.client.status()).parent!.hash).to.equal(hashOf(event));
    }
    expect(runs).to.equal(1);
  });

  it("takes none of the settings of a session from elsewhere", async () => {
    const origin = await openChat();
    await origin.client.set({ mode: "auto" });
    const copy = await fork(await carry(origin, {}, { session: origin.client.session }));
    expect(await copy.client.status())
      .to.include({ readOnly: false })
      .and.not.nested.include({ "settings.mode": "auto" });
  });

  it("names an event that is not there", async () => {
    const chat = await openChat();
    for (const [at, code] of [
      ["1", "not-found"],
      ["f".repeat(64), "not-found"],
      ["-1", "usage"],
      ["abc", "usage"],
    ]) {
      expect(await rejection(fork(chat, { at }))).to.include({ code });
    }
    expect(new Home(chat.home).list()).to.have.length(1);
  });
});
