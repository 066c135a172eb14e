import { readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect } from "chai";
import { connect, Host, type Plugin } from "../../core/index.ts";
import files from "../../plugins/tools/files/index.ts";
import { type Chat, type ChatOptions, openChat } from "../support/chat.ts";
import { afterTest, scratch, until, writeFiles } from "../support/scratch.ts";
import { commitAll, git } from "../support/sandbox.ts";
import { call, ScriptedModel } from "../support/scripted.ts";
import { history } from "../support/served.ts";

const open = (options: ChatOptions = {}) =>
  openChat({ flags: { mode: "auto" }, ...options, plugins: { files, ...options.plugins } });

async function sideOf(main: Chat, { id = "", side = true } = {}) {
  const { home } = main.host;
  const launch = { cwd: main.cwd, flags: { mode: "auto" as const }, attended: false };
  const session = id ? await home.open(id) : await home.create(main.cwd, { visibility: "private", side });
  const client = connect(new Host(session, main.setup, launch), launch);
  afterTest(() => client.close());
  const notices: string[] = [];
  client.subscribe((told) => told.type === "notice" && notices.push(told.text));
  await client.start({ summaries: "eager" });
  return {
    client,
    notices,
    say: async (text: string) => client.result(await client.submit({ text })),
    events: async (type: string): Promise<any[]> =>
      (await client.events({ from: 0, limit: 1000 })).filter((event) => event.type === type),
  };
}

const seen = ({ model }: Chat) => JSON.stringify(model.last.entries);
const reportsIn = async (main: Chat) =>
  (await main.messages()).flatMap(({ kind, text }) => (kind === "work" ? text : []));

describe("a side session", () => {
  it("journals each borrowed line once, and builds every request again when the main chat is gone", async () => {
    const main = await open({ config: { warmBytes: 0 } });
    await main.say("The port is 8123.");
    const side = await sideOf(main);
    await side.say("One.");
    await side.say("Two.");
    await main.say("The host is alpha.");
    await side.say("Three.");
    expect(seen(main)).to.contain("main:0+1|user: The port is 8123.").and.contain("main:2+1|user: The host is alpha.");
    const events = await side.events("borrowed");
    expect(events).to.have.length(2);
    expect(JSON.stringify(events).match(/8123/g)).to.have.length(1);
    const sent = main.model.last.entries;

    await Promise.all([side.client.close(), main.client.close()]);
    rmSync(join(main.home, "sessions", main.client.session), { recursive: true });
    const again = await sideOf(main, { id: side.client.session });
    const requests = await Promise.all((await again.events("request")).map(({ seq }) => again.client.request({ seq })));
    expect(JSON.stringify(requests.at(-1)!.entries[0])).to.equal(JSON.stringify(sent[0]));
    await again.say("Four.");
    expect(seen(main)).to.contain("The port is 8123.").and.contain("cannot be opened");
    expect(again.notices.join())
      .to.contain(`session ${main.client.session.slice(0, 8)}`)
      .and.contain("is not on this machine");
    await again.client.verify();
  });

  it("borrows nothing that is left out, and nothing after a clean start", async () => {
    const main = await open();
    await main.say("The port is 8123.");
    main.model.will({ stop: "refusal" });
    await main.say("A refused message.");
    await (await sideOf(main)).say("Hello.");
    expect(seen(main)).to.contain("8123").and.not.contain("refused message");
    await (await sideOf(main, { side: false })).say("Hello.");
    expect(seen(main)).not.to.contain("8123");
  });

  it("is what a worktree's older chat becomes, with its own history", async () => {
    const cwd = scratch();
    writeFiles(cwd, { a: "a" });
    commitAll(cwd);
    const folder = join(scratch(), "linked");
    git(cwd, "worktree", "add", folder);
    const main = await open({ cwd });
    await main.say("The port is 8123.");
    await main.client.close();
    const old = await main.host.home.create(folder, { visibility: "private" });
    old.addMessage({ kind: "user", text: "Said before." });
    await old.close();
    await main.host.home.setCurrent(folder, old.id);
    const side = await open({ ...main.options, cwd: folder });
    await side.say("Hello.");
    expect(seen(side)).to.contain("main:0+1|user: The port is 8123.").and.contain("0+1|user: Said before.");
    await side.client.close();
    const [report, ...others] = await reportsIn(await open(main.options));
    expect(report).to.contain("It was asked: Hello.");
    expect(others).to.eql([]);
  });

  it("takes no text from the user's own server to a hosted model, in either direction", async () => {
    const vendor = new ScriptedModel("vendor");
    const hosted: Plugin = (annal) =>
      vendor.plugin(
        { ...annal, provider: (provider) => annal.provider({ ...provider, login: (() => {}) as never }) },
        {},
      );
    for (const [own, other] of [
      ["scripted", "vendor"],
      ["vendor", "scripted"],
    ]) {
      const main = await open({ plugins: { hosted } });
      await main.client.set({ model: `${own}/model` });
      const side = await sideOf(main);
      await side.client.set({ model: `${other}/model` });
      await (own === "scripted" ? main : side).say("The port is 8123.");
      await side.say("Hello.");
      await side.client.close();
      await main.say("Hello.");
      expect(await reportsIn(main)).to.have.length(1);
    }
    expect(vendor.requests).to.have.length(2);
    expect(JSON.stringify(vendor.requests)).not.to.contain("The port is");
  });

  it("fits a long chat into a small window, from its first message to its last", async () => {
    const main = await open();
    await main.client.addHistory({ messages: history(256) as never, free: true });
    await main.client.summarize({ free: true });
    main.model.info.window = 16_000;
    const side = await sideOf(main);
    expect((await side.say("Hello.")).outcome).to.equal("answered");
    const { lines } = (await side.events("borrowed"))[0].body;
    expect(lines[0].id).to.equal(0);
    expect(lines.reduce((sum: number, { n }: any) => sum + n, 0)).to.equal(256);
    expect(Buffer.byteLength(lines.map(({ text }: any) => text).join(""))).to.be.below(16_000 * 3 * 0.8 * 0.15);
  });

  it("reports at each end only what is new, and an ending with an id once", async () => {
    const main = await open();
    const side = await sideOf(main);
    main.model.will(call("write", { path: "a.txt", content: "a" }), "Wrote a.");
    await side.say("Write a.");
    expect(await reportsIn(main)).to.eql([]);
    await side.client.close();
    const id = side.client.session;
    await (await sideOf(main, { id })).client.close();
    const again = await sideOf(main, { id });
    main.model.will(call("write", { path: "b.txt", content: "b" }), "Wrote b.");
    await again.say("Write b.");
    expect(await again.client.report()).to.eql({ reported: true });
    const ending = { outcome: "merged into main", files: ["c.txt"], id: "1" };
    expect([await again.client.report(ending), await again.client.report(ending)]).to.eql([
      { reported: true },
      { reported: false },
    ]);
    await again.client.close();
    const name = `Report of side session ${id.slice(0, 8)}`;
    expect(await reportsIn(main)).to.eql([
      `${name}.\nIt was asked: Write a.\nChanged files: a.txt\nIts last reply:\nWrote a.`,
      `${name}.\nIt was asked: Write b.\nChanged files: b.txt\nIts last reply:\nWrote b.`,
      `${name}: merged into main.\nChanged files: c.txt`,
    ]);
  });

  it("may report in the middle of a call of the main chat, whose next turn sees it", async () => {
    let release: ((result: string) => void) | undefined;
    const waiting: Plugin = (annal) =>
      void annal.tool({
        name: "wait",
        description: "Wait.",
        input: { type: "object" },
        run: () => new Promise((resolve) => (release = resolve)),
      });
    const main = await open({ plugins: { waiting } });
    const side = await sideOf(main);
    main.model.will("The answer is 42.", call("wait", {}));
    await side.say("Find out.");
    const turn = main.say("Wait.");
    await until(() => release);
    await side.client.close();
    release!("Waited.");
    await turn;
    expect(main.model.last.entries.map(({ role }) => role)).to.eql(["user", "assistant", "tool"]);
    await main.say("What did it find?");
    expect(seen(main)).to.contain("The answer is 42.");
    for (const { seq } of await main.events("request")) await main.client.request({ seq });
  });

  it("is told of a neighbour's edits once, and neither overwrites nor undoes them", async () => {
    const main = await open();
    const read = () => readFileSync(join(main.cwd, "a.txt"), "utf8");
    const middle = "\n-\n-\n-\n-\n-\n-\n-\n-\n";
    writeFiles(main.cwd, { "a.txt": `one${middle}two\n` });
    const side = await sideOf(main);
    main.model.will(call("read", { path: "a.txt" }), call("edit", { path: "a.txt", old: "one", new: "1" }));
    await main.say("Change one.");
    main.model.will(call("read", { path: "a.txt" }), call("edit", { path: "a.txt", old: "two", new: "2" }));
    await side.say("Change two.");
    main.model.will(call("write", { path: "a.txt", content: "mine" }));
    await main.say("Write it anew.");
    const news = `Session ${side.client.session.slice(0, 8)} changed a.txt.`;
    expect(seen(main).split(news)).to.have.length(2);
    expect(read()).to.equal(`1${middle}2\n`);

    await main.client.attend({ attended: true });
    const undone = main.client.command({ name: "undo", args: "" });
    const { id, choices, title, detail } = await main.question();
    expect(title + detail?.text).to.contain("another session");
    await main.client.answer({ question: id, choice: choices.find((choice) => /^(yes|undo)/i.test(choice))! });
    await undone;
    expect(read()).to.equal(`one${middle}2\n`);
  });
});
