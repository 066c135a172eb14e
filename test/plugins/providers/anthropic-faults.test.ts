import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { expect } from "chai";
import { type Answer, AnthropicServer, call } from "../../support/anthropic-server.ts";
import { openAnthropicChat } from "../../support/anthropic/chat.ts";
import type { Chat } from "../../support/chat.ts";
import { afterTest } from "../../support/scratch.ts";

const half = { text: "Half a reply", ...call("say", { text: "never run" }) };

/** The failed turn's words reach the next one, half a reply does not, and the journal is sound and names no secret. */
async function expectToGoOn(chat: Chat, server: AnthropicServer) {
  server.useInProcess();
  expect(await chat.say("go on")).to.include({ outcome: "answered", text: "ok" });
  expect(server.last.text).to.include("my words").and.not.include("Half a reply");
  await chat.client.verify({});
  expect(await chat.events("call.started")).to.be.empty;
  const bodies = JSON.stringify((await chat.events()).map(({ body }) => body));
  expect(bodies).not.to.include(server.key).and.not.include("127.0.0.1");
  const errors = (await chat.events("response")).map(({ body }) => body.error).join();
  expect(errors).not.to.include(new URL(server.url).port);
}

describe("the Anthropic provider's faults", () => {
  const answers: [string, Answer, string, RegExp][] = [
    ["402", { status: 402 }, "lasting", /out of credit.*billing/],
    ["no credit", { status: 400, error: { message: "Your credit balance is too low." } }, "lasting", /out of credit/],
    ["a spend limit", { status: 429, error: { code: "enforced_spend_limit_reached" } }, "lasting", /over its limit/],
    ["403", { status: 403 }, "lasting", /denied access to claude-sonnet-5-6.*what the key may use/],
    ["400", { status: 400, error: { message: "tools.0: bad" } }, "lasting", /refused.*400: tools.0: bad/],
    ["408", { status: 408 }, "passing", /408/],
    ["429", { status: 429 }, "passing", /rate limit/],
    ["529", { status: 529 }, "passing", /overloaded/],
    ["a proxy's page", { status: 502, rawBody: "<h1>No route to inner.example</h1>" }, "passing", /failed \(502\)/],
    ["a page in place of a stream", { status: 200, rawBody: "<h1>Log in</h1>" }, "passing", /ended before/],
    ["an error in mid-stream", { ...half, breaks: "error" }, "passing", /overloaded \(529/],
    ["billing in mid-stream", { ...half, breaks: "error", error: { type: "billing_error" } }, "lasting", /credit/],
    ["a destroyed socket", { ...half, breaks: "socket" }, "passing", /connection to Anthropic failed/],
    ["an event that is not JSON", { ...half, breaks: "garbage" }, "passing", /not a valid event stream/],
    ["a reply against its schema", { ...half, stop: "schema_enforcement_failed" }, "passing", /none of its calls ran/],
    ["an unknown stop reason", { ...half, stop: "new_reason" }, "lasting", /new_reason/],
  ];
  for (const [name, answer, fault, message] of answers) {
    it(`takes ${name} as ${fault}`, async () => {
      const { server, chat } = await openAnthropicChat({ config: { retries: 0 } });
      server.will(answer);
      const { outcome, error } = await chat.say("my words");
      expect(outcome).to.equal("failed");
      expect(error).to.match(message);
      expect((await chat.events("response")).map(({ body }) => body.fault)).to.deep.equal([fault]);
      expect(server.requests).to.have.length(1);
      await expectToGoOn(chat, server);
    });
  }

  const environments: [string, Record<string, string | undefined>, RegExp][] = [
    ["a missing key", { ANTHROPIC_API_KEY: undefined }, /set ANTHROPIC_API_KEY/],
    ["a wrong key", { ANTHROPIC_API_KEY: "sk-ant-wrong-key" }, /rejected the credential \(401.*ANTHROPIC_API_KEY/],
    ["a wrong token", { ANTHROPIC_API_KEY: "", ANTHROPIC_AUTH_TOKEN: "wrong-token" }, /401.*ANTHROPIC_AUTH_TOKEN/],
    ["a key that no header can hold", { ANTHROPIC_API_KEY: "sk-ant-“pasted”" }, /copy the key again/],
    ["a base URL with no scheme", { ANTHROPIC_BASE_URL: "127.0.0.1:1" }, /ANTHROPIC_BASE_URL is not/],
    ["a base URL with a password", { ANTHROPIC_BASE_URL: "http://a:b@127.0.0.1:1" }, /ANTHROPIC_BASE_URL is not/],
  ];
  for (const [name, changes, message] of environments) {
    it(`stops at once on ${name}`, async () => {
      const { server, chat } = await openAnthropicChat();
      server.useInProcess(changes);
      expect((await chat.say("my words")).error).to.match(message);
      expect(await chat.events("request")).to.have.length.below(2);
      await expectToGoOn(chat, server);
    });
  }

  it("names an unknown model", async () => {
    const { server, chat } = await openAnthropicChat({ flags: { model: "anthropic/claude-nonesuch" } });
    expect((await chat.say("my words")).error).to.match(/does not know the model "claude-nonesuch".*annal models/);
    server.models["claude-nonesuch"] = server.models["claude-sonnet-5-6"]!;
    await expectToGoOn(chat, server);
  });

  it("says why it cannot connect, but not to where", async () => {
    const { server, chat } = await openAnthropicChat({ config: { retries: 0 } });
    const gone = (await AnthropicServer.start()).useInProcess();
    await gone.close();
    const { error } = await chat.say("my words");
    expect(error).to.include("ECONNREFUSED").and.not.include(new URL(gone.url).port);
    await expectToGoOn(chat, server);
  });

  it("does not try again where TLS is not spoken", async () => {
    const { server, chat } = await openAnthropicChat({ config: { retries: 0 } });
    server.useInProcess({ ANTHROPIC_BASE_URL: server.url.replace("http", "https") });
    expect((await chat.say("my words")).error).to.include("No secure connection");
    await expectToGoOn(chat, server);
  });

  it("takes the key and the address out of what the server says", async () => {
    const { server, chat } = await openAnthropicChat();
    const { host, port } = new URL(server.url);
    server.will({ status: 400, error: { message: `${server.key} at ${server.url}/v1, ${host}, port ${port}` } });
    expect((await chat.say("my words")).error).to.include("[key] at [address]/v1, [address], port [address]");
    await expectToGoOn(chat, server);
  });

  it("follows no redirect, which would take the chat and the key elsewhere", async () => {
    const { server, chat } = await openAnthropicChat();
    const moved = createServer((_, response) =>
      response.writeHead(307, { location: `${server.url}/v1/messages` }).end(),
    );
    await once(moved.listen(0, "127.0.0.1"), "listening");
    afterTest(() => moved.close().closeAllConnections());
    server.useInProcess({ ANTHROPIC_BASE_URL: `http://127.0.0.1:${(moved.address() as AddressInfo).port}` });
    expect((await chat.say("my words")).error).to.match(/\(307.*correct ANTHROPIC_BASE_URL/);
    expect(server.requests).to.be.empty;
  });

  it("ends the turn when the model refuses", async () => {
    const { server, chat } = await openAnthropicChat();
    server.will({ ...half, stop: "refusal" });
    expect((await chat.say("my words")).error).to.include("refused to answer");
    expect(await chat.say("go on")).to.include({ outcome: "answered", text: "ok" });
    expect(server.last.text).not.to.match(/my words|Half a reply/);
    expect(await chat.events("call.started")).to.be.empty;
  });

  for (const breaks of ["stall", "never"] as const) {
    it(`gives up on a silent server (${breaks})`, async () => {
      const { server, chat } = await openAnthropicChat({ config: { retries: 0, idleSeconds: 0.3 } });
      server.will({ ...half, breaks });
      expect((await chat.say("my words")).error).to.include("sent nothing for 0.3 seconds");
      // On a busy machine the timer may have fired before the request arrived.
      server.steps = [];
      chat.host.config.idleSeconds = 60;
      await expectToGoOn(chat, server);
    });
  }

  it("leaves the retrying to core, which journals each attempt", async () => {
    const { server, chat } = await openAnthropicChat();
    const past = new Date(0).toUTCString();
    server.will({ ...half, breaks: "end" }, { status: 429, retryAfter: 0 }, { status: 529, retryAfter: past }, "done");
    expect(await chat.say("my words")).to.include({ outcome: "answered", text: "done" });
    const outcomes = (await chat.events("response")).map(({ body }) => body);
    expect(outcomes.map(({ outcome }) => outcome)).to.deep.equal(["failed", "failed", "failed", "complete"]);
    expect(server.requests).to.have.length(4);
    expect(outcomes[0].usage.cacheWrite).to.equal(server.requests[0]!.usage.cache_creation_input_tokens);
    await expectToGoOn(chat, server);
  });

  it("passes on how long the server asks to wait", async () => {
    const { server, chat } = await openAnthropicChat();
    server.will({ status: 429, retryAfter: 600 });
    expect((await chat.say("my words")).error).to.include("in 10 minutes");
    await expectToGoOn(chat, server);
  });

  const overflows: [string, (server: AnthropicServer) => unknown][] = [
    ["a prompt over the window", (server) => (server.models["claude-sonnet-5-6"]!.window = 30_000)],
    ["413", (server) => server.will({ status: 413 })],
    ["a reply that reaches the window's end", (server) => server.will({ stop: "model_context_window_exceeded" })],
  ];
  for (const [name, arrange] of overflows) {
    it(`goes on in a fresh context after ${name}`, async () => {
      const { server, chat } = await openAnthropicChat();
      server.will(
        ...Array.from({ length: 5 }, () => ({ thinking: "Hm.", ...call("say", { text: "x ", times: 12_000 }) })),
      );
      arrange(server);
      expect(await chat.say("my words")).to.include({ outcome: "answered", text: "ok" });
      expect((await chat.events("response")).flatMap(({ body }) => body.fault ?? [])).to.deep.equal(["overflow"]);
      expect(server.last.body.messages).to.have.length(1);
      expect(server.last.text).to.match(/my words$/);
      await chat.client.verify({});
    });
  }
});
