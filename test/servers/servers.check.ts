// `npm run test:servers`. The built program against real servers, on every wire that they speak.
import { expect } from "chai";
import { Annal } from "../support/cli.ts";
import { writeFiles } from "../support/scratch.ts";
import { RealServer } from "./servers.ts";

const KEY = "made-up-key";

function annalAt({ url }: RealServer, model: string, info: object = {}) {
  const env = {
    OLLAMA_HOST: url,
    OPENAI_BASE_URL: `${url}/v1`,
    OPENAI_API_KEY: KEY,
    ANTHROPIC_BASE_URL: url,
    ANTHROPIC_API_KEY: KEY,
    OPENROUTER_BASE_URL: `${url}/v1`,
    OPENROUTER_API_KEY: KEY,
  };
  const annal = new Annal({ "a.txt": "The file's own words.\n" }, env);
  const models = { [model]: { bytesPerToken: 1, ...info } };
  writeFiles(annal.home, { "config.json": JSON.stringify({ model, compactor: "extractive", retries: 0, models }) });
  return annal;
}

const bodiesOf = async (annal: Annal, type: string) =>
  (await annal.exported("events")).filter((event) => event.type === type).map(({ body }) => body);

async function expectRoundTrip(annal: Annal, window: number) {
  expect(await annal.ok("run", "--continue", "Read a.txt.")).to.equal("All_done.\n");
  const messages = await annal.exported("jsonl");
  expect(messages.map(({ kind }) => kind)).to.eql(["user", "tool", "echo", "talk"]);
  expect(messages[1].text).to.equal('read {"path":"a.txt"}');
  expect(messages[2].text).to.include("The file's own words.");
  expect((await bodiesOf(annal, "context")).map((context) => context.window)).to.eql([window]);

  const [first, second] = (await bodiesOf(annal, "response")).map(({ usage }) => usage.input + usage.cacheRead);
  expect(first, "the prompt is longer than Ollama's default window").to.be.above(4096);
  expect(second, "the call and its result went back").to.be.above(first + messages[2].text.length);
  await annal.ok("verify");
}

/** The configuration claims more than the server has, so that the server's own refusal is what Annal sees. */
async function expectOverflow(server: RealServer, model: string) {
  const annal = annalAt(server, model, { window: 400_000 });
  await annal.run("run", "--continue", "word ".repeat(8000));
  expect((await bodiesOf(annal, "response"))[0]).to.include({ outcome: "failed", fault: "overflow" });
}

describe("a real Ollama", function () {
  this.timeout(180_000);
  const server = new RealServer();
  before(() => server.startOllama());
  after(() => server.stop());

  it("completes a tool round trip through ollama, with the model's own window", () =>
    expectRoundTrip(annalAt(server, "ollama/toy"), 32_768));

  for (const provider of ["compatible", "openrouter", "anthropic", "openai"]) {
    it(`completes a tool round trip through ${provider}`, () =>
      expectRoundTrip(annalAt(server, `${provider}/wide`, { window: 32_768 }), 32_768));
  }

  it("refuses a prompt over the window, and does not cut it", () => expectOverflow(server, "ollama/toy"));

  it("has a warning given when its compatible API cuts the prompt, and only then", async () => {
    const warnings = async (model: string) => (await annalAt(server, model).run("run", "Read a.txt.")).stderr;
    expect(await warnings("compatible/toy")).to.match(/cut the prompt.*ollama\/toy/);
    expect(await warnings("compatible/wide")).not.to.include("cut the prompt");
  });

  it("lists its models", async () => {
    expect(await annalAt(server, "ollama/toy").ok("models", "--discover", "ollama")).to.include("ollama/plain:latest");
  });

  const mistakes: [string, string, object, string][] = [
    ["is not pulled", "ollama/absent", {}, "run `ollama pull absent`"],
    ["has no tools", "ollama/plain", {}, "plain cannot call tools"],
    ["is wrongly said to think", "ollama/plain", { reasoning: ["high"] }, "plain cannot think"],
  ];
  for (const [name, model, info, words] of mistakes) {
    it(`has it said when a model ${name}`, async () => {
      const { status, stderr } = await annalAt(server, model, info).run("run", "--reasoning", "high", "Hello.");
      expect(status).to.equal(1);
      expect(stderr).to.include(words);
    });
  }

  it("writes summaries with a model that has no tools", async () => {
    const annal = annalAt(server, "ollama/plain");
    writeFiles(annal.cwd, { "notes.jsonl": `${JSON.stringify({ kind: "note", text: "word ".repeat(200) })}\n` });
    await annal.ok("import", "--compactor", "ollama/plain", "notes.jsonl");
    expect(await annal.ok("view")).to.include("All_done.");
  });
});

describe("a real llama.cpp server", function () {
  this.timeout(180_000);
  const WINDOW = 24_576;
  const server = new RealServer();
  before(() => server.startLlamaCpp(WINDOW));
  after(() => server.stop());

  it("completes a tool round trip through compatible, with the window that it was started with", () =>
    expectRoundTrip(annalAt(server, "compatible/toy"), WINDOW));

  for (const provider of ["openrouter", "anthropic", "openai"]) {
    it(`completes a tool round trip through ${provider}`, () =>
      expectRoundTrip(annalAt(server, `${provider}/toy`, { window: WINDOW }), WINDOW));
  }

  it("refuses a prompt over the window", () => expectOverflow(server, "compatible/toy"));
});
