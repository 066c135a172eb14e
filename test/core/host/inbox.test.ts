import { expect } from "chai";
import { failure, type Plugin, type ToolContext } from "../../../core/index.ts";
import { type Chat, type ChatOptions, openChat } from "../../support/chat.ts";
import {
  afterCrash,
  bodies,
  latch,
  never,
  rejection,
  reopen,
  results,
  tools,
  transcript,
} from "../../support/drive.ts";
import { FakeWorld } from "../../support/fake-world.ts";
import { until } from "../../support/scratch.ts";
import { call, calls, textOf } from "../../support/scripted.ts";

/** A chat whose first turn is inside a tool. */
async function held() {
  const [entered, released] = [latch(), latch<string>()];
  const chat = await openChat({
    plugins: { tools: tools({ hold: () => (entered.open(), released.opened), look: {} }) },
  });
  chat.model.will(calls(call("hold"), call("look")));
  const first = await chat.client.submit({ text: "first" });
  await entered.opened;
  return { chat, first, release: () => released.open("released") };
}

const spoken = async (chat: Chat) => (await transcript(chat)).filter((line) => /^(user|talk)/.test(line));

describe("the input queue", () => {
  it("survives a crash, and runs its inputs in order", async () => {
    const { chat, release } = await held();
    await chat.client.submit({ text: "second" });
    const third = await chat.client.submit({ text: "third\n".repeat(15) });
    const recovered = await afterCrash(chat, { plugins: { tools: tools({ hold: {}, look: {} }) } });
    await recovered.client.result(third);
    const expected = ["first", "second", "third\n".repeat(15)].flatMap((text) => [`user: ${text}`, "talk: ok"]);
    expect(await spoken(recovered)).to.deep.equal(expected);
    release();
  });

  it("acts on an id once, across a restart too", async () => {
    const chat = await openChat();
    const input = { id: "once", text: "hello" };
    await Promise.all([chat.client.submit(input), chat.client.submit(input)]);
    await chat.client.idle();
    const again = await reopen(chat);
    expect(await again.client.result(await again.client.submit(input))).to.deep.equal({
      outcome: "answered",
      text: "ok",
    });
    expect(chat.model.requests).to.have.length(1);
  });

  it("hands a steering input over after the last result of the step, and lets others wait", async () => {
    const { chat, first, release } = await held();
    const waiting = await chat.client.submit({ text: "later" });
    const steering = await chat.client.submit({ text: "instead", steer: true });
    chat.model.will("steered");
    release();
    await chat.client.result(waiting);
    const { entries } = chat.model.requests[1]!;
    expect(entries.map(({ role }) => role)).to.deep.equal(["user", "assistant", "tool", "tool", "user"]);
    expect(entries.at(-1)).to.deep.equal({ role: "user", parts: [{ text: "instead" }] });
    for (const input of [first, steering]) expect(await chat.client.result(input)).to.include({ text: "steered" });
    expect(await spoken(chat)).to.deep.equal([
      "user: first",
      "user: instead",
      "talk: steered",
      "user: later",
      "talk: ok",
    ]);
  });

  it("gives a steering input its own turn when no tool boundary comes", async () => {
    const chat = await openChat();
    chat.model.will(() => chat.client.submit({ text: "too late", steer: true }).then(() => "done"));
    await chat.say("first");
    await chat.client.idle();
    expect(await spoken(chat)).to.deep.equal(["user: first", "talk: done", "user: too late", "talk: ok"]);
  });

  it("gives back an input that is still queued", async () => {
    const { chat, first, release } = await held();
    const second = await chat.client.submit({ text: "second" });
    expect((await chat.client.status()).queue).to.deep.equal([{ id: second.id, text: "second", steer: false }]);
    const result = chat.client.result(second);
    expect(await chat.client.withdraw(second)).to.deep.equal({ text: "second" });
    expect(await chat.client.withdraw(first)).to.deep.equal({});
    expect(await result).to.include({ outcome: "withdrawn" });
    release();
    await chat.client.idle();
    expect(await spoken(chat)).to.deep.equal(["user: first", "talk: ok"]);
  });

  it("refuses an empty or oversized message and an id that cannot be stored, and writes nothing", async () => {
    const chat = await openChat();
    expect((await rejection(chat.say(" \n"))).message).to.contain("empty");
    expect((await rejection(chat.say("x".repeat(8_000_001)))).message).to.contain("8,000,000 bytes");
    expect(await rejection(chat.client.submit({ id: "\ud800", text: "hello" }))).to.include({ code: "usage" });
    expect(await chat.events()).to.have.length(1);
  });
});

describe("cancelling", () => {
  const aborted = ({ signal }: ToolContext) => new Promise((resolve) => signal.addEventListener("abort", resolve));
  const stuck = tools({
    asks: { effect: "execute" },
    stops: { effect: "edit", run: (_, context) => aborted(context).then(() => ({ text: "so far", failed: true })) },
    ignores: { effect: "edit", run: never },
    previews: { effect: "execute", preview: never },
    guarded: {},
    look: {},
  });
  const guard: Plugin = (annal) =>
    void annal.guard({ name: "slow", check: ({ name }) => (name === "guarded" ? never() : undefined) });
  const options: ChatOptions = { plugins: { stuck, guard }, attended: true };

  async function expectGoesOn(chat: Chat, cancelled: Promise<unknown>) {
    expect(await cancelled).to.include({ outcome: "cancelled" });
    expect(await chat.say("hi")).to.include({ outcome: "answered" });
    expect(textOf(chat.model.last)).to.contain("\nmy words\n").and.contain("cancelled the previous turn");
    expect((await chat.client.status()).questions).to.deep.equal([]);
    await chat.client.verify({});
  }

  const stages = {
    "a guard": ["guarded", "message", "cancelled"],
    "a preview": ["previews", "message", "cancelled"],
    "a question": ["asks", "approval.requested", "cancelled"],
    "a tool that stops": ["stops", "call.started", "cancelled"],
    "a tool that does not": ["ignores", "call.started", "unknown"],
  };
  for (const [stage, [tool, reached, outcome]] of Object.entries(stages)) {
    it(`during ${stage} gives every call one result`, async () => {
      const world = new FakeWorld();
      const chat = await openChat({ ...options, world });
      chat.model.will(calls(call(tool!), call("look")));
      const cancelled = chat.say("my words");
      await until(async () => (await chat.messages()).length === 3 && (await chat.events(reached)).length > 0);
      expect(await chat.client.cancel()).to.deep.equal({ cancelled: true });
      if (tool === "ignores") await world.elapse(2000);
      await expectGoesOn(chat, cancelled);
      const found = await results(chat);
      expect(found.map((result) => result.outcome)).to.deep.equal([outcome, "cancelled"]);
      expect(found[0]!.text === "so far").to.equal(tool === "stops");
    });
  }

  it("at once, while the model is described, while it writes, and before a retry, keeps the user's words", async () => {
    const world = new FakeWorld();
    const chat = await openChat({ world });
    const cancelWhen = async (ready: () => unknown) => {
      const cancelled = chat.say("my words");
      await until(ready);
      Object.assign(chat.model, { info: { window: 1_000_000 } });
      await chat.client.cancel();
      await expectGoesOn(chat, cancelled);
    };
    expect(await chat.client.cancel()).to.deep.equal({ cancelled: false });
    await cancelWhen(() => true);
    Object.assign(chat.model, { info: never() });
    await cancelWhen(() => chat.host.session.state.turn);
    chat.model.will((_, stream) => (stream.text("half"), never()));
    await cancelWhen(() => chat.host.live.streamed);
    chat.model.will(failure("passing", "Busy."));
    await cancelWhen(() => world.delays.includes(500));
    expect((await transcript(chat)).join()).not.to.contain("half");
  });
});

describe("closing", () => {
  it("suspends a request and the queue, and the next start resumes both", async () => {
    const chat = await openChat();
    chat.model.will(never);
    const suspended = [chat.say("first"), chat.say("second")];
    await until(() => chat.model.requests.length);
    const idle = await reopen(chat, { summaries: false });
    expect((await Promise.all(suspended)).map(({ outcome }) => outcome)).to.deep.equal(["suspended", "suspended"]);
    expect((await idle.client.status()).queue).to.have.length(1);
    expect(chat.model.requests).to.have.length(1);

    await idle.client.start({ summaries: "eager" });
    await idle.client.idle();
    expect(await spoken(idle)).to.deep.equal(["user: first", "talk: ok", "user: second", "talk: ok"]);
    expect((await bodies(idle, "response"))[0]).to.include({ outcome: "interrupted" });
  });

  it("leaves an open question to be asked again", async () => {
    const chat = await openChat({ plugins: { tools: tools({ asks: { effect: "execute" } }) }, attended: true });
    chat.model.will(call("asks"));
    const input = await chat.client.submit({ text: "hello" });
    await chat.question();
    const again = await reopen(chat);
    await again.client.answer({ question: (await again.question()).id, choice: "yes" });
    await again.client.result(input);
    expect(await results(again)).to.deep.equal([{ outcome: "done", text: "ran" }]);
  });
});
