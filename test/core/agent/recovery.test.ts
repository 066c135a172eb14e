import { expect } from "chai";
import type { Effect } from "../../../core/index.ts";
import { type ChatOptions, openChat } from "../../support/chat.ts";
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
import { afterTest, until } from "../../support/scratch.ts";
import { call, calls, ScriptedModel, textOf } from "../../support/scripted.ts";

/** Crashes inside the first of two calls. `runs` counts what the tool does after the crash. */
async function crashed(effect: Effect, options: ChatOptions = {}, rerun = async () => "ran again") {
  const [entered, released] = [latch(), latch<string>()];
  const first = tools({ act: { effect, run: () => (entered.open(), released.opened) }, look: {} });
  const original = await openChat({ plugins: { first }, flags: { mode: "auto" } });
  afterTest(() => released.open(""));
  original.model.will(calls(call("act", { what: "deploy" }), call("look")));
  const input = await original.client.submit({ text: "my words" });
  await entered.opened;
  const counter = { runs: 0 };
  const second = tools({ act: { effect, run: () => (counter.runs++, rerun()) }, look: {} });
  const chat = await afterCrash(original, { plugins: { second }, model: new ScriptedModel(), flags: {}, ...options });
  return { chat, input, counter };
}

describe("after a crash", () => {
  it("the user is still asked if the tool cannot recover its call", async () => {
    for (const recover of [() => undefined, () => Promise.reject(new Error("no idea"))]) {
      const second = tools({ act: { effect: "edit", recover }, look: {} });
      const { chat } = await crashed("edit", { attended: true, plugins: { second } });
      expect(await chat.question()).to.include({ kind: "recovery" });
    }
  });

  const choices = {
    retry: ["done", /ran again/],
    done: ["done", /completed/],
    failed: ["failed", /it failed/],
  } as const;
  for (const [choice, [outcome, text]] of Object.entries(choices)) {
    it(`the user is asked about a started call, and may answer ${choice}`, async () => {
      const { chat, input, counter } = await crashed("execute", { attended: true });
      const question = await chat.question();
      expect(question).to.deep.include({ kind: "recovery", choices: ["retry", "done", "failed"] });
      expect(question.detail!.text).to.contain("deploy");
      expect([counter.runs, chat.model.requests.length]).to.deep.equal([0, 0]);
      await chat.client.answer({ question: question.id, choice });

      expect(await chat.client.result(input)).to.include({ outcome: "answered" });
      expect(counter.runs).to.equal(choice === "retry" ? 1 : 0);
      expect((await results(chat)).map((result) => result.outcome)).to.deep.equal([outcome, "done"]);
      expect(textOf(chat.model.last))
        .to.match(text)
        .and.match(/my words$/);
      expect(chat.model.last.continued).to.equal(true);
      await chat.client.verify({});
    });
  }

  it("nothing goes on without the user until the call is resolved, however often it is opened", async () => {
    const { chat: first, input, counter } = await crashed("edit");
    const { outcome, error } = await first.client.result(input);
    expect(outcome).to.equal("suspended");
    expect(error).to.contain("annal resolve");
    const chat = await reopen(first);
    expect(await rejection(chat.say("more"))).to.include({ code: "outcome-unknown" });
    await chat.client.idle();
    expect(await rejection(chat.client.resolve({ choice: "maybe" as any }))).to.include({ code: "usage" });
    expect(await chat.client.resolve({ choice: "failed" })).to.include({ failed: true });
    expect([counter.runs, chat.model.requests.length]).to.deep.equal([0, 0]);
    expect(await rejection(chat.client.resolve({ choice: "done" }))).to.include({ code: "not-found" });
    expect(await chat.say("more")).to.include({ outcome: "answered" });
    expect(await chat.events("call.outcome-unknown")).to.have.length(1);
  });

  it("a host that only answers queries shows the unknown outcome and writes nothing", async () => {
    const { chat } = await crashed("execute", { summaries: false });
    expect((await chat.client.status()).turn!.calls.map(({ phase }) => phase)).to.deep.equal([
      "outcome-unknown",
      "waiting",
    ]);
    expect((await chat.events()).at(-1).type).to.equal("call.started");
  });

  it("resolve answers the open question too", async () => {
    const { chat, input } = await crashed("execute", { attended: true });
    await chat.question();
    expect(await chat.client.resolve({ choice: "retry" })).to.deep.equal({ text: "ran again", failed: false });
    expect(await chat.client.result(input)).to.include({ outcome: "answered" });
  });

  it("an input that arrives during a retry is not stranded", async () => {
    const released = latch<string>();
    const { chat, counter } = await crashed("execute", { summaries: false }, () => released.opened);
    const resolved = chat.client.resolve({ choice: "retry" });
    await until(() => counter.runs);
    const answered = chat.client.result(await chat.client.submit({ text: "meanwhile" }));
    released.open("ran again");
    await resolved;
    expect(await answered).to.include({ outcome: "answered" });
  });

  it("a read runs again unasked", async () => {
    const { chat, input, counter } = await crashed("read");
    expect(await chat.client.result(input)).to.include({ outcome: "answered" });
    expect(counter.runs).to.equal(1);
    expect(await results(chat)).to.have.length(2);
  });

  it("an interrupted request is recorded as such, and made anew", async () => {
    const original = await openChat();
    original.model.will(never);
    const input = await original.client.submit({ text: "hello" });
    await until(() => original.model.requests.length);
    const chat = await afterCrash(original);
    await chat.client.result(input);
    expect((await bodies(chat, "response")).map(({ outcome }) => outcome)).to.deep.equal(["interrupted", "complete"]);
    expect(await transcript(chat)).to.deep.equal(["user: hello", "talk: ok"]);
  });
});

describe("a tool's start", () => {
  it("is on disk before the tool runs", async () => {
    const durable: string[] = [];
    const chat = await openChat({ plugins: { tools: tools({ look: () => durable.at(-1)! }) } });
    chat.host.session.onDurable.add(({ type }) => durable.push(type));
    chat.model.will(call("look"));
    await chat.say("hello");
    expect(await results(chat)).to.deep.equal([{ outcome: "done", text: "call.started" }]);
  });
});
