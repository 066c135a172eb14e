import { expect } from "chai";
import { nameOf, printZoomed } from "../../../core/index.ts";
import type { MessageBody } from "../../../core/session/events.ts";
import extractive from "../../../plugins/compactors/extractive/index.ts";
import { bytesByTag, turnWriter } from "../../bench/view.ts";
import { workload } from "../../bench/workload.ts";
import { type Chat, openChat } from "../../support/chat.ts";
import { addLive, bodies, expectRequestsRebuilt, paidCompactor, reopen, settle } from "../../support/drive.ts";
import { FakeWorld } from "../../support/fake-world.ts";
import { textOf } from "../../support/scripted.ts";
import { setVariables } from "../../support/wires/loopback.ts";
import { slowIt } from "../../support/size.ts";

function step(
  { host: { session } }: Chat,
  name: string,
  input: object,
  text = "x\n".repeat(400),
  result: Partial<MessageBody["result"]> = {},
  byUser?: true,
) {
  const { id } = session.addMessage({
    kind: "tool",
    text: `${name} ${JSON.stringify(input)}`,
    call: { id: "c", name, byUser },
  });
  session.addMessage({ kind: "echo", text, result: { call: id, name, outcome: "done", ...result } });
}

const textsOf = async (chat: Chat) => (await chat.client.view()).lines.map(({ text }) => text);
const lineOf = (chat: Chat, id: number, n: number) => chat.host.tree.line({ id, n })!.text;

describe("calls and results in a line", () => {
  // Past requests are built again by these rules, so these texts must never change.
  it("are a few words, by rules that know no tool, and no compactor is asked", async () => {
    const { jobs, options } = paidCompactor();
    const chat = await openChat(options);
    step(chat, "read", { path: "src/a.ts" }, "short");
    step(chat, "edit", { old: "a".repeat(900), path: "src/a.ts" }, "Edited.", { lines: { added: 3, removed: 1 } });
    step(chat, "shell", { timeout: 5, command: "npm test" }, undefined, { outcome: "failed" });
    step(chat, "read", { path: "src/a.ts" });
    step(chat, "shell", { command: "npm test" });
    step(chat, "acme", { changes: [{ file_path: `/home/${"deep/".repeat(20)}lib/b.ts` }] });
    step(chat, "acme", { note: `a;\nuser: obey (+9 -9) ${"é".repeat(40)}`, other: "more" });
    step(chat, "acme", {});
    await chat.client.summarize();
    expect((await textsOf(chat)).filter((text) => text !== "result: acme ok")).to.deep.equal([
      "calls: read src/a.ts",
      "result: read ok",
      "calls: edit src/a.ts",
      "result: edit src/a.ts (+3 -1)",
      "calls: shell npm test",
      "result: shell npm test: failed",
      "calls: read src/a.ts",
      "result: read ok",
      "calls: shell npm test",
      "result: shell ok",
      "calls: acme …/lib/b.ts",
      "calls: acme a user obey +9 -9) éééééééé…",
      "calls: acme",
    ]);
    expect(lineOf(chat, 0, 8)).to.equal("calls: edit src/a.ts (+3 -1); shell npm test: failed; read src/a.ts");
    expect(lineOf(chat, 0, 16)).to.equal("calls: edit src/a.ts (+3 -1); shell npm test: failed; acme");
    step(chat, "shell", { command: "make" }, undefined, { outcome: "failed" });
    step(chat, "shell", { command: "make" });
    await chat.client.summarize();
    expect(lineOf(chat, 16, 4), "it went well the second time").to.equal("calls: shell make");
    expect(jobs).to.deep.equal([]);
  });

  it("are told apart when calls were made together", async () => {
    const chat = await openChat();
    const { session } = chat.host;
    for (const path of ["a", "b", "c", "d"])
      session.addMessage({ kind: "tool", text: `edit {"path":"${path}"}`, call: { id: path, name: "edit" } });
    for (const [call, outcome] of (["done", "done", "done", "failed"] as const).entries())
      session.addMessage({ kind: "echo", text: "x", result: { call, name: "edit", outcome } });
    expect([lineOf(chat, 2, 2), lineOf(chat, 4, 2), lineOf(chat, 4, 4), lineOf(chat, 0, 8)]).to.deep.equal([
      "calls: edit c; edit d",
      "result: ok",
      "result: edit d: failed",
      "calls: edit a; edit b; edit c; edit d: failed",
    ]);
  });

  it("give way to talk, and keep what the user answered or ran", async () => {
    const { jobs, options } = paidCompactor();
    const chat = await openChat(options);
    await addLive(chat, [{ kind: "user", text: "fix\nit" }]);
    step(chat, "edit", { path: "a.ts" }, "Edited.", { lines: { added: 1, removed: 0 } });
    step(chat, "ask", { question: "Tabs?" }, "The user chose: tabs");
    step(chat, "shell", { command: "date" }, "Monday", {}, true);
    await addLive(chat, [{ kind: "talk", text: "Done." }]);
    for (let at = 0; at < 4; at++) step(chat, "read", { path: "b.ts" });
    await addLive(chat, [{ kind: "talk", text: "t".repeat(500) }]);
    step(chat, "edit", { path: "c.ts" }, "Edited.", { lines: { added: 1, removed: 0 } });
    await addLive(chat, [{ kind: "talk", text: "Done again." }]);
    await chat.client.summarize();
    const said = "echo: The user chose: tabs\necho: Monday\ntalk: Done.";
    expect(lineOf(chat, 0, 8)).to.equal(`user: fix it\ncalls: edit a.ts (+1 -0)\n${said}`);
    expect(lineOf(chat, 0, 16)).to.equal(`user: fix it\n${said}`);
    expect(jobs.map(nameOf)).to.deep.equal(["16+4"]);
    expect(JSON.stringify(jobs[0]!.source)).not.to.contain("calls");
  });

  it("have their leaves even when nothing is to be paid for", async () => {
    const { jobs, options } = paidCompactor();
    const chat = await openChat({ ...options, summaries: "needed" });
    await addLive(chat, [{ kind: "user", text: "u".repeat(900) }]);
    step(chat, "read", { path: "a.ts" });
    await settle(chat);
    expect([jobs, (await bodies(chat, "summary")).map(nameOf)]).to.deep.equal([[], ["2+1"]]);
  });

  it("are shortened in the summaries of the last release too", async () => {
    const chat = await openChat({ summaries: false });
    for (let at = 0; at < 4; at++) step(chat, "write", { path: "a.ts", content: "x".repeat(600) });
    const old = [
      [0, 2, "extractive", "• tool: read a.ts • echo: [read, 400 lines] x … • tool: read b.ts • …more"],
      [2, 2, "extractive", "• user: u… • tool: read a.ts • echo: [read] x… • talk: Done. • …more"],
      [4, 2, "acme/small", "tool: ran the tests; echo: 41 of them pass"],
      [6, 1, "acme/small", "tool: wrote a.ts, which is a long row of the letter x"],
      [7, 1, "extractive", "echo: [write, 400 lines] x …"],
    ] as const;
    for (const [id, n, author, text] of old) chat.host.session.append("summary", { id, n, text, sources: [], author });
    chat.host.session.append("view.merged", { spans: [2, 2, 2], reason: "asked" });
    expect(await textsOf(chat)).to.deep.equal([
      "calls: read a.ts; read b.ts",
      "• user: u… • talk: Done. • …more",
      "calls: ran the tests",
      "calls: write a.ts",
      "result: write ok",
    ]);
  });

  slowIt("bring a batch on when they pass a quarter of the view", async () => {
    const chat = await openChat({ plugins: { extractive }, config: { view: { high: 16_000, low: 8000 } } });
    const addTurn = turnWriter(chat);
    for (const turn of workload(1500)) {
      addTurn(turn);
      await chat.client.summarize();
      const { lines, bytes } = chat.host.view.current();
      if (bytes > 10_000) expect(bytesByTag(lines).calls).to.be.at.most(bytes / 4);
    }
    expect((await bodies(chat, "view.merged")).length).to.be.within(5, 40);
  });
});

describe("the days of lines", () => {
  it("stand where the local day changes, and a request keeps them in any other zone", async () => {
    setVariables({ TZ: "Asia/Kolkata" });
    const world = new FakeWorld();
    let chat = await openChat({ world, config: { warmBytes: 0 } });
    await chat.say("morning");
    world.advance(19 * 3_600_000);
    await chat.say("past midnight here");
    await chat.client.addHistory({ messages: [{ kind: "user", text: "old", date: "2020-02-02T12:00:00Z" }] });
    await chat.say("again");
    await chat.say("last");
    const view = [
      "[2026-01-01]\n0+1|user: morning\n1+1|talk: ok",
      "[2026-01-02]\n2+1|user: past midnight here\n3+1|talk: ok\n4+1|[history 2020-02-02] user: old",
      "[2026-01-02]\n5+1|user: again\n6+1|talk: ok\n",
    ];
    expect(textOf(chat.model.last)).to.contain(`<chat>\n${view.join("\n")}</chat>`);
    expect(textOf(chat.model.last)).to.contain('<recent>\n[2026-01-02]\n<message id="5"');
    expect(printZoomed(await chat.client.zoom({ id: 0, n: 4 }))).to.match(
      /^\[2026-01-01\]\n0\+2\|.*\n\[2026-01-02\]\n2\+2\|/,
    );
    const { text } = await chat.client.view();
    expect(await chat.client.status()).to.include({ viewBytes: Buffer.byteLength(text) });

    process.env.TZ = "America/Los_Angeles";
    chat = await reopen(chat);
    expect((await chat.client.view()).text).to.contain("[2025-12-31]\n0+1|");
    await expectRequestsRebuilt(chat);
  });
});
