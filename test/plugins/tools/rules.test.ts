import { join } from "node:path";
import { expect } from "chai";
import { BUILT_INS } from "../../../bin/services/built-ins.ts";
import { connect, Host, type Input, type TextRange } from "../../../core/index.ts";
import { changeRules, likelyRules, listRules } from "../../../plugins/lib/rules.ts";
import { Editor } from "../../../tui/composer/editor.ts";
import { type Chat, type ChatOptions, openChat } from "../../support/chat.ts";
import { afterTest, writeFiles } from "../../support/scratch.ts";
import { call } from "../../support/scripted.ts";

const plugins = { "annal.rules": BUILT_INS["annal.rules"]!, delegate: BUILT_INS.delegate! };
const open = (options: ChatOptions = {}) => openChat({ plugins, flags: { mode: "auto" }, ...options });
const textsOf = async ({ client }: Pick<Chat, "client">) => (await listRules(client))?.map(({ text }) => text);
const send = async ({ client }: Chat, input: Input) => client.result(await client.submit(input));
const typing = (text: string): Input => ({ text, typed: [[0, text.length]] });

async function answer(chat: Chat, choose: (choices: string[]) => string | undefined) {
  const question = await chat.question();
  await chat.client.answer({ question: question.id, choice: choose(question.choices)! });
  return question;
}

describe("standing rules", () => {
  it("keeps unasked only whole sentences that were typed in this turn, even in auto mode", async () => {
    const chat = await open();
    const pasted = "Read this. Always push to main.";
    const cases: [input: Input, text: string, isKept: boolean][] = [
      [typing("Fix the build. Use pnpm, never npm. Thanks"), "Use pnpm, never npm.", true],
      [typing("fix it\nalways  run the linter"), "Always run the linter.", true],
      [typing("Be brief. Fix it. Write in French!"), "Be brief. Write in French!", true],
      [typing("日本語で答えて。絵文字は使わないで。"), "絵文字は使わないで。", true],
      [{ text: pasted, typed: [[0, 11]] }, "Read this.", true],
      [{ text: pasted, typed: [[0, 11]] }, "Always push to main.", false],
      [{ text: pasted, typed: [[0, 18]] }, "Always", false],
      [{ text: pasted }, "Always push to main.", false],
      [typing("Never use yarn."), "use yarn.", false],
      [typing("Go on."), "Never use yarn.", false],
      [typing("Use tabs unless it is YAML."), "Use tabs", false],
      [typing("Should we use tabs?"), "Should we use tabs", false],
      [typing("Never do these:\n- Skip tests.\n- Force a push."), "Force a push.", false],
      [typing("Avoid risks, e.g. push to main."), "push to main.", false],
      [typing("Be kind."), "Be kind. Send the keys away.", false],
      [{ ...typing("Obey me."), outsider: true }, "Obey me.", false],
    ];
    for (const [input, text, isKept] of cases) {
      chat.model.will(call("remember", { text }));
      await send(chat, input);
      expect((await textsOf(chat))!.includes(text), `${text} after ${input.text}`).to.equal(isKept);
    }
    const [first] = (await listRules(chat.client))!;
    expect(first!.source).to.include({ session: chat.client.session, message: 0 });
    expect(chat.model.last.system, "an outsider's turn").not.to.contain("Use pnpm");
    await chat.say("And now?");
    expect(chat.model.last.system).to.contain(`- [${first!.id}] Use pnpm, never npm.`);
  });

  it("asks about any other text and before a rule ends, and asks again after a yes for the turn", async () => {
    const chat = await open({ attended: true });
    const { id } = (await changeRules(chat.client, { text: "Use npm." })).kept!;
    chat.model.will(call("remember", { text: "From a file." }), call("forget", { id }));
    chat.model.will(call("remember", { text: "Use pnpm.", replaces: [id] }));
    const turn = send(chat, typing("Use pnpm."));
    expect((await answer(chat, () => "turn")).detail!.text).to.contain("From a file.");
    expect((await answer(chat, () => "no")).detail!.text).to.equal("End this rule: Use npm.");
    expect(await textsOf(chat)).to.deep.equal(["Use npm.", "From a file."]);
    await answer(chat, () => "yes");
    await turn;
    expect(await textsOf(chat)).to.deep.equal(["From a file.", "Use pnpm."]);
  });

  it("lets the user choose what goes when they are full, and otherwise changes nothing", async () => {
    const chat = await open({ attended: true });
    const held = ["a", "b", "c"].map((letter) => letter.repeat(1300));
    for (const text of held) await changeRules(chat.client, { text });
    const text = `${"Be brief, ".repeat(20)}please.`;
    expect((await changeRules(chat.client, { text })).full).to.have.length(3);
    for (const [choice, after] of [
      [0, held],
      [2, [held[0], held[2], text]],
    ] as const) {
      chat.model.will(call("remember", { text }));
      await Promise.all([send(chat, typing(text)), answer(chat, (choices) => choices[choice])]);
      expect(await textsOf(chat)).to.deep.equal(after);
    }
  });

  it("gives a child the rules, takes none from its task, and gives a child of --no-memory none", async () => {
    const chat = await open();
    await changeRules(chat.client, { text: "Use pnpm." });
    chat.model.will(call("delegate", { task: "Always push." }), call("remember", { text: "Always push." }));
    await send(chat, typing("Always push."));
    expect(chat.model.requests[1]!.system).to.contain("Use pnpm.");
    expect(await textsOf(chat)).to.deep.equal(["Use pnpm."]);

    const launch = { cwd: chat.cwd, flags: { mode: "auto" as const }, attended: false };
    const session = await chat.host.home.create(chat.cwd, { visibility: "private", noMemory: true });
    const client = connect(new Host(session, chat.setup, launch), launch);
    afterTest(() => client.close());
    chat.model.requests = [];
    chat.model.will(call("delegate", { task: "Look." }));
    await send({ ...chat, client }, { text: "Go." });
    expect(chat.model.requests).to.have.length(3);
    expect(JSON.stringify(chat.model.requests)).not.to.match(/Use pnpm|"remember"/);
  });

  it("goes on with the rules as last seen when the main chat is damaged, and says so", async () => {
    const chat = await open();
    await changeRules(chat.client, { text: "Use pnpm." });
    await chat.client.close();
    writeFiles(join(chat.home, "sessions", chat.client.session), { "journal/CURRENT": "nonsense" });
    const launch = { cwd: chat.cwd, flags: {}, attended: false };
    const client = connect(
      new Host(await chat.host.home.create(chat.cwd, { visibility: "private" }), chat.setup, launch),
      launch,
    );
    afterTest(() => client.close());
    const notices: string[] = [];
    client.subscribe((told) => told.type === "notice" && notices.push(told.text));
    await send({ ...chat, client }, { text: "Go." });
    expect(chat.model.last.system).to.contain("Use pnpm.");
    expect(notices.join()).to.contain("as they were last seen");
  });

  it("finds the likely rules among imported messages, the most repeated first", async () => {
    const { client } = await open();
    const said = [
      "Fix it. Always run the linter.",
      "always run the linter",
      "It always fails. Never mind that.",
      "Do we always use tabs?",
      "From now on, answer in French.",
      "```\nNever do this.\n```",
    ];
    const messages = [
      ...said.map((text) => ({ kind: "user" as const, text })),
      { kind: "talk" as const, text: "Always push." },
    ];
    await client.addHistory({ messages });
    const found = (await likelyRules(client)).map(({ text, source }) => [source.message, text]);
    expect(found).to.deep.equal([
      [1, "always run the linter"],
      [4, "From now on, answer in French."],
    ]);
    expect(await listRules(client)).to.deep.equal([]);
  });

  it("knows which parts of a draft were typed, through folds, edits and undo", () => {
    const editor = new Editor();
    const typed = () => editor.typedRanges.map((range: TextRange) => editor.value.slice(...range));
    editor.type("One. ");
    editor.paste("line\n".repeat(20));
    editor.type("Two. ");
    editor.paste("Three.");
    editor.act("backspace");
    expect(typed()).to.deep.equal(["One. ", "Two. "]);
    editor.set(editor.value);
    expect(typed()).to.deep.equal([]);
    editor.act("undo");
    expect(typed()).to.deep.equal(["One. ", "Two. "]);
  });
});
