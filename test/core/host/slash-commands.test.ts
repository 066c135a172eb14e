import { expect } from "chai";
import type { Plugin } from "../../../core/index.ts";
import { openChat } from "../../support/chat.ts";
import { call } from "../../support/scripted.ts";

describe("a prompt command", () => {
  it("sends its text as expanded: nothing of it is typed, a reviewer sees only the line, and its mentions are text", async () => {
    let reviewed: unknown;
    const plugin: Plugin = (annal) => {
      const expand = (args: string) => `Do ${args} to @theirs.`;
      annal.command({ name: "taken", description: "Registered", run: () => "registered" });
      annal.on("commands", ({ wanted }) => [
        { name: "taken", description: "", expand },
        { name: "plain", description: "", expand },
        ...(wanted === "late" ? [{ name: "late", description: "", mentions: true, expand }] : []),
      ]);
      annal.mention({ name: "any", expand: (word) => ({ text: word }) });
      annal.tool({ name: "act", description: "Acts", input: { type: "object" }, run: () => "done" });
      annal.reviewer({
        name: "mine",
        review(_call, { words, typedInTurn }) {
          reviewed = [words, typedInTurn().flatMap(({ typed }) => typed)];
          return { approve: true, reason: "fine" };
        },
      });
    };
    const chat = await openChat({ plugins: { plugin }, flags: { mode: "review" }, config: { reviewer: "mine" } });
    async function enter(name: string, args: string) {
      await chat.client.command({ name, args });
      await chat.client.idle();
      const { text, mentions = [] } = (await chat.messages()).findLast(({ kind }) => kind === "user")!;
      return [text, ...mentions.map((each) => each.name)];
    }
    expect((await chat.client.commands()).map(({ name }) => name)).to.eql(["taken", "plain"]);
    expect(await chat.client.command({ name: "taken", args: "" })).to.eql({ text: "registered" });

    chat.model.will(call("act"));
    expect(await enter("plain", "@mine")).to.eql(["/plain @mine\n\nDo @mine to @theirs.", "mine"]);
    expect(reviewed).to.eql([["/plain @mine"], []]);
    expect((await chat.events("input.queued"))[0].body.expandedFrom).to.equal("/plain @mine");
    expect(await enter("late", "it")).to.eql(["/late it\n\nDo it to @theirs.", "theirs"]);
  });
});
