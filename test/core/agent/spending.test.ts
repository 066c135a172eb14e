import { expect } from "chai";
import { loadSetup, trustProject } from "../../../bin/services/setup/load.ts";
import { Home, parseSetting, type Plugin } from "../../../core/index.ts";
import delegate from "../../../plugins/tools/delegate.ts";
import { openChat } from "../../support/chat.ts";
import { scratch, scratchHome } from "../../support/scratch.ts";
import { call } from "../../support/scripted.ts";

const usage = (cost?: number) => ({ input: 10, output: 10, cacheRead: 0, cacheWrite: 0, cost });
const step = (cost?: number) => () => ({ ...call("look"), usage: usage(cost) });
const look: Plugin = (annal) => {
  annal.tool({ name: "look", description: "Looks.", input: { type: "object" }, effect: "read", run: () => "seen" });
};
const plugins = { look, delegate };

describe("the spending cap", () => {
  it("asks each time that it is spent, and sends nothing meanwhile", async () => {
    const chat = await openChat({ plugins, attended: true });
    chat.model.will({ text: "costly", usage: usage(50) }).otherwise = step(0.4);
    await chat.say("before the cap");
    await chat.client.set({ maxCost: 1 });
    const ended = chat.say("work");
    const first = await chat.question();
    expect(first).to.include({ title: "$1.20 is spent, and the cap is $1.00.", grants: true });
    expect(chat.model.requests).to.have.length(4);
    await chat.client.answer({ question: first.id, choice: "Go on for another $1.00" });
    const second = await chat.question();
    expect(chat.model.requests).to.have.length(7);
    await chat.client.answer({ question: second.id, choice: "Stop" });
    expect(await ended).to.include({ outcome: "cancelled" });
    expect(chat.model.requests).to.have.length(7);
  });

  it("stops unattended work, also after a new opening, until it is set again", async () => {
    let chat = await openChat({ plugins });
    chat.model.otherwise = step(0.6);
    await chat.client.set({ maxCost: 1 });
    expect(await chat.say("work")).to.include({ outcome: "failed", atCap: true });
    await chat.client.close();
    chat = await openChat(chat.options);
    expect((await chat.say("more")).error).to.include("Stopped at the spending cap. $1.20 is spent");
    expect(chat.model.requests).to.have.length(2);
    await chat.client.set({ maxCost: 1 });
    chat.model.will("done");
    expect(await chat.say("more")).to.include({ outcome: "answered" });
  });

  it("counts a flag's cap from its launch, over all its turns", async () => {
    let chat = await openChat({ plugins, flags: { maxCost: 1 } });
    chat.model.otherwise = { text: "ok", usage: usage(0.6) };
    const outcomes = async () => [await chat.say("1"), await chat.say("2"), await chat.say("3")].map((r) => r.outcome);
    expect(await outcomes()).to.eql(["answered", "answered", "failed"]);
    await chat.client.close();
    chat = await openChat(chat.options);
    expect(await outcomes()).to.eql(["answered", "answered", "failed"]);
  });

  it("holds children to one cap, with one question", async () => {
    const chat = await openChat({ plugins, attended: true, flags: { maxCost: 1, mode: "auto" } });
    chat.model.will({ ...call("delegate", { tasks: ["a", "b", "c"] }), usage: usage(0.1) }).otherwise = step(0.2);
    const ended = chat.say("work");
    const { id } = await chat.question();
    await chat.client.answer({ question: id, choice: "Stop" });
    expect(await ended).to.include({ outcome: "cancelled" });
    expect(await chat.events("question")).to.have.length(1);
    // Each child may have had one request under way.
    expect((await chat.client.status()).usage.child.cost).to.be.within(0.9, 1.5);
  });

  it("does not take an unknown price for none", async () => {
    const chat = await openChat({ plugins, flags: { maxCost: 1 } });
    chat.model.otherwise = step();
    expect((await chat.say("work")).error).to.include("price is not known");
    expect(chat.model.requests).to.have.length(1);
    await chat.client.attend({ attended: true });
    chat.model.will(step(), step(), "done");
    const ended = chat.say("again");
    const { id, choices } = await chat.question();
    await chat.client.answer({ question: id, choice: choices[0]! });
    expect(await ended).to.include({ outcome: "answered" });
  });

  it("can be lowered by a project, and not raised", async () => {
    for (const [wanted, given] of [
      [50, 5],
      [2, 2],
    ]) {
      const home = new Home(scratchHome({ "config.json": '{"maxCost": 5}' }));
      const project = scratch({ ".annalrc.json": `{"maxCost": ${wanted}}` });
      await trustProject(home, project);
      expect((await loadSetup({ home, project, builtIns: {} })).configuration().config.settings.maxCost).to.equal(
        given,
      );
    }
  });

  it("reads dollars as people write them", () => {
    for (const typed of ["0.5", "$0.50", ".5", "0.50$"])
      expect(parseSetting("max-cost", typed)).to.eql({ maxCost: 0.5 });
    for (const typed of ["0", "-1", "1,000", "five", "1e3"])
      expect(() => parseSetting("max-cost", typed)).to.throw("max-cost");
  });
});
