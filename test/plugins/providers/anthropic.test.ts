import { expect } from "chai";
import type { Config } from "../../../bin/services/config/layers.ts";
import { REASONING_LEVELS } from "../../../core/index.ts";
import type { Plugin, Reasoning } from "../../../core/index.ts";
import anthropic from "../../../plugins/providers/anthropic/index.ts";
import { call, calls, type Received } from "../../support/anthropic-server.ts";
import { blocksOf } from "../../support/anthropic/blocks.ts";
import { openAnthropicChat } from "../../support/anthropic/chat.ts";
import { openChat } from "../../support/chat.ts";
import { rejection } from "../../support/drive.ts";
import { scratchHome, until } from "../../support/scratch.ts";
import { setVariables } from "../../support/wires/loopback.ts";
import { slowIt } from "../../support/size.ts";

const say = (text: string, times?: number) => call("say", { text, times });
const typesIn = (message: any) => message.content.map(({ type }: any) => type);
const marksIn = ({ body }: Received) => blocksOf(body).filter(({ marked }) => marked);
const sizeOf = ({ usage }: Received) =>
  usage.input_tokens + usage.cache_read_input_tokens + usage.cache_creation_input_tokens;
const history = (count: number) =>
  Array.from({ length: count }, (_, id) => ({ kind: "note" as const, text: `Note ${id}. ${"word ".repeat(20)}` }));

describe("the Anthropic provider", () => {
  slowIt("streams text and thinking", async () => {
    const { server, chat } = await openAnthropicChat();
    server.will({ thinking: "Let me see.", text: "Hello, 世界 🌍" });
    expect(await chat.say("hi")).to.include({ outcome: "answered", text: "Hello, 世界 🌍" });
    const deltas = chat.notifications.flatMap((each) => (each.type === "delta" ? [`${each.of}:${each.text}`] : []));
    expect(deltas).to.deep.equal(["thinking:Let me", "thinking: see.", "text:Hello,", "text: 世界 🌍"]);
    expect(server.last.body).to.include({ model: "claude-sonnet-5-6", max_tokens: 128_000 });
  });

  it("is chosen with its own compactor once there is a key or a token", async () => {
    const elsewhere: Plugin = (annal) =>
      void annal.provider({ name: "scripted", describe: () => ({ window: 1 }), respond: () => Promise.reject() });
    const flags = { model: undefined, compactor: undefined };
    const { server, chat } = await openAnthropicChat({ flags, plugins: { elsewhere } });
    server.useInProcess({ ANTHROPIC_API_KEY: " " });
    expect((await chat.client.status()).settings.model).to.equal("none");
    server.useInProcess({ ANTHROPIC_API_KEY: undefined, ANTHROPIC_AUTH_TOKEN: `${server.key}\n` });
    expect((await chat.client.status()).settings).to.include({
      model: "anthropic/claude-sonnet-5-6",
      compactor: "anthropic/claude-haiku-5-5",
    });
    expect(await chat.say("hi")).to.include({ outcome: "answered" });
  });

  it("sends no header that was set for another server", async () => {
    const { server, chat } = await openAnthropicChat();
    setVariables({ ANTHROPIC_CUSTOM_HEADERS: "X-Gateway-Key: for-another\nX-Api-Key: for-another" });
    expect(await chat.say("hi")).to.include({ outcome: "answered" });
    expect(JSON.stringify(server.last.headers)).not.to.include("for-another");
  });

  it("returns the results of parallel calls in one message", async () => {
    const { server, chat } = await openAnthropicChat();
    server.will({ text: "\n\n", ...calls(say("one"), say(" "), call("missing")) }, "done");
    expect(await chat.say("go")).to.include({ outcome: "answered", text: "done" });
    const [, asked, answered] = server.last.body.messages;
    expect(typesIn(asked)).to.deep.equal(["tool_use", "tool_use", "tool_use"]);
    expect(answered.content.map((block: any) => block.is_error)).to.deep.equal([undefined, undefined, true]);
    expect(server.last.results[0]).to.equal("one");
  });

  it("journals malformed arguments as written, and sends an object back", async () => {
    const { server, chat } = await openAnthropicChat();
    const written = ['{"text": "a', "[1]", "null", '{"text": "\\ud83d", "\\udc00": 1}'];
    server.will(calls(...written.map((json) => call("say", json))), "sorry");
    expect(await chat.say("go")).to.include({ outcome: "answered", text: "sorry" });
    const stored = (await chat.messages()).filter(({ kind }) => kind === "tool").map(({ text }) => text);
    expect(stored).to.deep.equal(written.map((json) => `say ${json}`));
    const inputs = server.last.body.messages[1].content.map(({ input }: any) => input);
    expect(inputs).to.deep.equal([{}, {}, {}, { text: "\ufffd", "\ufffd": 1 }]);
    expect(server.last.results[0]).to.include("JSON");
  });

  it("puts a steering message after the tool results", async () => {
    const { server, chat } = await openAnthropicChat();
    server.will(async () => {
      await chat.client.submit({ text: "use tabs", steer: true });
      return say("one");
    }, "done");
    expect(await chat.say("go")).to.include({ outcome: "answered" });
    const last = server.last.body.messages.at(-1);
    expect(typesIn(last)).to.deep.equal(["tool_result", "text"]);
    expect(last.content[1].text).to.equal("use tabs");
  });

  it("forbids calls at the step limit, with the tools still listed", async () => {
    const { server, chat } = await openAnthropicChat({ flags: { maxTurns: 2 } });
    server.otherwise = { thinking: "More.", text: "So far so good.", ...say("again") };
    expect(await chat.say("go")).to.include({ outcome: "answered", text: "So far so good." });
    const choices = server.requests.map(({ body }) => body.tool_choice?.type);
    expect(choices).to.deep.equal([undefined, undefined, "none"]);
    expect(server.last.body.tools).to.have.length(1);
  });

  it("offers a tool whose schema has anyOf at its root", async () => {
    const input = { type: "object", anyOf: [{ required: ["a"] }, { required: ["b"] }] };
    const odd: Plugin = (annal) =>
      void annal.tool({ name: "odd", description: "Odd.", input, effect: "read", run: () => "ran" });
    const { server, chat } = await openAnthropicChat({ plugins: { odd } });
    server.will(calls(call("odd", { b: 1 }), call("odd")), "done");
    expect(await chat.say("go")).to.include({ outcome: "answered" });
    expect(server.last.body.tools.at(-1).description).to.include(JSON.stringify(input.anyOf));
    expect(server.last.results.map((result) => result === "ran")).to.deep.equal([true, false]);
  });

  it("hangs up when the turn is cancelled, and keeps the user's words", async () => {
    const { server, chat } = await openAnthropicChat();
    server.will({ text: "Half a", breaks: "stall" });
    const result = chat.say("first");
    await until(() => chat.notifications.some(({ type }) => type === "delta"));
    await chat.client.cancel();
    expect(await result).to.include({ outcome: "cancelled" });
    await until(() => server.last.closed);
    expect(await chat.say("second")).to.include({ outcome: "answered" });
    expect(server.last.text).to.include("first").and.not.include("Half a");
  });

  it("takes a whole reply whose connection stays open", async () => {
    const { server, chat } = await openAnthropicChat({ config: { retries: 0 } });
    server.will({ text: "whole", breaks: "linger" });
    expect(await chat.say("hi")).to.include({ outcome: "answered", text: "whole" });
    await until(() => server.last.closed);
  });

  describe("thinking", () => {
    it("goes back in its place within a context, and nowhere else", async () => {
      const { server, chat } = await openAnthropicChat();
      const more = [{ thinking: "PONDER again", ...call("say", "{") }];
      server.will({ thinking: "PONDER", redacted: true, text: "Looking.", ...say("a"), more }, say("b"), "done");
      expect(await chat.say("go")).to.include({ outcome: "answered" });
      const replayed = server.last.body.messages[1];
      const types = ["thinking", "redacted_thinking", "text", "tool_use", "thinking", "tool_use"];
      expect(typesIn(replayed)).to.deep.equal(types);
      expect(replayed.content[0].thinking).to.equal("PONDER");

      expect(await chat.say("follow up")).to.include({ outcome: "answered" });
      expect(server.last.body.messages[1]).to.deep.equal(replayed);
      await chat.client.compact();
      expect(await chat.say("next")).to.include({ outcome: "answered" });
      const elsewhere = JSON.stringify([server.last.body, await chat.events()]);
      expect(elsewhere).not.to.include("PONDER").and.not.include(replayed.content[0].signature);
    });

    it("is left behind when the turn goes on in a fresh context", async () => {
      const { server, chat } = await openAnthropicChat();
      server.will(async () => {
        await chat.client.set({ mode: "approve" });
        return { thinking: "PONDER", ...say("a") };
      }, "done");
      expect(await chat.say("go")).to.include({ outcome: "answered" });
      expect(await chat.events("context")).to.have.length(2);
      expect(JSON.stringify(server.last.body)).not.to.include("PONDER");
    });

    const adaptive = { type: "adaptive", display: "summarized" };
    const models: Config["models"] = {
      "anthropic/claude-opus-5-6": { reasoning: ["medium", "high"] },
      "anthropic/claude-haiku-4-5": {
        reasoning: [...REASONING_LEVELS],
        output: 30_000,
        options: { thinking: "budget" },
      },
    };
    const cases: [string, Reasoning | undefined, object | undefined, string?][] = [
      ["claude-sonnet-5-6", undefined, adaptive],
      ["claude-sonnet-5-6", "off", adaptive, "low"],
      ["claude-sonnet-5-6", "xhigh", adaptive, "xhigh"],
      ["claude-fable-5-2", "minimal", adaptive, "low"],
      ["claude-haiku-5-5", "off", { type: "disabled" }],
      ["claude-haiku-5-5", "max", adaptive, "max"],
      ["claude-opus-5-6", "xhigh", adaptive, "high"],
      ["claude-opus-5-6", "low", adaptive, "medium"],
      ["claude-haiku-4-5", "low", { type: "enabled", budget_tokens: 4000 }],
      ["claude-haiku-4-5", "max", { type: "enabled", budget_tokens: 15_000 }],
      ["claude-haiku-4-5", "off", undefined],
    ];
    it("is set to the nearest level that each model accepts", async () => {
      const { server, chat } = await openAnthropicChat({ config: { models }, flags: { model: undefined } });
      for (const [model, reasoning, thinking, effort] of cases) {
        await chat.client.set({ model: `anthropic/${model}`, reasoning: reasoning ?? null });
        expect(await chat.say("hi")).to.include({ outcome: "answered" });
        const { body } = server.last;
        expect([body.model, body.thinking, body.output_config?.effort]).to.deep.equal([model, thinking, effort]);
      }
    });
  });

  describe("stop reasons", () => {
    it("runs no call of a reply that was cut at the output limit", async () => {
      const { server, chat } = await openAnthropicChat();
      server.will({ thinking: "Hm.", text: "Writing", ...say("a"), stop: "max_tokens" }, "shorter");
      expect(await chat.say("go")).to.include({ outcome: "answered", text: "shorter" });
      expect(await chat.events("call.started")).to.be.empty;
      expect(server.last.text).to.include("cut off");
    });

    it("sends a paused reply back as it is", async () => {
      const { server, chat } = await openAnthropicChat();
      const paused = { text: "Working.", more: [{ thinking: "Hm." }], stop: "pause_turn" };
      server.will(paused, { thinking: "So.", ...say("a") }, { text: "done", stop: "stop_sequence" });
      expect(await chat.say("go")).to.include({ outcome: "answered", text: "done" });
      expect(typesIn(server.requests[1]!.body.messages.at(-1))).to.deep.equal(["text", "thinking"]);
    });
  });

  describe("the cache", () => {
    it("serves each step all of the one before, however many calls that made", async () => {
      const { server, chat } = await openAnthropicChat();
      await chat.client.addHistory({ messages: history(100) });
      server.will(say("a"), calls(...Array.from({ length: 15 }, () => say("b"))), say("c"), "done");
      await chat.say("go");
      const reads = server.requests.map(({ usage }) => usage.cache_read_input_tokens);
      expect(reads).to.deep.equal([0, ...server.requests.slice(0, 3).map(sizeOf)]);
      expect(server.requests.map((request) => marksIn(request).length)).to.deep.equal([4, 4, 4, 4]);
    });

    it("serves the next turn its view, until five minutes have passed", async () => {
      const { server, chat } = await openAnthropicChat();
      await chat.client.addHistory({ messages: history(200) });
      await chat.say("first");
      await chat.say("second");
      expect(server.last.usage.cache_read_input_tokens).to.be.above(0.95 * sizeOf(server.last));
      server.now = () => Date.now() + 301_000;
      await chat.say("third");
      expect(server.last.usage.cache_read_input_tokens).to.equal(0);
    });

    it("takes the latest of too many cache points, and makes valid messages of a plugin's entries", async () => {
      const parts = ["a", "b", " ", "c", "d", "e"].map((text) => ({ text, cache: true as const }));
      const asker: Plugin = (annal) =>
        void annal.command({
          name: "ask",
          description: "Ask.",
          run: async (_, context) => {
            const silent = { role: "assistant" as const, text: " ", calls: [] };
            const last = { role: "user" as const, parts: [{ text: "f\ud800" }] };
            return (await context.complete({ system: "", entries: [{ role: "user", parts }, silent, last] })).text;
          },
        });
      const { server, chat } = await openAnthropicChat({ plugins: { asker } });
      server.compactor = "answer";
      expect(await chat.client.command({ name: "ask", args: "" })).to.deep.equal({ text: "answer" });
      const [request] = server.requests;
      expect(request!.text).to.equal("abcdef\ufffd");
      expect(marksIn(request!).map(({ block }) => block.text)).to.deep.equal(["b", "c", "d", "e"]);
    });
  });

  describe("models", () => {
    it("journals the usage that was billed, with its cost", async () => {
      const { server, chat } = await openAnthropicChat();
      server.will(say("a"), "done");
      await chat.say("go");
      const billed = server.last.usage;
      const { cost, ...tokens } = (await chat.events("response"))[1].body.usage;
      expect(tokens).to.deep.equal({
        input: billed.input_tokens,
        output: billed.output_tokens,
        cacheRead: billed.cache_read_input_tokens,
        cacheWrite: billed.cache_creation_input_tokens,
        estimated: true,
      });
      expect(Math.min(tokens.output, tokens.cacheRead, tokens.cacheWrite)).to.be.above(1);
      expect(cost * 1e6).to.be.closeTo(tokens.output * 10 + tokens.cacheRead * 0.1 + tokens.cacheWrite * 2.5, 1e-6);
    });

    it("charges Haiku five times as much above 100,000 tokens", async () => {
      const { chat } = await openAnthropicChat({ flags: { model: "anthropic/claude-haiku-5-5" } });
      await chat.say("word ".repeat(90_000));
      const { cost, output, cacheWrite } = (await chat.events("response"))[0].body.usage;
      expect(cost * 1e6).to.be.closeTo(5 * (output * 0.5 + cacheWrite * 0.125), 1e-6);
    });

    it("asks little of a model that it does not know, and gives no cost", async () => {
      const { server, chat } = await openAnthropicChat({ flags: { model: "anthropic/next", reasoning: "max" } });
      server.models.next = { window: 200_000, output: 16_000, thinking: [] };
      expect(await chat.say("hi")).to.include({ outcome: "answered" });
      expect((await chat.events("response"))[0].body.usage).to.have.keys("input", "output", "cacheRead", "cacheWrite");
    });

    const configured = (models: object) =>
      openChat({
        home: scratchHome({ "config.json": JSON.stringify({ models }) }),
        flags: { model: "anthropic/claude-sonnet-5-6" },
        plugins: { anthropic },
      });

    it("takes changes to its table from the configuration", async () => {
      const chat = await configured({ "anthropic/claude-sonnet-5-6": { window: 300_000 } });
      expect((await chat.client.context()).window).to.equal(300_000);
    });

    it("names a wrong field of the table", async () => {
      const { message } = await rejection(configured({ "anthropic/next": { window: "big" } }));
      expect(message).to.include("models.anthropic/next.window");
    });
  });
});
