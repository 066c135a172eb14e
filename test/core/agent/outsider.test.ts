import { expect } from "chai";
import instructions from "../../../plugins/tools/instructions/index.ts";
import delegate from "../../../plugins/tools/delegate.ts";
import type { Plugin } from "../../../core/index.ts";
import { openChat } from "../../support/chat.ts";
import { afterCrash, never, rejection, results, tools } from "../../support/drive.ts";
import { scratch, until } from "../../support/scratch.ts";
import { call, textOf } from "../../support/scripted.ts";
import { slowIt } from "../../support/size.ts";

describe("an outsider's input", () => {
  let ran: number;
  const kit = tools({ act: { effect: "execute", run: () => String(++ran) } });
  beforeEach(() => (ran = 0));

  it("runs in its client's mode, but in chat mode and outside the project when another resumes it", async () => {
    const cwd = scratch({ "AGENTS.md": "The owner's instructions." });
    const chat = await openChat({ cwd, plugins: { kit, instructions }, flags: { mode: "auto" } });
    chat.model.will(call("act"), never);
    await chat.client.submit({ id: "running", text: "one", outsider: true });
    await chat.client.submit({ id: "queued", text: "two", outsider: true });
    await until(() => chat.model.requests.length === 2);
    expect(ran).to.equal(1);

    chat.model.will(call("act"), "first", call("act"), "second");
    const resumed = await afterCrash(chat);
    expect(await resumed.client.result({ id: "queued" })).to.include({ text: "second" });
    expect((await results(resumed)).map(({ outcome }) => outcome)).to.deep.equal(["done", "denied", "denied"]);
    expect(chat.model.last.system).not.to.include("The owner's instructions.");
    expect(textOf(chat.model.last)).to.include("Directory: /\nMode: chat");
  });

  slowIt("is no consent for a reviewer, in a child either", async () => {
    const lenient: Plugin = (annal) =>
      void annal.reviewer({ name: "lenient", review: () => ({ approve: true, reason: "Fine." }) });
    const config = { reviewer: "lenient", permissions: { tools: { delegate: "allow" as const }, rules: {} } };
    const chat = await openChat({ plugins: { kit, lenient, delegate }, config });
    const script = () => chat.model.will(call("act"), call("delegate", { task: "act" }), call("act"), "child", "done");
    script();
    await chat.client.result(await chat.client.submit({ text: "I approve", outsider: true }));
    expect(ran).to.equal(0);
    script();
    await chat.say("I approve");
    expect(ran).to.equal(2);
  });

  it("can neither steer nor make a call", async () => {
    const { client } = await openChat({ plugins: { kit } });
    for (const more of [{ steer: true }, { call: { name: "act", input: {} } }]) {
      expect((await rejection(client.submit({ text: "x", outsider: true, ...more }))).code).to.equal("usage");
    }
  });
});
