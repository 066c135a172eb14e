import { expect } from "chai";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { StagedSession } from "../../../bin/services/store/staged-session.ts";
import { Divergence, Home, receive } from "../../../core/index.ts";
import { openChat } from "../../support/chat.ts";
import { addNotes, latch, paidCompactor, rejection, settle, times, tools, transcript } from "../../support/drive.ts";
import { afterTest, filesBelow, scratchHome } from "../../support/scratch.ts";
import { call, textOf } from "../../support/scripted.ts";
import { carry, keysOf, openSession, signed, type Unsigned } from "../../support/travel.ts";

const SMALL_VIEW = { config: { view: { high: 4000, low: 2000 } } };

async function begin(...args: Parameters<typeof StagedSession.begin>) {
  const staged = await StagedSession.begin(...args);
  afterTest(() => staged.close());
  return staged;
}

describe("receiving", () => {
  for (const visibility of ["private", "public"] as const) {
    it(`carries a ${visibility} chat to a second home and back, live`, async () => {
      const a = await openChat({ visibility, ...SMALL_VIEW, plugins: { tools: tools({ look: {} }) } });
      a.model.will(call("look"));
      await a.say("first ".repeat(200));
      await a.client.summarize();
      const b = await carry(a, SMALL_VIEW);
      await addNotes(b, times(40, 700));
      await b.say("second");
      await b.client.summarize();
      expect(await b.events("view.merged")).not.to.eql([]);

      const before = (await a.events()).length;
      const events = await b.events();
      a.notifications.length = 0;
      expect(await receive(a.host.session, events)).to.equal(events.length - before);
      await settle(a);
      const { head, projection } = await b.client.status();
      expect(await a.client.verify({})).to.include({ head, projection });
      expect(await a.client.view()).to.eql(await b.client.view());
      expect(a.notifications.flatMap((each) => (each.type === "event" ? [each.event] : []))).to.eql(
        events.slice(before),
      );

      await a.say("third");
      expect(textOf(a.model.last)).to.contain("second");
      await a.client.summarize();
      expect(await a.client.status()).to.include({ unsummarized: 0 });
      await receive(b.host.session, await a.events());
    });
  }

  it("writes no summary unasked after events from outside, and none twice", async () => {
    const { jobs, options } = paidCompactor();
    const a = await openChat(options);
    const b = await carry(a, { summaries: false });
    await addNotes(b, times(4, 700));
    await receive(a.host.session, await b.events());
    await settle(a);
    expect([jobs.length, (await a.client.status()).unsummarized]).to.eql([0, 4]);
    await b.client.summarize();
    await receive(a.host.session, await b.events());
    await a.client.summarize();
    expect(jobs).to.eql([]);
    expect(await a.events()).to.eql(await b.events());
  });

  it("passes over repeats, and keeps what came before a gap or a forgery", async () => {
    const a = await openChat({ summaries: false });
    const b = await carry(a);
    await addNotes(a, times(6, 10));
    const events = await a.events();
    const { session } = b.host;
    expect(await receive(session, [events[1], events[0], events[1], events[2]])).to.equal(2);
    expect((await rejection(receive(session, [events[3], events[5]]))).message).to.match(/event 4: it is missing/);
    const forged = { ...events[4], time: "2001-01-01T00:00:00.000Z" };
    expect((await rejection(receive(session, [forged]))).message).to.match(/signature/);
    expect((await rejection(receive(session, [{ ...forged, seq: 1 }]))).code).to.equal("unverified");
    expect((await rejection(receive(session, signed([]).events))).message).to.match(/another session/);
    expect(await b.events()).to.eql(events.slice(0, 4));
  });

  it("reports a second history as a divergence, and takes none of it", async () => {
    const a = await openChat({ summaries: false });
    await addNotes(a, [10]);
    const b = await carry(a);
    await addNotes(a, [20, 20, 20, 20]);
    await addNotes(b, [30]);
    const [theirs, ours] = [await a.events(), await b.events()];
    const error = await rejection(receive(b.host.session, theirs));
    expect(error).to.be.instanceOf(Divergence).and.include({ seq: 2, code: "diverged" });
    expect(await rejection(receive(b.host.session, theirs.slice(ours.length)))).to.include({ seq: ours.length - 1 });
    expect(await b.events()).to.eql(ours);
  });

  it("takes nothing into a turn that is running here", async () => {
    const [asked, answered] = [latch(), latch<string>()];
    const a = await openChat();
    a.model.will(() => (asked.open(), answered.opened));
    const turn = a.say("hello");
    await asked.opened;
    const b = await carry(a);
    await b.say("meanwhile");
    expect(await rejection(receive(a.host.session, await b.events()))).to.include({ code: "locked" });
    answered.open("mine");
    expect(await turn).to.include({ text: "mine" });
  });
});

describe("a validly signed journal that makes no sense", () => {
  const note = (id: number, more = {}): Unsigned => ["message", { id, kind: "note", text: "x".repeat(600), ...more }];
  const summary = (more = {}): Unsigned => ["summary", { id: 0, n: 1, text: "s", sources: [1], author: "a", ...more }];
  const prompt: Unsigned = ["prompt", { digest: "", system: "", tools: [] }];
  const layout = { prompt: 1, view: { spans: [], asOf: 0 }, whole: [], lines: [], words: [], status: "" };
  const context = (more = {}): Unsigned => [
    "context",
    { ...layout, limits: { words: 1, message: 1 }, window: 1, ...more },
  ];
  const outcome = { request: 0, model: "a/b", outcome: "complete" };
  const usage = { input: 1.7e308, output: 0, cacheRead: 0, cacheWrite: 0 };
  const cases: Record<string, [Unsigned[], RegExp]> = {
    "a text that is a number": [[note(0, { text: 7 })], /"text" of this message/],
    "an unknown kind": [[note(0, { kind: "system" })], /"kind"/],
    "a skipped message id": [[note(0), note(5)], /event 2: it is message 5, where message 1 is due/],
    "a date that is none": [[note(0, { date: "soon" })], /"date"/],
    "a time that is none": [[["later.invention", {}, { time: "2026-13-45T00:00:00Z" }]], /time is not a date/],
    "a result of no call": [[note(0, { result: { call: 3, name: "", outcome: "done" } })], /message 3/],
    "a second creation": [[["session.created", { visibility: "private" }]], /only event 0/],
    "a title that is an object": [[["session.renamed", { title: {} }]], /"title"/],
    "a summary of no line": [[note(0), summary({ n: 3 })], /0\+3, which is no line/],
    "a summary that replaces itself": [[note(0), summary({ replaces: 2 })], /that it replaces/],
    "a line written twice": [[note(0), summary(), summary()], /that it replaces/],
    "a view of unwritten lines": [[note(0), ["view.merged", { spans: [1], reason: "full" }]], /line 0\+1/],
    "a view with a span of 0": [[["view.merged", { spans: [0], reason: "full" }]], /line 0\+0/],
    "a context of missing messages": [[prompt, context({ whole: [4] })], /message 4/],
    "a context of missing lines": [[prompt, context({ view: { spans: [2], asOf: 0 } })], /line 0\+2/],
    "a request with no context": [
      [["request", { context: 0, model: "", digest: "", attempt: 1 }]],
      /no earlier context/,
    ],
    "usage that would sum to infinity": [[["response", { ...outcome, usage }]], /"usage.input"/],
    "an unknown role": [[["completion", { ...outcome, by: "", digest: "", role: "__proto__" }]], /"role"/],
    "endless nesting": [[["x", JSON.parse(`${'{"a":'.repeat(300)}1${"}".repeat(300)}`)]], /nested/],
  };
  for (const [name, [unsigned, message]] of Object.entries(cases)) {
    it(`is refused for ${name}`, async () => {
      const { keys, events } = signed(unsigned);
      const error = await rejection((await begin(new Home(scratchHome()), keys)).receive(events));
      expect(error.message).to.match(message);
      expect(error.code).to.equal("unverified");
    });
  }

  it("is not mistaken for one with types and fields of a later version", async () => {
    const { keys, events } = signed([["constructor", { any: [1] }], note(0, { mood: "new" }), summary(), prompt]);
    const staged = await begin(new Home(scratchHome()), keys);
    expect(await staged.receive(events)).to.equal(5);
  });
});

describe("an arriving session", () => {
  async function source() {
    const chat = await openChat({ summaries: false });
    await chat.client.addHistory({ messages: times(9, { kind: "note" as const, text: "a private word" }) });
    return { chat, events: await chat.events(), keys: keysOf(chat), home: new Home(scratchHome()) };
  }

  it("leaves nothing if it does not end as stated", async () => {
    const { chat, events, keys, home } = await source();
    const { head, projection } = await chat.client.status();
    const staged = await begin(home, keys);
    await staged.receive(events.slice(0, -1));
    expect((await rejection(staged.commit({ head }))).message).to.contain("not at the stated head");
    expect((await rejection(staged.commit({ projection }))).message).to.contain("projection hash");
    await staged.close();
    expect(filesBelow(home.path)).to.eql([]);
  });

  it("stays out of sight until it is whole, with no writer key on disk meanwhile", async () => {
    const { events, keys, home } = await source();
    const staged = await begin(home, keys);
    await staged.receive(events.slice(0, 6));
    expect(home.list()).to.eql([]);
    expect(filesBelow(home.path).filter((path) => readFileSync(path).includes(keys.writer!))).to.eql([]);

    await staged.receive(events.slice(6));
    await staged.commit();
    expect(home.list()[0]).to.include({ session: keys.session, events: 10 });
    expect(readdirSync(join(home.path, "incoming"))).to.eql([]);
  });

  it("is sealed under a local key if it has none, and can be given its own later", async () => {
    const { chat, keys } = await source();
    const copy = await carry(chat, {}, { session: keys.session });
    expect(await copy.client.status()).to.include({ readOnly: true });
    await copy.client.close();
    expect(filesBelow(copy.home).filter((path) => readFileSync(path).includes("a private word"))).to.eql([]);
    const home = new Home(copy.home);
    expect(await rejection(home.addKeys({ ...keys, writer: "ab".repeat(32) }))).to.include({ code: "unverified" });
    await home.addKeys(keys);
    const again = await openChat(copy.options);
    expect(await again.say("mine now")).to.include({ outcome: "answered" });
    expect(keysOf(again)).to.include({ reader: keys.reader, writer: keys.writer });
  });

  it("replaces a closed session, and keeps the old files", async () => {
    const { chat, events, keys } = await source();
    const home = new Home(chat.home);
    const arrive = async () => {
      const staged = await begin(home, keys);
      await staged.receive(events.slice(0, 3));
      return staged.replace();
    };
    expect(await rejection(arrive())).to.include({ code: "locked" });
    await chat.client.close();
    expect(readdirSync(await arrive())).to.include.members(["journal", "head.json"]);
    expect(await transcript(await openSession(home.path, keys.session))).to.have.length(2);
  });
});
