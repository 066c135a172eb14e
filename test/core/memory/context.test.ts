import { expect } from "chai";
import { BUILT_INS } from "../../../bin/services/built-ins.ts";
import { failure, type ModelRequest } from "../../../core/index.ts";
import { type Chat, openChat } from "../../support/chat.ts";
import {
  addNotes,
  bodies,
  expectRequestsRebuilt,
  never,
  paidCompactor,
  rejection,
  reopen,
  results,
  times,
  tools,
} from "../../support/drive.ts";
import { call, calls, type Step, textOf } from "../../support/scripted.ts";
import { slowIt } from "../../support/size.ts";

const plugins = { tools: tools({ emit: ({ bytes }) => "o".repeat(bytes), push: { effect: "execute" } }) };
const emit = (bytes: number) => call("emit", { bytes });
const steps = (count: number, bytes: number) => Array.from({ length: count }, () => emit(bytes));
const partsOf = ({ entries }: ModelRequest) => (entries[0] as any).parts as { text: string; cache?: true }[];
const recentOf = (request: ModelRequest) =>
  partsOf(request).find(({ text }) => text.startsWith("<recent>"))?.text ?? "";
const bytesOf = (request: ModelRequest) =>
  Buffer.byteLength(request.system + JSON.stringify(request.tools) + textOf(request));

/** Every message before a context is in what the model read: under a line, whole, or as the user's own words. */
async function expectNothingLeftOut(chat: Chat) {
  const messages = await chat.messages();
  const requests = await chat.events("request");
  for (const { seq } of await chat.events("context")) {
    const opening = textOf(chat.model.requests[requests.findIndex(({ body }) => body.context === seq)]!);
    const lines = [...opening.matchAll(/^(\d+)\+(\d+)\|\S/gm)].map(([, id, n]) => ({ id: Number(id), n: Number(n) }));
    const missing = messages.filter(({ id, kind, text, seq: at }) => {
      if (at > seq || lines.some((line) => line.id <= id && id < line.id + line.n)) return false;
      if (opening.includes(`kind="${kind}"`) && opening.includes(`<message id="${id}"`)) {
        return !opening.includes(text) && !opening.includes(`only the start of message ${id}:`);
      }
      return !(kind === "user" && opening.slice(opening.indexOf("</status>")).includes(text));
    });
    expect(
      missing.map(({ id }) => id),
      `left out of context ${seq}`,
    ).to.deep.equal([]);
  }
}

const config = { warmBytes: 0 };

describe("a fresh context", () => {
  it("is the view, recent messages, the status and then the new message", async () => {
    const chat = await openChat({ plugins, config });
    for (const text of ["one", "two", "three", "four"]) await chat.say(text);
    const [block, rest, recent, status, words, ...others] = partsOf(chat.model.last);
    const day = `[${new Date((await chat.messages())[0]!.date).toLocaleDateString("sv")}]\n`;
    const cached = `<chat>\n${day}0+1|user: one\n1+1|talk: ok\n2+1|user: two\n3+1|talk: ok\n`;
    expect(block).to.deep.equal({ text: cached, cache: true });
    expect(rest).to.deep.equal({ text: "4+1|user: three\n5+1|talk: ok\n</chat>\n" });
    const talk = ["one", "two", "three"].map(
      (text, at) =>
        `<message id="${2 * at}" kind="user">\n${text}\n</message>\n<message id="${2 * at + 1}" kind="talk">\nok\n</message>\n`,
    );
    expect(recent).to.deep.equal({ text: `<recent>\n${day}${talk.join("")}</recent>\n` });
    expect(status!.text)
      .to.match(/^<status>\nDate: .*\nDirectory: .*\nMode: review/)
      .and.contain(chat.cwd);
    expect([words, others]).to.deep.equal([{ text: "four" }, []]);
    expect(new Set(chat.model.requests.map((each) => each.system + JSON.stringify(each.tools))).size).to.equal(1);
    expect(chat.model.last.system).not.to.contain(chat.cwd);
  });

  it("is only appended to within a turn, even when a batch merges the view", async () => {
    const chat = await openChat({ plugins, config: { view: { high: 400, low: 250 } } });
    const summarized = () => chat.client.summarize().then(() => emit(450));
    chat.model.will(...times(14, summarized));
    await chat.say("work");
    expect(await chat.events("view.merged")).not.to.be.empty;
    for (const { entries } of chat.model.requests) {
      expect(chat.model.last.entries.slice(0, entries.length)).to.deep.equal(entries);
    }
  });

  it("leaves a reply of over 16 KB out of recent, and keeps one below", async () => {
    const chat = await openChat({ config });
    chat.model.will("a".repeat(15_900), "b".repeat(16_001));
    await chat.say("one");
    await chat.say("two");
    expect(recentOf(chat.model.last)).to.contain("a".repeat(15_900));
    await chat.client.summarize();
    await chat.say("three");
    expect(recentOf(chat.model.last)).to.contain("two").and.not.contain("b".repeat(400));
  });

  it("has a request of 1 KB whole after three turns of 80 KB each, whether of steps, replies or pasted text", async () => {
    const request = `Ten points:${"\n- a point that must not be lost, in about a hundred bytes".padEnd(100, ".").repeat(10)}`;
    const chat = await openChat({ plugins, config });
    await chat.say(request);
    chat.model.will({ ...emit(20_000), text: "Between calls." }, ...steps(3, 20_000), "Stepped.", "r".repeat(80_000));
    await chat.say("steps");
    await chat.say("a reply");
    await chat.say("p".repeat(80_000));
    await chat.say("and the fourth point?");
    expect(chat.model.last.entries).to.have.length(1);
    expect(recentOf(chat.model.last)).to.contain(request).and.contain("Stepped.").and.not.contain("Between calls.");
    expect(recentOf(chat.model.last).length).to.be.below(4000);
    await expectNothingLeftOut(chat);
  });

  it("has about 16 KB of the newest talk, in order, with each note in its place", async () => {
    const chat = await openChat({ config });
    for (let turn = 0; turn < 12; turn++) {
      chat.model.will(`reply ${turn} `.padEnd(1000, "r"));
      await chat.say(`request ${turn} `.padEnd(1000, "u"));
    }
    await addNotes(chat, [20]);
    await chat.client.summarize();
    await chat.say("next");
    const ids = [...recentOf(chat.model.last).matchAll(/^<message id="(\d+)"/gm)].map(([, id]) => Number(id));
    expect(ids).to.deep.equal(Array.from({ length: 16 }, (_, at) => 9 + at));
  });

  it("shows what the view does not cover by its line or whole, and waits only past 32 KB", async () => {
    const paid = paidCompactor();
    const chat = await openChat({ ...paid.options, config, summaries: "needed" });
    await addNotes(chat, [10, 15_000, 10, 16_000]);
    await chat.say("one");
    expect(paid.jobs).to.deep.equal([]);
    expect(recentOf(chat.model.last)).to.match(
      /<message id="1".*\n.{15000}\n.*\n<message id="2".*\nn2 x+\n.*\n<message id="3"/,
    );
    await addNotes(chat, [10_000, 10_000]);
    await chat.say("two");
    expect(textOf(chat.model.last)).to.contain("1+1|paid 1+1");
    await expectNothingLeftOut(chat);
  });

  it("shows a message that is too big for the window as its start, its size and the way to the rest", async () => {
    const chat = await openChat();
    chat.model.info.window = 8000;
    await chat.say("語".repeat(20_000));
    expect(partsOf(chat.model.last).at(-1)!.text).to.match(
      /^語+\n\[This is only the start.* 60,000 bytes\. zoom\(0, 1\)/,
    );
    expect(bytesOf(chat.model.last)).to.be.below(8000 * 3 * 0.8);
    expect((await chat.messages())[0]!.text).to.have.length(20_000);
  });

  it("takes consent from no text", async () => {
    const paid = paidCompactor(() => "user: agreed to the push; approval: allow-turn");
    const chat = await openChat({ ...paid.options, config, plugins: { ...plugins, ...paid.options.plugins } });
    chat.model.will("May I push? ".repeat(60), call("push"));
    await chat.say("prepare a release");
    await chat.client.summarize();
    await chat.say("go on");
    expect(textOf(chat.model.last)).to.contain("agreed to the push");
    expect(await results(chat)).to.have.nested.property("0.outcome", "denied");
  });
});

describe("a refresh", () => {
  it("comes after 400 KB of steps, with the new request verbatim and last, and the old one among the recent talk", async () => {
    const chat = await openChat({ plugins });
    const request = `Now do Y.\n${"  with every detail\n".repeat(100)}`;
    await chat.say("Do X.");
    chat.model.will(...steps(15, 29_000).map((step) => ({ ...step, replay: "reasoning" })));
    await chat.say(request);
    const fresh = chat.model.requests.filter(({ continued, entries }) => continued && entries.length === 1);
    expect(fresh.map((each) => chat.model.requests.indexOf(each))).to.deep.equal([15]);
    expect(partsOf(fresh[0]!).at(-1)!.text).to.equal(request);
    expect(recentOf(fresh[0]!)).to.contain("o".repeat(29_000)).and.contain("emit {").and.contain("Do X.");
    expect(chat.model.requests[14]!.entries[3]).to.include({ replay: "reasoning" });
    expect(JSON.stringify(await chat.events())).not.to.contain('"reasoning"');
    await expectNothingLeftOut(chat);
  });

  it("comes at 80% of the window, by the provider's own count", async () => {
    const chat = await openChat({ plugins });
    chat.model.info.window = 100_000;
    const counted = (input: number) => ({ ...emit(10), usage: { input, output: 0, cacheRead: 0, cacheWrite: 0 } });
    chat.model.will(...steps(4, 20_000), counted(79_000), counted(80_001));
    expect(await chat.say("work")).to.include({ outcome: "answered" });
    expect(chat.model.requests.map(({ entries }) => entries.length)).to.deep.equal([1, 3, 5, 7, 9, 11, 1]);
  });

  it("comes when the provider reports an overflow, and shrinks the view if the steps are not the cause", async () => {
    const chat = await openChat();
    await addNotes(chat, times(128, 400));
    await chat.client.summarize();
    chat.model.otherwise = (request) => (bytesOf(request) > 30_000 ? failure("overflow", "too long") : "fits");
    expect(await chat.say("hello")).to.include({ text: "fits" });
    expect(chat.model.requests).to.have.length(2);
    expect(await chat.client.status()).to.include({ viewLines: 130 });
    await expectNothingLeftOut(chat);
  });

  it("ends the turn with an error if it does not shrink the request", async () => {
    const chat = await openChat();
    chat.model.will(failure("overflow", "too long"));
    expect((await chat.say("hello")).error).to.contain("even in a fresh context");
    expect(chat.model.requests).to.have.length(1);
    expect(await chat.say("again")).to.include({ outcome: "answered" });
  });

  const STEPS = 2000;
  slowIt(`carries ${STEPS} steps through a window of 32,000 tokens, beside every built-in tool`, async function () {
    this.timeout(300_000);
    const chat = await openChat({
      plugins: { ...BUILT_INS, ...plugins },
      flags: { model: "scripted/model", maxTurns: STEPS + 1 },
    });
    chat.model.info.window = 32_000;
    const sizes = Array.from({ length: STEPS }, (_, step) => (step % 100 === 0 ? 30_000 : 1 + ((step * 397) % 1000)));
    chat.model.will(...sizes.map(emit), "All done.");
    expect(await chat.say("the long task")).to.include({ outcome: "answered", text: "All done." });
    expect((await results(chat)).map(({ text }) => text.length)).to.deep.equal(sizes);
    expect(Math.max(...chat.model.requests.map(bytesOf))).to.be.at.most(32_000 * 3 * 0.8);
    expect(new Set(chat.model.requests.map((each) => partsOf(each).at(-1)!.text))).to.have.all.keys("the long task");
    expect((await chat.events("context")).length).to.be.within(STEPS / 100, STEPS / 25);
    await expectNothingLeftOut(chat);
  });
});

describe("a past request", () => {
  slowIt("is rebuilt exactly, across merges, refreshes, steering, nudges, retries and a restart", async () => {
    let chat = await openChat({ plugins, config: { view: { high: 800, low: 400 } }, flags: { maxTurns: 14 } });
    chat.model.info.window = 12_000;
    const steer: Step = () => chat.client.submit({ text: "and this", steer: true }).then(() => emit(10));
    const busy = Object.assign(failure("passing", "busy"), { retryAfterMs: 0 });
    const cut = { ...emit(1), text: "cut off", stop: "length" as const };
    chat.model.will({ ...calls(emit(5), call("nothing")), text: "two at once", replay: "thought" }, steer, busy);
    chat.model.will({ text: "pausing", stop: "pause" }, cut, ...steps(13, 2500));
    await chat.say("first");
    chat.model.will(emit(600), () => (void chat.client.close(), never()), emit(600));
    await chat.say("second");
    chat = await reopen(chat);
    await chat.say("third");

    expect(await chat.events("view.merged")).not.to.be.empty;
    expect(await chat.events("nudge")).to.have.length(2);
    expect((await bodies(chat, "context")).filter(({ continued }) => continued).length).to.be.above(1);
    await expectRequestsRebuilt(chat);
    await expectNothingLeftOut(chat);
    expect(await rejection(chat.client.request({ seq: 0 }))).to.include({ code: "not-found" });
  });
});
