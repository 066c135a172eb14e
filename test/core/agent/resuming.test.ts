import { expect } from "chai";
import { failure, Home } from "../../../core/index.ts";
import { openChat } from "../../support/chat.ts";
import { rejection, results, tools } from "../../support/drive.ts";
import { scratch } from "../../support/scratch.ts";
import { call, textOf } from "../../support/scripted.ts";

/** Closes while an edit waits for approval, with a call of the user's own queued behind it. */
async function suspended() {
  const ran: string[] = [];
  const plugins = { acts: tools({ act: { effect: "edit", run: (_, { cwd }) => String(ran.push(cwd)) } }) };
  const chat = await openChat({ plugins, flags: { mode: "approve" }, attended: true });
  chat.model.will(call("act"));
  await chat.client.submit({ text: "go" });
  await chat.question();
  await chat.client.submit({ text: "!act", call: { name: "act", input: {} } });
  await chat.client.close();
  return { ran, session: chat.client.session, options: { ...chat.options, flags: {} } };
}

describe("work that is resumed", () => {
  it("asks an unanswered question again, even in a mode that would not ask", async () => {
    const { ran, options } = await suspended();
    const chat = await openChat(options);
    const question = await chat.question();
    expect(ran).to.be.empty;
    await chat.client.answer({ question: question.id, choice: "yes" });
    await chat.client.idle();
    expect(ran).to.deep.equal([chat.cwd, chat.cwd]);
  });

  it("runs in the directory and the mode that it was sent with, wherever it is resumed", async () => {
    const { ran, session, options } = await suspended();
    const cwd = scratch();
    await new Home(options.home).setCurrent(cwd, session);
    const chat = await openChat({ ...options, cwd, flags: { mode: "auto" } });
    await chat.client.answer({ question: (await chat.question()).id, choice: "yes" });
    await chat.client.idle();
    expect(ran).to.deep.equal([options.cwd, options.cwd]);
    expect(textOf(chat.model.last)).to.include("Mode: approve");
  });

  it("takes no import into its middle", async () => {
    const { options } = await suspended();
    const chat = await openChat({ ...options, summaries: false });
    const { message } = await rejection(chat.client.addHistory({ messages: [{ kind: "note", text: "a" }] }));
    expect(message).to.include("unfinished");
  });

  it("still has the task word for word after two failed turns", async () => {
    const chat = await openChat();
    const task = `${"Do this. ".repeat(100)}And lastly that.`;
    chat.model.will(failure("lasting", "No."), failure("lasting", "No."));
    for (const text of [task, "go on", "go on"]) await chat.say(text);
    expect(textOf(chat.model.last)).to.include(task);
  });
});

describe("masking", () => {
  it("runs no call that it has altered, and leaves the format's own words alone", async () => {
    const ran: unknown[] = [];
    const plugins = { acts: tools({ act: { effect: "execute", run: (input) => String(ran.push(input)) } }) };
    const chat = await openChat({ plugins, flags: { mode: "auto" } });
    chat.model.mask("answered", "made-up-secret");
    chat.model.will(call("act", { command: "echo made-up-secret" }));
    expect(await chat.say("go")).to.include({ outcome: "answered" });
    await chat.client.result(await chat.client.submit({ text: "!", call: { name: "act", input: { a: "answered!" } } }));
    expect(ran).to.be.empty;
    expect((await results(chat)).map(({ text }) => /holds a credential/.test(text))).to.deep.equal([true, true]);
  });
});
