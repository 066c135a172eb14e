import { readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { expect } from "chai";
import { call } from "../support/anthropic-server.ts";
import { Annal } from "../support/cli.ts";
import { everythingOverHttp, serve, startIssuer } from "../support/mcp-http.ts";
import { testServer } from "../support/mcp.ts";
import { remotely, startProxy } from "../support/proxy.ts";
import { filesBelow, until, writeFiles } from "../support/scratch.ts";
import { served } from "../support/served.ts";
import { slowIt } from "../support/size.ts";
import { ctrl, KEYS, TestTerminal } from "../support/terminal.ts";

/** So that a busy machine's slow start is still waited for. */
const patient = (annal: Annal) =>
  writeFiles(annal.home, { "config.json": '{"pluginOptions": {"mcp": {"waitSeconds": 50}}}' });
const echoing = ["run", "--mode", "auto", 'call mcp__all__echo {"message": "hi"}'];

describe("MCP over HTTP through the built program", () => {
  it("signs in to the real server-everything, and three processes share one rotating token", async () => {
    const issuer = await startIssuer();
    const gateway = await everythingOverHttp({ issuer });
    const annal = Annal.withDemo();
    patient(annal);
    expect(await annal.ok("mcp", "add", "all", "--url", gateway.url)).to.include("annal mcp login all");
    const login = annal.start("mcp", "login", "all");
    await until(() => /authorize\S+\n/.test(login.output.stderr));
    await issuer.approve(login.output.stderr);
    expect(await login.finished).to.include({ status: 0, stdout: "You are signed in to all.\n" });

    // The token runs out only once every process is about to call with it.
    gateway.intercept = async ({ body }) => {
      if (!body.includes("tools/call")) return;
      if (gateway.count("tools/call") === 3) issuer.access.clear();
      await until(() => gateway.count("tools/call") >= 3);
    };
    for (const answer of await Promise.all([1, 2, 3].map(() => annal.ok(...echoing))))
      expect(answer).to.include("Echo: hi");
    expect([gateway.count("tools/call"), issuer.refreshes, issuer.reuses]).to.eql([6, 1, 0]);

    const holders = filesBelow(annal.home).filter((path) =>
      /(access|refresh)-\w{24}/.test(readFileSync(path, "latin1")),
    );
    expect(holders).to.eql([join(annal.home, "credentials.json")]);
    expect(await annal.ok("mcp", "remove", "all")).to.include("signed out");
    expect(readFileSync(holders[0]!, "utf8")).not.to.include("mcp");
  });

  slowIt("sends headers through the proxy, lists none of their values, and refuses what cannot work", async () => {
    const gateway = await everythingOverHttp();
    const [remote, proxy] = await Promise.all([remotely(gateway.url, { tls: true }), startProxy()]);
    const annal = Annal.withDemo({}, { ...remote.env, HTTPS_PROXY: proxy.url, MY_TOKEN: "made-up-token-1" });
    patient(annal);
    const flags = ["--header", "Authorization: Bearer ${MY_TOKEN}", "-H", "X-Key:made-up-key-2", "--secret", "X-Word"];
    await annal.pipe("made-up-word-3\n", "mcp", "add", "all", "--url", `${remote.url}?api_key=made-up-key-4`, ...flags);
    expect(await annal.ok(...echoing)).to.include("Echo: hi");
    expect(proxy.seen[0]).to.equal(`CONNECT ${new URL(remote.url).host}`);
    const sent = { authorization: "Bearer made-up-token-1", "x-key": "made-up-key-2", "x-word": "made-up-word-3" };
    expect(gateway.seen[0]!.headers).to.include(sent);
    expect(await annal.ok("mcp", "list"))
      .to.include("with Authorization, X-Key, X-Word, MY_TOKEN")
      .and.not.include("made-up");
    expect((await annal.with({ MY_TOKEN: undefined }).run("run", "hi")).stderr).to.include(
      "needs the variable MY_TOKEN",
    );

    const refusals: [string[], string][] = [
      [["--url", "example.com/mcp"], "starts with https://"],
      [["--url", "https://me:sesame@example.com"], "no name or password"],
      [["--url", gateway.url, "--header", "sesame"], "NAME: VALUE"],
      [["--url", gateway.url, "--env", "A=1"], "--env is for a server with a command"],
      [["--", gateway.url], "put --url before it"],
    ];
    for (const [words, cause] of refusals) {
      const { status, stderr } = await annal.run("mcp", "add", "t", ...words);
      expect(stderr).to.include(cause).and.not.include("sesame");
      expect(status).to.equal(2);
    }
  });

  slowIt(
    "signs in as it adds, with a registered client and a pasted address, and completes a prompt and a resource",
    async () => {
      const issuer = await startIssuer();
      const gateway = await everythingOverHttp({ issuer });
      const free = await serve();
      free.server.close();
      const { port } = new URL(free.origin);
      issuer.clients.set("team", { redirect: `http://localhost:${port}/callback`, secret: "made-up-client-secret" });
      const { server, annal } = await served();
      const flags = ["--client-id", "team", "--client-secret", "--callback-port", port];
      const adding = new TestTerminal(annal, { args: ["mcp", "add", "all", "--url", gateway.url, ...flags] });
      await adding.shows("The client's secret for all");
      adding.send("made-up-client-secret");
      await adding.shows("paste the address");
      adding.send(await issuer.approve(adding.raw, { follow: false }));
      await adding.shows("You are signed in to all.");
      expect((await adding.exited()).exitCode).to.equal(0);

      issuer.access.clear();
      const chat = await TestTerminal.open(annal);
      await chat.shows("simulate-research-query");
      await until(async () => (chat.type(ctrl("u"), "/args"), await sleep(200), chat.has("/mcp__all__args")));
      await chat.shows("/mcp__all__args-prompt CITY [STATE]");
      server.will("It is sunny.");
      chat.type("\t");
      chat.send("Paris");
      await chat.shows("It is sunny.");
      expect(server.agentRequests[0]!.text).to.include("weather in Paris");

      chat.type("Sum up @all:archi");
      await until(async () => (chat.type("t", KEYS.backspace), await sleep(200), chat.has("architecture.md")));
      server.will("It is layered.");
      chat.type("\t");
      chat.send("please");
      await chat.shows("It is layered.");
      expect(JSON.stringify(server.agentRequests[1]!.body)).to.include("# Everything Server");
    },
  );

  it("shows a project's servers in the trust prompt, and neither runs nor connects to one before a yes", async () => {
    const [jam, remote] = [testServer(), await serve()];
    const docs = { type: "http", url: remote.origin, headers: { Authorization: "Bearer ${DOCS_TOKEN:-none}" } };
    const file = (more = {}) => ({ ".mcp.json": JSON.stringify({ mcpServers: { jam: jam.launcher, docs, ...more } }) });
    const { server, annal } = await served(file());
    patient(annal);
    expect(await annal.ok("mcp", "list")).to.include("jam (project): off until you trust");
    expect((await annal.run("run", "--mode", "auto", "hi")).stderr)
      .to.include("not trusted")
      .and.include(".mcp.json");

    const chat = new TestTerminal(annal);
    await chat.shows(
      "Trust them? [y/N]",
      "jam runs",
      `docs connects to ${remote.origin} (with Authorization, DOCS_TOKEN)`,
    );
    expect([jam.pids(), remote.seen]).to.eql([[], []]);
    chat.send("y");
    await chat.shows("docs is not connected");
    server.will(call("mcp__jam__echo", { a: 1 }), ({ results }) => `It said ${results[0]}.`);
    chat.send("go");
    await chat.shows('always allow "mcp__jam__echo …"');
    await chat.choose("yes");
    await chat.shows('It said {"a":1}.');
    await chat.quit();

    writeFiles(annal.cwd, file({ added: { command: "sh", args: ["-c", "a\nb"] } }));
    await new TestTerminal(annal).shows("has changed", 'added runs sh -c "a\\nb"', "Trust them? [y/N]");
    expect(jam.pids()).to.have.length(1);
  });
});
