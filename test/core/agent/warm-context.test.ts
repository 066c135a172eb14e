import { readFileSync } from "node:fs";
import { expect } from "chai";
import { failure, type Plugin, serverError } from "annal/plugin";
import { type Chat, type ChatOptions, openChat } from "../../support/chat.ts";
import { addNotes, afterCrash, expectRequestsRebuilt, never, reopen, tools } from "../../support/drive.ts";
import { FakeWorld } from "../../support/fake-world.ts";
import { filesBelow, scratch } from "../../support/scratch.ts";
import { call, type Step, textOf } from "../../support/scripted.ts";
import { slowIt } from "../../support/size.ts";

const plugins = { tools: tools({ emit: ({ bytes }) => "o".repeat(bytes), change: { effect: "edit" } }) };
const emit = (bytes: number) => call("emit", { bytes });
const wentOn = (chat: Chat) => chat.model.last.entries.length > 1;
const lastEntryOf = (chat: Chat) => textOf({ entries: chat.model.last.entries.slice(-1) });

/** A chat whose first turn has made one call, with reasoning. */
async function afterOneTurn(options: ChatOptions = {}) {
  const world = new FakeWorld();
  const chat = await openChat({ world, ...options, plugins: { ...plugins, ...options.plugins } });
  chat.model.info.cacheSeconds = 300;
  chat.model.will({ ...emit(5000), replay: ["first thought"] }, { text: "Done.", replay: new Map([["last", 1]]) });
  await chat.say("work");
  return { chat, world };
}

describe("a warm context", () => {
  it("takes the next message, with the steps and the reasoning of the last, after a restart and a crash too", async () => {
    let { chat } = await afterOneTurn();
    for (const next of [async () => chat, () => reopen(chat), () => afterCrash(chat)]) {
      const before = chat.model.last;
      chat = await next();
      await chat.say("follow up");
      const { entries } = chat.model.last;
      expect(entries.slice(0, before.entries.length)).to.deep.equal(before.entries);
      expect(entries.flatMap((each: any) => (each.replay ? [each.replay] : []))).to.deep.equal([
        ["first thought"],
        new Map([["last", 1]]),
      ]);
      expect(lastEntryOf(chat)).to.match(/^<status>\n[^]*<\/status>\nfollow up$/);
    }
    expect(await chat.events("context")).to.have.length(1);
    expect(JSON.stringify(await chat.events())).not.to.contain("first thought");
    await expectRequestsRebuilt(chat);
  });

  it("keeps the reasoning sealed in a public session too", async () => {
    const { chat } = await afterOneTurn({ visibility: "public" });
    await chat.client.close();
    const stored = filesBelow(chat.home)
      .map((path) => readFileSync(path, "latin1"))
      .join();
    expect(stored).to.contain("Done.").and.not.contain("first thought");
  });

  it("is what /context shows, without the reasoning", async () => {
    const { chat } = await afterOneTurn();
    const { entries } = await chat.client.context();
    expect(entries.map(({ role }) => role)).to.deep.equal(["user", "assistant", "tool", "assistant", "user"]);
    expect(JSON.stringify(entries)).not.to.contain("first thought");
  });

  slowIt("keeps all that a cancelled turn had read, however long ago its last request was", async () => {
    const { chat, world } = await afterOneTurn();
    const hang: Step = () => (world.shiftClock(900_000), void chat.client.cancel(), never());
    chat.model.will(emit(29_000), emit(29_001), emit(29_002), hang);
    expect(await chat.say("read a lot")).to.include({ outcome: "cancelled" });
    await chat.say("no, the other way");
    expect(textOf(chat.model.last)).to.contain("o".repeat(29_002));
    expect(lastEntryOf(chat)).to.contain("The user cancelled the previous turn");
    await expectRequestsRebuilt(chat);
  });

  it("goes on after an outage", async () => {
    const { chat } = await afterOneTurn({ config: { retries: 0 } });
    chat.model.will(failure("passing", "busy"));
    expect(await chat.say("more")).to.include({ outcome: "failed" });
    await chat.say("go on");
    expect(wentOn(chat)).to.equal(true);
  });

  it("is shown the notes and the user's own calls that it missed, once and in order", async () => {
    const { chat } = await afterOneTurn();
    chat.model.will(() => addNotes(chat, [10]).then(() => emit(1)));
    await chat.say("more");
    await chat.client.result(await chat.client.submit({ text: "!emit", call: { name: "emit", input: { bytes: 3 } } }));
    await addNotes(chat, [10]);
    await chat.say("and now");
    const kinds = [...lastEntryOf(chat).matchAll(/kind="(\w+)"/g)].map(([, kind]) => kind);
    expect(kinds).to.deep.equal(["note", "user", "tool", "echo", "note"]);
    await chat.say("again");
    expect(lastEntryOf(chat)).not.to.contain("<recent>");
    await expectRequestsRebuilt(chat);
  });

  it("is told a fact only when it changes, and no piece of older talk twice", async () => {
    let branch = "main";
    const sights: boolean[][] = [];
    const piece = { id: 7, kind: "user" as const, date: "2025-03-04T10:00:00Z", text: "an old </excerpt> remark" };
    const briefer: Plugin = (annal) =>
      void annal.on("context", ({ fresh, isInSight, words }) => {
        sights.push([fresh, isInSight(words[0]!.id), isInSight(7)]);
        return { status: [`Branch: ${branch}`], recalled: [piece] };
      });
    let { chat } = await afterOneTurn({ plugins: { briefer } });
    expect(textOf(chat.model.last)).to.contain('Branch: main\n</status>\n<recalled>\n<excerpt_ id="7"');
    const told = [];
    for (branch of ["main", "other", "other", "main"]) {
      chat = await reopen(chat);
      await chat.say("more");
      told.push(/Branch: (\w+)|<recalled>/.exec(lastEntryOf(chat))?.[0]);
    }
    expect(told).to.deep.equal([undefined, "Branch: other", undefined, "Branch: main"]);
    expect(sights.slice(0, 2)).to.deep.equal([
      [true, true, false],
      [false, true, true],
    ]);
    await expectRequestsRebuilt(chat);
  });

  let section = "";
  const changes: Record<string, (chat: Chat, world: FakeWorld) => unknown> = {
    "the cache has expired": (_, world) => world.shiftClock(301_000),
    "the cache has expired, although the user ran a command since": async (chat, world) => {
      world.shiftClock(301_000);
      await chat.client.result(await chat.client.submit({ text: "!", call: { name: "emit", input: { bytes: 3 } } }));
    },
    "its steps pass 60 KB": (chat) => (chat.model.will(emit(28_000), emit(28_000)), chat.say("more")),
    "it would leave little of the window": (chat) => {
      chat.model.will({ text: "ok", usage: { input: 700_000, output: 0, cacheRead: 0, cacheWrite: 0 } });
      return chat.say("more");
    },
    "the setting is 0": (chat) => (chat.host.config.warmBytes = 0),
    "the model changes": (chat) => chat.client.set({ model: "scripted/other" }),
    "the reasoning level changes": (chat) => chat.client.set({ reasoning: "high" }),
    "the tools change": (chat) => chat.client.set({ mode: "chat" }),
    "a plugin's part of the system prompt changes": () => (section = "Use pnpm."),
    "history is imported": (chat) => chat.client.addHistory({ messages: [{ kind: "user", text: "old" }] }),
    "the user compacts": (chat) => chat.client.compact(),
    "the provider refused": (chat) => (chat.model.will({ stop: "refusal" }), chat.say("something bad")),
    "a turn failed": (chat) => (chat.model.will(failure("lasting", "broken")), chat.say("more")),
  };
  for (const [name, change] of Object.entries(changes)) {
    it(`gives way to a fresh one, and its reasoning is deleted, when ${name}`, async () => {
      section = "";
      const { chat, world } = await afterOneTurn({
        plugins: { adder: (annal) => void annal.on("system", () => section) },
      });
      const replays = () => chat.host.session.journal.store.keys({ gte: "warm replay", lt: "warm s" });
      expect(await replays()).to.have.length(2);
      await change(chat, world);
      expect(await chat.say("next")).to.include({ outcome: "answered" });
      expect([wentOn(chat), await replays()]).to.deep.equal([false, []]);
      await expectRequestsRebuilt(chat);
    });
  }

  it("is not taken up from another directory, nor without its reasoning", async () => {
    const root = scratch({ ".git/HEAD": "ref: refs/heads/main\n", "sub/file": "" });
    let { chat } = await afterOneTurn({ cwd: root });
    chat.host.opener.cwd = `${root}/sub`;
    chat.model.will({ text: "ok", replay: () => "cannot be stored" });
    await chat.say("from below");
    expect(wentOn(chat)).to.equal(false);
    chat = await reopen(chat);
    chat.host.opener.cwd = `${root}/sub`;
    await chat.say("again");
    expect(wentOn(chat)).to.equal(false);
  });

  it("is left for a fresh one within the turn, if the provider calls the request invalid", async () => {
    const { chat } = await afterOneTurn();
    chat.model.will(serverError(400, "Invalid signature"));
    expect(await chat.say("more")).to.include({ outcome: "answered" });
    expect(chat.model.requests.slice(-2).map(({ entries }) => entries.length)).to.deep.equal([5, 1]);
  });

  it("does not send back the calls of a reply that had to be in words", async () => {
    const chat = await openChat({ plugins, flags: { maxTurns: 1 } });
    chat.model.will(emit(1), { ...emit(2), text: "Stopping.", replay: "with a call" });
    await chat.say("work");
    await chat.say("go on");
    expect(chat.model.last.entries.at(-2)).to.deep.equal({ role: "assistant", text: "Stopping.", calls: [] });
  });
});
