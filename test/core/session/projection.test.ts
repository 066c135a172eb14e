import { expect } from "chai";
import fc from "fast-check";
import { failure } from "../../../core/index.ts";
import { fold, INITIAL_STATE, PROJECTION_VERSION, projectionHash } from "../../../core/session/fold.ts";
import { loadState, writeCheckpoint } from "../../../core/session/projection.ts";
import { type Chat, openChat } from "../../support/chat.ts";
import { addNotes, afterCrash, rejection, reopen, times, tools } from "../../support/drive.ts";
import { call } from "../../support/scripted.ts";
import { slowIt } from "../../support/size.ts";

const options = {
  plugins: { tools: tools({ look: () => "x".repeat(700) }) },
  config: { view: { high: 4000, low: 2000 } },
};
const usage = { input: 3, output: 1, cacheRead: 0, cacheWrite: 0, cost: 0.1 };

const ACTIONS: ((chat: Chat) => Promise<unknown>)[] = [
  (chat) => (chat.model.will({ ...call("look"), usage }), chat.say("work")),
  (chat) => (chat.model.will(failure("lasting", "No.")), chat.say("fail")),
  (chat) => Promise.all([chat.say("one"), chat.say("two"), chat.client.cancel()]),
  (chat) => addNotes(chat, times(40, 300)),
  (chat) => chat.client.set({ mode: "auto", maxTurns: null }),
  (chat) => chat.client.rename({ title: "é" }),
  (chat) => chat.client.compact(),
];

describe("the fold", () => {
  slowIt("gives the same state from any checkpoint as from event 0, also from an old or damaged one", async () => {
    const actions = fc.array(fc.nat(ACTIONS.length - 1), { minLength: 6, maxLength: 12 });
    const property = fc.asyncProperty(
      actions,
      fc.array(fc.nat(), { minLength: 3, maxLength: 3 }),
      async (picks, cuts) => {
        const live = await openChat(options);
        for (const pick of picks) await ACTIONS[pick]!(live);
        await live.client.summarize();
        const chat = await afterCrash(live, { summaries: false });
        const states = [INITIAL_STATE];
        for (const event of await chat.events()) states.push(fold(Object.freeze(states.at(-1)!), event));
        const expected = projectionHash(states.at(-1)!);
        expect((await live.client.status()).projection).to.equal(expected);
        expect((await chat.client.status()).projection).to.equal(expected);

        const { journal } = chat.host.session;
        for (const cut of cuts) {
          writeCheckpoint(journal, states[cut % states.length]!);
          expect(projectionHash(await loadState(journal))).to.equal(expected);
        }
        const wrong = { ...states.at(-1)!, messages: 9999 };
        const sealed = (value: object) => journal.sealer.seal(Buffer.from(JSON.stringify(value)));
        const old = sealed({ version: PROJECTION_VERSION - 1, hash: projectionHash(wrong), state: wrong });
        const altered = sealed({ version: PROJECTION_VERSION, hash: expected, state: wrong });
        for (const checkpoint of [old, altered, Buffer.from("noise"), undefined]) {
          journal.store.put("checkpoint", checkpoint);
          expect(projectionHash(await loadState(journal))).to.equal(expected);
        }
        expect(await chat.client.verify({})).to.include({ projection: expected });
      },
    );
    await fc.assert(property, { seed: 4, numRuns: 5, endOnFailure: true });
  });

  it("reads a bounded number of events to open a long journal after a crash", async () => {
    const live = await openChat({ summaries: false });
    await addNotes(live, times(1200, 10));
    const { journal } = (await afterCrash(live)).host.session;
    const read = journal.read.bind(journal);
    let reads = 0;
    journal.read = (seq) => (reads++, read(seq));
    expect(await loadState(journal)).to.include({ messages: 1200 });
    expect(reads).to.be.within(1, 256);
  });

  it("is checked by verify against a checkpoint that is consistent but wrong", async () => {
    const first = await openChat();
    await first.say("hello");
    const second = await reopen(first, { summaries: false });
    const { journal, state } = second.host.session;
    writeCheckpoint(journal, { ...state, title: "never set" });
    const { client } = await reopen(second);
    expect((await rejection(client.verify({}))).message).to.contain("differs from a fold from event 0");
  });
});
