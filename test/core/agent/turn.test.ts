import { expect } from "chai";
import { failure } from "../../../core/index.ts";
import { openChat } from "../../support/chat.ts";
import { bodies, latch, never, results, times, tools, transcript } from "../../support/drive.ts";
import { FakeWorld } from "../../support/fake-world.ts";
import { until } from "../../support/scratch.ts";
import { call, textOf } from "../../support/scripted.ts";

const plugins = { tools: tools({ look: {} }) };
const usage = { input: 10, output: 2, cacheRead: 100, cacheWrite: 5, cost: 0.25 };

describe("a turn", () => {
  it("streams deltas to subscribers, and stores only the reply and its usage", async () => {
    const chat = await openChat();
    const reply = latch();
    chat.model.will(async (_, stream) => {
      stream.thinking("pondering");
      stream.text("draft");
      await reply.opened;
      return { text: "final", usage };
    });
    const answered = chat.say("hello");
    await until(() => chat.host.live.streamed);
    expect(await chat.client.status()).to.deep.include({ streamed: "draft", activity: { doing: "writing" } });
    reply.open();
    expect(await answered).to.deep.equal({ outcome: "answered", text: "final" });
    await chat.client.idle();

    const heard = chat.notifications.flatMap((each) => {
      if (each.type === "event" && each.event.type === "message") return [`message ${each.event.body.text}`];
      return each.type === "delta" ? [`${each.of} ${each.text}`] : each.type === "stream-ended" ? ["end"] : [];
    });
    expect(heard).to.deep.equal([
      "message hello",
      "thinking pondering",
      "text draft",
      "text final",
      "message final",
      "end",
    ]);
    expect(JSON.stringify(await chat.events())).not.to.match(/pondering|draft/);
    const status = await chat.client.status();
    expect(status).to.deep.include({ streamed: "", activity: { doing: "nothing" }, contextTokens: 117 });
    expect(status.usage.agent).to.deep.equal({ ...usage, requests: 1, unpriced: 0, estimated: 0 });
  });

  it("ends at the step limit in an ordinary answer", async () => {
    const chat = await openChat({ plugins, flags: { maxTurns: 2 } });
    chat.model.otherwise = () => call("look");
    expect(await chat.say("loop")).to.deep.equal({
      outcome: "answered",
      text: "Stopped at the limit of 2 tool steps. Ask Annal to go on, or raise max-turns.",
    });
    expect(chat.model.requests.map(({ noCalls }) => noCalls)).to.deep.equal([false, false, true]);
    expect(textOf(chat.model.last)).to.contain("Make no more calls");
    expect(await results(chat)).to.have.length(2);
  });

  describe("whose reply stops short", () => {
    it("marks a cut answer as cut", async () => {
      const chat = await openChat();
      chat.model.will({ text: "half", stop: "length" });
      expect((await chat.say("hello")).text).to.match(/^half\n\n\[.*cut off/);
    });

    it("runs no call of a cut reply, tells the model, and gives up if it keeps happening", async () => {
      const chat = await openChat({ plugins });
      chat.model.otherwise = () => ({ ...call("look"), stop: "length" });
      expect((await chat.say("hello")).error).to.contain("keep stopping short");
      expect(textOf(chat.model.requests[1]!)).to.contain("none of its calls ran");
      expect(await transcript(chat)).to.deep.equal(["user: hello"]);
    });

    it("asks again after a pause, and keeps each reply apart", async () => {
      const chat = await openChat({ plugins });
      chat.model.will({ text: "one", stop: "pause", replay: "r" }, { ...call("look"), text: "two", stop: "length" });
      expect(await chat.say("hello")).to.include({ text: "ok" });
      const [, paused, cut] = chat.model.last.entries;
      expect(paused).to.include({ text: "one", replay: "r" });
      expect(cut).to.have.property("text").that.matches(/^two/);
    });

    it("reports a refusal, and asks again for words after an empty reply, but not for ever", async () => {
      const chat = await openChat();
      const cut = { text: "", stop: "length" } as const;
      chat.model.will({ stop: "refusal" }, cut, "Words.", cut, cut, cut, cut);
      expect((await chat.say("one")).error).to.contain("refused");
      expect(await chat.say("two")).to.deep.equal({ outcome: "answered", text: "Words." });
      expect((await chat.say("three")).error).to.contain("output limit before it writes a word");
      expect(await transcript(chat)).to.deep.equal(["user: one", "user: two", "talk: Words.", "user: three"]);
    });
  });

  describe("whose request fails", () => {
    const busy = (fields = {}) => Object.assign(failure("passing", "Busy."), fields);

    it("tries again with growing delays, or when the provider says, and drops what had streamed", async () => {
      const world = new FakeWorld();
      const chat = await openChat({ world });
      chat.model.will(
        (_, stream) => (stream.text("lost"), busy()),
        busy({ retryAfterMs: NaN }),
        busy({ retryAfterMs: 7000 }),
      );
      const answered = chat.say("hello");
      await until(() => world.delays.includes(500));
      const status = await chat.client.status();
      expect(status.activity).to.include({ doing: "retrying", attempt: 2, error: "Busy." });
      expect(status.streamed).to.equal("");
      for (const delay of [500, 1000, 7000]) await world.elapse(delay);
      expect(await answered).to.include({ text: "ok" });
      expect((await bodies(chat, "response")).map(({ outcome }) => outcome)).to.deep.equal([
        ...times(3, "failed"),
        "complete",
      ]);
    });

    it("gives up after its retries, or at a long wait, and the next turn sees the message", async () => {
      const chat = await openChat({ config: { retries: 2 } });
      chat.model.will(...times(3, busy({ retryAfterMs: 0 })), busy({ retryAfterMs: 3_600_000 }));
      expect((await chat.say("one")).error).to.match(/^Busy\. Your message is kept \(attempts: 3\)/);
      expect((await chat.say("my words")).error).to.contain("in 60 minutes");
      await chat.say("go on");
      expect(textOf(chat.model.last)).to.contain("\nmy words\n").and.contain("ended in an error");
      await chat.client.verify({});
    });

    it("does not retry a lasting fault", async () => {
      const chat = await openChat();
      chat.model.will(failure("lasting", "Bad key."));
      expect(await chat.say("hello")).to.deep.equal({ outcome: "failed", text: "", error: "Bad key." });
      expect(chat.model.requests).to.have.length(1);
    });

    it("takes silence as a passing fault, counted from the last sign of life", async () => {
      const world = new FakeWorld();
      const chat = await openChat({ world });
      const began = latch<any>();
      chat.model.will((_, stream) => (began.open(stream), never()));
      const answered = chat.say("hello");
      const stream = await began.opened;
      world.advance(119_000);
      stream.thinking("still here");
      world.advance(119_000);
      await new Promise(setImmediate);
      expect(stream.signal.aborted).to.equal(false);
      world.advance(1000);
      await until(() => stream.signal.aborted);
      stream.text("too late");
      await world.elapse(500);
      expect(await answered).to.include({ text: "ok" });
      expect((await bodies(chat, "response"))[0].error).to.contain("sent nothing for 120 seconds");
      expect(JSON.stringify(chat.notifications)).not.to.contain("too late");
    });

    it("names an unknown model, and keeps the message", async () => {
      const chat = await openChat({ flags: { model: "nobody/x" } });
      expect((await chat.say("hello")).error).to.match(/Unknown model "nobody\/x".*scripted/);
      expect(await transcript(chat)).to.deep.equal(["user: hello"]);
    });
  });
});
