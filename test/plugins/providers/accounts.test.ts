// What providers learn from one account, and what they must not let spoil a later request.
import { expect } from "chai";
import type { Plugin } from "../../../core/index.ts";
import chatCompletions from "../../../plugins/providers/chat-completions/index.ts";
import { call } from "../../support/anthropic-server.ts";
import { openAnthropicChat } from "../../support/anthropic/chat.ts";
import { openChat } from "../../support/chat.ts";
import { openOpenAIChat } from "../../support/openai/chat.ts";
import { delta, events, finish } from "../../support/wires/chat-completions.ts";
import { json, loopback, setVariables } from "../../support/wires/loopback.ts";
import { slowIt } from "../../support/size.ts";

const odd: Plugin = (annal) => {
  const input = {
    type: "object",
    properties: { $filter: { type: "string" }, list: { type: "array" } },
    required: ["$filter"],
  };
  annal.tool({ name: "odd", description: "Odd.", input, effect: "read", run: (given) => JSON.stringify(given) });
};

describe("an Anthropic account", () => {
  it("is asked once about a model, and again for another key", async () => {
    const { server, chat } = await openAnthropicChat({
      flags: { model: "anthropic/claude-haiku-4-5", reasoning: "low" },
    });
    await chat.say("one");
    await chat.say("two");
    expect(server.last.body).to.deep.include({
      max_tokens: 64_000,
      thinking: { type: "enabled", budget_tokens: 4000 },
    });
    expect(server.lookUps).to.have.length(1);
    server.key = "sk-ant-another-made-up-key";
    server.useInProcess();
    await chat.say("three");
    expect(server.lookUps).to.have.length(2);
  });

  it("works at a gateway with no Models API and no eager streaming", async () => {
    const { server, chat } = await openAnthropicChat({ flags: { model: "anthropic/claude-opus-5-5" } });
    server.isGateway = true;
    for (const text of ["one", "two"]) expect(await chat.say(text)).to.include({ outcome: "answered" });
    expect(server.refused.map(({ status }) => status)).to.eql([404, 400]);
    expect(server.last.body.max_tokens).to.equal(16_000);
  });

  it("is sent the workspace under a profile only if it asks for one", async () => {
    const profiles = { work: { provider: "anthropic" } };
    const { server, chat } = await openAnthropicChat({ config: { profiles }, flags: { model: "work" } });
    server.useInProcess({ ANTHROPIC_WORKSPACE_ID: "wrkspc_one" });
    expect(await chat.say("one")).to.include({ outcome: "answered" });
    server.workspace = "wrkspc_one";
    expect(await chat.say("two")).to.include({ outcome: "answered" });
  });

  it("takes an odd schema, an odd name and odd or repeated call ids", async () => {
    const { server, chat } = await openAnthropicChat({ plugins: { odd } });
    const made = (name: string, wireId: string) => ({
      thinking: "Hm.",
      calls: [{ name, wireId, arguments: '{"$filter":"x"}' }],
    });
    server.will(
      { calls: made("no such.tool", "functions.odd:0").calls },
      { calls: made("odd", "same").calls },
      made("odd", "other"),
      { calls: made("odd", "same").calls },
    );
    expect(await chat.say("hi")).to.include({ outcome: "answered", text: "ok" });
    expect(server.last.results).to.eql(['{"$filter":"x"}']);
    expect(server.last.body.tools.find(({ name }: any) => name === "odd").description).to.include("$filter");
  });

  it("goes on without its thinking when the signature is refused", async () => {
    const { server, chat } = await openAnthropicChat();
    const stale = { status: 400, error: { message: "messages.1.content.0: Invalid `signature` in `thinking` block" } };
    server.will({ thinking: "Hm.", ...call("say", { text: "a" }) }, () => (server.forgetThinking(), stale));
    expect(await chat.say("hi")).to.include({ outcome: "answered", text: "ok" });
    expect(server.last.body.messages[1].content.map(({ type }: any) => type)).to.eql(["tool_use"]);
  });

  it("has an empty first reply tried again, and billed", async () => {
    const { server, chat } = await openAnthropicChat();
    server.will({ thinking: "Hm." });
    expect(await chat.say("hi")).to.include({ outcome: "answered", text: "ok" });
    const [{ body }] = await chat.events("response");
    expect([body.fault, body.usage.output > 0]).to.eql(["passing", true]);
  });
});

describe("an OpenAI account", () => {
  slowIt("goes without summaries only under the key that was refused them", async () => {
    const { server, chat } = await openOpenAIChat();
    server.isVerified = false;
    await chat.say("one");
    expect(server.last.body.reasoning).to.eql({ context: "all_turns" });
    Object.assign(server, { isVerified: true, key: "sk-proj-another-made-up-key" });
    setVariables(server.env);
    await chat.say("two");
    expect(server.last.body.reasoning.summary).to.equal("auto");
  });

  it("goes on without its reasoning when that cannot be read back", async () => {
    const { server, chat } = await openOpenAIChat();
    const stale = { status: 400, error: { code: "invalid_encrypted_content" } };
    server.will({ thinking: "Hm.", ...call("say", { text: "a" }) }, () => (server.forgetReasoning(), stale));
    expect(await chat.say("hi")).to.include({ outcome: "answered", text: "ok" });
    expect(JSON.stringify(server.last.body)).not.to.include("encrypted-");
  });

  it("takes an odd schema, an odd name and malformed arguments", async () => {
    const { server, chat } = await openOpenAIChat({ plugins: { odd } });
    server.will(
      { thinking: "Hm.", ...call("multi_tool_use.parallel", {}) },
      { calls: [{ name: "odd", arguments: "{" }] },
    );
    expect(await chat.say("hi")).to.include({ outcome: "answered", text: "ok" });
    expect(server.last.body.input.at(-2)).to.include({ name: "odd", arguments: "{}" });
  });
});

describe("a compatible server's account", () => {
  async function open(byPath: Parameters<typeof loopback>[0]) {
    const server = await loopback(byPath);
    setVariables({ OPENAI_BASE_URL: server.url, OPENAI_COMPATIBLE_API_KEY: "first-made-up-key" });
    const flags = { model: "compatible/toy", compactor: "extractive" };
    return { server, chat: await openChat({ plugins: { chatCompletions }, flags, config: { retries: 0 } }) };
  }

  it("has its own list of models", async () => {
    const { chat } = await open({
      "/models": [50_000, 60_000].map((context_length) => json([{ id: "toy", context_length }])),
    });
    const window = async () => (await chat.setup.models.find("compatible/toy").describe()).window;
    expect([await window(), await window()]).to.eql([50_000, 50_000]);
    setVariables({ OPENAI_COMPATIBLE_API_KEY: "second-made-up-key" });
    expect(await window()).to.equal(60_000);
  });

  it("is sent no `stream_options` once it has refused them", async () => {
    const refusal = json({ message: { detail: [{ type: "extra_forbidden", loc: ["body", "stream_options"] }] } }, 422);
    const ok = events(delta({ content: "ok" }), finish());
    const { server, chat } = await open({ "/chat/completions": [({ body }) => (body.stream_options ? refusal : ok)] });
    for (const text of ["one", "two"]) expect(await chat.say(text)).to.include({ text: "ok" });
    expect(server.to("/chat/completions")).to.have.length(3);
  });

  for (const [reason, outcome] of Object.entries({
    SAFETY: "refused",
    MAX_TOKENS: "cut",
    MALFORMED_FUNCTION_CALL: "failed",
    STOP: "complete",
  })) {
    it(`has the vendor's own reason ${reason} taken as ${outcome}`, async () => {
      const choice = { delta: { content: "Some" }, finish_reason: "stop", native_finish_reason: reason };
      const { chat } = await open({ "/chat/completions": [events({ choices: [choice] })] });
      await chat.say("hi");
      expect((await chat.events("response"))[0].body.outcome).to.equal(outcome);
    });
  }
});
