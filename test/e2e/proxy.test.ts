import { expect } from "chai";
import { call } from "../support/anthropic-server.ts";
import { Annal } from "../support/cli.ts";
import { OAuthServer } from "../support/oauth-server.ts";
import { OpenAIServer } from "../support/openai-server.ts";
import { REMOTE, remotely, startProxy } from "../support/proxy.ts";
import { writeFiles } from "../support/scratch.ts";
import { served } from "../support/served.ts";

const PASSWORD = "made-up/pass-7Qx";
const withLogin = (host: string) => `http://me:${encodeURIComponent(PASSWORD)}@${host}`;

async function behindProxy(tls: boolean, options?: Parameters<typeof startProxy>[0]) {
  const { server, annal } = await served();
  const remote = await remotely(server.url, { tls });
  Object.assign(annal.env, remote.env, { ANTHROPIC_BASE_URL: remote.url });
  writeFiles(annal.home, { "config.json": JSON.stringify({ retries: 0 }) });
  return { server, annal, proxy: await startProxy(options) };
}

(process.platform === "linux" ? describe : describe.skip)("a network with a proxy", () => {
  it("forwards a request and a list of models over plain http, unless NO_PROXY names the host", async () => {
    const { annal, proxy } = await behindProxy(false);
    annal.env.http_proxy = proxy.host;
    expect(await annal.ok("run", "hi")).to.equal("ok\n");
    expect(await annal.ok("models", "--discover", "anthropic")).to.include("claude-opus-5-5");
    expect(proxy.seen.join()).to.match(/^POST http:\S+\/v1\/messages,GET http:\S+\/v1\/models[^,]*$/);

    annal.env.NO_PROXY = `example.com,${REMOTE}`;
    expect(await annal.ok("run", "hi")).to.equal("ok\n");
    expect(proxy.seen).to.have.length(2);
  });

  it("tunnels https with the proxy's password, which reaches neither the journal nor the model", async () => {
    const { server, annal, proxy } = await behindProxy(true, { login: `me:${PASSWORD}` });
    annal.env.HTTPS_PROXY = withLogin(proxy.host);
    server.will(call("shell", { command: "echo proxy is $HTTPS_PROXY" }));
    const { text, session } = await annal.json("run", "hi", "--mode", "auto");
    expect(text).to.equal("ok");
    expect(proxy.seen[0]).to.match(/^CONNECT 127\.0\.0\.2:/);
    expect(server.last.results[0]).to.include("proxy is ");
    const events = await annal.exported("events", "--session", session);
    expect(JSON.stringify([events, server.last.body])).not.to.include("pass-7Qx");
  });

  it("reaches this machine directly", async () => {
    const proxy = await startProxy();
    const { annal } = await served({}, { HTTP_PROXY: proxy.url, HTTPS_PROXY: proxy.url });
    expect(await annal.ok("run", "hi")).to.equal("ok\n");
    expect(proxy.seen).to.be.empty;
  });

  const failures: [string, boolean, { login?: string; status?: number } | "down", RegExp][] = [
    ["is down", true, "down", /through the proxy in ALL_PROXY failed \(ECONNREFUSED\)/],
    ["wants another password for a tunnel", true, { login: "me:other" }, /proxy in ALL_PROXY wants.*\(407\)/],
    ["wants another password for plain http", false, { login: "me:other" }, /proxy in ALL_PROXY wants.*\(407\)/],
    ["forbids the tunnel", true, { status: 403 }, /proxy in ALL_PROXY did not connect.*\(403\).*NO_PROXY/],
    ["cannot forward", false, { status: 502 }, /502 through the proxy in ALL_PROXY/],
  ];
  for (const [name, tls, behaviour, message] of failures) {
    it(`names a proxy that ${name}, and does not go round it`, async () => {
      const { server, annal, proxy } = await behindProxy(tls, behaviour === "down" ? {} : behaviour);
      if (behaviour === "down") proxy.close();
      annal.env.ALL_PROXY = withLogin(proxy.host);
      const { status, stderr } = await annal.run("run", "hi");
      expect(stderr).to.match(message).and.not.include("pass-7Qx");
      expect([status, server.requests.length]).to.eql([1, 0]);
    });
  }

  it("stops at a variable that names no HTTP proxy", async () => {
    const { server, annal, proxy } = await behindProxy(false);
    annal.env.HTTP_PROXY = `socks5://${proxy.host}`;
    expect((await annal.run("run", "hi")).stderr).to.include("HTTP_PROXY does not name an HTTP proxy");
    expect(server.requests).to.be.empty;
  });

  it("renews a ChatGPT sign-in through the proxy", async () => {
    const issuer = await OAuthServer.start();
    const server = await OpenAIServer.start(issuer);
    const [remote, proxy] = [await remotely(issuer.url, { tls: true }), await startProxy()];
    const annal = new Annal({}, { ...server.planEnv, ...remote.env, HTTPS_PROXY: proxy.url });
    const { origin } = new URL(server.url);
    const details = { issuer: remote.url, clientId: "made-up", expires: 0 };
    const chatgpt = { secrets: { access: "made-up-access", refresh: "made-up-refresh" }, details, origin };
    writeFiles(annal.home, { "credentials.json": JSON.stringify({ version: 1, credentials: { chatgpt } }) });
    expect((await annal.run("run", "hi", "--model", "chatgpt")).stderr).to.match(
      /could not be renewed \(40\d invalid_/,
    );
    expect(proxy.seen).to.eql([`CONNECT ${new URL(remote.url).host}`]);
  });
});
