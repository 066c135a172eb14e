import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "chai";
import type { Config } from "../../../bin/services/config/layers.ts";
import { trustProject } from "../../../bin/services/setup/load.ts";
import { Home, MODES, type Plugin } from "../../../core/index.ts";
import delegate from "../../../plugins/tools/delegate.ts";
import { type Chat, type ChatOptions, openChat } from "../../support/chat.ts";
import { bodies, rejection, reopen, results, tools } from "../../support/drive.ts";
import { scratch, scratchHome, until, writeFiles } from "../../support/scratch.ts";
import { call, calls } from "../../support/scripted.ts";

const kit = tools({
  look: {},
  change: { effect: "edit" },
  mcp_a_one: { effect: "execute" },
  mcp_a_two: { effect: "execute" },
  mcp_b_one: { effect: "execute" },
  go: { effect: "execute", cover: ({ to }, rules) => rules.includes(to) || (to === "far" ? [] : [to]) },
});

const open = (permissions: Partial<Config["permissions"]> = {}, options: ChatOptions = {}) =>
  openChat({
    config: { permissions: { tools: {}, rules: {}, ...permissions } },
    ...options,
    plugins: { kit, delegate, ...options.plugins },
  });

/** Who decided each call of a turn with nobody there, and how. */
async function decisions(chat: Chat, ...made: ReturnType<typeof call>[]) {
  const [from, before] = [chat.host.session.state.messages, (await bodies(chat, "approval")).length];
  chat.model.will(calls(...made));
  await chat.say("hello");
  const approvals = (await bodies(chat, "approval")).slice(before);
  return (await chat.messages()).slice(from).flatMap(({ result }) => {
    return result ? `${result.outcome} ${approvals.find((each) => each.call === result.call)?.by ?? "unasked"}` : [];
  });
}

async function answer(chat: Chat, choice: string, ...made: ReturnType<typeof call>[]) {
  await chat.client.attend({ attended: true });
  const decided = decisions(chat, ...made);
  const question = await chat.question();
  await chat.client.answer({ question: question.id, choice });
  await chat.client.attend({ attended: false });
  return { question, decided: await decided };
}

const go = (to: string) => call("go", { to });

describe("overrides", () => {
  it("go by the name, then the longest pattern, and are journaled", async () => {
    const chat = await open({ tools: { "*": "ask", "mcp_*": "deny", "mcp_a_*": "allow", mcp_a_two: "deny" } });
    expect(await decisions(chat, call("mcp_a_one"), call("mcp_a_two"), call("mcp_b_one"), call("look"))).to.deep.equal([
      "done override:mcp_a_*",
      "denied override:mcp_a_two",
      "denied override:mcp_*",
      "denied nobody",
    ]);
  });

  for (const mode of MODES) {
    it(`in ${mode} mode, deny hides a tool, ask asks, and allow turns on nothing that is off`, async () => {
      const overrides = { mcp_a_one: "allow", mcp_a_two: "deny", change: "ask" } as const;
      const chat = await open({ tools: overrides, rules: { go: ["home"] } }, { flags: { mode } });
      const decided = await decisions(chat, call("mcp_a_one"), call("mcp_a_two"), call("change"), go("home"));
      const ruled = mode === "auto" ? "done unasked" : "done rule";
      expect(decided).to.deep.equal(
        mode === "chat" || mode === "plan"
          ? Array(4).fill("denied mode")
          : ["done override:mcp_a_one", "denied override:mcp_a_two", "denied nobody", ruled],
      );
      await decisions(chat, call("missing"));
      expect((await results(chat)).at(-1)!.text).not.to.include("mcp_a_two");
      expect(chat.model.last.tools.map(({ name }) => name)).not.to.include("mcp_a_two");
    });
  }

  it("yield to a guard, as rules do, and a guard's question offers no rule", async () => {
    const guard: Plugin = (annal) => void annal.guard({ name: "g", check: () => ({ ask: "Sure?" }) });
    const chat = await open({ tools: { mcp_a_one: "allow" }, rules: { go: ["home"] } }, { plugins: { guard } });
    expect(await decisions(chat, call("mcp_a_one"), go("home"))).to.deep.equal(["denied nobody", "denied nobody"]);
    expect((await answer(chat, "no", go("out"))).question.choices).not.to.include("always");
  });

  it("and rules and the reviewer cannot come from a project, trusted or not", async () => {
    for (const values of [{ permissions: { tools: { go: "allow" } } }, { reviewer: "a/b" }]) {
      const cwd = scratch({ ".annalrc": JSON.stringify(values) });
      const chat = await openChat({ cwd, plugins: { kit } });
      expect(await decisions(chat, go("home"))).to.deep.equal(["denied nobody"]);
      await trustProject(new Home(chat.home), cwd);
      expect((await rejection(reopen(chat))).message).to.include(`may set ${Object.keys(values)[0]}; take it out`);
    }
  });
});

describe("a rule given at the prompt", () => {
  it("is shown, holds at once and after a restart, and covers nothing else", async () => {
    const chat = await open();
    const { question, decided } = await answer(chat, "always", go("home"), go("home"), go("out"));
    expect(question).to.deep.include({ choices: ["yes", "turn", "no", "always"], rules: ["home"] });
    expect(decided).to.deep.equal(["done user", "done rule", "denied nobody"]);
    expect((await bodies(chat, "approval"))[0]).to.deep.include({ verdict: "allow-always", rules: ["home"] });
    expect(await decisions(await reopen(chat), go("home"))).to.deep.equal(["done rule"]);
  });

  it("is not offered where the tool has none", async () => {
    const chat = await open();
    for (const made of [go("far"), call("mcp_a_one")]) {
      expect((await answer(chat, "no", made)).question.choices).to.deep.equal(["yes", "turn", "no"]);
    }
  });

  it("holds in its project alone, and never comes back from the journal", async () => {
    const chat = await open();
    await answer(chat, "always", go("home"));
    expect(await decisions(await open({}, { home: chat.home }), go("home"))).to.deep.equal(["denied nobody"]);
    writeFiles(chat.home, { "rules.json": "{}" });
    expect(await decisions(chat, go("home"))).to.deep.equal(["denied nobody"]);
    expect(await decisions(await reopen(chat), go("home"))).to.deep.equal(["denied nobody"]);
  });

  it("holds in children, and closes a sibling's question that it answers", async () => {
    const chat = await open({ tools: { delegate: "allow" } }, { attended: true });
    chat.model.will(call("delegate", { tasks: ["a", "b", "c"] }), go("home"), go("home"), go("out"));
    const answered = chat.say("hello");
    const { live } = chat.host;
    await until(() => live.questions.length === 3);
    await chat.client.answer({
      question: live.questions.find(({ rules }) => rules![0] === "home")!.id,
      choice: "always",
    });
    await until(() => live.questions.length === 1);
    expect(live.questions[0]!.rules).to.deep.equal(["out"]);
    await chat.client.answer({ question: live.questions[0]!.id, choice: "no" });
    await answered;
    const told = chat.model.requests.flatMap(({ entries }) => entries.filter((entry) => entry.role === "tool"));
    expect(told.filter(({ text }) => text === "ran")).to.have.length(2);
    await chat.client.attend({ attended: false });
    expect(await decisions(chat, go("home"))).to.deep.equal(["done rule"]);
  });

  it("allows nothing from a broken file, which is named and kept", async () => {
    for (const broken of ["{", '{"a": {"go": "home"}}']) {
      const chat = await open({}, { home: scratchHome({ "rules.json": broken }) });
      expect((await answer(chat, "yes", go("home"))).question.choices).not.to.include("always");
      expect(chat.notices().join()).to.include("rules.json");
      expect(readFileSync(join(chat.home, "rules.json"), "utf8")).to.equal(broken);
    }
  });
});
