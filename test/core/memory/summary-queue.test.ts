import { expect } from "chai";
import { failure, nameOf, type Plugin } from "../../../core/index.ts";
import { type Chat, openChat } from "../../support/chat.ts";
import {
  addNotes,
  bodies,
  latch,
  never,
  paidCompactor,
  rejection,
  reopen,
  settle,
  times,
} from "../../support/drive.ts";
import { FakeWorld } from "../../support/fake-world.ts";
import { until } from "../../support/scratch.ts";
import { ScriptedModel, textOf } from "../../support/scripted.ts";
import { slowIt } from "../../support/size.ts";

const authors = async (chat: Chat) => [...new Set((await bodies(chat, "summary")).map(({ author }) => author))];
const waiting = (chat: Chat) =>
  until(async () => (await chat.client.status()).activity.doing === "waiting-for-summaries");

describe("the summary queue", () => {
  it("runs eight jobs at most, starts leaves in order, and joins them in order", async () => {
    const held: (() => void)[] = [];
    const paid = paidCompactor(() => new Promise((resolve) => held.push(() => resolve("x".repeat(300)))));
    const chat = await openChat(paid.options);
    await addNotes(chat, times(32, 600));
    await settle(chat);
    expect(held).to.have.length(8);
    // The first stays unfinished, so no later leaf may join the view.
    while (held.length > 1) {
      held.pop()!();
      await settle(chat);
      expect(held.length).to.be.at.most(8);
    }
    expect(await chat.client.status()).to.include({ unsummarized: 32 });
    while (held.length > 0) await (held.pop()!(), settle(chat));
    expect(await chat.client.status()).to.include({ unsummarized: 0 });
    expect(paid.jobs.filter(({ n }) => n === 1).map(({ id }) => id)).to.deep.equal([...Array(32).keys()]);
    expect([paid.jobs.length, new Set(paid.jobs.map(nameOf)).size]).to.deep.equal([63, 63]);
  });

  it("leaves a declined, overlong or overflowing line to the extractive compactor", async () => {
    const paid = paidCompactor(({ id }) => {
      if (id === 2) throw failure("overflow", "too long");
      return id === 0 ? undefined : "x".repeat(1025);
    });
    const chat = await openChat(paid.options);
    await addNotes(chat, times(3, 600));
    await chat.client.summarize();
    expect(await authors(chat)).to.deep.equal(["extractive"]);
    expect(await chat.client.status()).to.include({ unsummarized: 0 });
    expect(chat.notices()).to.deep.equal([]);
  });

  it("sends a model's first call alone until its answer starts, and shows it the view before the line", async () => {
    const cheap = new ScriptedModel("cheap");
    const [started, finished] = [latch(), latch<string>()];
    cheap.will((_, stream) => started.opened.then(stream.started).then(() => finished.opened));
    const viaModel: Plugin = (annal) =>
      void annal.compactor({
        name: "model",
        write: async ({ model }) =>
          (await model!.complete({ system: "s", entries: [{ role: "user", parts: model!.view() }] })).text,
      });
    const chat = await openChat({ plugins: { cheap: cheap.plugin, viaModel }, flags: { compactor: "cheap/small" } });
    await addNotes(chat, [10, 600, 600, 600]);
    await settle(chat);
    expect(cheap.requests.map(textOf).join()).to.match(/^<chat>\n\[[\d-]{10}\]\n0\+1\|note: n0 xxxxxxx\n<\/chat>\n$/);
    started.open();
    await until(() => cheap.requests.length === 3);
    finished.open("first");
    await chat.client.summarize();
    expect(await authors(chat)).to.deep.equal(["cheap/small"]);
    expect((await bodies(chat, "completion")).map(({ role }) => role)).to.deep.equal(times(3, "compactor"));
  });

  describe("writing only what is needed", () => {
    it("pays for nothing in a short session, and catches up at the next eager opening", async () => {
      const paid = paidCompactor();
      const chat = await openChat({ ...paid.options, summaries: "needed" });
      chat.model.otherwise = "long ".repeat(500);
      for (const text of ["one", "two", "three"]) await chat.say(text);
      await settle(chat);
      expect(paid.jobs).to.deep.equal([]);
      const again = await reopen(chat, { summaries: "eager" });
      await until(async () => (await again.client.status()).unsummarized === 0);
      expect(await authors(again)).to.deep.equal(["paid"]);
    });

    for (const replyBytes of [450, 9000]) {
      slowIt(`keeps the context bounded over many short openings, with replies of ${replyBytes} bytes`, async () => {
        // It answers only while a turn waits, as a slow one does when each opening ends with its answer.
        const paid = paidCompactor(async ({ signal }) => {
          await until(() => signal.aborted || chat.host.live.activity.doing === "waiting-for-summaries");
          return "x".repeat(260);
        });
        let chat: Chat = await openChat({
          ...paid.options,
          summaries: "needed",
          config: { view: { high: 4000, low: 2000 }, warmBytes: 0 },
        });
        chat.model.otherwise = "r".repeat(replyBytes);
        for (let opening = 0; opening < 24; opening++) {
          expect(await chat.say(`${opening} `.padEnd(450, "u"))).to.include({ outcome: "answered" });
          expect(textOf(chat.model.last).indexOf("</chat>")).to.be.below(8000);
          expect(textOf(chat.model.last).length).to.be.below(8000 + 32_000 + 16_000);
          chat = await reopen(chat);
        }
        expect(await authors(chat)).to.deep.equal(["paid"]);
      });
    }
  });

  describe("a compactor that fails", () => {
    it("is reported once, and tried again after 10 seconds and then less often", async () => {
      const world = new FakeWorld();
      let broken = true;
      const paid = paidCompactor(({ id }) => {
        if (broken && id === 0) throw new Error("out of order");
        return "fine";
      });
      const chat = await openChat({ ...paid.options, world });
      await addNotes(chat, [600]);
      await world.elapse(10_000);
      // Other lines succeed meanwhile, which says nothing about this one.
      await addNotes(chat, [600]);
      await world.elapse(20_000);
      await until(() => world.delays.includes(40_000));
      expect(paid.jobs.filter(({ id }) => id === 0)).to.have.length(3);
      expect((await chat.client.status()).summaries.failure).to.match(/Plugin paid .*out of order/);
      broken = false;
      await world.elapse(40_000);
      await chat.client.summarize();
      expect((await chat.client.status()).summaries).to.deep.equal({ running: 0 });
      expect(chat.notices()).to.have.length(1);
    });

    it("is reported once even when other lines succeed before each failure", async () => {
      const world = new FakeWorld();
      const paid = paidCompactor(async ({ id }) => {
        if (id > 0) return "fine";
        await settle(chat);
        throw failure("passing", "busy");
      });
      const chat: Chat = await openChat({ ...paid.options, world });
      await addNotes(chat, [600]);
      await until(() => world.delays.length > 0);
      await addNotes(chat, [600]);
      await world.elapse(10_000);
      await until(() => paid.jobs.length === 3 && world.delays.length > 0);
      expect(world.delays).to.deep.equal([20_000]);
      expect(chat.notices()).to.have.length(1);
    });

    for (const when of ["before", "after"]) {
      it(`is forgotten when another is chosen, if it fails ${when} that`, async () => {
        const chosen = latch<void>();
        const paid = paidCompactor(async () => {
          if (when === "after") await chosen.opened;
          throw failure("lasting", "Bad key.");
        });
        const chat = await openChat(paid.options);
        await addNotes(chat, [600]);
        await until(() => (when === "before" ? chat.notices() : paid.jobs).length > 0);
        await chat.client.set({ compactor: "extractive" });
        chosen.open();
        await until(() => chat.host.session.hasSummary(0, 1));
        expect((await chat.client.status()).summaries.failure).to.equal(undefined);
      });
    }

    it("is tried again at once when a turn needs it", async () => {
      const world = new FakeWorld();
      const paid = paidCompactor(() => (paid.jobs.length === 1 ? Promise.reject(failure("passing", "busy")) : "fine"));
      const chat = await openChat({ ...paid.options, world });
      await addNotes(chat, [40_000]);
      await until(() => world.delays.includes(10_000));
      await chat.say("hello");
      expect(textOf(chat.model.last)).to.contain("0+1|fine");
    });

    it("pauses until the next turn on a lasting failure, and holds no turn up", async () => {
      const world = new FakeWorld();
      const paid = paidCompactor(() => Promise.reject(failure("lasting", "Bad key.")));
      const chat = await openChat({ ...paid.options, world });
      await addNotes(chat, [40_000]);
      await until(() => chat.notices().length > 0);
      world.advance(3_600_000);
      await settle(chat);
      expect(paid.jobs).to.have.length(1);
      expect(await chat.say("hello")).to.include({ outcome: "answered" });
      expect(paid.jobs).to.have.length(2);
      expect(await authors(chat)).to.deep.equal(["extractive"]);
      expect(chat.notices()).to.deep.equal(["The compactor failed: Bad key. It is paused until the next turn."]);
      await addNotes(chat, [600]);
      expect((await rejection(chat.client.summarize())).message).to.equal("Bad key.");
    });
  });

  describe("a compactor that never answers", () => {
    it("holds a turn up visibly, for 20 seconds, and then the extractive one takes over", async () => {
      const world = new FakeWorld();
      const chat = await openChat({ ...paidCompactor(never).options, world });
      await addNotes(chat, times(20, 9000));
      const answered = chat.say("hello");
      await waiting(chat);
      world.advance(19_999);
      await settle(chat);
      expect(chat.model.requests).to.deep.equal([]);
      world.advance(1);
      expect(await answered).to.include({ outcome: "answered" });
      expect(await authors(chat)).to.deep.equal(["extractive"]);
      expect(await chat.say("again")).to.include({ outcome: "answered" });
    });

    it("lets the user cancel the wait, or close", async () => {
      const world = new FakeWorld();
      const chat = await openChat({ ...paidCompactor(never).options, world });
      await addNotes(chat, [40_000]);
      const cancelled = chat.say("hello");
      await waiting(chat);
      await chat.client.cancel();
      expect(await cancelled).to.include({ outcome: "cancelled" });
      const suspended = chat.say("again");
      await waiting(chat);
      await chat.client.close();
      expect(await suspended).to.include({ outcome: "suspended" });
      expect(world.delays).to.deep.equal([]);
    });
  });
});
