import { expect } from "chai";
import { type Plugin, type Reasoning } from "../../../core/index.ts";
import { type Answer, call, OpenAIServer } from "../../support/openai-server.ts";
import { openOpenAIChat, setVariables } from "../../support/openai/chat.ts";
import { failedEvent } from "../../support/openai/events.ts";
import { until } from "../../support/scratch.ts";
import { slowIt } from "../../support/size.ts";

const say = (text: string) => call("say", { text });

describe("the OpenAI provider", () => {
  it("replays encrypted reasoning and each message's phase within a context, and never after", async () => {
    const { server, chat } = await openOpenAIChat();
    server.will({ thinking: "Hmm.", text: "Looking.", ...say("a") }, { thinking: "So.", ...say("b") }, "Found.");
    expect(await chat.say("look")).to.include({ outcome: "answered", text: "Found." });
    const { input, reasoning, store, instructions } = server.last.body;
    expect(input.map(({ type, role }: any) => role ?? type).join(" ")).to.equal(
      "developer user reasoning assistant function_call function_call_output reasoning function_call function_call_output",
    );
    expect(input[2].encrypted_content).to.match(/^encrypted-/);
    expect(input[3].phase).to.equal("commentary");
    expect([reasoning, store, instructions]).to.eql([{ summary: "auto", context: "all_turns" }, false, undefined]);

    await chat.say("follow up");
    expect(server.last.body.input.slice(0, input.length)).to.deep.equal(input);
    await chat.client.compact();
    await chat.say("again");
    expect(JSON.stringify([server.last.body, await chat.events()])).not.to.match(/encrypted-|Hmm/);
  });

  it("leaves out reasoning that the server could not read again", async () => {
    const { server, chat } = await openOpenAIChat();
    server.will({ thinking: "Hmm.", unencrypted: true, text: "Looking.", ...say("a") });
    expect(await chat.say("look")).to.include({ outcome: "answered", text: "ok" });
    expect(server.last.body.input[2]).to.include({ role: "assistant", phase: "commentary" });
  });

  it("keeps a reply's messages apart, on the screen as in the journal", async () => {
    const { server, chat } = await openOpenAIChat();
    server.will({ text: ["First.", "Second."] });
    expect((await chat.say("hi")).text).to.equal("First.\n\nSecond.");
    const deltas = chat.notifications.flatMap((each) => (each.type === "delta" ? [each.text] : []));
    expect(deltas.join("")).to.equal("First.\n\nSecond.");
  });

  slowIt("reads the view from the cache as it grows, and each step from the one before", async () => {
    const { server, chat } = await openOpenAIChat();
    const turn = (at: number) => chat.say(`Note ${at}: ${"some words ".repeat(40)}`);
    server.otherwise = "A reply. ".repeat(50);
    for (let at = 0; at < 24; at++) await turn(at);
    const reads = server.agentRequests.slice(-8).map(({ usage }) => usage.cacheRead);
    expect(reads).to.eql(reads.toSorted((a, b) => a - b));
    expect(reads.at(-1)).to.be.above(reads[0]! + 1000);

    server.will(say("a"));
    await turn(24);
    const [before, after] = server.agentRequests.slice(-2).map(({ usage }) => usage);
    expect(after!.cacheRead).to.equal(before!.input + before!.cacheRead + before!.cacheWrite);
    const { cost, ...tokens } = (await chat.events("response")).at(-1).body.usage;
    expect(tokens).to.eql({ ...after, estimated: true });
    const { input, output, cacheRead, cacheWrite } = after!;
    expect(cost).to.be.closeTo((2 * input + 10 * output + 0.1 * cacheRead + 2.5 * cacheWrite) / 1e6, 1e-12);
  });

  it("writes summaries with the cheap model, with no reasoning and no cache entry for their ends", async () => {
    const { server, chat } = await openOpenAIChat({ flags: { compactor: undefined } });
    await chat.say("Long words. ".repeat(100));
    const { body } = (await until(() => server.compactorRequests[0]))!;
    expect(body).to.deep.include({
      model: "gpt-6-luna",
      reasoning: { effort: "none" },
      prompt_cache_options: { mode: "explicit" },
    });
  });

  const levels: [string, Reasoning, string | undefined][] = [
    ["gpt-6.2-sol", "off", "low"],
    ["gpt-6.3-astra", "max", "max"],
    ["gpt-6.1-terra", "minimal", "low"],
    ["gpt-6.1-terra", "off", "none"],
    ["gpt-5.4", "max", "high"],
    ["gpt-4.1", "high", undefined],
  ];
  for (const [model, reasoning, effort] of levels) {
    it(`sends ${model} only what it accepts, at the level ${reasoning}`, async () => {
      const { server, chat } = await openOpenAIChat({ flags: { model: `openai/${model}`, reasoning } });
      expect(await chat.say("hi")).to.include({ outcome: "answered" });
      expect(server.last.body.reasoning?.effort).to.equal(effort);
    });
  }

  it("asks for no reasoning summary if the configuration says so", async () => {
    const models = { "openai/gpt-6.2-sol": { options: { reasoningSummary: false } } };
    const { server, chat } = await openOpenAIChat({ config: { models } });
    await chat.say("hi");
    expect(server.last.body.reasoning).to.eql({ context: "all_turns" });
  });

  it("sends odd schemas and a lone surrogate in a form that the API accepts", async () => {
    const odd: Plugin = (annal) => {
      const input = { type: "object", anyOf: [{ required: ["a"] }, { required: ["b"] }] };
      annal.tool({ name: "odd", description: "Odd.", input, effect: "read", run: () => "" });
    };
    const { server, chat } = await openOpenAIChat({ plugins: { odd } });
    server.will({ text: "Half \ud83d", unencrypted: true, thinking: "Hmm.", ...call("odd", { a: 1 }) });
    expect(await chat.say("hi")).to.include({ outcome: "answered", text: "ok" });
    expect(server.last.body.tools.find(({ name }: any) => name === "odd").description).to.include('"anyOf"');
  });

  it("sends a profile's endpoint nothing from the environment", async () => {
    const other = await OpenAIServer.start();
    other.key = "the-key-of-the-gateway";
    const profiles = { gateway: { provider: "openai", endpoint: other.url, credential: "env:GATEWAY_KEY" } };
    const { server, chat } = await openOpenAIChat({ config: { profiles }, flags: { model: "gateway" } });
    setVariables({
      GATEWAY_KEY: other.key,
      OPENAI_ADMIN_KEY: "private-admin",
      OPENAI_ORG_ID: "private-org",
      OPENAI_PROJECT_ID: "private-project",
      OPENAI_CUSTOM_HEADERS: "Authorization: Bearer private-token\nX-Api-Key: private-key",
    });
    expect(await chat.say("hi")).to.include({ outcome: "answered" });
    expect(JSON.stringify(other.last)).not.to.include("private-").and.not.include(server.key);
    expect(JSON.stringify(other.last)).not.to.include(chat.host.session.id);
    expect(server.requests).to.be.empty;
  });

  it("discovers the models that can chat", async () => {
    const { server, chat } = await openOpenAIChat();
    const route = chat.setup.models.route("openai");
    const found = await route.provider.discover!(route.account(), new AbortController().signal);
    expect(found).to.have.members(Object.keys(server.models));
  });

  it("keeps even the ends of a rejected key out of the journal", async () => {
    const { chat } = await openOpenAIChat();
    setVariables({ OPENAI_API_KEY: "sk-wrong-but-made-up-WXYZ" });
    const { error } = await chat.say("hi");
    expect(error).to.match(/rejected the credential.*set OPENAI_API_KEY/);
    expect(JSON.stringify((await chat.events()).map(({ body }) => body))).not.to.match(/sk-wrong|WXYZ/);
  });

  const half = { text: "Half a reply", ...say("never run") };
  const faults: [string, Answer, string, RegExp][] = [
    ["no quota", { status: 429, error: { code: "insufficient_quota" } }, "lasting", /out of credit/],
    ["an unknown model", { status: 404, error: { code: "model_not_found" } }, "lasting", /does not know the model/],
    ["no quota in mid-stream", { ...half, ending: failedEvent("insufficient_quota") }, "lasting", /out of credit/],
    ["a flagged prompt", { ...half, ending: failedEvent("invalid_prompt") }, "rejected", /rejected the content/],
    ["a rate limit in mid-stream", { ...half, ending: failedEvent("rate_limit_exceeded") }, "passing", /rate limit/],
    ["an overflow in mid-stream", { ending: failedEvent("context_length_exceeded") }, "overflow", /too long/],
    ["an error event", { ...half, ending: { type: "error", code: null, message: "Oops" } }, "passing", /500: Oops/],
    ["a nested error", { ...half, ending: { type: "error", error: { code: "slow_down" } } }, "passing", /overloaded/],
    ["an event that is not JSON", { ...half, ending: 'data: {"type": \n\n' }, "passing", /not a valid event stream/],
    ["a reply left incomplete", { ...half, incomplete: "new_reason" }, "passing", /incomplete/],
  ];
  for (const [name, answer, fault, message] of faults) {
    it(`takes ${name} as ${fault}`, async () => {
      const { server, chat } = await openOpenAIChat();
      server.will(answer);
      await chat.say("hi");
      const [{ body }] = await chat.events("response");
      expect(body.fault).to.equal(fault);
      expect(body.error).to.match(message);
      expect(await chat.events("call.started")).to.be.empty;
    });
  }

  it("takes a filtered reply as a refusal", async () => {
    const { server, chat } = await openOpenAIChat();
    server.will({ ...half, incomplete: "content_filter" });
    expect((await chat.say("hi")).error).to.match(/refused to answer/);
  });
});
