import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { expect } from "chai";
import { failure, type Plugin } from "../../../core/index.ts";
import commands from "../../../plugins/commands/index.ts";
import delegate from "../../../plugins/tools/delegate.ts";
import files from "../../../plugins/tools/files/index.ts";
import planning from "../../../plugins/tools/planning/index.ts";
import shell from "../../../plugins/tools/shell/index.ts";
import { type ChatOptions, openChat } from "../../support/chat.ts";
import { afterCrash, latch, never, rejection, results, tools, transcript } from "../../support/drive.ts";
import { TestEditor } from "../../support/editor.ts";
import { scratch, until } from "../../support/scratch.ts";
import { call, type Step, textOf } from "../../support/scripted.ts";
import { slowIt } from "../../support/size.ts";

async function start(options: ChatOptions = {}, capabilities = {}) {
  const chat = await openChat({
    ...options,
    plugins: { files, shell, planning, delegate, commands, ...options.plugins },
  });
  const editor = await TestEditor.of(chat, capabilities);
  return { chat, editor, model: chat.model, thread: await editor.open() };
}

const breaksAfter =
  (text: string): Step =>
  (_request, stream) => {
    stream.thinking("Hmm.");
    stream.text(text);
    return Object.assign(failure("passing", "Overloaded."), { retryAfterMs: 0 });
  };

describe("the editor bridge", () => {
  it("streams text and thoughts before the turn ends, and does not echo the prompt", async () => {
    const { editor, model, thread, chat } = await start();
    const held = latch<string>();
    model.will((_request, stream) => (stream.thinking("Let me see."), held.opened));
    const answered = editor.prompt(thread, "hello");
    await until(() => editor.text("agent_thought_chunk") === "Let me see.");
    held.open("Hello there.");
    expect(await answered).to.equal("end_turn");
    expect([editor.text(), editor.text("user_message_chunk")]).to.deep.equal(["Hello there.", ""]);
    expect(await transcript(chat)).to.deep.equal(["user: hello", "talk: Hello there."]);
  });

  it("shows a notice among the replies as text, not as Markdown", async () => {
    const { editor, model, thread, chat } = await start();
    model.will(() => (chat.host.live.notice("warning", "![a](b) <img>"), "Done."));
    await editor.prompt(thread, "go");
    expect(editor.text()).to.include(String.raw`> !\[a\](b) \<img>`);
  });

  const AGAIN = "\n\n_(That was cut short. Starting again.)_\n\n";
  for (const [retried, shown] of [
    ["Half of it, and the rest.", "Half of it, and the rest."],
    ["Half a loaf.", `Half of it${AGAIN}Half a loaf.`],
    ["Half", `Half of it${AGAIN}Half`],
  ]) {
    it(`doubles nothing when a reply breaks off twice and then is "${retried}"`, async () => {
      const { editor, model, thread } = await start();
      model.will(breaksAfter("Half"), breaksAfter("Half of it"), retried!);
      await editor.prompt(thread, "go");
      expect([editor.text(), editor.text("agent_thought_chunk")]).to.deep.equal([shown, "Hmm."]);
    });
  }

  it("shows a reply once when the journal masks a credential in it", async () => {
    const { editor, model, thread } = await start();
    model.mask("made-up-secret");
    model.will("It is made-up-secret, I think.");
    await editor.prompt(thread, "go");
    expect(editor.text().match(/It is/g)).to.have.length(1);
  });

  it("names links, attaches embedded text, and refuses a sound or nothing", async () => {
    const { editor, thread, chat } = await start();
    const uri = pathToFileURL(join(chat.cwd, "my file.md")).href;
    await editor.prompt(thread, [
      { type: "text", text: "Compare" },
      { type: "resource_link", name: "x", uri: "file:///elsewhere/x.ts" },
      { type: "text", text: " with " },
      { type: "resource", resource: { uri: `${uri}#L1:2`, text: "```\ncode\n```" } },
      { type: "text", text: "." },
    ]);
    expect((await chat.messages())[0]!.text).to.equal(
      "Compare `/elsewhere/x.ts` with `my file.md#L1:2`.\n\n`my file.md#L1:2`:\n````\n```\ncode\n```\n````",
    );
    const sound = await rejection(editor.prompt(thread, [{ type: "audio", data: "", mimeType: "audio/wav" }]));
    expect(sound).to.include({ code: -32602, message: "Annal takes no audio; leave it out." });
    expect((await rejection(editor.prompt(thread, " "))).message).to.include("empty");
    expect(await editor.prompt(thread, "/etc/hosts is no command")).to.equal("end_turn");
  });

  it("works in a thread's additional directories, and sends a linked file", async () => {
    const { editor, model, thread } = await start();
    const added = scratch({ "a b.ts": "linked text" });
    const link = { type: "resource_link", name: "a", uri: pathToFileURL(join(added, "a b.ts")).href };
    await editor.prompt(thread, [link]);
    expect(textOf(model.last)).not.to.include("linked text");
    model.will(call("write", { path: join(added, "made"), content: "" }), "Done.");
    await editor.prompt(await editor.open({ additionalDirectories: [added] }), [link]);
    expect([textOf(model.last).includes("linked text"), existsSync(join(added, "made"))]).to.eql([true, true]);
    expect((await rejection(editor.open({ additionalDirectories: ["lib"] }))).message).to.include("not a folder");
  });

  slowIt("shows calls with kinds, places and diffs, asks with the diff, and keeps to the answer", async () => {
    const cwd = scratch({ "é b.txt": "one\ntwo\n" });
    const { editor, model, thread } = await start({ cwd, config: { settings: { mode: "approve", maxTurns: 9 } } });
    model.will(
      call("read", { path: "é b.txt", offset: 2 }),
      call("edit", { path: "é b.txt", old: "two", new: "2" }),
      call("write", { path: "new.txt", content: "no ending" }),
      call("shell", { command: "touch ran" }),
    );
    const answered = editor.prompt(thread, "go");
    const path = join(cwd, "é b.txt");
    const diff = { type: "diff", path, oldText: "one\ntwo\n", newText: "one\n2\n" };
    const first = await editor.nextRequest();
    expect(first.toolCall).to.include({ kind: "edit", title: "edit é b.txt" });
    const reason = { type: "content", content: { type: "text", text: "```\nAllow edit?\n```" } };
    expect(first.toolCall.content).to.deep.equal([reason, diff]);
    first.choose("yes");
    (await editor.nextRequest()).choose("yes");
    const last = await editor.nextRequest();
    expect(last.options.map(({ optionId }) => optionId)).to.include.members(["yes", "turn", "no"]);
    last.choose("no");
    expect(await answered).to.equal("end_turn");

    const [read, edit, write, command, ...others] = editor.calls();
    expect(read).to.deep.include({ kind: "read", status: "completed", locations: [{ path, line: 2 }] });
    expect(edit).to.deep.include({ status: "completed", content: [diff] });
    expect(write.content).to.deep.equal([
      { type: "diff", path: join(cwd, "new.txt"), oldText: null, newText: "no ending" },
    ]);
    expect(command).to.include({ kind: "execute", status: "failed", title: "shell touch ran" });
    expect(others).to.deep.equal([]);
    expect([readFileSync(path, "utf8"), existsSync(join(cwd, "ran"))]).to.deep.equal(["one\n2\n", false]);
  });

  it("shows a move, a clipped diff and arguments that are no JSON as text", async () => {
    const { editor, model, thread } = await start({ cwd: scratch({ a: "a\n" }) });
    model.will(
      call("patch", { changes: [{ action: "move", path: "a", to: "b" }] }),
      call("write", { path: "big", content: "a line of text\n".repeat(6000) }),
      call("read", "{oops"),
    );
    await editor.prompt(thread, "go");
    const texts = editor.calls().map(({ content }) => content[0].content.text);
    for (const [at, part] of ["+++ b/b", "characters are missing", "not valid JSON"].entries())
      expect(texts[at]).to.include(part);
  });

  it("withdraws a request that is answered elsewhere", async () => {
    const { editor, model, thread, chat } = await start();
    model.will(call("shell", { command: "touch ran" }));
    const answered = editor.prompt(thread, "go");
    const request = await editor.nextRequest();
    await chat.client.answer({ question: (await chat.question()).id, choice: "yes" });
    expect(await answered).to.equal("end_turn");
    expect([request.signal.aborted, existsSync(join(chat.cwd, "ran"))]).to.deep.equal([true, true]);
  });

  for (const choice of [undefined, "no such option"]) {
    it(`runs nothing when a request ends with ${choice ?? "no choice"}`, async () => {
      const { editor, model, thread, chat } = await start();
      model.will(call("shell", { command: "touch ran" }));
      const answered = editor.prompt(thread, "go");
      (await editor.nextRequest()).choose(choice);
      expect(await answered).to.equal("cancelled");
      expect(existsSync(join(chat.cwd, "ran"))).to.equal(false);
    });
  }

  it("asks the agent's questions and a child's approvals, and shows plans", async () => {
    const { editor, model, thread, chat } = await start();
    model.will(
      call("ask", { question: "Which?", choices: ["Left", "Right"] }),
      call("plan", { steps: [{ text: "a", status: "done" }, { text: "b", status: "doing" }, { text: "c" }] }),
      call("delegate", { task: "touch it" }),
      call("shell", { command: "touch ran" }),
    );
    const answered = editor.prompt(thread, "go");
    const question = await editor.nextRequest();
    expect(question.options.map(({ name }) => name)).to.deep.equal(["Left", "Right", "None of these"]);
    question.choose("Right");
    (await editor.nextRequest()).choose("yes");
    const childs = await editor.nextRequest();
    expect(childs.toolCall.title).to.match(/^Child \w+: Allow shell/);
    childs.choose("yes");
    await answered;
    expect((await results(chat))[0]!.text).to.equal("The user chose: Right");
    expect(editor.all("plan")[0].entries.map(({ status }: any) => status)).to.deep.equal([
      "completed",
      "in_progress",
      "pending",
    ]);
    expect(editor.calls().map(({ status }) => status)).to.deep.equal(Array(5).fill("completed"));
    expect(existsSync(join(chat.cwd, "ran"))).to.equal(true);
  });

  it("asks about a call that a crash cut short, and then answers the prompt", async () => {
    const kit = tools({ act: { effect: "edit", run: never } });
    const before = await openChat({ plugins: { kit } });
    before.model.will(call("act"), "The second is answered.");
    await before.client.submit({ text: "first" });
    await until(async () => (await before.events("call.started")).length);
    const chat = await afterCrash(before, { summaries: false });
    const editor = await TestEditor.of(chat);
    const answered = editor.prompt(await editor.open(), "second");
    const request = await editor.nextRequest();
    expect(request.toolCall.title).to.include("outcome is unknown");
    request.choose("done");
    expect(await answered).to.equal("end_turn");
    expect(editor.text()).to.match(/unfinished turn was cancelled.*\n\nThe second is answered\.$/);
    expect(editor.calls()[0]).to.include({ name: "act", status: "completed" });
  });

  it("does not repeat that call for an editor that approves by itself", async () => {
    const before = await openChat({ plugins: { kit: tools({ act: { effect: "edit", run: never } }) } });
    before.model.will(call("act"));
    await before.client.submit({ text: "first" });
    await until(async () => (await before.events("call.started")).length);
    const chat = await afterCrash(before, { summaries: false });
    const editor = await TestEditor.of(chat);
    const answered = editor.prompt(await editor.open(), "second");
    const request = await editor.nextRequest();
    request.choose(request.options.find(({ kind }) => kind === "allow_once")!.optionId);
    expect(await answered).to.equal("cancelled");
    expect(await chat.events("call.started")).to.have.length(1);
    expect(await chat.events("call.resolved")).to.deep.equal([]);
  });

  it("cancels its own turn, takes back one that waits, and leaves a terminal's alone", async () => {
    const { editor, model, thread, chat } = await start();
    const held = latch<string>();
    model.will(never, () => held.opened);
    const running = editor.prompt(thread, "mine");
    await until(() => model.requests.length === 1);
    expect((await rejection(editor.prompt(thread, "too soon"))).message).to.include("still answering");
    await editor.cancel(thread);
    expect(await running).to.equal("cancelled");

    const theirs = chat.say("theirs");
    await until(() => model.requests.length === 2);
    const waiting = editor.prompt(thread, "waits");
    await until(async () => (await chat.client.status()).queue.length);
    await editor.cancel(thread);
    expect(await waiting).to.equal("cancelled");
    held.open("For the terminal.");
    expect((await theirs).outcome).to.equal("answered");
    expect(await transcript(chat)).to.deep.equal(["user: mine", "user: theirs", "talk: For the terminal."]);
  });

  it("stops the queue with its own turn, and shows what was not sent", async () => {
    const { editor, model, thread, chat } = await start();
    model.will(never);
    const running = editor.prompt(thread, "mine");
    await until(() => model.requests.length === 1);
    const queued = await chat.client.submit({ text: "from a terminal" });
    await editor.cancel(thread);
    expect([await running, (await chat.client.result(queued)).outcome]).to.deep.equal(["cancelled", "withdrawn"]);
    expect(JSON.stringify(editor.updates)).to.match(/was not sent.*from a terminal/);
    expect(model.requests).to.have.length(1);
  });

  it("shows each turn in one thread, a terminal's in the last used, and is not asked while idle", async () => {
    const { editor, model, thread, chat } = await start();
    const other = await editor.open();
    model.will("one", "two", call("shell", { command: "touch ran" }), "three");
    await Promise.all([
      editor.prompt(other, "1"),
      until(() => model.requests.length).then(() => editor.prompt(thread, "2")),
    ]);
    await chat.say("3");
    await until(() => editor.text().endsWith("three"));
    expect([other, thread].map((id) => editor.text(undefined, id).replace(/\n\n>.*\n\n/, ""))).to.deep.equal([
      "one",
      "twothree",
    ]);
    expect(editor.text("user_message_chunk")).to.equal("3");
    expect([editor.asked, (await results(chat))[0]!.outcome]).to.deep.equal([[], "denied"]);
  });

  for (const attended of [true, false]) {
    it(`is asked for its own turn, not for one ahead of it that ${attended ? "someone" : "nobody"} attends`, async () => {
      const { editor, model, thread, chat } = await start();
      const held = latch<ReturnType<typeof call>>();
      model.will(() => held.opened, "Theirs.", call("shell", { command: "touch mine" }), "Mine.");
      await chat.client.attend({ attended });
      const theirs = chat.say("theirs");
      await until(() => model.requests.length === 1);
      const mine = editor.prompt(thread, "mine");
      await until(async () => (await chat.client.status()).queue.length);
      held.open(call("shell", { command: "touch theirs" }));
      if (attended) {
        const question = await until(async () => (await chat.client.status()).questions[0]);
        await chat.client.answer({ question: question!.id, choice: "no" });
      }
      const request = await editor.nextRequest();
      expect(request.toolCall.title).to.include("touch mine");
      request.choose("yes");
      expect([(await theirs).outcome, await mine]).to.deep.equal(["answered", "end_turn"]);
      expect(["theirs", "mine"].map((name) => existsSync(join(chat.cwd, name)))).to.deep.equal([false, true]);
    });
  }

  it("is asked for a turn that its prompt resumes", async () => {
    const before = await openChat({ plugins: { shell } });
    before.model.will(never, call("shell", { command: "touch ran" }), "The first.", "The second.");
    await before.client.submit({ text: "first" });
    await until(() => before.model.requests.length);
    const chat = await afterCrash(before, { summaries: false });
    const editor = await TestEditor.of(chat);
    const answered = editor.prompt(await editor.open(), "second");
    (await editor.nextRequest()).choose("yes");
    expect([await answered, existsSync(join(chat.cwd, "ran"))]).to.deep.equal(["end_turn", true]);
  });

  it("gives the reason that a turn stopped or failed for", async () => {
    const { editor, model, thread } = await start(
      { config: { settings: { mode: "review", maxTurns: 1 } } },
      { session: { notices: {} } },
    );
    model.will({ text: "Cut", stop: "length" }, call("list"), "Stopped.", failure("lasting", "The key is wrong."));
    expect(await editor.prompt(thread, "a")).to.equal("max_tokens");
    expect(editor.text()).to.match(/^Cut\n\n\[This reply was cut off/);
    expect(await editor.prompt(thread, "b")).to.equal("max_turn_requests");
    expect(editor.all("notice")[0].title).to.include("limit of 1 tool steps");
    expect((await rejection(editor.prompt(thread, "c"))).message).to.include("The key is wrong.");
  });

  it("sets the mode, hears of one set elsewhere, and runs slash commands", async () => {
    const greet: Plugin = (annal) => {
      annal.command({
        name: "greet",
        description: "d",
        run: (text, { client }) => client.submit({ text }).then(() => {}),
      });
      annal.command({ name: "inner", description: "d", hidden: true, run: () => "reached" });
    };
    const { editor, thread, chat, model } = await start({ plugins: { greet } });
    await editor.request("session/set_mode", { sessionId: thread, modeId: "chat" });
    expect((await chat.client.status()).settings.mode).to.equal("chat");
    expect(
      (await rejection(editor.request("session/set_mode", { sessionId: thread, modeId: "x" }))).message,
    ).to.include("one of");
    await chat.client.set({ mode: "auto" });
    await until(() => editor.all("current_mode_update").at(-1)?.currentModeId === "auto");

    const names = editor.all("available_commands_update")[0].availableCommands.map(({ name }: any) => name);
    expect(names).to.include.members(["compact", "plan", "undo", "greet"]).and.not.include("inner");
    await editor.prompt(thread, "/plan on");
    expect(editor.all("current_mode_update").at(-1).currentModeId).to.equal("plan");
    model.will("Greeted.");
    await editor.prompt(thread, "/greet you");
    expect(editor.text()).to.match(/^Plan mode is on.*Greeted\.$/);
    await editor.prompt(thread, "/inner");
    expect((await transcript(chat)).at(-2)).to.equal("user: /inner");
  });

  it("shows a command's output with its diff, and rewinds by a listed id", async () => {
    const { editor, thread, chat, model } = await start({ cwd: scratch({ a: "one\n" }) });
    await chat.client.set({ mode: "auto" });
    model.will(call("shell", { command: "echo 1 > a; echo printed" }), "Done.");
    await editor.prompt(thread, "change a");
    const [output, diff] = editor.all("tool_call_update").at(-1).content;
    expect(output.content.text).to.include("printed");
    expect(diff).to.deep.equal({ type: "diff", path: join(chat.cwd, "a"), oldText: "one\n", newText: "1\n" });
    await editor.prompt(thread, "/rewind");
    expect(editor.text()).to.match(/0 .* 1 file +change a/);
    // On a busy machine the command is slow enough to be asked about.
    chat.client.subscribe((each) => {
      const [asked] = each.type === "questions" ? each.questions : [];
      if (asked) void chat.client.answer({ question: asked.id, choice: "Undo it" });
    });
    await editor.prompt(thread, "/rewind 0");
    expect(readFileSync(join(chat.cwd, "a"), "utf8")).to.equal("one\n");
  });

  it("cancels its own running prompt at /cancel", async () => {
    const { editor, thread, chat, model } = await start();
    model.will(never);
    const running = editor.prompt(thread, "Think for ever.");
    await until(async () => (await chat.client.status()).turn);
    expect(await editor.prompt(thread, "/cancel")).to.equal("end_turn");
    expect(await running).to.equal("cancelled");
  });

  slowIt("loads a thread from its start, and only the end of a long chat", async () => {
    const { editor, chat, model } = await start();
    const messages = Array.from({ length: 1000 }, (_, id) => ({ kind: "user" as const, text: `old ${id};` }));
    await chat.client.addHistory({ messages });
    const thread = await editor.open();
    model.will(call("plan", { steps: [{ text: "a" }] }), "Planned.");
    await editor.prompt(thread, "plan it");

    const later = await TestEditor.of(chat);
    expect((await later.load(thread)).modes.currentModeId).to.equal("review");
    expect([later.text("user_message_chunk"), later.text()]).to.deep.equal(["plan it", "Planned."]);
    expect([later.calls()[0].status, later.all("plan").length]).to.deep.equal(["completed", 1]);

    const whole = await TestEditor.of(chat);
    await whole.load(chat.client.session);
    expect(whole.text()).to.include("804 earlier messages");
    expect(whole.text("user_message_chunk")).to.match(/^old 804;.*old 999;plan it$/);

    await later.request("session/close", { sessionId: thread });
    expect((await rejection(later.prompt(thread, "x"))).code).to.equal(-32002);
    later.updates.length = 0;
    await later.request("session/resume", { sessionId: thread, cwd: chat.cwd });
    await later.prompt(thread, "again");
    expect([later.text("user_message_chunk"), later.text()]).to.deep.equal(["", "ok"]);
  });
});
