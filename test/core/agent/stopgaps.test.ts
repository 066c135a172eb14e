import { expect } from "chai";
import { type CompactorJob, failure, nameOf } from "../../../core/index.ts";
import { type Chat, type ChatOptions, openChat } from "../../support/chat.ts";
import {
  addNotes,
  bodies,
  expectRequestsRebuilt,
  never,
  paidCompactor,
  reopen,
  settle,
  times,
} from "../../support/drive.ts";
import { FakeWorld } from "../../support/fake-world.ts";
import { until } from "../../support/scratch.ts";
import { textOf } from "../../support/scripted.ts";

const PAUSE = 15_000;
const good = ({ id, n }: CompactorJob) => `paid ${id}+${n} `.padEnd(300, "-");
const viewOf = (chat: Chat) => /<chat>[^]*<\/chat>/.exec(textOf(chat.model.last))![0];

/** A chat whose turn could not wait for its compactor, which works again afterwards. */
async function withStopgaps(
  options: ChatOptions = {},
  fill = (chat: Chat): Promise<unknown> => addNotes(chat, times(8, 40_000)),
) {
  const world = new FakeWorld();
  const compactor = { write: (): any => Promise.reject(failure("lasting", "Bad key.")) } as {
    write(job: CompactorJob): any;
  };
  const { jobs, options: paid } = paidCompactor((job) => compactor.write(job));
  const config = { view: { high: 2400, low: 2000 }, warmBytes: 0 };
  const chat = await openChat({ ...paid, world, config, ...options });
  await fill(chat);
  expect(await chat.say("hello")).to.include({ outcome: "answered" });
  compactor.write = good;
  await chat.client.summarize();
  jobs.length = 0;
  return { chat, world, jobs, compactor };
}

/** Lets one pause pass, and the work after it end. */
async function tick(chat: Chat, world: FakeWorld, pause = PAUSE) {
  await settle(chat);
  world.advance(pause);
  await until(() => !chat.host["stopgaps"]["running"]);
}

const latest = async (chat: Chat) => [
  ...new Map((await bodies(chat, "summary")).map((body) => [nameOf(body), body])).values(),
];

describe("stopgap summaries", () => {
  it("are written again one at a time, the view's first, and the view takes them only at a batch", async () => {
    const { chat, world, jobs } = await withStopgaps();
    await chat.say("before");
    const stopgaps = (await latest(chat)).filter(({ stopgap }) => stopgap).map(nameOf);
    const inView = (await chat.client.view()).lines.map(nameOf).filter((name) => stopgaps.includes(name));
    expect(inView.length).to.be.within(1, stopgaps.length - 1);
    const before = viewOf(chat).replace("</chat>", "");

    await tick(chat, world, PAUSE - 1);
    expect(jobs).to.deep.equal([]);
    for (let ticks = 1; world.delays.length > 0; ticks++) {
      await tick(chat, world);
      expect(jobs.length).to.be.at.most(ticks);
    }
    expect(jobs.slice(0, inView.length).map(nameOf)).to.have.members(inView);
    expect(jobs.at(-1)).to.include({ id: 0, n: 8 });
    expect(new Set((await latest(chat)).map(({ author }) => author))).to.have.all.keys("paid");

    await chat.say("after");
    expect(viewOf(chat).slice(0, before.length)).to.equal(before);
    await chat.client.compact();
    await chat.say("later");
    expect(viewOf(chat)).to.contain("paid 0+").and.not.contain("xxx");
    await expectRequestsRebuilt(chat);
    await chat.client.verify({});
  });

  it("leave the start of a small model's view alone too", async () => {
    const { chat, world, jobs } = await withStopgaps({ config: { warmBytes: 0 } });
    chat.model.info.window = 12_000;
    await chat.say("before");
    const before = viewOf(chat).replace("</chat>", "");
    for (let ticks = 0; ticks < 3; ticks++) await tick(chat, world);
    expect(jobs).to.have.length(3);
    await chat.say("after");
    expect(viewOf(chat).slice(0, before.length)).to.equal(before);
    await expectRequestsRebuilt(chat);
  });

  it("wait while only what is needed is written, or `extractive` is chosen, and go on at a later opening", async () => {
    const { chat: first, world, jobs } = await withStopgaps({ summaries: "needed" });
    await tick(first, world);
    const second = await reopen(first, { summaries: "eager", flags: { compactor: "extractive" } });
    await tick(second, world);
    expect([jobs, world.delays]).to.deep.equal([[], []]);
    let chat = await reopen(second, { flags: { compactor: "paid" } });
    await tick(chat, world);
    expect(jobs).to.have.length(1);
    chat = await reopen(chat);
    do await tick(chat, world);
    while (world.delays.length > 0);
    expect(new Set((await latest(chat)).map(({ author }) => author))).to.have.all.keys("paid");
    await settle(await reopen(chat));
    expect(world.delays).to.deep.equal([]);
  });

  it("are not the lines of free history, nor those of a chosen `extractive`", async () => {
    const messages = times(8, { kind: "note" as const, text: "x".repeat(40_000) });
    const fromImport = await withStopgaps({}, (chat) => chat.client.addHistory({ messages, free: true }));
    const chosen = await withStopgaps({ flags: { compactor: "extractive" } });
    chosen.chat = await reopen(chosen.chat, { flags: { compactor: "paid" } });
    for (const { chat, world, jobs } of [fromImport, chosen]) {
      await tick(chat, world);
      expect((await latest(chat)).filter(({ author }) => author === "extractive")).to.have.length(15);
      expect([jobs, world.delays]).to.deep.equal([[], []]);
    }
  });

  it("give way to a turn, wait longer after a failure, and are asked for only once if declined", async () => {
    const { chat, world, jobs, compactor } = await withStopgaps();
    compactor.write = never;
    await world.elapse(PAUSE);
    await until(() => jobs.length === 1);
    expect(await chat.say("now")).to.include({ outcome: "answered" });
    expect(jobs[0]!.signal.aborted).to.equal(true);

    compactor.write = () => Promise.reject(failure("passing", "busy"));
    await tick(chat, world);
    await until(() => world.delays.includes(2 * PAUSE));

    compactor.write = () => undefined;
    jobs.length = 0;
    do await tick(chat, world, 2 * PAUSE);
    while (world.delays.length > 0);
    expect(jobs.length).to.equal(new Set(jobs.map(nameOf)).size);
    expect((await latest(chat)).filter(({ stopgap }) => stopgap)).to.deep.equal([]);
  });
});
