import { expect } from "chai";
import { connect, type Launch, type Plugin } from "../../../core/index.ts";
import { type Chat, openChat } from "../../support/chat.ts";
import { afterTest, scratch, until } from "../../support/scratch.ts";
import { call } from "../../support/scripted.ts";

function join({ host, cwd }: Chat, launch: Partial<Launch>) {
  const client = connect(host, { cwd, flags: {}, attended: false, ...launch });
  afterTest(() => client.close());
  return client;
}

function withTool() {
  const ran: string[] = [];
  const plugin: Plugin = (annal) => {
    const run = async () => String(ran.push("act"));
    annal.tool({ name: "act", description: "Acts.", input: { type: "object" }, run });
    annal.compactor({ name: "other", free: true, write: () => "by the other" });
  };
  return { ran, plugins: { plugin } };
}

/** A turn that was waiting for the model when its host left. */
async function suspended(flags: Launch["flags"]) {
  const { ran, plugins } = withTool();
  const chat = await openChat({ plugins, flags });
  chat.model.steps.push(() => new Promise<string>(() => {}));
  const input = await chat.client.submit({ text: "go" });
  await until(() => chat.model.requests.length);
  await chat.client.close();
  chat.model.steps.push(call("act"));
  return { ran, input, options: chat.options };
}

describe("clients with different launches", () => {
  const others: [string, () => Partial<Launch>, number][] = [
    ["the same launch joins the running turn", () => ({ flags: { mode: "auto" } }), 1],
    ["another mode waits for its own turn", () => ({ flags: { mode: "plan" } }), 2],
    ["another model waits for its own turn", () => ({ flags: { mode: "auto", model: "scripted/other" } }), 2],
    ["another directory waits for its own turn", () => ({ flags: { mode: "auto" }, cwd: scratch() }), 2],
  ];
  for (const [title, launch, turns] of others) {
    it(`a steering message from ${title}`, async () => {
      const chat = await openChat({ plugins: withTool().plugins, flags: { mode: "auto" } });
      const other = join(chat, launch());
      chat.model.steps.push(async () => (await other.submit({ text: "also", steer: true }), call("act")));
      await chat.say("go");
      await chat.client.idle();
      expect(await chat.events("turn.ended")).to.have.length(turns);
      expect((await chat.messages()).map(({ text }) => text)).to.include("also");
    });
  }

  for (const [own, heir, runs] of [
    ["plan", "auto", false],
    ["auto", "review", false],
    [undefined, "auto", false],
    ["auto", undefined, true],
  ] as const) {
    it(`a turn with --mode ${own}, resumed in ${heir}, ${runs ? "runs" : "does not run"} a command`, async () => {
      const { ran, input, options } = await suspended({ mode: own });
      const { client } = await openChat({ ...options, flags: { mode: heir } });
      expect(await client.result(input)).to.include({ outcome: "answered" });
      expect(ran).to.have.length(Number(runs));
    });
  }

  it("a suspended turn is cancelled without being resumed", async () => {
    const { input, options } = await suspended({});
    const { client, model } = await openChat({ ...options, summaries: false });
    expect(await client.cancel({})).to.eql({ cancelled: true });
    expect(await client.result(input)).to.include({ outcome: "cancelled" });
    expect(model.requests).to.have.length(1);
    await client.verify({});
  });

  it("a second client's --compactor writes the summaries, and every client is told the one in use", async () => {
    const chat = await openChat({ plugins: withTool().plugins, flags: { compactor: "extractive" } });
    const secondary = join(chat, { flags: { compactor: "other" } });
    const inUse = () =>
      Promise.all([chat.client, secondary].map(async (each) => (await each.status()).settings.compactor));
    await secondary.result(await secondary.submit({ text: "word ".repeat(200) }));
    const [summary] = (await until(
      async () => (await chat.events("summary")).length && chat.events("summary"),
    )) as any[];
    expect(summary.body.author).to.equal("other");
    expect(await inUse()).to.eql(["other", "other"]);
    await secondary.close();
    expect((await chat.client.status()).settings.compactor).to.equal("extractive");
    await join(chat, {}).set({ compactor: "other" });
    expect((await chat.client.status()).settings.compactor).to.equal("other");
  });
});
