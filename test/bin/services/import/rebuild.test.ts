import { expect } from "chai";
import fc from "fast-check";
import { estimateRebuild, rebuild } from "../../../../bin/services/import/rebuild.ts";
import { forkSession } from "../../../../bin/services/store/fork.ts";
import { type CompactorJob, connect } from "../../../../core/index.ts";
import { treeOf } from "../../../../core/memory/tree.ts";
import { faultOfContent } from "../../../../core/host/event-schemas.ts";
import { openImporting } from "../../../plugins/importers/support.ts";
import type { Chat } from "../../../support/chat.ts";
import { addNotes, bodies, paidCompactor, rejection, times } from "../../../support/drive.ts";
import { afterTest } from "../../../support/scratch.ts";
import { slowIt } from "../../../support/size.ts";

const quiet = { signal: new AbortController().signal, progress() {} };

/** An extractive chat, and a second client whose compactor is `write`. */
async function chatToRebuild(write: (job: CompactorJob) => string | undefined, config = {}) {
  const { jobs, options } = paidCompactor(write);
  const chat = await openImporting({ plugins: options.plugins, config });
  const paying = connect(chat.host, { cwd: chat.cwd, flags: options.flags, attended: false });
  afterTest(() => paying.close());
  const run = async () => rebuild(paying, (await paying.status()).messages, quiet);
  return { chat, jobs, paying, run };
}

const latest = async (chat: Chat) => [
  ...new Map((await bodies(chat, "summary")).map((body) => [`${body.id}+${body.n}`, body])).values(),
];

describe("rebuilding the memory", () => {
  it("writes each line once, from its new halves, and the view changes only at a batch", async () => {
    const { chat, jobs, paying, run } = await chatToRebuild(({ id, n }) => `paid ${id}+${n} `.padEnd(300, "-"));
    await addNotes(chat, times(8, 900));
    await chat.client.summarize();
    const before = await chat.client.view();
    expect((await estimateRebuild(paying, 8)).calls).to.equal(15);
    expect(await run()).to.deep.equal({ rewritten: 15, declined: 0 });
    for (const { source } of jobs)
      if ("halves" in source) for (const { text } of source.halves) expect(text).to.match(/^paid/);
    expect(await chat.client.view()).to.deep.equal(before);
    await chat.client.compact();
    expect((await chat.client.view()).text).to.include("0+1|paid 0+1");
    expect(await run()).to.deep.equal({ rewritten: 0, declined: 0 });
  });

  it("counts the lines that are their own now, and will need a summary once their halves have grown", async () => {
    const { chat, paying, run } = await chatToRebuild(({ id, n }) => `paid ${id}+${n} `.padEnd(450, "-"));
    for (const size of times(8, 900)) chat.host.session.addMessage({ kind: "note", text: "word".padEnd(size) });
    await chat.client.summarize();
    expect(await bodies(chat, "summary")).to.have.length(8);
    expect((await estimateRebuild(paying, 8)).calls).to.equal(15);
    expect(await run()).to.deep.equal({ rewritten: 15, declined: 0 });
  });

  it("goes on after a failure, up through the lines that a model wrote before, and keeps what it declines", async () => {
    let failing = false;
    const { chat, paying, run } = await chatToRebuild(({ id, n }) => {
      if (failing && n === 2) throw new Error("down");
      return id === 3 ? undefined : `paid ${id}+${n} `.padEnd(300, "-");
    });
    await addNotes(chat, times(4, 900));
    await chat.client.summarize();
    await paying.rewrite({ id: 0, n: 4 });
    failing = true;
    expect((await rejection(run())).message).to.include("down");
    failing = false;
    expect((await estimateRebuild(paying, 4)).calls).to.equal(4);
    expect(await run()).to.deep.equal({ rewritten: 3, declined: 1 });
    expect((await latest(chat)).filter(({ author }) => author !== "paid")).to.have.length(1);
  });

  slowIt("leaves every line readable after each event, and earlier requests as they were", async () => {
    const sizes = fc.array(fc.constantFrom(10, 60, 600), { minLength: 12, maxLength: 24 });
    const lengths = fc.array(fc.constantFrom(20, 200, 500), { minLength: 7, maxLength: 7 });
    let kept = 0;
    const property = fc.asyncProperty(sizes, lengths, async (noteSizes, lineLengths) => {
      const write = ({ id, n }: CompactorJob) => "paid".padEnd(lineLengths[(id + n) % 7]!, "-");
      const { chat, run } = await chatToRebuild(write, { view: { high: 1500, low: 700 } });
      const { session, tree } = chat.host;
      // Blank, so that the extractive line is short enough to be joined to its neighbours.
      for (const size of noteSizes) session.addMessage({ kind: "note", text: "word".padEnd(size) });
      await chat.client.summarize();
      await chat.say("before");
      await chat.client.summarize();

      const count = session.state.messages;
      const all = [1, 2, 4, 8, 16].flatMap((n) => times(Math.floor(count / n), 0).map((_, at) => ({ id: at * n, n })));
      const missing: object[] = [];
      session.onAppend.add(() =>
        missing.push(...all.filter((line) => !tree.line(line) || !tree.line(line, session.state.view.asOf))),
      );
      await Promise.all([run(), chat.say("during")]);
      await chat.say("after");
      await chat.client.compact();
      await chat.say("later");
      expect(missing).to.be.empty;
      for (const { seq } of await chat.events("request")) await chat.client.request({ seq });
      kept += (await bodies(chat, "summary")).filter(({ replaces }) => replaces === null).length;

      const copy = await chat.host.home.create(chat.cwd, { visibility: "public" });
      for (const event of (await chat.events()).slice(1)) {
        expect(faultOfContent(copy, event)).to.equal(undefined);
        copy.appendUntyped(event.type, event.body);
      }
      await copy.close();
      const fork = await chat.host.home.open(await forkSession(chat.host.home, session));
      for (const line of all) expect(treeOf(fork).line(line)!.text).to.equal(tree.line(line)!.text);
      await fork.close();
    });
    await fc.assert(property, { seed: 7, numRuns: 5, endOnFailure: true });
    expect(kept).to.be.above(0);
  });
});
