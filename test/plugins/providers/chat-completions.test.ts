import { expect } from "chai";
import fc from "fast-check";
import { type ModelRequest } from "../../../core/index.ts";
import chatCompletions from "../../../plugins/providers/chat-completions/index.ts";
import { bodyOf } from "../../../plugins/providers/chat-completions/request.ts";
import { ThinkTags } from "../../../plugins/providers/chat-completions/think-tags.ts";
import { type ChatOptions, openChat } from "../../support/chat.ts";
import { delta, events, finish } from "../../support/wires/chat-completions.ts";
import { type Canned, echo, json, loopback, setVariables } from "../../support/wires/loopback.ts";

const CHAT = "/v1/chat/completions";
const OK = events(delta({ content: "ok" }), finish());
const CLAUDE = "openrouter/anthropic/claude-sonnet-5.6";

async function open(model: string, replies: Canned[] = [], { flags, config }: ChatOptions = {}) {
  const server = await loopback({ [CHAT]: [...replies, OK] });
  const base = `${server.url}/v1`;
  setVariables({ OPENROUTER_API_KEY: "sk-or-made-up", OPENROUTER_BASE_URL: base, OPENAI_BASE_URL: base });
  const chat = await openChat({
    plugins: { chatCompletions, echo },
    flags: { model, compactor: "extractive", ...flags },
    config: { retries: 0, ...config },
  });
  const describeModel = (name = model) => chat.setup.models.find(name).describe();
  return { server, chat, describeModel, sent: (index: number) => server.to(CHAT).at(index)! };
}

const fragment = (fields: object) => delta({ tool_calls: [fields] });
const whole = (a: number, fields = {}) => fragment({ function: { name: "echo", arguments: `{"a":${a}}` }, ...fields });

describe("OpenRouter", () => {
  it("is asked with its key and the session's id, and not for its list when the model is known", async () => {
    const { server, chat, sent } = await open(CLAUDE, [], { flags: { reasoning: "off" } });
    await chat.say("hello");
    expect(server.requests).to.have.length(1);
    expect(sent(0).headers).to.include({ authorization: "Bearer sk-or-made-up", "x-session-id": chat.client.session });
    expect(sent(0).body).to.deep.include({ model: "anthropic/claude-sonnet-5.6", reasoning: { effort: "low" } });
  });

  const parts = ["a", "b", "c", "d"].map((text) => ({ text, cache: text === "d" ? undefined : (true as const) }));
  const request: ModelRequest = {
    model: "anthropic/claude-sonnet-5.6",
    system: "system",
    tools: [],
    entries: [
      { role: "user", parts },
      { role: "assistant", text: "", calls: [{ id: "1", name: "echo", arguments: "{}" }] },
      { role: "tool", callId: "1", text: "result", failed: false },
    ],
    info: { window: 1000 },
    session: "s",
  };
  const marked = (body: any) =>
    body.messages
      .flatMap(({ content }: any) => content ?? [])
      .flatMap((part: any) => (part.cache_control ? part.text : []));

  it("marks at most four cache points, and only for Anthropic's models", () => {
    expect(marked(bodyOf("openrouter", request))).to.eql(["system", "b", "c", "result"]);
    expect(marked(bodyOf("openrouter", { ...request, oneOff: true }))).to.eql(["system", "a", "b", "c"]);
    for (const body of [bodyOf("openrouter", { ...request, model: "qwen/any" }), bodyOf("compatible", request)]) {
      expect((body as any).messages.map(({ content }: any) => content)).to.eql(["system", "abcd", null, "result"]);
    }
  });

  it("gets its reasoning back in whole blocks", async () => {
    const text = { type: "reasoning.text", index: 0 };
    const sealed = (data: string) => ({ type: "reasoning.encrypted", index: 0, data });
    const pieces = [
      { ...text, text: "One ", signature: "" },
      { ...text, text: "thought." },
      { ...text, text: null, signature: "first" },
      { ...text, text: "Another.", signature: "second" },
      sealed("x"),
      sealed("y"),
    ];
    const reply = events(...pieces.map((piece) => delta({ reasoning_details: [piece] })), whole(1), finish());
    const { chat, sent } = await open(CLAUDE, [reply]);
    await chat.say("hello");
    const joined = { ...text, text: "One thought.", signature: "first" };
    expect(sent(1).body.messages.at(-2).reasoning_details).to.eql([joined, ...pieces.slice(3)]);
  });

  it("has its own cost recorded, with the vendor's for the user's own key", async () => {
    const usage = { prompt_tokens: 9, completion_tokens: 1, cost: 0.25, cost_details: { upstream_inference_cost: 2 } };
    const costing = (more = {}) => events(delta({ content: "ok" }), { ...finish(), usage: { ...usage, ...more } });
    const { chat } = await open(CLAUDE, [costing(), costing({ is_byok: true })]);
    await chat.say("one");
    await chat.say("two");
    const recorded = (await chat.events("response")).map(({ body }) => [body.usage.cost, body.usage.estimated]);
    expect(recorded).to.eql([
      [0.25, undefined],
      [2.25, undefined],
    ]);
  });

  it("is asked once about the other models", async () => {
    const { server, describeModel } = await open("openrouter/a/thinker");
    const reasoning = { mandatory: true, supported_efforts: ["high", "low", "none"] };
    const data = [
      { id: "a/thinker", context_length: 200_000, top_provider: { context_length: 64_000 }, reasoning },
      { id: "a/plain", context_length: 128_000, supported_parameters: ["tools"] },
    ];
    server.byPath["/v1/models"] = [json({ data })];
    expect(await describeModel()).to.deep.include({ window: 64_000, reasoning: ["low", "high"] });
    expect(await describeModel("openrouter/a/plain:nitro")).to.deep.include({ window: 128_000, reasoning: [] });
    expect(await describeModel("openrouter/a/unlisted")).to.include({ window: 32_768 });
    expect(server.requests).to.have.length(1);
  });
});

describe("a compatible server", () => {
  it("gets nothing that was meant for OpenAI", async () => {
    const { server, chat, sent } = await open("compatible/toy");
    const names = ["API_KEY", "ADMIN_KEY", "ORG_ID", "PROJECT_ID"];
    setVariables(Object.fromEntries(names.map((name) => [`OPENAI_${name}`, "for-openai"])));
    setVariables({ OPENAI_CUSTOM_HEADERS: "Authorization: Bearer for-openai\nX-Gateway: for-openai" });
    await chat.say("hello");
    expect(server.requests.map(({ headers }) => headers.authorization)).to.eql([undefined, undefined]);
    setVariables({ OPENAI_COMPATIBLE_API_KEY: "its-own-key" });
    await chat.say("hello");
    expect(sent(1).headers.authorization).to.equal("Bearer its-own-key");
    expect(JSON.stringify(server.requests)).not.to.include("for-openai").and.not.include(chat.client.session);
  });

  it("is not followed to another address", async () => {
    const other = await loopback({});
    const moved = { status: 307, headers: { location: `${other.url}/v1` }, chunks: [""] };
    const { server, chat } = await open("compatible/toy", [moved]);
    server.byPath["/v1/models"] = [moved];
    expect((await chat.say("hello")).error).to.match(/\(307.*correct OPENAI_BASE_URL/);
    expect(other.requests).to.be.empty;
  });

  it("is never chosen by itself, and needs an endpoint", async () => {
    const server = await loopback({});
    setVariables({ OPENAI_BASE_URL: server.url, OPENAI_COMPATIBLE_API_KEY: "its-own-key" });
    const chat = await openChat({ plugins: { chatCompletions } });
    expect((await chat.client.status()).settings.model).not.to.include("compatible");
    delete process.env.OPENAI_BASE_URL;
    await chat.client.set({ model: "compatible/toy" });
    expect((await chat.say("hello")).error).to.include("needs an endpoint; set OPENAI_BASE_URL");
    expect(server.requests).to.be.empty;
  });

  const llamaCpp = { id: "toy.gguf", owned_by: "llamacpp" };
  const lists: [string, Canned, number][] = [
    ["llama.cpp", json({ data: [{ ...llamaCpp, meta: { n_ctx: 16_384, n_ctx_train: 99_000 } }] }), 16_384],
    ["an older llama.cpp", json({ data: [{ ...llamaCpp, meta: { n_ctx_train: 99_000 } }] }), 12_288],
    ["vLLM", json({ data: [{ id: "other" }, { id: "toy", max_model_len: 40_960 }] }), 40_960],
    ["a bare list", json([null, { id: "other" }, { id: "toy", context_length: 8192 }]), 8192],
    ["a list with no windows", json({ data: [{ id: "toy", context_window: "big" }] }), 32_768],
    ["a page", { chunks: ["<h1>Hello</h1>"] }, 32_768],
  ];
  for (const [name, list, window] of lists) {
    it(`has its window taken as ${window} from ${name}`, async () => {
      const { server, describeModel } = await open("compatible/toy");
      server.byPath["/v1/models"] = [list];
      server.byPath["/props"] = [json({ default_generation_settings: { n_ctx: 12_288 } })];
      expect(await describeModel()).to.include({ window });
    });
  }

  it("is asked for its window again after a failure, and lists its models", async () => {
    const { server, chat, describeModel } = await open("compatible/toy", [json({}, 503)]);
    const listing = (max_model_len: number) => json({ data: [{ id: "toy", max_model_len }] });
    server.byPath["/v1/models"] = [json({}, 503), listing(50_000), listing(60_000)];
    expect([(await describeModel()).window, (await describeModel()).window]).to.eql([32_768, 50_000]);
    await chat.say("hello");
    expect(await describeModel()).to.include({ window: 60_000 });
    const route = chat.setup.models.route("compatible");
    expect(await route.provider.discover!(route.account(), new AbortController().signal)).to.eql([
      { id: "toy", window: 60_000 },
    ]);
  });

  it("is sent a reasoning level and an output limit only if the configuration describes them", async () => {
    const { chat, sent } = await open("compatible/toy", [], { flags: { reasoning: "max" } });
    await chat.say("hello");
    expect(sent(0).body).to.have.keys("model", "stream", "stream_options", "tools", "messages");
    chat.setup.configuration().config.models = { "compatible/toy": { reasoning: ["low", "high"], output: 500 } };
    await chat.say("hello");
    expect(sent(1).body).to.include({ reasoning_effort: "high", max_tokens: 500 });
  });

  const named = (index: number, id: string | undefined, written: string) =>
    fragment({ index, id, function: { name: "echo", arguments: written } });
  const dialects: Record<string, object[]> = {
    "with no ids": [whole(1, { index: 0 }), whole(2, { index: 1 })],
    "with no ids and no index": [whole(1), whole(2)],
    "all at index 0": [whole(1, { index: 0, id: "x" }), whole(2, { index: 0, id: "y" })],
    "under one id": [whole(1, { index: 0, id: "x" }), whole(2, { index: 1, id: "x" })],
    "with objects as arguments": [1, 2].map((a) =>
      fragment({ index: a, function: { name: "echo", arguments: { a } } }),
    ),
    "named in every fragment": [
      named(0, "x", '{"a":'),
      named(0, "x", "1}"),
      named(0, "", ""),
      named(1, "y", '{"a":2}'),
    ],
  };
  for (const [name, chunks] of Object.entries(dialects)) {
    it(`may send calls ${name}`, async () => {
      const { chat, sent } = await open("compatible/toy", [events(...chunks, finish("stop"))]);
      expect(await chat.say("hello")).to.include({ text: "ok" });
      const [reply, ...results] = sent(1).body.messages.slice(2);
      expect(results.map(({ content }: any) => content)).to.eql(['{"a":1}', '{"a":2}']);
      const ids = reply.tool_calls.map(({ id }: any) => id);
      expect(results.map(({ tool_call_id }: any) => tool_call_id)).to.eql(ids);
      expect(new Set(ids.filter(Boolean)).size).to.equal(2);
    });
  }

  const thoughts: [string, object[], object][] = [
    ["as `reasoning`", [{ reasoning: "Hm." }, { content: "Hi" }], { reasoning: "Hm.", content: "Hi" }],
    ["under both names", [{ reasoning: "Hm.", reasoning_content: "Hm.", content: "Hi" }], { reasoning_content: "Hm." }],
    ["between tags", [{ content: "<think>Hm." }, { content: "</think>\nHi" }], { content: "<think>Hm.</think>\nHi" }],
    ["in parts", [{ content: [{ thinking: [{ text: "Hm." }] }, { text: "Hi" }] }], { content: "Hi" }],
  ];
  for (const [name, deltas, replayed] of thoughts) {
    it(`may send reasoning ${name}`, async () => {
      const extra_content = { google: { thought_signature: "signed" } };
      const reply = events(...deltas.map(delta), whole(1, { extra_content }), finish("tool_calls"));
      const { chat, sent } = await open("compatible/toy", [reply]);
      await chat.say("hello");
      const streamed = chat.notifications.flatMap((each) =>
        each.type === "delta" && each.of === "thinking" ? each.text : [],
      );
      expect(streamed.join("")).to.equal("Hm.");
      expect((await chat.messages())[1]).to.include({ kind: "talk", text: "Hi" });
      expect(sent(1).body.messages[2]).to.include(replayed);
      expect(sent(1).body.messages[2].tool_calls[0]).to.deep.include({ extra_content });
    });
  }

  it("has leading think tags found wherever the stream is cut", () => {
    const piece = fc.constantFrom("<think>", "</think>", "<", "</th", "a", " ", "\n");
    const property = fc.property(fc.array(piece), fc.integer({ min: 1, max: 9 }), (pieces, size) => {
      const text = pieces.join("");
      const got = { text: "", thinking: "" };
      const tags = new ThinkTags({ text: (more) => (got.text += more), thinking: (more) => (got.thinking += more) });
      for (let at = 0; at < text.length; at += size) tags.add(text.slice(at, at + size));
      tags.flush();
      const [, thinking = "", rest = text] = /^\s*<think>(.*?)(?:<\/think>\s*|$)(.*)$/s.exec(text) ?? [];
      expect(got).to.eql({ text: rest, thinking });
    });
    fc.assert(property, { seed: 4, numRuns: 1000 });
  });

  for (const ending of ["lingers", "breaks"] as const) {
    it(`has a whole reply kept when the connection then ${ending}`, async () => {
      const reply = events(delta({ content: "whole" }), finish(), { usage: { prompt_tokens: 5, cost: 3 } });
      const { chat } = await open("compatible/toy", [{ ...reply, finally: ending }]);
      expect(await chat.say("hello")).to.include({ text: "whole" });
      expect((await chat.events("response"))[0].body.usage).to.eql({
        input: 5,
        output: 0,
        cacheRead: 0,
        cacheWrite: 0,
      });
    });
  }

  const tooLong = "This model's maximum context length is 4096 tokens";
  const faults: [string, Canned, string, RegExp][] = [
    ["an error with no wrapper", json({ object: "error", message: tooLong }, 400), "overflow", /too long/],
    ["an error in a list", json([{ error: { message: "No such field" } }], 400), "lasting", /No such field/],
    ["an error as a string", json({ error: "Load a model" }, 400), "lasting", /Load a model/],
    ["an error as `detail`", json({ detail: "Bad tools" }, 422), "lasting", /Bad tools/],
    ["no credit in mid-stream", events({ error: { code: 402, message: "Pay" } }), "lasting", /out of credit/],
    ["an error after the finish", events(finish(), { error: { message: "Gone" } }), "passing", /Gone/],
    [
      "a prompt cut before the user's message",
      json({ error: "no user query found in messages" }, 500),
      "lasting",
      /ollama\/toy/,
    ],
    ["an aborted reply", events(whole(1), finish("abort")), "passing", /broke off its reply \(abort\)/],
    ["a chunk that is not JSON", events("data: {\n\n", finish()), "passing", /not a valid event stream/],
    ["a number as text", events(delta({ content: 5 }), finish()), "passing", /not a valid event stream/],
    ["a call with no name", events(fragment({ index: 0 }), finish()), "passing", /not a valid event stream/],
  ];
  for (const [name, reply, fault, message] of faults) {
    it(`has ${name} taken as ${fault}`, async () => {
      const { chat } = await open("compatible/toy", [reply]);
      await chat.say("hello");
      const [{ body }] = await chat.events("response");
      expect(body.fault).to.equal(fault);
      expect(body.error).to.match(message);
    });
  }
});
