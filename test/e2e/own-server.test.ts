import { expect } from "chai";
import { AnthropicServer, call, calls } from "../support/anthropic-server.ts";
import { Annal } from "../support/cli.ts";
import { writeFiles } from "../support/scratch.ts";
import { slowIt } from "../support/size.ts";
import { delta, events, finish } from "../support/wires/chat-completions.ts";
import { json, loopback } from "../support/wires/loopback.ts";

const CHAT = "/v1/chat/completions";
const answer = (...more: object[]) => events(delta({ content: "ok" }), finish(), ...more);

describe("a profile for a server of the user's own", () => {
  async function loggedIn(profile: object) {
    const server = await loopback({ [CHAT]: [answer()] });
    const annal = new Annal();
    const box = { provider: "compatible", endpoint: `${server.url}/v1`, ...profile };
    writeFiles(annal.home, { "config.json": JSON.stringify({ profiles: { box } }) });
    await annal.pipe("made-up-key", "login", "box");
    return annal;
  }

  it("answers once it is logged in to", async () => {
    const annal = await loggedIn({ model: "qwen" });
    expect(await annal.ok("run", "hi")).to.equal("ok\n");
    expect(await annal.ok("doctor")).to.match(/^ok +model +box\/qwen/m);
  });

  slowIt("keeps its chat from a run on a hosted model, which still gets the rules", async () => {
    const annal = await loggedIn({ model: "qwen" });
    await annal.ok("run", "-c", "The staging proxy listens on port 48213.");
    await annal.ok("remember", "Be brief.");
    const question = "Which port does the staging proxy listen on?";
    const hosted = await AnthropicServer.start();
    hosted.will(calls(call("recall", { query: "staging proxy" }), call("zoom", { id: 0, n: 1, chat: "main" })), "done");
    await annal.with(hosted.env).ok("run", "--model", "anthropic/claude-sonnet-5-6", question);
    expect(JSON.stringify(hosted.last.body))
      .to.include("Be brief.")
      .and.include("no main chat")
      .and.not.include("48213");
  });

  it("asks for a model if it has none, and does not leave the chat to the demo", async () => {
    const { status, stderr } = await (await loggedIn({})).run("run", "hi");
    expect(status).not.to.equal(0);
    expect(stderr).to.include("credential for box, but no model is named; choose box/MODEL");
  });
});

describe("annal models --discover", () => {
  it("remembers the windows that a server states", async () => {
    const server = await loopback({
      "/v1/models": [json({ data: [{ id: "a", max_model_len: 16_000 }, { id: "b" }] })],
    });
    const annal = new Annal({}, { OPENAI_BASE_URL: `${server.url}/v1` });
    expect(await annal.ok("models", "--discover", "compatible")).to.match(/^compatible\/a +16k/m);
    expect((await annal.json("models", "compatible/")).map(({ window }: any) => window)).to.eql([16_000, undefined]);
  });

  it("asks Anthropic, and never with the key of another endpoint", async () => {
    const server = await loopback({
      "/v1/models?limit=1000": [json({ data: [{ id: "claude-next" }], has_more: false })],
    });
    const annal = new Annal({}, { ANTHROPIC_BASE_URL: server.url, ANTHROPIC_API_KEY: "made-up-key" });
    const profiles = { work: { provider: "anthropic", endpoint: server.url } };
    writeFiles(annal.home, { "config.json": JSON.stringify({ profiles }) });
    expect(await annal.ok("models", "--discover", "anthropic")).to.include("anthropic/claude-next");
    expect((await annal.run("models", "--discover", "work")).stderr).to.include("annal login work");
    expect(server.requests.map(({ headers }) => headers.authorization)).to.eql(["Bearer made-up-key"]);
  });

  it("says so when a provider has no server to ask", async () => {
    const { stdout, stderr } = await new Annal().run("models", "--discover", "demo");
    expect(stderr).to.include("demo has no way to ask a server");
    expect(stdout).to.include("demo/offline");
  });
});

describe("annal usage", () => {
  const metered = answer({ choices: [], usage: { prompt_tokens: 4000, completion_tokens: 300 } });
  async function afterTwoModels(second: ReturnType<typeof answer>) {
    const server = await loopback({ [CHAT]: [metered, second] });
    const annal = new Annal({}, { OPENAI_BASE_URL: `${server.url}/v1` });
    const price = { input: 1, output: 1 };
    const models = { "compatible/a": { window: 200_000, price }, "compatible/b": { window: 16_000, price } };
    writeFiles(annal.home, { "config.json": JSON.stringify({ model: "compatible/a", models }) });
    await annal.ok("run", "-c", "one");
    expect(await annal.ok("usage")).to.include("used 4.3k of a window of 200k");
    await annal.run("run", "-c", "--model", "compatible/b", "two");
    return annal.ok("usage");
  }

  it("counts a reply that came with no usage, and marks the sum that lacks it", async () => {
    expect(await afterTwoModels(answer()))
      .to.match(/^agent +2 .* over ~\$0\.004$/m)
      .and.not.include("The last request");
  });

  it("does not set one model's request against the window of another that failed", async () => {
    expect(await afterTwoModels(json({}, 400)))
      .to.match(/^agent +1 /m)
      .and.not.include("The last request");
  });
});

describe("an endpoint with the wrong path", () => {
  const cases = [
    ["openai/x", "OPENAI_BASE_URL", "", "add /v1 to the end of OPENAI_BASE_URL"],
    ["compatible/x", "OPENAI_BASE_URL", "", "add /v1 to the end of OPENAI_BASE_URL"],
    ["anthropic/x", "ANTHROPIC_BASE_URL", "/v1/", "take /v1 off the end of ANTHROPIC_BASE_URL"],
    ["ollama/x", "OLLAMA_HOST", "/v1", "take /v1 off the end of OLLAMA_HOST"],
  ] as const;
  async function errorsOf(model: string, variable: string, path: string) {
    const keys = { OPENAI_API_KEY: "made-up-key", ANTHROPIC_API_KEY: "made-up-key" };
    const annal = new Annal({}, { ...keys, [variable]: (await loopback({})).url + path });
    const runs = [annal.run("run", "--model", model, "hi"), annal.run("models", "--discover", model.split("/")[0]!)];
    return (await Promise.all(runs)).map(({ stderr }) => stderr);
  }

  for (const [model, variable, path, advice] of cases) {
    it(`has ${model} say to ${advice}`, async () => {
      for (const error of await errorsOf(model, variable, path)) expect(error).to.include(advice);
    });
  }

  it("is not suspected when it has the usual one", async () => {
    const [run, discovery] = await errorsOf("compatible/x", "OPENAI_BASE_URL", "/v1");
    expect(run).to.include('does not know the model "x"').and.not.include("/v1");
    expect(discovery).to.include("has no list of models").and.not.include("/v1");
  });
});
