import { chmodSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import { expect } from "chai";
import { Annal } from "../support/cli.ts";
import { OAuthServer } from "../support/oauth-server.ts";
import { call, OpenAIServer } from "../support/openai-server.ts";
import { scratch, until, writeFiles } from "../support/scratch.ts";
import { slowIt } from "../support/size.ts";
import { KEYS, TestTerminal } from "../support/terminal.ts";

/** The built program with OPENAI_API_KEY set, which a signed-in chat must never be billed to. */
async function served() {
  const issuer = await OAuthServer.start();
  const server = await OpenAIServer.start(issuer);
  const annal = new Annal({ "a.txt": "In the file.\n" }, { ...server.env, ...server.planEnv });
  const file = join(annal.home, "credentials.json");

  /** `answer` is given the address that the browser is sent on to. */
  async function login(answer: (address: string, input: NodeJS.WritableStream) => unknown = (back) => fetch(back)) {
    const { child, output, finished } = annal.start("login", "chatgpt");
    const link = await until(() => /(http:\S+authorize\S+)\n/.exec(output.stderr)?.[1]);
    await answer(await issuer.approve(link!), child.stdin);
    return finished;
  }

  async function loginExpired() {
    issuer.expiresIn = 1;
    await login();
    issuer.expiresIn = 3600;
  }

  const stored = () => JSON.parse(readFileSync(file, "utf8")).credentials.chatgpt;
  return { issuer, server, annal, file, login, loginExpired, stored };
}

describe("a ChatGPT plan, through the built program", () => {
  slowIt("signs in, works, refreshes and signs out", async () => {
    const { issuer, server, annal, file, login, stored } = await served();
    expect(await login()).to.include({ status: 0, stdout: `Signed in to ChatGPT as ${issuer.email}.\n` });
    expect(statSync(file).mode & 0o777).to.equal(0o600);

    server.will(() => (issuer.expireAccessTokens(), { thinking: "Hmm.", ...call("read", { path: "a.txt" }) }), "Read.");
    expect(await annal.ok("run", "--continue", "read a.txt")).to.equal("Read.\n");
    expect(server.last.results[0]).to.include("In the file.");
    expect(server.requests.map(({ billedTo }) => billedTo)).to.eql(["plan", "plan"]);
    expect([issuer.refreshes, stored().secrets.refresh]).to.eql([1, issuer.grants[0]!.refresh[1]]);
    const printed = (await annal.ok("export", "--format", "events")) + (await annal.ok("auth", "--json"));
    expect(printed).not.to.match(/(access|refresh)-[\da-f]{8}|127\.0\.0\.1/);

    expect(await annal.ok("logout", "chatgpt")).to.equal("The login to ChatGPT is removed.\n");
    expect([issuer.grants[0]!.revoked, stored().secrets]).to.eql([true, {}]);
    expect(await annal.run("run", "--continue", "hi")).to.include({ status: 1 });
    expect(server.requests).to.have.length(2);
  });

  it("signs in with a pasted address, and signs out while the server is down", async () => {
    const { issuer, annal, login, stored } = await served();
    expect(await login((address, input) => input.write(`${address}\r\n`))).to.include({ status: 0 });
    issuer.outage = 503;
    expect(await annal.ok("logout", "chatgpt")).to.match(/removed.*not be revoked.*503.*disconnect Annal/);
    expect(stored().secrets).to.eql({});
  });

  for (const opener of ["is missing", "fails"]) {
    it(`signs in, and says that no browser started, when the system's opener ${opener}`, async () => {
      const { issuer, annal } = await served();
      const PATH = scratch();
      for (const name of opener === "fails" ? ["xdg-open", "open"] : []) {
        writeFiles(PATH, { [name]: "#!/bin/sh\nexit 3\n" });
        chmodSync(join(PATH, name), 0o755);
      }
      Object.assign(annal.env, { DISPLAY: ":77", PATH });
      const { output, finished } = annal.start("login", "chatgpt");
      await until(() => output.stderr.includes("No browser could be started"));
      await fetch(await issuer.approve(/http:\S+authorize\S+/.exec(output.stderr)![0]));
      expect(await finished).to.include({ status: 0 });
    });
  }

  it("keeps the chat open when no browser starts", async () => {
    const { annal } = await served();
    Object.assign(annal.env, { DISPLAY: ":77", PATH: scratch() });
    const terminal = await TestTerminal.open(annal, { columns: 160, rows: 50 });
    terminal.send("/login chatgpt");
    await terminal.shows("No browser could be started");
    terminal.type(KEYS.escape);
    await terminal.shows("The login was given up");
    await terminal.quit();
  });

  it("makes one refresh for two processes that hold the same expired token, and both succeed", async () => {
    const { issuer, server, annal, loginExpired } = await served();
    await loginExpired();
    const runs = ["one", "two"].map((prompt) => annal.start("run", "--format", "jsonl", prompt));
    // Until the answer leaves, the file holds the expired token, and both have time to read it.
    issuer.beforeRefreshAnswer = () => until(() => runs.every(({ output }) => output.stdout)).then(() => delay(1000));
    const finished = await Promise.all(runs.map((run) => run.finished));
    expect(finished.map(({ status }) => status)).to.eql([0, 0]);
    expect([issuer.refreshes, issuer.refused, server.refused]).to.eql([1, [], []]);
    expect(server.requests.map(({ billedTo }) => billedTo)).to.eql(["plan", "plan"]);
  });

  it("saves a refresh that is under way when it is told to stop", async () => {
    const { issuer, annal, loginExpired, stored } = await served();
    await loginExpired();
    const { child, finished } = annal.start("run", "hi");
    issuer.beforeRefreshAnswer = () => (child.kill("SIGINT"), Promise.race([finished, delay(1000)]));
    expect(await finished).to.include({ status: 130 });
    expect(stored().secrets.refresh).to.equal(issuer.grants[0]!.refresh[1]);
  });

  it("stays with a sign-in that can no longer be renewed", async () => {
    const { issuer, server, annal, loginExpired } = await served();
    await loginExpired();
    issuer.grants[0]!.revoked = true;
    for (const prompt of ["one", "two"]) {
      const { status, stderr } = await annal.run("run", prompt);
      expect(status).to.equal(1);
      expect(stderr).to.include("could not be renewed (400 invalid_grant); run `annal login chatgpt`.");
    }
    expect([...server.requests, ...server.refused]).to.be.empty;
  });
});

describe("an OpenAI key, through the built program", () => {
  it("is all that a chat needs", async () => {
    const { server, annal } = await served();
    server.will({ thinking: "Hmm.", ...call("read", { path: "a.txt" }) }, "Read.");
    expect(await annal.ok("run", "read a.txt")).to.equal("Read.\n");
    expect([server.last.billedTo, server.last.body.model]).to.eql(["key", "gpt-6.2-sol"]);
    expect(await annal.ok("models", "--discover", "openai")).to.include("openai/gpt-4.1");
  });
});
