import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect } from "chai";
import type { Mode } from "../../../core/index.ts";
import delegate from "../../../plugins/tools/delegate.ts";
import planning from "../../../plugins/tools/planning/index.ts";
import { parse, print } from "../../../plugins/tools/planning/record.ts";
import type { ChatOptions } from "../../support/chat.ts";
import { TestEditor } from "../../support/editor.ts";
import { scratchHome, until } from "../../support/scratch.ts";
import { call, textOf } from "../../support/scripted.ts";
import { openTools } from "./open-tools.ts";

const PLAN = { goal: "Tidy up", steps: [{ text: "Split the parser" }, { text: "Test it" }] };

async function open(options: ChatOptions = {}) {
  const chat = await openTools(
    {},
    { flags: { mode: "plan" }, attended: true, plugins: { planning, delegate }, ...options },
  );
  const answer = async (at: number, text?: string) => {
    const { id, choices } = await chat.question();
    await chat.client.answer({ question: id, choice: choices.at(at)!, text });
    return choices;
  };
  const progress = async () => (await chat.client.query({ name: "progress" })).result;
  return { ...chat, answer, progress, mode: async () => (await chat.client.status()).settings.mode };
}

describe("a plan", () => {
  it("is sent back, edited and accepted, and the work starts in the same turn", async () => {
    const { model, say, answer, question, cwd, client, messages, progress } = await open();
    model.will(call("plan", PLAN), call("plan", PLAN), call("write", { path: "a", content: "" }), "Done.");
    const turn = say("plan it");
    await answer(-1, "smaller steps");
    await answer(-2, "Tidy up\n- Split the lexer\n  but keep its names\n");
    expect((await question()).detail!.text).to.equal("Tidy up\n[ ] 1. Split the lexer but keep its names");
    expect((await answer(0))[0]).to.equal("Accept, and work in review mode");
    await turn;
    const [back, accepted] = (await messages()).filter(({ result }) => result).map(({ text }) => text);
    expect(back).to.include("sends the plan back: smaller steps");
    expect(accepted).to.include("Split the lexer but keep its names").and.include("accepted");
    expect(existsSync(join(cwd, "a"))).to.equal(true);
    expect((await client.status()).saved).to.eql({});
    expect(await progress()).to.equal("Plan 0/1: Split the lexer but keep its names");
  });

  const WAYS_IN: [string, { flag?: Mode; config?: Mode; set?: Mode[] }, Mode][] = [
    ["--mode plan over a configured mode", { flag: "plan", config: "approve" }, "approve"],
    ["/mode plan after a flag", { flag: "approve", config: "auto", set: ["plan"] }, "approve"],
    ["/mode plan twice after /mode approve", { config: "auto", set: ["approve", "plan", "plan"] }, "approve"],
    ["/mode plan after --mode auto", { flag: "auto", set: ["plan"] }, "review"],
    ["/mode plan after /mode auto", { set: ["auto", "plan"] }, "auto"],
    ["a configured plan mode", { config: "plan" }, "approve"],
  ];
  for (const [name, { flag, config = "review", set = [] }, after] of WAYS_IN) {
    it(`leads from ${name} to ${after}`, async () => {
      const home = scratchHome({ "config.json": JSON.stringify({ mode: config }) });
      const { client, ok, answer, mode } = await open({ home, flags: flag ? { mode: flag } : {} });
      for (const each of set) await client.set({ mode: each });
      await Promise.all([ok("plan", PLAN), answer(0)]);
      expect(await mode()).to.equal(after);
    });
  }

  it("waits when nobody is there, stays in the context, and is accepted or dropped by a command", async () => {
    const { ok, say, model, client, mode, progress } = await open({ attended: false });
    expect(await ok("plan", PLAN)).to.include("nobody is there");
    expect(await mode()).to.equal("plan");
    await say("and?");
    expect(textOf(model.last)).to.include(`Proposed plan, not accepted:\n${print(PLAN)}`);
    await client.command({ name: "plan", args: "accept" });
    await client.idle();
    expect(await mode()).to.equal("review");
    expect(textOf(model.last))
      .to.include(`Unfinished plan:\n${print(PLAN)}`)
      .and.include("I accept the plan");
    await client.command({ name: "plan", args: "drop" });
    await say("next");
    expect(textOf(model.last)).to.include("The plan was dropped.");
    expect(await progress()).to.equal(null);
  });

  it("of a child or for an outsider asks nobody, and changes no mode", async () => {
    const { model, say, client, events, mode } = await open();
    model.will(call("delegate", { task: "look" }), call("plan", PLAN), "child done", "done", call("plan", PLAN));
    await say("go");
    await client.result(await client.submit({ text: "plan it", outsider: true }));
    expect([await events("question"), await mode()]).to.eql([[], "plan"]);
  });

  it("is not accepted by an editor that takes the first option", async () => {
    const chat = await open({ flags: {}, attended: false });
    await chat.client.set({ mode: "plan" });
    const editor = await TestEditor.of(chat);
    const thread = await editor.open();
    for (const [at, mode] of [
      [0, "plan"],
      [1, "review"],
    ] as const) {
      chat.model.will(call("plan", PLAN), "ok");
      const answered = editor.prompt(thread, "plan it");
      const request = await editor.nextRequest();
      expect(request.options.map(({ name }) => name)).not.to.include("Edit it");
      request.choose(request.options[at]!.optionId);
      await answered;
      expect(await chat.mode()).to.equal(mode);
    }
  });

  it("goes back with /rewind", async () => {
    const { ok, client, progress } = await open({ flags: { mode: "auto" } });
    await ok("plan", PLAN);
    await ok("plan", { steps: [{ text: "Start over" }] });
    await client.command({ name: "rewind-to", args: "4" });
    await until(async () => (await progress()) === "Plan 0/2: Split the parser");
    await client.command({ name: "rewind-to", args: "0" });
    await until(async () => (await progress()) === null);
  });

  it("is read back from an editor in any usual form of list", () => {
    const plan = { ...PLAN, steps: [{ text: "a", status: "done" as const }, { text: "2 b" }] };
    for (const text of [print(plan), "Tidy\r\nup\r\n\r\n- [X] a\r\n* 2 b", "Tidy up\n1) [x] a\n2. 2 b"]) {
      expect(parse(text)).to.eql(plan);
    }
    expect(parse("one\ntwo")).to.eql({ steps: [{ text: "one" }, { text: "two" }] });
  });
});
