// Random work on the real core, crashed before every commit. A failure names its seed, and replays from it.
import { cpSync, rmSync } from "node:fs";
import { basename } from "node:path";
import { expect } from "chai";
import { listJobs } from "../../bin/services/erase/due.ts";
import { StagedSession } from "../../bin/services/store/staged-session.ts";
import { forkSession } from "../../bin/services/store/fork.ts";
import { Home } from "../../core/index.ts";
import { listRules } from "../../plugins/lib/rules.ts";
import type { Chat } from "../support/chat.ts";
import { scratch, scratchHome } from "../support/scratch.ts";
import { tracesOf } from "../support/traces.ts";
import { sized, slowIt } from "../support/size.ts";
import { Chance, seeds } from "./chance.ts";
import {
  expectAllSettled,
  expectCovered,
  expectNothingLost,
  nothingSeen,
  reportsIn,
  type Witnessed,
} from "./promises.ts";
import { SimulatedChat, textOfRule } from "./simulated-chat.ts";
import { textOf } from "../support/scripted.ts";

const ACTIONS = { "main chat": sized(40, 70), "side session": sized(30, 50) };
/** The quick run opens only some of the crashed homes. */
const EVERY = sized(8, 1);

type Kind = keyof typeof ACTIONS;

interface Image {
  home: string;
  witnessed: Witnessed;
}

/** The worst moment for each commit: the disk as it was before it, and all that was seen until it ended. */
function imageEachCommit(chat: Chat, witnessed: Witnessed, images: Image[]) {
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

async function report({ chat, witnessed }: SimulatedChat) {
  if ((await chat.client.report({})).reported) witnessed.reports = (witnessed.reports ?? 0) + 1;
}

async function act(simulated: SimulatedChat) {
  const { chance, chat, world, witnessed } = simulated;
  const { client } = chat;
  const roll = chance.below(100);
  if (roll < 74 && (await simulated.release(false))) return;
  if (roll < 84) {
    const text = simulated.text();
    const files = chance.below(4) === 0 ? [simulated.picture()] : [];
    const attachments = files.map(({ name, bytes }) => ({ name, data: bytes.toString("base64") }));
    await client.submit({ text, attachments, steer: chance.below(2) === 0 });
    witnessed.accepted.push(text);
  } else if (roll < 86) await simulated.replaceRule();
  else if (roll < 88) await report(simulated);
  else if (roll < 91) await client.cancel();
  else if (roll < 93) await client.withdraw({ id: (await client.status()).queue[0]?.id ?? "none" });
  else if (roll < 95) await client.set({ mode: chance.pick(["review", "approve", "auto", "plan"]) });
  else if (roll < 96) await client.compact();
  else world.advance(chance.pick([1000, 30_000, 400_000]));
}

/** Takes the chat up, lets it finish and go on, and checks every promise. */
async function expectToRecover(simulated: SimulatedChat) {
  const { chat, main, witnessed } = simulated;
  expectNothingLost(await chat.events(), witnessed);
  expect(reportsIn(await main.events()), "reports").to.have.length.at.least(witnessed.reports ?? 0);
  const rules = (await listRules(chat.client))!.map(({ text }) => text);
  const { rule = 0 } = witnessed;
  expect(rules.join(), "the rule that was kept, or the next").to.be.oneOf([
    rule ? textOfRule(rule) : "",
    textOfRule(rule + 1),
  ]);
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
  expect(chat.model.last.system.match(/Rule number \d+\./g) ?? [], "the rules in the request").to.deep.equal(rules);
  await chat.client.verify({});
  await chat.client.close();
  if (chat !== main) {
    expect(textOf(chat.model.last), "the borrowed view").to.include("Said in the main chat.");
    const reply = events.findLast(({ body }) => body.kind === "talk").body.text;
    expect(reportsIn(await main.events()).at(-1), "the last report").to.include(reply);
    await main.client.close();
  }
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

async function live(kind: Kind, seed: number, cwd: string, images?: Image[]) {
  const place = { home: scratchHome(), cwd, side: kind === "side session" ? "new" : undefined };
  const simulated = await SimulatedChat.open(place, new Chance(`life ${seed}`), nothingSeen());
  if (images)
    for (const chat of new Set([simulated.chat, simulated.main])) imageEachCommit(chat, simulated.witnessed, images);
  await simulated.chat.client.start({ summaries: "eager" });
  await simulated.replaceRule();
  for (let count = 0; count < ACTIONS[kind]; count++) {
    await act(simulated);
    await simulated.settle();
  }
  return simulated;
}

for (const kind of Object.keys(ACTIONS) as Kind[]) {
  describe(`a simulated ${kind}`, () => {
    it("replays from its seed, to the same head", async () => {
      const cwd = scratch();
      const lives = [await live(kind, 0, cwd), await live(kind, 0, cwd)];
      expect(await lives[0]!.chat.events()).to.deep.equal(await lives[1]!.chat.events());
      const heads = lives.map(({ chat }) => chat.host.session.state.head);
      expect(heads[0]).to.equal(heads[1]);
    });

    for (const seed of seeds("1")) {
      it(`keeps its promises after a crash at every commit, with the seed ${seed}`, async () => {
        const [cwd, images] = [scratch(), [] as Image[]];
        const original = await live(kind, seed, cwd, images);
        const side = kind === "side session" ? original.chat.host.session.id : undefined;
        if (side) await report(original);
        const crashes = images.splice(0);
        expect(crashes).to.have.length.above(20);
        for (let copies = 0; copies < 3 && !side; copies++) await expectCopiesToGoOn(original);
        await expectToRecover(original);

        let continuedAfterCrash = 0;
        for (const [at, { home, witnessed }] of crashes.entries()) {
          if (at % EVERY !== 0) continue;
          const recovered = await SimulatedChat.open({ home, cwd, side }, new Chance(`crash ${seed} ${at}`), witnessed);
          const { events: atCrash } = recovered.chat.host.session.state;
          const events = await expectToRecover(recovered).catch((error: Error) => {
            throw Object.assign(error, { message: `After commit ${at}: ${error.message}` });
          });
          const opening = events.slice(atCrash).find(({ type }) => type.startsWith("context"));
          if (opening.type === "context.continued") continuedAfterCrash += 1;
          rmSync(home, { recursive: true });
        }
        if (seed === 1 && !side) expect(continuedAfterCrash, "contexts that went on after a crash").to.be.above(0);
      }).timeout(300_000);
    }
  });
}

describe("an erasure in a simulated chat", () => {
  for (const seed of seeds("1")) {
    slowIt(`follows a crash, and survives another at each of its commits, with the seed ${seed}`, async () => {
      const [cwd, images, chance] = [scratch(), [] as Image[], new Chance(`erasure ${seed}`)];
      await (await live("main chat", seed, cwd, images)).chat.client.close();
      const { home, witnessed } = chance.pick(images.splice(0).filter((image) => image.witnessed.accepted.length > 1));
      const secret = chance.pick(witnessed.accepted).slice(0, 12);
      const erased: Witnessed = JSON.parse(JSON.stringify(witnessed).replaceAll(secret, "[erased]"));
      const { chat } = await SimulatedChat.open({ home, cwd }, chance, erased);
      imageEachCommit(chat, erased, images);
      await chat.client.erase({ texts: [secret] });
      await chat.client.close();
      const begun = images.filter((image) => listJobs(new Home(image.home)).length > 0);
      expect(begun).not.to.be.empty;

      for (const image of [...begun, { home, witnessed: erased }]) {
        const recovered = await SimulatedChat.open({ home: image.home, cwd }, chance, image.witnessed);
        await recovered.chat.client.finishErasure();
        await expectToRecover(recovered);
        expect(tracesOf(secret, image.home)).to.eql([]);
      }
    });
  }
});
