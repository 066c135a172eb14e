import { expect } from "chai";
import { type Reasoning } from "../../../core/index.ts";
import { plainUrl } from "../../../bin/services/accounts/plain-url.ts";
import ollama from "../../../plugins/providers/ollama/index.ts";
import { type ChatOptions, openChat } from "../../support/chat.ts";
import { Annal } from "../../support/cli.ts";
import { type Canned, echo, json, loopback, setVariables } from "../../support/wires/loopback.ts";
import { done, lines, message, shown } from "../../support/wires/ollama.ts";
import { slowIt } from "../../support/size.ts";

const OK = lines(message({ content: "ok" }), done("stop", { prompt_eval_count: 9, eval_count: 1 }));

async function open(show: Canned, replies: Canned[] = [], { flags, config }: ChatOptions = {}) {
  const server = await loopback({ "/api/show": [show], "/api/chat": [...replies, OK] });
  setVariables({ OLLAMA_HOST: new URL(server.url).host });
  const chat = await openChat({
    plugins: { ollama, echo },
    flags: { model: "ollama/toy", compactor: "extractive", ...flags },
    config: { retries: 0, ...config },
  });
  return { server, chat, sent: (index: number) => server.to("/api/chat").at(index)!.body };
}

describe("Ollama", () => {
  const windows: [string, object, number, ChatOptions["config"]?][] = [
    ["the model's own, if that is small", { trained: 8192 }, 8192],
    ["the cap", { trained: 262_144 }, 32_768],
    ["the Modelfile's", { parameters: "stop      x\nnum_ctx      65536" }, 65_536],
    ["no more than the model's own", { trained: 8192, parameters: "num_ctx 65536" }, 8192],
    ["the configuration's", {}, 100_000, { models: { "ollama/toy": { window: 100_000 } } }],
  ];
  for (const [name, show, window, config] of windows) {
    it(`is told a window that is ${name}, and never to truncate`, async () => {
      const { chat, sent } = await open(shown(show), [], { config });
      await chat.say("hello");
      expect(sent(0)).to.deep.include({ options: { num_ctx: window }, truncate: false, shift: false });
      expect((await chat.client.status()).contextWindow).to.equal(window);
    });
  }

  it("gets a view that fits a small window, and still covers the chat", async () => {
    const { chat, sent } = await open(shown({ trained: 4096 }));
    const messages = Array.from({ length: 128 }, (_, id) => ({ kind: "note" as const, text: `${id} `.repeat(100) }));
    await chat.client.addHistory({ messages });
    await chat.client.summarize();
    expect(await chat.say("hello")).to.include({ text: "ok" });
    expect((await chat.client.status()).viewBytes).to.be.above(30_000);
    expect(JSON.stringify(sent(0)).length).to.be.below(4096 * 3);
    const spans = [...sent(0).messages[1].content.matchAll(/^\d+\+(\d+)\|/gm)].map(([, n]) => Number(n));
    expect(spans.reduce((sum, n) => sum + n)).to.equal(128);
  });

  it("costs nothing, is asked about a model once, and lists what it has", async () => {
    const { server, chat } = await open(shown({ trained: 8192 }));
    await chat.say("one");
    await chat.say("two");
    const [{ body }] = await chat.events("response");
    expect(body.usage).to.eql({ input: 9, output: 1, cacheRead: 0, cacheWrite: 0, cost: 0 });
    expect(server.to("/api/show")).to.have.length(1);
    server.byPath["/api/tags"] = [json({ models: [{ name: "toy:latest" }] })];
    const route = chat.setup.models.route("ollama");
    expect(await route.provider.discover!(route.account(), new AbortController().signal)).to.eql([
      { id: "toy:latest", window: 8192 },
    ]);
  });

  const levels: [object, Reasoning | undefined, unknown][] = [
    [{}, undefined, undefined],
    [{}, "off", false],
    [{}, "minimal", true],
    [{ architecture: "gptoss" }, "off", "low"],
    [{ architecture: "gptoss" }, "max", "high"],
    [{ capabilities: ["completion", "tools"] }, "high", undefined],
  ];
  for (const [show, reasoning, think] of levels) {
    it(`is sent think: ${JSON.stringify(think)} for ${reasoning} on ${JSON.stringify(show)}`, async () => {
      const { chat, sent } = await open(shown(show), [], { flags: { reasoning } });
      await chat.say("hello");
      expect(sent(0).think).to.equal(think);
    });
  }

  it("may send calls with no ids and thinking in its text, and gets schemas that it can parse", async () => {
    const call = (a: number) => ({ function: { name: "echo", arguments: { a } } });
    const reply = lines(message({ content: "<think>Hm.</think>\nHi", tool_calls: [call(1), call(2)] }), done());
    const { chat, sent } = await open(shown(), [reply]);
    await chat.say("hello");
    const [said, first, second] = sent(1).messages.slice(2);
    expect(said.content).to.equal("Hi");
    expect(first).to.include({ tool_name: "echo", content: '{"a":1}', tool_call_id: said.tool_calls[0].id });
    expect(second.tool_call_id).not.to.equal(first.tool_call_id);
    expect(sent(0).tools.at(-1).function.parameters.properties).to.eql({ a: {} });
  });

  const faults: [string, Canned, string, RegExp][] = [
    ["no tools", json({ error: "library/toy:latest does not support tools" }, 400), "lasting", /toy cannot call tools/],
    ["no thinking", json({ error: '"toy" does not support thinking' }, 400), "lasting", /toy cannot think/],
    ["no memory", json({ error: "model requires more system memory (9 GiB)" }, 500), "lasting", /smaller `window`/],
    ["a line that is not JSON", lines(message({ content: "a" }), "{oh\n", done()), "passing", /not JSON/],
    ["an end with no reason", lines(message({ content: "a" }), done("")), "passing", /broke off/],
  ];
  for (const [name, reply, fault, words] of faults) {
    it(`has ${name} taken as ${fault}`, async () => {
      const { chat } = await open(shown(), [reply]);
      expect((await chat.say("hello")).error).to.match(words);
      expect((await chat.events("response"))[0].body.fault).to.equal(fault);
    });
  }

  it("says how to pull a model, and works once it is there", async () => {
    const { server, chat } = await open(json({ error: "model 'toy' not found" }, 404));
    expect((await chat.say("hello")).error).to.include("run `ollama pull toy`");
    server.byPath["/api/show"] = [shown()];
    expect(await chat.say("hello")).to.include({ text: "ok" });
  });

  it("says when it is not running, or something else is", async () => {
    const { server, chat } = await open({ chunks: ["<h1>Hello</h1>"] });
    const failure = () => chat.setup.models.find("ollama/toy").describe().catch(String);
    expect(await failure()).to.include("did not answer as Ollama does");
    const gone = await loopback({});
    gone.close();
    setVariables({ OLLAMA_HOST: gone.url });
    expect(await failure()).to.include("Ollama is not running; start it with `ollama serve`");
    expect(server.to("/api/chat")).to.be.empty;
  });

  it("takes OLLAMA_HOST in the forms that Ollama does", () => {
    const read = (written: string) => plainUrl(written, "http://127.0.0.1:11434");
    expect(["box", "box:1", ":2", "https://box/"].map(read)).to.eql([
      "http://box:11434",
      "http://box:1",
      "http://127.0.0.1:2",
      "https://box",
    ]);
  });

  slowIt("keeps the SDK from printing when a proxy answers", async () => {
    const page = { status: 403, chunks: ["<h1>No</h1>"] };
    const server = await loopback({ "/api/show": [shown()], "/api/chat": [page] });
    const { status, stdout, stderr } = await new Annal({}, { OLLAMA_HOST: server.url }).run(
      "run",
      "--model",
      "ollama/toy",
      "hi",
    );
    expect({ status, stdout }).to.eql({ status: 1, stdout: "" });
    expect(stderr).to.include("Ollama denied access to toy (403)");
  });
});
