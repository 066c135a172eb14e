import { expect } from "chai";
import { Home, type Plugin } from "../../../core/index.ts";
import { openChat } from "../../support/chat.ts";
import { scratch, until } from "../../support/scratch.ts";
import { call } from "../../support/scripted.ts";

const change: Plugin = (annal) => {
  const run = () => ({ text: "changed", diff: "@@ -1 +1,2 @@\n-a\n+b\n+c\n" });
  annal.tool({ name: "change", description: "Changes.", input: { type: "object" }, effect: "edit", run });
};

describe("a session's overview", () => {
  it("is listed with no journal open, and adds up over openings", async () => {
    const cwd = scratch({ ".git/HEAD": "ref: refs/heads/fix/retry\n" });
    let chat = await openChat({ cwd, plugins: { change }, attended: true, flags: { mode: "approve" } });
    const listed = () => new Home(chat.home).list()[0]!.overview;
    const usage = { input: 1, output: 1, cacheRead: 0, cacheWrite: 0, cost: 0.25 };
    for (const text of ["Fix the retry loop\nand more", "again"]) {
      chat.model.will({ ...call("change"), usage });
      const ended = chat.say(text);
      const { id } = await chat.question();
      await until(() => listed()?.state === "waiting");
      await chat.client.answer({ question: id, choice: "yes" });
      await ended;
      await chat.client.close();
      chat = await openChat(chat.options);
    }
    expect(listed()).to.include({
      opening: "Fix the retry loop",
      branch: "fix/retry",
      state: "answered",
      added: 4,
      removed: 2,
    });
    expect(listed()!.spent!.cost).to.equal(0.5);
  });

  it("shows a turn that was left open as suspended", async () => {
    const chat = await openChat({ plugins: { change }, attended: true, flags: { mode: "approve" } });
    chat.model.will(call("change"));
    await chat.client.submit({ text: "change it" });
    await chat.question();
    await chat.client.close();
    expect(new Home(chat.home).list()[0]!.overview!.state).to.equal("suspended");
  });
});
