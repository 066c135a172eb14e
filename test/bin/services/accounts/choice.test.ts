import { expect } from "chai";
import { type Account, failure, type Plugin, type Reasoning } from "../../../../core/index.ts";
import { Credentials } from "../../../../bin/services/accounts/credentials.ts";
import { nearestLevel } from "../../../../core/agent/attempt.ts";
import demo from "../../../../plugins/providers/demo.ts";
import { type ChatOptions, openChat } from "../../../support/chat.ts";
import { latch, reopen, tools } from "../../../support/drive.ts";
import { scratch, scratchHome } from "../../../support/scratch.ts";
import { call, ScriptedModel } from "../../../support/scripted.ts";
import { setVariables } from "../../../support/wires/loopback.ts";

/** Providers `one` and `two`, which take the keys ONE_KEY and TWO_KEY, and the demo. */
async function open(options: ChatOptions = {}) {
  const accounts: Account[] = [];
  const keyed: Plugin = (annal) => {
    for (const name of ["one", "two"]) {
      annal.provider({
        name,
        defaults: { agent: "big", compactor: "small" },
        access: { keyVariables: [`${name.toUpperCase()}_KEY`], endpoint: "http://127.0.0.1:1" },
        describe: () => ({ window: 100_000 }),
        respond: async (_request, _stream, account) => (accounts.push(account), { text: name, calls: [], stop: "end" }),
      });
    }
  };
  const chat = await openChat({ ...options, plugins: { scripted: () => {}, keyed, demo, ...options.plugins } });
  const store = (name: string, key: string) =>
    new Credentials(() => `${chat.home}/credentials.json`).update(name, () => ({ secrets: { key } }));
  return { chat, accounts, store, model: async () => (await chat.client.status()).settings.model };
}

describe("the choice of a model", () => {
  it("is the demo with no key, and the defaults of the one provider that has a key", async () => {
    const { chat, model } = await open();
    expect(await model()).to.equal("demo/offline");
    await chat.say("hi");
    setVariables({ TWO_KEY: "made-up-key-two" });
    expect((await chat.client.status()).settings).to.include({ model: "two/big", compactor: "two/small" });
  });

  it("is the user's to make between two keys, unless they signed in to one", async () => {
    setVariables({ ONE_KEY: "made-up-key-one", TWO_KEY: "made-up-key-two" });
    const { chat, accounts, store } = await open();
    expect((await chat.say("hi")).error).to.match(/credential for one and two; choose/);
    expect(accounts).to.be.empty;
    await store("two", "stored-key-two");
    expect((await chat.say("hi")).text).to.equal("two");
    expect(accounts[0]).to.include({ key: "made-up-key-two", keyVariable: "TWO_KEY" });
  });

  it("never moves a chat to a provider whose key has merely appeared", async () => {
    setVariables({ ONE_KEY: "made-up-key-one" });
    const { chat, accounts } = await open();
    await chat.say("hi");
    setVariables({ TWO_KEY: "made-up-key-two" });
    expect((await chat.say("hi")).text).to.equal("one");
    delete process.env.ONE_KEY;
    expect((await chat.say("hi")).error).to.include("This chat has used one");
    expect((await chat.client.status()).settings.compactor).to.equal("extractive");
    expect(accounts.map(({ name }) => name)).to.deep.equal(["one", "one"]);
  });

  it("never has the demo answer in a chat whose key has gone missing, unless it is asked for", async () => {
    setVariables({ ONE_KEY: "made-up-key-one" });
    const { chat, model } = await open();
    await chat.say("hi");
    delete process.env.ONE_KEY;
    expect((await chat.say("go on")).error).to.match(/has used one.*run `annal login one` or set ONE_KEY/);
    expect((await chat.messages()).at(-1)).to.include({ kind: "user", text: "go on" });
    await chat.client.set({ model: "demo" });
    expect(await model()).to.equal("demo/offline");
  });

  it("takes effect at the next request when it changes during a turn", async () => {
    const [entered, released, other] = [latch(), latch<string>(), new ScriptedModel("other")];
    const waits = tools({ wait: () => (entered.open(), released.opened) });
    const chat = await openChat({ plugins: { waits, other: other.plugin }, flags: { model: "scripted" } });
    chat.model.will(call("wait"));
    other.will("from the other");
    const answered = chat.say("go");
    await entered.opened;
    await chat.client.set({ model: "other" });
    released.open("done");
    expect((await answered).text).to.equal("from the other");
    await (await reopen(chat, { flags: {} })).say("again");
    expect(other.requests).to.have.length(2);
  });
});

describe("a profile", () => {
  const home = (profiles: object) => scratch({ "config.json": JSON.stringify({ model: "work", profiles }) });

  it("with an endpoint of its own is not given its provider's key", async () => {
    setVariables({ ONE_KEY: "made-up-key-one" });
    const { chat, accounts, store } = await open({
      home: home({ work: { provider: "one", endpoint: "http://127.0.0.1:2/" } }),
    });
    await store("one", "stored-key-one");
    expect((await chat.say("hi")).error).to.include("annal login work");
    await store("work", "stored-key-work");
    await chat.say("my keys are stored-key-work and stored-key-one");
    expect(accounts.map(({ key, endpoint }) => [key, endpoint])).to.deep.equal([
      ["stored-key-work", "http://127.0.0.1:2"],
    ]);
    const journal = JSON.stringify(await chat.events());
    expect(journal)
      .to.include('"work/big"')
      .and.not.match(/stored-key|127\.0\.0\.1/);
  });

  const box = { provider: "one", endpoint: "http://127.0.0.1:2" };
  const unnamed = (profiles: object) => open({ home: scratchHome({ "config.json": JSON.stringify({ profiles }) }) });

  it("with a credential of its own is chosen as a provider is", async () => {
    const { chat, store, model } = await unnamed({ box });
    expect(await model()).to.equal("demo/offline");
    await store("box", "stored-key-box");
    expect(await model()).to.equal("box/big");
    setVariables({ TWO_KEY: "made-up-key-two" });
    expect(await model()).to.equal("box/big");
    await store("two", "stored-key-two");
    expect((await chat.say("hi")).error).to.match(/credential for two and box; choose/);
  });

  it("is no rival to the provider whose credential it borrows", async () => {
    const { store, model } = await unnamed({
      shares: { provider: "one" },
      names: { ...box, credential: "one" },
      reads: { ...box, credential: "env:ONE_KEY" },
    });
    await store("one", "stored-key-one");
    expect(await model()).to.equal("one/big");
    setVariables({ ONE_KEY: "made-up-key-one" });
    expect(await model()).to.equal("one/big");
  });

  it("keeps its name when that is also its placeholder key, and keeps a chat that it has answered in", async () => {
    const profiles = { "lm-studio": { provider: "one", endpoint: "http://127.0.0.1:2" } };
    const { chat, store, model } = await open({ home: scratchHome({ "config.json": JSON.stringify({ profiles }) }) });
    await store("lm-studio", "lm-studio");
    await chat.client.set({ model: "lm-studio/qwen" });
    expect((await chat.say("hi")).text).to.equal("one");
    await chat.client.set({ model: null });
    expect(await model()).to.equal("lm-studio/big");
  });

  it("takes its key from the variable or the login that it names", async () => {
    setVariables({ WORK_KEY: "made-up-work-key" });
    const profiles = {
      work: { provider: "one", credential: "env:WORK_KEY" },
      other: { provider: "one", credential: "two", model: "m" },
    };
    const { chat, accounts, store } = await open({ home: home(profiles) });
    await store("two", "stored-key-two");
    await chat.say("made-up-work-key");
    await chat.client.set({ model: "other" });
    await chat.say("hi");
    expect(accounts.map(({ key }) => key)).to.deep.equal(["made-up-work-key", "stored-key-two"]);
    expect(JSON.stringify(await chat.events()))
      .to.include('"other/m"')
      .and.not.include("made-up-work-key");
  });
});

describe("a reasoning level", () => {
  it("becomes the nearest that the model has, and only off turns it off", () => {
    const cases: [Reasoning, Reasoning[], Reasoning | undefined][] = [
      ["max", ["low", "high"], "high"],
      ["medium", ["high", "low"], "low"],
      ["off", ["low", "high"], "low"],
      ["off", ["off", "high"], "off"],
      ["minimal", ["off", "high"], "high"],
      ["high", [], undefined],
    ];
    expect(cases.map(([level, accepted]) => nearestLevel(level, accepted))).to.deep.equal(cases.map((each) => each[2]));
  });
});

describe("a wait before the next attempt", () => {
  it("is shown, and a cancel ends it", async () => {
    const chat = await openChat();
    chat.model.will(Object.assign(failure("passing", "Busy."), { retryAfterMs: 100_000 }));
    const waiting = latch();
    chat.client.subscribe((each) => each.type === "activity" && each.activity.doing === "retrying" && waiting.open());
    const result = chat.say("hi");
    await waiting.opened;
    await chat.client.cancel();
    expect((await result).outcome).to.equal("cancelled");
    expect(chat.model.requests).to.have.length(1);
  });
});
