import { expect } from "chai";
import { type Guard, MODES, type Plugin, type Reviewer } from "../../../core/index.ts";
import { type ChatOptions, openChat } from "../../support/chat.ts";
import { bodies, rejection, results, tools } from "../../support/drive.ts";
import { call, calls } from "../../support/scripted.ts";

const kit = tools({
  memory: { chat: true },
  read: {},
  edit: { effect: "edit" },
  execute: { effect: undefined, preview: ({ command = "" }) => ({ text: command, format: "command" }) },
});

/** Makes the calls in one turn, and gives the answers in order. */
async function play(names: string[], answers: string[], options: ChatOptions = {}) {
  const chat = await openChat({ attended: true, ...options, plugins: { kit, ...options.plugins } });
  const asked: string[] = [];
  chat.client.subscribe((notification) => {
    const question = notification.type === "questions" && notification.questions[0];
    if (question)
      void chat.client.answer({ question: question.id, choice: answers[asked.push(question.title) - 1] ?? "no" });
  });
  chat.model.will(calls(...names.map((name) => call(name))));
  await chat.say("hello");
  const found = await results(chat);
  return { chat, asked, found, outcomes: found.map(({ outcome }) => outcome) };
}

const guards =
  (...checks: Guard["check"][]): Plugin =>
  (annal) => {
    for (const [at, check] of checks.entries()) annal.guard({ name: `g${at}`, check });
  };

describe("approval", () => {
  const names = ["memory", "read", "edit", "execute"];
  const table = {
    chat: ["runs", "off", "off", "off"],
    plan: ["runs", "runs", "off", "off"],
    review: ["runs", "runs", "runs", "asks"],
    approve: ["runs", "runs", "asks", "asks"],
    auto: ["runs", "runs", "runs", "runs"],
  };
  for (const mode of MODES) {
    it(`goes by each tool's effect in ${mode} mode`, async () => {
      const { chat, asked, outcomes } = await play(names, ["yes", "yes"], { flags: { mode } });
      const expected = table[mode];
      expect(outcomes).to.deep.equal(expected.map((permission) => (permission === "off" ? "denied" : "done")));
      expect(asked).to.deep.equal(names.filter((_, at) => expected[at] === "asks").map((name) => `Allow ${name}?`));
      expect(chat.model.last.tools.map(({ name }) => name)).to.deep.equal(
        names.filter((_, at) => expected[at] !== "off"),
      );
      expect((await chat.client.tools()).map(({ permission }) => permission)).to.deep.equal(expected);
    });
  }

  it("shows the preview, takes only a listed choice, and passes the user's reason on", async () => {
    const chat = await openChat({ plugins: { kit }, attended: true });
    chat.model.will(call("execute", { command: "make clean" }));
    const answered = chat.say("hello");
    const { id: question, detail } = await chat.question();
    expect(detail).to.deep.equal({ text: "make clean", format: "command" });
    expect(await rejection(chat.client.answer({ question, choice: "sure" }))).to.include({ code: "usage" });
    await chat.client.answer({ question, choice: "no", text: "not now" });
    expect(await rejection(chat.client.answer({ question, choice: "yes" }))).to.include({ code: "not-found" });
    await answered;
    expect(await results(chat)).to.deep.equal([{ outcome: "denied", text: "The user refused this call: not now" }]);
    expect(await chat.events("call.started")).to.deep.equal([]);
  });

  it("for this turn covers that tool, and ends with the turn", async () => {
    const { chat, asked, outcomes } = await play(["execute", "execute", "edit"], ["turn"], {
      flags: { mode: "approve" },
    });
    expect(outcomes).to.deep.equal(["done", "done", "denied"]);
    chat.model.will(call("execute"));
    await chat.say("again");
    expect(asked).to.deep.equal(["Allow execute?", "Allow edit?", "Allow execute?"]);
    expect((await bodies(chat, "approval")).map(({ by }) => by)).to.deep.equal(["user", "turn", "user", "user"]);
  });

  it("is refused when nobody is there, and both model and user are told", async () => {
    const { chat, found } = await play(["execute"], [], { attended: false });
    expect(found[0]!.text).to.contain("nobody is there to ask");
    expect(chat.notices().join()).to.contain("nobody is there to ask");
  });

  it("is refused when the user leaves with the question open", async () => {
    const chat = await openChat({ plugins: { kit }, attended: true });
    chat.model.will(call("execute"));
    const answered = chat.say("hello");
    await chat.question();
    await chat.client.attend({ attended: false });
    await answered;
    expect(await bodies(chat, "approval")).to.have.nested.property("0.by", "nobody");
  });

  describe("with guards", () => {
    const auto = (plugin: Plugin): ChatOptions => ({ flags: { mode: "auto" }, plugins: { plugin } });

    it("a block outweighs a question, even in auto mode", async () => {
      const { asked, found } = await play(
        ["read"],
        ["yes"],
        auto(
          guards(
            () => ({ ask: "?" }),
            () => ({ block: "Never." }),
          ),
        ),
      );
      expect(asked).to.deep.equal([]);
      expect(found).to.deep.equal([{ outcome: "denied", text: "This call was refused and did not run: Never." }]);
    });

    it("a forced question is asked every time", async () => {
      const { asked } = await play(["read", "read"], ["turn", "yes"], auto(guards(() => ({ ask: "Sure?" }))));
      expect(asked).to.deep.equal(["Allow read? Sure?", "Allow read? Sure?"]);
    });

    it("a guard that throws blocks, and none can allow", async () => {
      const { found } = await play(["read"], [], auto(guards(() => Promise.reject(new Error("oops")))));
      expect(found[0]!.text).to.contain("did not run: Plugin plugin failed in its guard g0: oops");
      const { outcomes } = await play(["execute"], ["no"], {
        plugins: { allow: guards(() => ({ allow: true }) as any) },
      });
      expect(outcomes).to.deep.equal(["denied"]);
    });
  });

  describe("with a reviewer", () => {
    const reviewed = (review: Reviewer["review"], options: ChatOptions = {}) => {
      const plugin: Plugin = (annal) => void annal.reviewer({ name: "judge", review });
      return play(["execute"], ["no"], { config: { reviewer: "judge" }, plugins: { plugin }, ...options });
    };
    const approve = () => ({ approve: true, reason: "Harmless." });

    it("its approval counts only in review mode, and only if the configuration names it", async () => {
      const { chat, outcomes } = await reviewed(approve);
      expect(outcomes).to.deep.equal(["done"]);
      expect((await bodies(chat, "approval"))[0]).to.include({ by: "reviewer:judge", reason: "Harmless." });
      expect((await reviewed(approve, { flags: { mode: "approve" } })).outcomes).to.deep.equal(["denied"]);
      expect((await reviewed(approve, { config: {} })).outcomes).to.deep.equal(["denied"]);
    });

    it("its doubt or failure goes to the user", async () => {
      expect((await reviewed(() => ({ approve: false, reason: "Risky." }))).asked).to.deep.equal([
        "Allow execute? The reviewer hands it to you: Risky.",
      ]);
      expect((await reviewed(() => Promise.reject(new Error("oops")))).asked[0]).to.contain("judge failed: oops");
    });
  });
});
