import { expect } from "chai";
import type { Plugin } from "../../../core/index.ts";
import { openChat } from "../../support/chat.ts";
import { results } from "../../support/drive.ts";
import { textOf } from "../../support/scripted.ts";

const deploy: Plugin = (annal) => {
  annal.tool({
    name: "deploy",
    description: "",
    input: { type: "object" },
    run: ({ to }) => `deployed to ${to as string}`,
  });
  annal.guard({
    name: "no-production",
    check: ({ input }) => (input.to === "production" ? { block: "Not there." } : undefined),
  });
};

const own = (to: string) => ({ text: `!deploy ${to}`, call: { name: "deploy", input: { to } }, steer: true });

describe("the user's own call", () => {
  it("passes a guard that answers false, and not one whose reason is empty", async () => {
    const picky = (annal) => annal.guard({ name: "picky", check: ({ input }) => ({ block: input.to === "qa" && "" }) });
    const chat = await openChat({ plugins: { deploy, picky } });
    for (const to of ["staging", "qa"]) await chat.client.result(await chat.client.submit(own(to)));
    expect((await results(chat)).map(({ outcome }) => outcome)).to.deep.equal(["done", "denied"]);
  });

  it("runs unasked in any mode with no model, and the next turn sees it", async () => {
    const chat = await openChat({ plugins: { deploy }, flags: { mode: "chat" } });
    expect(await chat.client.result(await chat.client.submit(own("staging")))).to.deep.equal({
      outcome: "answered",
      text: "deployed to staging",
    });
    expect(chat.model.requests).to.be.empty;
    await chat.say("and now?");
    expect(textOf(chat.model.last)).to.match(/<recent>.*!deploy staging.*deployed to staging.*<\/recent>/s);
  });

  it("waits for a running turn, and is still blocked by a guard", async () => {
    const chat = await openChat({ plugins: { deploy } });
    const [, second] = await Promise.all([
      chat.client.submit({ text: "hello" }),
      chat.client.submit(own("production")),
    ]);
    expect((await chat.client.result(second)).text).to.include("Not there.");
    expect((await chat.messages()).map(({ kind }) => kind)).to.deep.equal(["user", "talk", "user", "tool", "echo"]);
  });
});
