// Random work on the real core, crashed before every commit. A failure names its seed, and replays from it.
import { cpSync, rmSync } from "node:fs";
import { basename } from "node:path";
import { expect } from "chai";
import { StagedSession } from "../../bin/services/store/staged-session.ts";
import { forkSession } from "../../bin/services/store/fork.ts";
import { Home } from "../../core/index.ts";
import { scratch, scratchHome } from "../support/scratch.ts";
import { sized } from "../support/size.ts";
import { Chance, seeds } from "./chance.ts";
import { expectAllSettled, expectCovered, expectNothingLost, type Witnessed } from "./promises.ts";
import { SimulatedChat } from "./simulated-chat.ts";
import { textOf } from "../support/scripted.ts";

const ACTIONS = sized(40, 70);

interface Image {
  home: string;
  witnessed: Witnessed;
}

const nothingSeen = (): Witnessed => ({ accepted: [], shown: [], effects: [] });

/** The worst moment for each commit: the disk as it was before it, and all that was seen until it ended. */
function imageEachCommit({ chat, witnessed }: SimulatedChat, images: Image[]) {
  const store: any = chat.host.session.journal.store;
  const commit = store.writeStaged.bind(store);
  store.writeStaged = async () => {
    const home = scratchHome();
    // Reading LOCK would release it, and a temporary file may vanish during the copy.
    cpSync(chat.home, home, { recursive: true, filter: (path) => !/^LOCK$|\.tmp$/.test(basename(path)) });
    await commit();
    images.push({ home, witnessed: structuredClone(witnessed) });
  };
}

async function act(simulated: SimulatedChat) {
  const { chance, chat, world, witnessed } = simulated;
  const { client } = chat;
  const roll = chance.below(100);
  if (roll < 78 && (await simulated.release(false))) return;
  if (roll < 88) {
    const text = simulated.text();
    await client.submit({ text, steer: chance.below(2) === 0 });
    witnessed.accepted.push(text);
  } else if (roll < 91) await client.cancel();
  else if (roll < 93) await client.withdraw({ id: (await client.status()).queue[0]?.id ?? "none" });
  else if (roll < 95) await client.set({ mode: chance.pick(["review", "approve", "auto", "plan"]) });
  else if (roll < 96) await client.compact();
  else world.advance(chance.pick([1000, 30_000, 400_000]));
}

/** Takes the chat up, lets it finish and go on, and checks every promise. */
async function expectToRecover(simulated: SimulatedChat) {
  const { chat, witnessed } = simulated;
  expectNothingLost(await chat.events(), witnessed);
  await chat.client.verify({});
  const next = await chat.client.submit({ text: "and now?" });
  await simulated.drain();
  expect(await chat.client.result(next)).to.include({ outcome: "answered" });

  const events = await chat.events();
  expectNothingLost(events, witnessed);
  expectAllSettled(events);
  expectCovered((await chat.client.view()).lines, (await chat.client.status()).messages);
  expect(simulated.refusals, "what the API would refuse").to.be.empty;
  // The method checks what it builds against the digest of what was sent.
  const { seq } = events.findLast(({ type }) => type === "request");
  expect(textOf(await chat.client.request({ seq }))).to.equal(textOf(chat.model.last));
  await chat.client.verify({});
  await chat.client.close();
  return events;
}

/** A fork at any event, and a copy that arrives elsewhere, go on without running anything that was pending. */
async function expectCopiesToGoOn({ chat, chance }: SimulatedChat) {
  const { session, home } = chat.host;
  const [forked, synced] = [new Home(scratchHome()), new Home(scratchHome())];
  const at = chance.below(session.state.events);
  await forked.setCurrent(chat.cwd, await forkSession(forked, session, { at }));
  const staged = await StagedSession.begin(synced, home.keysOf(session.id));
  await staged.receive((await chat.events()).slice(0, at + 1));
  await staged.commit();
  await synced.setCurrent(chat.cwd, session.id);

  for (const copy of [forked, synced]) {
    const simulated = await SimulatedChat.open({ home: copy.path, cwd: chat.cwd }, chance, nothingSeen());
    await simulated.chat.client.start({ summaries: "eager" });
    const next = await simulated.chat.client.submit({ text: "and here?" });
    await simulated.drain();
    expect(simulated.chat.model.requests, `a copy up to event ${at}`).to.have.length(1);
    expect(await simulated.chat.client.result(next), `a copy up to event ${at}`).to.include({ outcome: "answered" });
    expect([simulated.witnessed.effects, simulated.refusals], `a copy up to event ${at}`).to.deep.equal([[], []]);
    await simulated.chat.client.verify({});
    await simulated.chat.client.close();
  }
}

async function live(seed: number, cwd: string, images?: Image[]) {
  const simulated = await SimulatedChat.open({ home: scratchHome(), cwd }, new Chance(`life ${seed}`), nothingSeen());
  if (images) imageEachCommit(simulated, images);
  await simulated.chat.client.start({ summaries: "eager" });
  for (let count = 0; count < ACTIONS; count++) {
    await act(simulated);
    await simulated.settle();
  }
  return simulated;
}

describe("a simulated chat", () => {
  it("replays from its seed, to the same head", async () => {
    const cwd = scratch();
    const lives = [await live(0, cwd), await live(0, cwd)];
    expect(await lives[0]!.chat.events()).to.deep.equal(await lives[1]!.chat.events());
    const heads = lives.map(({ chat }) => chat.host.session.state.head);
    expect(heads[0]).to.equal(heads[1]);
  });

  for (const seed of seeds("1")) {
    it(`keeps its promises after a crash at every commit, with the seed ${seed}`, async () => {
      const [cwd, images] = [scratch(), [] as Image[]];
      const original = await live(seed, cwd, images);
      const crashes = images.splice(0);
      expect(crashes).to.have.length.above(20);
      for (let copies = 0; copies < 3; copies++) await expectCopiesToGoOn(original);
      await expectToRecover(original);

      let continuedAfterCrash = 0;
      for (const [at, { home, witnessed }] of crashes.entries()) {
        const recovered = await SimulatedChat.open({ home, cwd }, new Chance(`crash ${seed} ${at}`), witnessed);
        const { events: atCrash } = recovered.chat.host.session.state;
        const events = await expectToRecover(recovered).catch((error: Error) => {
          throw Object.assign(error, { message: `After commit ${at}: ${error.message}` });
        });
        const opening = events.slice(atCrash).find(({ type }) => type.startsWith("context"));
        if (opening.type === "context.continued") continuedAfterCrash += 1;
        rmSync(home, { recursive: true });
      }
      if (seed === 1) expect(continuedAfterCrash, "contexts that went on after a crash").to.be.above(0);
    }).timeout(300_000);
  }
});
