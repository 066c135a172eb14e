// The other tests mean something only if the loopback server really refuses, and really bills.
import Anthropic from "@anthropic-ai/sdk";
import { expect } from "chai";
import { AnthropicServer, call } from "../../support/anthropic-server.ts";
import { until } from "../../support/scratch.ts";

const text = (words: string) => ({ type: "text", text: words });
const marked = (words: string) => ({ ...text(words), cache_control: { type: "ephemeral" } });
const user = (...content: object[]) => ({ role: "user", content });
const assistant = (...content: object[]) => ({ role: "assistant", content });
const use = (id: string, input: unknown = {}) => ({ type: "tool_use", id, name: "say", input });
const result = (id: string) => ({ type: "tool_result", tool_use_id: id, content: "done" });
const tool = { name: "say", input_schema: { type: "object" } };
const hi = user(text("hi"));
const valid = { model: "claude-sonnet-5-6", max_tokens: 2000, stream: true, tools: [tool], messages: [hi] };

describe("the loopback Anthropic server", () => {
  let server: AnthropicServer;
  beforeEach(async () => (server = await AnthropicServer.start()));

  async function post(changes: object, key = server.key) {
    const response = await fetch(`${server.url}/v1/messages`, {
      method: "POST",
      headers: { "x-api-key": key, "anthropic-version": "2023-06-01" },
      body: JSON.stringify({ ...valid, ...changes }),
    });
    return `${response.status} ${await response.text()}`;
  }

  const withMessages = (...messages: object[]) => ({ messages });
  const refusals: [string, object, RegExp][] = [
    ["an unknown model", { model: "claude-nonesuch" }, /^404/],
    ["no max_tokens", { max_tokens: undefined }, /^400.*max_tokens/],
    ["too many output tokens", { max_tokens: 128_001 }, /output limit/],
    ["a removed parameter", { temperature: 0 }, /temperature/],
    ["five cache marks", withMessages(user(...["a", "b", "c", "d", "e"].map(marked))), /maximum of 4/],
    ["a blank block", withMessages(user(text(" \n"))), /non-whitespace/],
    ["empty content", withMessages(user()), /not be empty/],
    ["a lone surrogate", withMessages(user(text("\ud83d"))), /surrogate/],
    ["an assistant's message first", withMessages(assistant(text("a")), hi), /first message/],
    ["prefill", withMessages(hi, assistant(text("a"))), /prefill/],
    ["a call with no result", withMessages(hi, assistant(use("a"), use("b")), user(result("a"))), /no tool_result/],
    ["a result with no call", withMessages(user(result("a"))), /no tool_use/],
    ["text before a result", withMessages(hi, assistant(use("a")), user(text("b"), result("a"))), /come first/],
    ["one id for two calls", withMessages(hi, assistant(use("a"), use("a")), user(result("a"))), /ids must be unique/],
    ["input that is no object", withMessages(hi, assistant(use("a", [])), user(result("a"))), /^400.*input/],
    ["a bad tool name", { tools: [{ ...tool, name: "a.b" }] }, /tools.0.name/],
    ["one name for two tools", { tools: [tool, tool] }, /names must be unique/],
    ["a schema of no object", { tools: [{ ...tool, input_schema: { type: "string" } }] }, /input_schema.type/],
    ["anyOf at a schema's root", { tools: [{ ...tool, input_schema: { type: "object", anyOf: [] } }] }, /top level/],
    ["a forced call", { tool_choice: { type: "any" } }, /tool_choice/],
    ["thinking turned off", { thinking: { type: "disabled" } }, /rejects/],
    ["a thinking budget", { thinking: { type: "enabled", budget_tokens: 1024 } }, /rejects/],
    ["an unknown effort", { output_config: { effort: "minimal" } }, /effort/],
    ["a prompt over the window", withMessages(user(text("a".repeat(4_000_000)))), /prompt is too long/],
  ];
  for (const [name, changes, message] of refusals) {
    it(`refuses ${name}`, async () => {
      expect(await post(changes)).to.match(message);
      expect([server.refused.length, server.requests.length]).to.deep.equal([1, 0]);
    });
  }

  it("takes only its own key", async () => {
    expect(await post({}, "wrong")).to.match(/^401/);
    expect(await post({})).to.match(/^200.*message_stop/s);
  });

  it("takes thinking back only unchanged, whole and after the same prefix", async () => {
    server.will({ thinking: "Hm.", redacted: true, ...call("say", { a: 1 }) });
    const client = new Anthropic({ apiKey: server.key, baseURL: server.url });
    const thinking = { type: "adaptive", display: "summarized" };
    const reply = await client.messages.stream({ ...valid, thinking } as any).finalMessage();
    const [thought, redacted, used] = reply.content as any[];
    expect([thought.thinking, used.input]).to.deep.equal(["Hm.", { a: 1 }]);
    const loop = (...content: object[]) => withMessages(hi, assistant(...content), user(result(used.id)));
    const intact = loop(thought, redacted, used);

    expect(await post(intact)).to.match(/^200/);
    expect(await post(loop({ ...thought, thinking: "Ha." }, redacted, used))).to.include("Invalid signature");
    expect(await post(loop(redacted, thought, used))).to.include("Invalid signature");
    expect(await post(loop(thought, used))).to.include("is missing");
    expect(await post({ ...intact, system: "New." })).to.include("Invalid signature");
    expect(await post({ ...intact, tools: [{ ...tool, description: "New." }] })).to.include("Invalid signature");
    expect(await post({ messages: intact.messages.with(0, user(text("New."))) })).to.include("Invalid signature");
  });

  describe("cache", () => {
    /** Whether a prefix of "a" is read, by a mark that many blocks after it. */
    async function reads(blocksLater = 0, changes = {}) {
      const words = ["a", ...Array.from({ length: blocksLater }, (_, at) => `${blocksLater}.${at}`)];
      await post({ ...withMessages(user(...words.slice(0, -1).map(text), marked(words.at(-1)!))), ...changes });
      return server.last.usage.cache_read_input_tokens > 0;
    }

    it("searches 20 blocks from a mark", async () => {
      expect([await reads(), await reads(20), await reads(19)]).to.deep.equal([false, false, true]);
    });

    it("lasts five minutes from its last use", async () => {
      const found: boolean[] = [];
      for (const seconds of [0, 299, 598, 899]) {
        server.now = () => seconds * 1000;
        found.push(await reads());
      }
      expect(found).to.deep.equal([false, true, true, false]);
    });

    it("belongs to one model and one thinking setting", async () => {
      await reads();
      expect(await reads(0, { model: "claude-opus-5-6" })).to.equal(false);
      expect(await reads(0, { thinking: { type: "adaptive" } })).to.equal(false);
    });

    it("serves only once the response has begun", async () => {
      const afterBothArrive = () => until(() => server.requests.length === 2).then(() => "ok");
      server.will(afterBothArrive, afterBothArrive);
      await Promise.all([reads(), reads()]);
      await reads();
      expect(server.requests.map(({ usage }) => usage.cache_read_input_tokens > 0)).to.deep.equal([false, false, true]);
    });
  });
});
