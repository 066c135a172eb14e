import { expect } from "chai";
import { Home, type Plugin, type PluginContext } from "../../../core/index.ts";
import { type Chat, type ChatOptions, openChat } from "../../support/chat.ts";
import { bodies, latch, never, rejection, reopen, results, settle, tools } from "../../support/drive.ts";
import { FakeWorld } from "../../support/fake-world.ts";
import { afterTest, until } from "../../support/scratch.ts";
import { call, textOf } from "../../support/scripted.ts";
import { carry } from "../../support/travel.ts";

/** Its command, named like the plugin, hands its context to the test. */
let lent: PluginContext;
const lender =
  (name: string): Plugin =>
  (annal) =>
    void annal.command({ name, description: "", run: (_, context) => void (lent = context) });
const plugins = { one: lender("one"), two: lender("two") };
const contextOf = (chat: Chat, name = "one") => chat.client.command({ name, args: "" }).then(() => lent);

describe("a plugin's context", () => {
  it("signs nothing that a copy of the session would refuse", async () => {
    const chat = await openChat({ plugins });
    const { events } = await contextOf(chat);
    const nested = (depth: number) => JSON.parse(`${'{"a":'.repeat(depth)}1${"}".repeat(depth)}`);
    await events.append("deep", nested(200));
    expect((await rejection(events.append("deep", nested(201)))).message).to.include("200 deep");
    expect((await rejection(events.append("big", { text: "x".repeat(8_000_000) }))).message).to.include("8,000,000");
    chat.model.will({ text: "ok", usage: { input: 1e200, output: 1, cacheRead: 0, cacheWrite: 0, cost: 1e200 } });
    await chat.say("one");
    chat.model.info = { window: Infinity };
    expect((await chat.say("two")).error).to.include("finite number of tokens");
    expect(await (await carry(chat)).events()).to.eql(await chat.events());
  });

  it("stores bytes, and all of a batch or none", async () => {
    const { store } = await contextOf(await openChat({ plugins }));
    await store.batch([
      ["bytes", Uint8Array.of(0, 255)],
      ["empty", new Uint8Array()],
      ["gone", 1],
      ["gone", undefined],
    ]);
    await rejection(
      store.batch([
        ["bytes", undefined],
        ["bad", 1n as never],
      ]),
    );
    const values = await Promise.all(["bytes", "empty", "gone"].map((key) => store.get(key)));
    expect(values).to.deep.equal([Buffer.of(0, 255), Buffer.of(), undefined]);
  });

  it("answers a query on a host that was never started", async () => {
    const asked: Plugin = (annal) => void annal.query({ name: "size", run: ({ text }) => (text as string).length });
    const { client } = await openChat({ plugins: { asked }, summaries: false });
    expect(await client.query({ name: "size", input: { text: "four" } })).to.deep.equal({ result: 4 });
    expect((await rejection(client.query({ name: "other" }))).code).to.equal("not-found");
  });

  it("keeps its events and values apart from other plugins', across a restart", async () => {
    let chat = await openChat({ plugins });
    const [writer, other] = [await contextOf(chat), await contextOf(chat, "two")];
    for (const step of [1, 2, 3]) await writer.events.append("message", { step });
    await other.events.append("message", { step: 9 });
    await writer.store.set("kept", { a: [1] });
    await writer.store.set("gone", 0);
    await writer.store.delete("gone");

    chat = await reopen(chat);
    const { events, store, messages } = await contextOf(chat);
    const steps = async (range?: object) => (await events.read(range)).map(({ body }) => body.step);
    (await events.read())[0]!.body.step = 7;
    expect(await steps()).to.deep.equal([1, 2, 3]);
    expect(await steps({ after: 1, limit: 1 })).to.deep.equal([2]);
    expect(await steps({ newestFirst: true, limit: 2 })).to.deep.equal([3, 2]);
    expect((await events.read())[0]!.type).to.equal("message");
    expect(messages.count()).to.equal(0);
    expect([await store.get("kept"), await store.get("gone")]).to.deep.equal([{ a: [1] }, undefined]);
    expect(await (await contextOf(chat, "two")).store.get("kept")).to.equal(undefined);
  });

  it("takes a text or a detail wherever it shows one, and passes nothing else to a screen", async () => {
    const chat = await openChat({ plugins, attended: true });
    const { show, ask } = await contextOf(chat);
    const diff = { text: "+x", format: "diff" as const };
    for (const given of ["words", diff, { text: "words" }]) {
      const expected = given === diff ? diff : { text: "words", format: "text" };
      show("Pane", given as any);
      expect(chat.notifications.findLast((each) => each.type === "pane")!.detail).to.deep.equal(expected);
      const asked = ask({ title: "Well?", detail: given as any, choices: ["yes"] });
      const { id, detail } = await chat.question();
      expect(detail).to.deep.equal(expected);
      await chat.client.answer({ question: id, choice: "yes" });
      await asked;
    }
    for (const wrong of [
      () => show("Pane", { text: 1 } as any),
      () => show(undefined as any, "words"),
      () => ask({ choices: ["yes"] } as any),
      () => ask({ title: "Well?", choices: [{ label: "yes" }] } as any),
    ]) {
      expect((await rejection(wrong)).code).to.equal("plugin");
    }
  });

  it("refuses an event that would not verify", async () => {
    const chat = await openChat({ plugins });
    const { events } = await contextOf(chat);
    for (const body of [null, [], "text", undefined, new Date()]) {
      expect(await rejection(events.append("note", body as any))).to.include({ code: "plugin" });
    }
    expect(await rejection(events.append("a:b", {}))).to.include({ code: "plugin" });
    expect(await chat.client.verify({})).to.include({ events: 1 });
  });

  it("asks the user and journals the answer, or learns that nobody is there", async () => {
    const chat = await openChat({ plugins, attended: true });
    const { ask } = await contextOf(chat);
    const asked = ["Tea?", "Milk?"].map((title) => ask({ title, choices: ["yes", "no"] }));
    await until(() => chat.host.live.questions.length === 2);
    for (const { id } of (await chat.client.status()).questions)
      await chat.client.answer({ question: id, choice: "no" });
    expect((await Promise.all(asked)).map((answer) => answer?.choice)).to.deep.equal(["no", "no"]);
    expect((await chat.client.status()).activity).to.deep.equal({ doing: "nothing" });
    await chat.client.attend({ attended: false });
    expect(await ask({ title: "Sugar?", choices: ["yes"] })).to.equal(undefined);
    expect((await bodies(chat, "answer")).map(({ choice }) => choice)).to.deep.equal(["no", "no", null]);
  });

  it("has its question dismissed by a cancel outside a turn", async () => {
    const chat = await openChat({ plugins, attended: true });
    const asked = (await contextOf(chat)).ask({ title: "Tea?", choices: ["yes"] });
    await chat.question();
    expect(await chat.client.cancel({ input: "some-message" })).to.deep.equal({ cancelled: false });
    expect(await chat.client.cancel()).to.deep.equal({ cancelled: true });
    expect(await asked).to.equal(undefined);
    expect(await chat.client.cancel()).to.deep.equal({ cancelled: false });
  });

  it("calls a model on its own account, outside the chat", async () => {
    const chat = await openChat({ plugins });
    chat.model.will({ text: "42", usage: { input: 5, output: 1, cacheRead: 0, cacheWrite: 0 } });
    const reply = await (
      await contextOf(chat)
    ).complete({ system: "s", entries: [{ role: "user", parts: [{ text: "?" }] }] });
    expect(reply.text).to.equal("42");
    const { usage, messages } = await chat.client.status();
    expect([usage.plugin.input, usage.plugin.unpriced, usage.agent.requests, messages]).to.deep.equal([5, 1, 0, 0]);
    expect((await bodies(chat, "completion"))[0]).to.include({ by: "one", model: "scripted/model" });
  });

  describe("starting a child", () => {
    async function delegating(options: ChatOptions) {
      const kit = tools({
        delegate: (_, { child }) => child({ prompt: "the task", title: "child" }).then(({ answer }) => answer),
        write: { effect: "edit", run: () => "written" },
      });
      const chat = await openChat({ plugins: { kit }, ...options });
      chat.model.will(call("delegate"), call("write"), ({ entries }) => `child saw: ${(entries.at(-1) as any).text}`);
      return { chat, answered: chat.say("parent's words") };
    }
    async function childOf(chat: Chat) {
      const home = new Home(chat.home);
      const session = await home.open(home.find("child"));
      afterTest(() => session.close());
      return session.state;
    }

    it("gives it a session of its own, tied to the parent's, with no more rights", async () => {
      const { chat, answered } = await delegating({ flags: { mode: "plan" }, visibility: "shared" });
      await answered;
      expect((await results(chat))[0]!.text).to.match(/^child saw: .*plan mode does not allow write/);
      expect(textOf(chat.model.requests[1]!))
        .to.match(/the task$/)
        .and.not.contain("parent's words");
      const { parent, visibility } = await childOf(chat);
      expect([parent!.session, parent!.relation, visibility]).to.deep.equal([chat.client.session, "child", "shared"]);
      await chat.client.verify({ head: parent!.hash });
      expect(new Home(chat.home).current(chat.cwd)).to.equal(chat.client.session);
    });

    it("brings its questions to the parent's user", async () => {
      const { chat, answered } = await delegating({ flags: { mode: "approve" }, attended: true });
      const { id, title } = await chat.question();
      expect(title).to.match(/^Child \w{8}: Allow write\?$/);
      await chat.client.answer({ question: id, choice: "yes" });
      await answered;
      expect((await results(chat))[0]!.text).to.equal("child saw: written");
    });

    it("cancels it with the parent", async () => {
      const { chat, answered } = await delegating({ flags: { mode: "approve" }, attended: true });
      await chat.question();
      await chat.client.cancel();
      expect(await answered).to.include({ outcome: "cancelled" });
      expect((await childOf(chat)).lastTurn).to.include({ outcome: "cancelled" });
    });
  });
});

describe("a plugin's listeners", () => {
  it("hear the opening, each event in order, and the closing", async () => {
    const heard: string[] = [];
    const listener: Plugin = (annal) => {
      annal.on("open", () => void heard.push("open"));
      annal.on("event", ({ type }) => void heard.push(type));
      annal.on("close", () => void heard.push("close"));
    };
    const chat = await openChat({ plugins: { listener } });
    await chat.say("hello");
    const types = (await chat.events()).slice(1).map(({ type }) => type);
    await chat.client.close();
    expect(heard).to.deep.equal(["open", ...types, "close"]);
  });

  it("may finish their work on the last event while the host closes, but not for ever", async () => {
    const world = new FakeWorld();
    const slow = latch();
    const listener: Plugin = (annal) => {
      annal.on("event", async ({ type }, { events }) => {
        if (type === "turn.started") await never();
        if (type === "turn.ended") await slow.opened.then(() => events.append("noted", {}));
      });
    };
    const chat = await openChat({ plugins: { listener }, world });
    await chat.say("hello");
    const closed = chat.client.close();
    await settle(chat);
    await world.elapse(2000);
    slow.open();
    await settle(chat);
    await world.elapse(30_000);
    await closed;
    expect(await (await reopen(chat)).events("plugin:listener:noted")).to.have.length(1);
  });
});
