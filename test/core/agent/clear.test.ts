import { expect } from "chai";
import type { Plugin } from "../../../core/index.ts";
import { openChat } from "../../support/chat.ts";
import { textOf } from "../../support/scripted.ts";

describe("clearing a chat", () => {
  it("ends the warm context, the recent talk and its recall, and loses no message", async () => {
    const mayRecall: boolean[] = [];
    const watcher: Plugin = (annal) => void annal.on("context", ({ isInSight }) => void mayRecall.push(!isInSight(0)));
    let chat = await openChat({ plugins: { watcher } });
    await chat.say(`Try the wrong way. ${"And so on. ".repeat(60)} ITS END`);
    await chat.say("go on");
    expect(textOf(chat.model.last)).to.include("ITS END");
    await chat.client.clear();
    await chat.client.clear();
    await chat.client.close();

    chat = await openChat(chat.options);
    await chat.say("something else");
    expect(chat.model.last.entries).to.have.length(1);
    expect(textOf(chat.model.last)).to.include("The user cleared the chat").and.include("Try the wrong way");
    expect(textOf(chat.model.last)).not.to.include("ITS END");
    expect(mayRecall.at(-1)).to.equal(false);
    expect((await chat.messages()).map(({ kind }) => kind).join()).to.equal("user,talk,user,talk,note,user,talk");
    for (const { seq } of await chat.events("request")) await chat.client.request({ seq });
    await chat.client.verify({});
  });

  it("is refused during a turn", async () => {
    const chat = await openChat();
    chat.model.will(() => chat.client.clear().then(() => "cleared", String));
    expect((await chat.say("hello")).text).to.include("A turn is running");
  });
});
