// What real accounts and servers do to a request, through the built program.
import { expect } from "chai";
import { call } from "../support/anthropic-server.ts";
import { Annal } from "../support/cli.ts";
import { OpenAIServer } from "../support/openai-server.ts";
import { failedEvent } from "../support/openai/events.ts";
import { until, writeFiles } from "../support/scratch.ts";
import { served } from "../support/served.ts";
import { delta, events, finish, strictly } from "../support/wires/chat-completions.ts";
import { json, loopback } from "../support/wires/loopback.ts";

const configure = (annal: Annal, config: object) => writeFiles(annal.home, { "config.json": JSON.stringify(config) });

describe("Anthropic, through the built program", () => {
  it("is told the workspace of a key that has several, and never a blank one", async () => {
    const { server, annal } = await served({}, { ANTHROPIC_WORKSPACE_ID: " " });
    expect(await annal.ok("run", "hi")).to.equal("ok\n");
    server.workspace = "wrkspc_right";
    for (const id of [" ", "wrkspc_wrong", "“wrkspc_right”"]) {
      annal.env.ANTHROPIC_WORKSPACE_ID = id;
      const { status, stderr } = await annal.run("run", "hi");
      expect([status, stderr.includes("set ANTHROPIC_WORKSPACE_ID")], stderr).to.eql([1, true]);
    }
    annal.env.ANTHROPIC_WORKSPACE_ID = "wrkspc_right\n";
    expect(await annal.ok("run", "hi")).to.equal("ok\n");
    expect(await annal.ok("models", "--discover", "anthropic")).to.include("claude-opus-5-5");
  });

  it("streams a call that takes longer to write than the idle timer allows", async () => {
    const { server, annal } = await served({ "a.txt": "found" });
    configure(annal, { idleSeconds: 1.5, retries: 0 });
    server.will({ ...call("read", { path: "a.txt" }), writingMs: 2000 });
    expect(await annal.ok("run", "hi")).to.equal("ok\n");
    expect(server.last.results[0]).to.include("found");
  });

  it("describes a model that Annal does not know", async () => {
    const { server, annal } = await served();
    const { session } = await annal.json("run", "hi", "--model", "anthropic/claude-opus-5-5", "--reasoning", "low");
    expect(server.last.body).to.deep.include({ max_tokens: 128_000, output_config: { effort: "low" } });
    const recorded = await annal.exported("events", "--session", session);
    expect(recorded.find(({ type }) => type === "context").body.window).to.equal(1_000_000);
  });

  it("has a reply kept that arrived while Annal was suspended", async () => {
    const { server, annal } = await served();
    configure(annal, { idleSeconds: 1, retries: 0 });
    const { child, finished } = annal.start("run", "hi");
    child.stdin.end();
    server.will(() => (child.kill("SIGSTOP"), "In time."));
    await until(() => server.requests[0]?.closed);
    await new Promise((resolve) => setTimeout(resolve, 1300));
    child.kill("SIGCONT");
    expect(await finished).to.include({ status: 0, stdout: "In time.\n" });
  });
});

describe("OpenAI, through the built program", () => {
  async function open() {
    const server = await OpenAIServer.start();
    return { server, annal: new Annal({ "a.txt": "found" }, server.env) };
  }

  it("goes on without summaries for an organization that is not verified, and asks only once", async () => {
    const { server, annal } = await open();
    server.isVerified = false;
    server.will({ thinking: "Hm.", ...call("read", { path: "a.txt" }) });
    expect(await annal.ok("run", "hi")).to.equal("ok\n");
    expect([server.refused.length, server.agentRequests.length]).to.eql([1, 2]);
  });

  it("has its help links shown, but not the key or the endpoint", async () => {
    const { server, annal } = await open();
    const link = "https://platform.openai.com/settings/organization/general";
    server.will({ status: 400, error: { message: `See ${link}. ${server.key} at ${server.url}` } });
    expect((await annal.run("run", "hi")).stderr).to.include(`See ${link}. [key] at [address])`);
  });

  it("is asked for a summary of 16,384 tokens at most", async () => {
    const { server, annal } = await open();
    server.will(async () => (await until(() => server.compactorRequests[0]), "ok"));
    await annal.pipe(`${"Long words. ".repeat(100)}\n`, "--plain");
    expect(server.compactorRequests[0]!.body.max_output_tokens).to.equal(16_384);
    expect(server.last.body.max_output_tokens).to.equal(128_000);
  });

  it("has the wait in a failed response obeyed", async () => {
    const { server, annal } = await open();
    server.will({ ending: failedEvent("rate_limit_exceeded", "Rate limit reached. Please try again in 290.509s.") });
    expect((await annal.run("run", "hi")).stderr).to.include("go on in 5 minutes");
    expect(server.requests).to.have.length(1);
  });
});

describe("Chat Completions servers, through the built program", () => {
  const CHAT = "/v1/chat/completions";
  const OK = events(delta({ content: "ok" }), finish());
  const read = (more = {}, name = "read") =>
    events(
      delta({ ...more, tool_calls: [{ index: 0, id: "call_0", function: { name, arguments: '{"path":"a.txt"}' } }] }),
      finish("tool_calls"),
    );

  async function open(...replies: Parameters<typeof loopback>[0][string]) {
    const listing = json({ data: [{ id: "toy", context_length: 128_000 }] });
    const server = await loopback({ [CHAT]: [...replies, strictly(OK)], "/v1/models": [listing] });
    const base = `${server.url}/v1`;
    const env = { OPENROUTER_API_KEY: "sk-or-made-up", OPENROUTER_BASE_URL: base, OPENAI_BASE_URL: base };
    const annal = new Annal({ "a.txt": `found ${"words ".repeat(3000)}` }, env);
    const run = (model: string, ...more: string[]) =>
      annal.run("run", "hi", "--model", model, "--compactor", "extractive", ...more);
    return { server, annal, run, sent: () => server.to(CHAT).map(({ body }) => body) };
  }

  it("has OpenRouter's 402 tried again only while other requests hold the credit", async () => {
    const held = json(
      { error: { code: 402, message: "Wait", metadata: { reason: "in_flight_budget_exhausted" } } },
      402,
    );
    const plain = json({ error: { code: 402, message: "Insufficient credits" } }, 402);
    const { run, sent } = await open({ ...held, headers: { ...held.headers, "retry-after": "0" } }, OK, plain);
    expect(await run("openrouter")).to.include({ status: 0, stdout: "ok\n" });
    expect((await run("openrouter")).stderr).to.include("out of credit");
    expect(sent()).to.have.length(3);
  });

  it("has OpenRouter's malformed completion tried again", async () => {
    const malformed = events({
      choices: [{ delta: {}, finish_reason: "stop", native_finish_reason: "MALFORMED_RESPONSE" }],
    });
    const { run, sent } = await open(read(), malformed);
    expect(await run("openrouter")).to.include({ status: 0, stdout: "ok\n" });
    expect(sent()[2]).to.eql(sent()[1]);
  });

  it("marks cache breakpoints for OpenRouter's GPT from 5.6 on", async () => {
    const { run, sent } = await open();
    await run("openrouter/openai/gpt-6.2-sol");
    await run("openrouter/openai/gpt-5.5");
    expect(sent()[0].messages[0].content[0].prompt_cache_breakpoint).to.eql({ mode: "explicit" });
    expect(JSON.stringify(sent()[1])).not.to.include("prompt_cache");
  });

  it("sends DeepSeek's reasoning back even when it is empty or missing", async () => {
    const { run } = await open(read({ reasoning_content: "" }), strictly(read()));
    expect(await run("compatible/deepseek", "--max-turns", "2")).to.include({ stdout: "ok\n" });
  });

  it("puts no message of the user's right after a tool's result", async () => {
    const { run, sent } = await open(read());
    expect(await run("compatible/toy", "--max-turns", "1")).to.include({ stdout: "ok\n" });
    expect(
      sent()[1]
        .messages.map(({ role }: any) => role)
        .join(" "),
    ).to.match(/tool assistant user$/);
  });

  it("goes on after an odd tool name, a repeated call id and a lone surrogate", async () => {
    const { run } = await open(read({ reasoning: "Half \ud83d" }, "functions.read file"), strictly(read()));
    expect(await run("compatible/toy")).to.include({ status: 0, stdout: "ok\n" });
  });

  it("goes on in a fresh context after an overflow", async () => {
    const overflow = json({ error: { message: "Range of input length should be [1, 30720]" } }, 400);
    const { run, sent } = await open(read(), read(), read(), overflow);
    expect(await run("compatible/toy")).to.include({ status: 0, stdout: "ok\n" });
    expect(sent().at(-1).messages).to.have.length(2);
  });

  it("says once that the window is a guess, until the configuration gives it", async () => {
    const { server, annal, run } = await open(read());
    server.byPath["/v1/models"] = [json({ data: [{ id: "toy" }] })];
    const { stderr } = await run("compatible/toy");
    expect(stderr.split('{"models": {"compatible/toy": {"window": TOKENS}}}'), stderr).to.have.length(2);
    configure(annal, { models: { "compatible/toy": { window: 32_768 } } });
    expect((await run("compatible/toy")).stderr).not.to.include("window");
  });

  it("warns when Ollama has cut the prompt", async () => {
    const counting = (prompt_tokens: number) =>
      events(delta({ content: "ok" }), finish(), { system_fingerprint: "fp_ollama", usage: { prompt_tokens } });
    const { run } = await open(counting(4096), counting(4500));
    expect((await run("compatible/toy")).stderr).to.match(/cut the prompt.*--model ollama\/toy/);
    expect((await run("compatible/toy")).stderr).not.to.include("cut the prompt");
  });
});
