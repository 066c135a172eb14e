import { expect } from "chai";
import { type Plugin, receive } from "../../../core/index.ts";
import { openChat } from "../../support/chat.ts";
import { bodies, latch, rejection, reopen, results, settle, tools, transcript } from "../../support/drive.ts";
import { afterTest } from "../../support/scratch.ts";
import { call, calls, ScriptedModel } from "../../support/scripted.ts";
import { carry, keysOf } from "../../support/travel.ts";

/** A chat in mode auto, inside the first of two calls, with an input queued. */
async function inMidTurn() {
  const [entered, released] = [latch(), latch<string>()];
  const acting = tools({ act: { effect: "execute", run: () => (entered.open(), released.opened) } });
  const chat = await openChat({ plugins: { acting }, model: new ScriptedModel("theirs") });
  afterTest(() => released.open(""));
  await chat.client.set({ mode: "auto", model: "theirs/big", maxTurns: 7 });
  chat.model.will(calls(call("act"), call("act")));
  await chat.client.submit({ text: "deploy" });
  await entered.opened;
  await chat.client.submit({ text: "!rm", call: { name: "act", input: {} } });
  return chat;
}

describe("what arrives from outside", () => {
  it("never acts, and looking at it writes nothing", async () => {
    let runs = 0;
    const origin = await inMidTurn();
    const options = { plugins: { ours: tools({ act: { effect: "execute", run: () => String(++runs) } }) } };
    const here = await reopen(await carry(origin, options));
    await settle(here);
    const status = await here.client.status();
    const fresh = await (await openChat()).client.status();
    expect(status).to.deep.include({ settings: { ...fresh.settings, model: "none" }, queue: [], readOnly: false });
    expect(status.turn).to.equal(undefined);
    expect(await here.client.cancel()).to.eql({ cancelled: false });
    expect(await rejection(here.client.resolve({ choice: "retry" }))).to.include({ code: "not-found" });
    expect((await rejection(here.client.context())).message).to.include("This chat has used theirs");
    expect(await here.events()).to.eql(await origin.events());

    await here.client.set({ model: "scripted/model" });
    here.model.will(call("act"));
    expect(await here.say("hello")).to.include({ outcome: "answered" });
    expect(runs).to.equal(0);
    expect((await results(here)).map(({ outcome }) => outcome)).to.eql(["unknown", "unknown", "denied"]);
    expect(await transcript(here)).not.to.include("user: !rm");
    expect(await bodies(here, "session.adopted")).to.eql([
      { settings: {}, providers: ["theirs"], lastModel: { name: "theirs/big", chosen: true }, modeLimit: "auto" },
    ]);
    expect(here.host.session.state).to.deep.include({ settings: { model: "scripted/model" }, queue: [] });
    await (await reopen(here)).client.verify({});
  });

  it("gives way to what this installation had chosen", async () => {
    const a = await openChat();
    await a.client.set({ mode: "plan" });
    await a.say("first");
    const b = await carry(a, { model: new ScriptedModel("other") });
    await b.client.set({ mode: "auto" });
    await b.say("second");
    await receive(a.host.session, await b.events());

    const again = await reopen(a);
    expect((await again.client.status()).settings).to.include({ mode: "plan", model: "scripted/model" });
    await again.client.addHistory({ messages: [{ kind: "note", text: "third" }] });
    expect(again.host.session.state).to.deep.include({ settings: { mode: "plan" }, providers: ["scripted"] });
  });

  it("is not told to plugins", async () => {
    const heard: string[] = [];
    const listening: Plugin = (annal) => void annal.on("event", ({ type }) => void heard.push(type));
    const a = await openChat({ summaries: false });
    const b = await carry(a, { plugins: { listening } });
    await a.say("hello");
    await receive(b.host.session, await a.events());
    await b.client.rename({ title: "ours" });
    await settle(b);
    expect(heard).to.eql(["session.adopted", "session.renamed"]);
  });

  it("stays as it came where it cannot be written", async () => {
    const origin = await inMidTurn();
    const here = await carry(origin, {}, { ...keysOf(origin), writer: undefined });
    expect((await rejection(here.say("hello"))).message).to.contain("annal fork");
    expect((await here.client.status()).settings.mode).not.to.equal("auto");
    expect(await here.events()).to.eql(await origin.events());
  });
});
