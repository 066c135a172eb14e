import { expect } from "chai";
import fc from "fast-check";
import { type Line, nameOf, printZoomed } from "../../../core/index.ts";
import { type Chat, openChat } from "../../support/chat.ts";
import { addNotes, bodies, rejection, reopen, times } from "../../support/drive.ts";
import { FakeWorld } from "../../support/fake-world.ts";
import { textOf } from "../../support/scripted.ts";
import { slowIt } from "../../support/size.ts";

const config = { view: { high: 8000, low: 4000 } };

function expectCover(lines: Line[], messages: number) {
  let next = 0;
  for (const line of lines) {
    expect([line.id, line.id % line.n, Math.log2(line.n) % 1], nameOf(line)).to.deep.equal([next, 0, 0]);
    next += line.n;
  }
  expect(next).to.equal(messages);
}

describe("the live view", () => {
  slowIt("covers the chat, only appends between batches, and is the same after reopening", async () => {
    const size = fc.oneof(fc.integer({ min: 8, max: 250 }), fc.integer({ min: 500, max: 512 }), fc.constant(2000));
    const round = fc.record({ sizes: fc.array(size, { minLength: 1, maxLength: 25 }), restart: fc.boolean() });
    let batches = 0;
    const property = fc.asyncProperty(fc.array(round, { minLength: 6, maxLength: 10 }), async (rounds) => {
      let chat = await openChat({ config });
      let before = { lines: [] as Line[], batch: 0 };
      for (const { sizes, restart } of rounds) {
        await addNotes(chat, sizes);
        await chat.client.summarize();
        const view = await chat.client.view();
        const { messages, view: merged } = chat.host.session.state;
        expectCover(view.lines, messages);
        expect(Buffer.byteLength(view.text)).to.be.at.most(config.view.high);
        if (merged.asOf === before.batch) expect(view.lines.slice(0, before.lines.length)).to.deep.equal(before.lines);
        else batches += 1;
        const starts = new Set(view.lines.map(({ id }) => id));
        const insideOldLine = (start: number) => before.lines.some(({ id, n }) => id < start && start < id + n);
        expect([...starts].filter(insideOldLine), "lines never split").to.deep.equal([]);
        before = { lines: view.lines, batch: merged.asOf };
        if (restart) chat = await reopen(chat);
        expect(await chat.client.view()).to.deep.equal(view);
      }
    });
    await fc.assert(property, { seed: 3, numRuns: 6, endOnFailure: true });
    expect(batches).to.be.above(6);
  });

  it("makes a source that fits its own line, with no event", async () => {
    const chat = await openChat();
    await addNotes(chat, [10, 10, 506, 507]);
    await chat.client.summarize();
    const [, , third, fourth] = await chat.events("message");
    const summaries = await chat.events("summary");
    expect(summaries.map(({ body }) => nameOf(body))).to.deep.equal(["3+1", "2+2"]);
    expect(summaries[0].body).to.deep.include({ sources: [fourth.seq], author: "extractive" });
    expect(summaries[1].body.sources).to.deep.equal([third.seq, summaries[0].seq]);
    expect(printZoomed(await chat.client.zoom({ id: 0, n: 4 }))).to.match(
      /^\[[\d-]{10}\]\n0\+2\|note: n0 x+ note: n1 x+\n2\+2\|/,
    );
  });

  slowIt("keeps up when its sizes are too small for the top of the tree", async () => {
    const chat = await openChat({ config: { view: { high: 2000, low: 1000 } } });
    await addNotes(chat, times(511, 400));
    await chat.client.summarize();
    expect(await chat.client.status()).to.include({ unsummarized: 0 });
    expect(await chat.say("hello")).to.include({ outcome: "answered" });
  });

  it("takes up a replaced summary only at a batch", async () => {
    let chat = await openChat();
    await addNotes(chat, [2000, 2000]);
    await chat.client.summarize();
    const [{ seq, body }] = await chat.events("summary");
    await chat.say("first");
    const before = await chat.client.view();
    chat.host.session.append("summary", { ...body, text: "better words", replaces: seq });

    expect(printZoomed(await chat.client.zoom({ id: 0, n: 2 }))).to.contain("better words");
    expect(await chat.client.view()).to.deep.equal(before);
    chat = await reopen(chat);
    expect(await chat.client.view()).to.deep.equal(before);
    await chat.say("second");
    expect(textOf(chat.model.last)).not.to.contain("better words");

    await chat.client.compact();
    chat = await reopen(chat);
    await chat.say("third");
    expect(textOf(chat.model.last)).to.contain("0+1|better words");
    const rebuilt = await Promise.all((await chat.events("request")).map(chat.client.request));
    expect(rebuilt.map(textOf)).to.deep.equal(chat.model.requests.map(textOf));
    await chat.client.verify({});
  });

  describe("between its two sizes", () => {
    async function grown(world?: FakeWorld) {
      const chat = await openChat({ config, world });
      chat.model.info.cacheSeconds = 300;
      chat.model.otherwise = { text: "ok", usage: { input: 1, output: 1, cacheRead: 0, cacheWrite: 0 } };
      await chat.say("warm the cache");
      await addNotes(chat, times(16, 400));
      await chat.client.summarize();
      return chat;
    }
    const reasons = async (chat: Chat) => (await bodies(chat, "view.merged")).map(({ reason }) => reason);

    it("is merged when a turn starts after the cache has expired, and not before", async () => {
      const world = new FakeWorld();
      const chat = await grown(world);
      world.advance(299_000);
      await chat.say("soon");
      expect(await reasons(chat)).to.deep.equal([]);
      world.advance(301_000);
      await chat.say("late");
      expect(await reasons(chat)).to.deep.equal(["cold"]);
      expect(textOf(chat.model.last).indexOf("</chat>")).to.be.below(4000);
    });

    it("is merged when a batch since the last request has cost it the cache anyway", async () => {
      const chat = await grown(new FakeWorld());
      await chat.client.compact();
      await addNotes(chat, times(4, 400));
      await chat.client.summarize();
      await chat.say("next");
      expect(await reasons(chat)).to.deep.equal(["asked", "cold"]);
      await addNotes(chat, times(4, 400));
      await chat.client.summarize();
      await chat.say("and then");
      expect(await reasons(chat)).to.deep.equal(["asked", "cold"]);
    });

    it("is merged when it has grown out of the cache points' reach, and not before", async () => {
      const chat = await openChat({
        config: { view: { high: 100_000, low: 4000 }, warmBytes: 0 },
        world: new FakeWorld(),
      });
      chat.model.info.cacheSeconds = 300;
      chat.model.otherwise = { text: "ok", usage: { input: 1, output: 1, cacheRead: 0, cacheWrite: 0 } };
      async function reasonsAfter(lines: number) {
        await addNotes(chat, times(lines, 40));
        await chat.client.summarize();
        await chat.say("go on");
        return reasons(chat);
      }
      await chat.say("warm the cache");
      expect(await reasonsAfter(150)).to.deep.equal([]);
      expect(await reasonsAfter(160)).to.deep.equal(["cold"]);
    });

    it("is merged when the user asks", async () => {
      const chat = await grown();
      const { before, after } = await chat.client.compact();
      expect(before).to.be.above(6000);
      expect(after).to.be.at.most(4000);
      expect(await chat.client.compact()).to.deep.equal({ before: after, after });
      expect(await reasons(chat)).to.deep.equal(["asked"]);
    });
  });
});

describe("zoom", () => {
  it("gives a message whole, labels a start as a start, and refuses what is no line", async () => {
    const chat = await openChat({ summaries: false });
    await addNotes(chat, [5000, 10, 10]);
    expect(printZoomed(await chat.client.zoom({ id: 0, n: 1 }))).to.equal(`0+1|note: ${"n0 ".padEnd(5000, "x")}`);
    expect(printZoomed(await chat.client.zoom({ id: 0, n: 2 }))).to.contain("only the start of 5,000 bytes");
    for (const [id, n] of [
      [1, 2],
      [0, 3],
      [0, 0],
      [0, 4],
      [3, 1],
      [-1, 1],
      [0.5, 1],
    ] as const) {
      expect(await rejection(chat.client.zoom({ id, n }))).to.include({ code: "not-found" });
    }
  });
});
