import { expect } from "chai";
import { connect, parseSetting } from "../../../core/index.ts";
import { type Chat, openChat } from "../../support/chat.ts";
import { addNotes, rejection, reopen, times, tools } from "../../support/drive.ts";
import { scratch, scratchHome } from "../../support/scratch.ts";
import { call, textOf } from "../../support/scripted.ts";

const settingsOf = async (chat: Chat) => (await chat.client.status()).settings;

describe("the client boundary", () => {
  it("passes only what survives a JSON round trip", async () => {
    const chat = await openChat({ plugins: { tools: tools({ act: { effect: "execute" } }) }, attended: true });
    const { client } = chat;
    chat.model.will({ ...call("act"), replay: new Map() }, "long ".repeat(200));
    const input = await client.submit({ text: "hello" });
    const { id: question } = await chat.question();
    const passed: unknown[] = [input, await client.status(), await client.withdraw(input)];
    await client.answer({ question, choice: "yes" });
    passed.push(await client.result(input), await client.compact(), await client.cancel(), await client.verify({}));
    for (const query of ["status", "view", "context", "instructions", "tools", "plugins", "commands"] as const) {
      passed.push(await client[query]());
    }
    passed.push(await client.zoom({ id: 0, n: 4 }), await client.zoom({ id: 2, n: 1 }), await chat.messages());
    passed.push(await chat.events(), await client.request((await chat.events("request"))[1]), ...chat.notifications);
    for (const value of passed) expect(value).to.deep.equal(JSON.parse(JSON.stringify(value)));
  });

  it("shares no object with the host", async () => {
    const chat = await openChat({ config: { warmBytes: 0 } });
    await chat.say("hello");
    (await chat.client.view()).lines[0]!.text = "scribbled";
    (await chat.client.status()).usage.agent.input = 99;
    await chat.say("again");
    expect(textOf(chat.model.last)).to.contain("0+1|user: hello");
    expect((await chat.client.status()).usage.agent.input).to.equal(0);
  });

  it("ends a page after about a megabyte", async () => {
    const chat = await openChat({ summaries: false, visibility: "public" });
    await addNotes(chat, times(5, 400_000));
    expect(await chat.client.messages({ from: 0, limit: 100 })).to.have.length(3);
    expect((await chat.messages()).map(({ id }) => id)).to.deep.equal([0, 1, 2, 3, 4]);
  });

  it("runs each input with its own client's directory and flags, until the last client closes", async () => {
    const chat = await openChat({ plugins: { tools: tools({ where: (_, { cwd, mode }) => `${cwd} ${mode}` }) } });
    const cwd = scratch();
    const other = connect(chat.host, { cwd, flags: { mode: "plan" }, attended: false });
    chat.model.will(call("where"));
    await other.result(await other.submit({ text: "hello" }));
    await other.close();
    expect((await chat.messages())[2]!.text).to.equal(`${cwd} plan`);
    expect(await chat.say("still open")).to.include({ outcome: "answered" });
  });

  it("refuses a whole import if one message is wrong", async () => {
    const chat = await openChat();
    const good = { kind: "note" as const, text: "fine", date: "2020-01-01T00:00:00Z" };
    for (const wrong of [{ kind: "poem" }, { date: "last week" }, { date: 5 }]) {
      const messages: any = [good, { ...good, ...wrong }];
      expect(await rejection(chat.client.addHistory({ messages }))).to.include({ code: "input" });
    }
    await chat.client.addHistory({ messages: [good] });
    expect(await chat.messages()).to.deep.equal([{ ...good, id: 0, seq: 1, imported: true }]);
  });
});

describe("settings", () => {
  it("come from the flags, then the session, then the configuration, then the defaults", async () => {
    const home = scratchHome({ "config.json": JSON.stringify({ mode: "plan", maxTurns: 7, reasoning: "low" }) });
    let chat = await openChat({ home });
    await chat.client.set({ mode: "approve", maxTurns: 8, compactorReasoning: "high" });
    chat = await reopen(chat, { flags: { mode: "auto" } });
    expect(await settingsOf(chat)).to.include({
      mode: "auto",
      maxTurns: 8,
      reasoning: "low",
      compactorReasoning: "high",
    });
    await chat.say("hello");
    expect(chat.model.last).to.include({ model: "model", reasoning: "low" });
    chat = await reopen(chat, { flags: {} });
    expect(await settingsOf(chat)).to.include({ mode: "approve" });
    await chat.client.set(parseSetting("mode", "default"));
    expect(await settingsOf(chat)).to.include({ mode: "plan" });
  });

  it("set in the chat outweigh that launch's flag", async () => {
    const chat = await openChat({ flags: { mode: "auto" } });
    await chat.client.set({ mode: "plan" });
    expect(await settingsOf(chat)).to.include({ mode: "plan" });
  });

  it("are checked before they are journaled", async () => {
    const chat = await openChat();
    const wrong: any[] = [
      { mode: "wild" },
      { maxTurns: 0 },
      { reasoning: 3 },
      { colour: "red" },
      { model: "x/y" },
      { compactor: "z" },
    ];
    for (const change of wrong) expect(await rejection(chat.client.set(change))).to.include({ code: "usage" });
    expect(await chat.events("settings")).to.deep.equal([]);
  });
});
