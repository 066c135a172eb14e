// A chat goes to no provider that it was not sent to, and into no freer mode, unless the user says so.
import { rmSync } from "node:fs";
import { join } from "node:path";
import { expect } from "chai";
import { AnthropicServer } from "../support/anthropic-server.ts";
import type { Annal } from "../support/cli.ts";
import { localAndCloud, STALLS } from "../support/local-model.ts";
import { scratch, until, writeFiles } from "../support/scratch.ts";
import { served } from "../support/served.ts";
import { slowIt } from "../support/size.ts";
import { serve } from "../support/socket.ts";
import { TestTerminal } from "../support/terminal.ts";

const LOCAL = ["--model", "ollama/m"];
const LONG = "Private words, long enough to be summarised. ".repeat(20);

describe("a chat that is set to a local model and to plan mode", () => {
  const elsewhere = (annal: Annal) =>
    annal.with({ ANNAL_HOME: scratch({ "config.json": '{"model": "anthropic"}' }) }, scratch());
  const journeys: Record<string, (annal: Annal) => Promise<Annal>> = {
    async "a backup into another home"(annal) {
      const [file, other] = [join(scratch(), "chat.annal"), elsewhere(annal)];
      await annal.ok("backup", file);
      await other.ok("import", file);
      return other;
    },
    async "a pull into another home"(annal) {
      const other = elsewhere(annal);
      await annal.ok("sync", "push", scratch({ "in-use": "" }), "--yes");
      await other.ok("sync", "pull", (await annal.ok("sync", "link", "--write")).trim());
      return other;
    },
    async "a repair after its folder was lost"(annal) {
      const { session } = await annal.json("status");
      rmSync(join(annal.home, "sessions", session), { recursive: true });
      await annal.ok("repair", "--session", session, "--yes");
      return annal;
    },
  };
  for (const [name, travel] of Object.entries(journeys)) {
    it(`keeps both through ${name}`, async () => {
      const { annal, cloud, local } = await localAndCloud();
      annal.env.ANNAL_PASSWORD = "a made-up password";
      await annal.ok("set", "model", "ollama/m");
      await annal.ok("set", "mode", "plan");
      await annal.ok("run", "-c", LONG);
      const there = await travel(annal);
      for (const _ of [1, 2]) expect(await there.ok("run", "-c", "hi")).to.equal("local answer\n");
      expect(local().at(-1)!.text).to.include("Mode: plan");
      expect(cloud.requests).to.deep.equal([]);
      expect(await there.json("set", "mode", "auto")).to.include({ mode: "auto" });
    });
  }
});

describe("a turn that began on a local model", () => {
  it("ends on it after its terminal quit, whatever the default", async () => {
    const { annal, cloud, local } = await localAndCloud({}, [STALLS]);
    await annal.ok("config", "set", "model", "anthropic");
    const first = annal.start("run", "-c", ...LOCAL, LONG);
    await until(() => local().length === 1);
    first.child.kill("SIGTERM");
    await first.finished;
    expect((await annal.pipe("", "--plain")).stdout).to.include("local answer");
    expect(cloud.requests).to.deep.equal([]);
  });

  slowIt("ends on it when its terminal is closed and another takes over", async () => {
    const { annal, cloud } = await localAndCloud({}, [STALLS]);
    const host = await TestTerminal.open(annal, { args: LOCAL });
    const other = await TestTerminal.open(annal);
    host.send(LONG);
    await other.shows("Thinking it over");
    await host.kill("SIGHUP");
    await other.shows("local answer");
    expect(cloud.requests).to.deep.equal([]);
  });

  it("keeps it while it is queued with no host", async () => {
    const { annal, cloud, local } = await localAndCloud();
    await annal.ok("submit", ...LOCAL, LONG);
    await serve(annal);
    await until(async () => (await annal.json("status")).unsummarized === 0 && local().length === 1);
    expect(cloud.requests).to.deep.equal([]);
  });
});

describe("the user's defaults", () => {
  it("do not take a chat from the model that was chosen for it, as agent or as compactor, until it is set", async () => {
    const { annal, cloud } = await localAndCloud();
    writeFiles(annal.home, { "config.json": '{"model": "anthropic", "compactor": "anthropic/claude-haiku-5-5"}' });
    await annal.pipe(`${LONG}\n`, "--plain", ...LOCAL);
    const { stdout, stderr } = await annal.run("run", "-c", LONG);
    expect([stdout, cloud.requests]).to.deep.equal(["local answer\n", []]);
    expect(stderr).to.include("This chat stays on ollama/m");
    await annal.ok("set", "model", "default");
    expect(await annal.ok("run", "-c", "hi")).to.equal("ok\n");
  });

  it("move a chat that has always followed them", async () => {
    const { annal } = await localAndCloud();
    expect(await annal.ok("run", "-c", "hi")).to.equal("ok\n");
    await annal.ok("config", "set", "model", "ollama/m");
    expect(await annal.ok("run", "-c", "hi")).to.equal("local answer\n");
  });

  it("do not take a chat to the vendor when the variable with its endpoint is missing", async () => {
    const { annal } = await served();
    await annal.ok("run", "-c", "hi");
    const status = await annal.with({ ANTHROPIC_BASE_URL: undefined }).json("status");
    expect(status.settings).to.include({ model: "none", compactor: "extractive" });
    expect(status.noModel).to.include("at an endpoint of its own");
  });
});

describe("a stored key", () => {
  it("goes only to the server that it was stored for", async () => {
    const { server, annal } = await served();
    const other = await AnthropicServer.start();
    const keyless = annal.with({ ANTHROPIC_API_KEY: undefined });
    const [here, there] = [keyless, keyless.with({ ANTHROPIC_BASE_URL: other.url })];
    for (const signedIn of [keyless.with({ ANTHROPIC_BASE_URL: undefined }), here]) {
      await signedIn.pipe(server.key, "login", "anthropic");
      const { status, stderr } = await there.run("run", "hi");
      expect([status, other.requests, other.refused, other.lookUps]).to.deep.equal([1, [], [], []]);
      expect(stderr).to.include("was made for another server than ANTHROPIC_BASE_URL names");
    }
    expect(await here.ok("run", "hi")).to.equal("ok\n");
  });

  it("that names no server goes to none that a variable names", async () => {
    const { server, annal } = await served();
    const credentials = { anthropic: { secrets: { key: server.key } } };
    writeFiles(annal.home, { "credentials.json": JSON.stringify({ version: 1, credentials }) });
    expect((await annal.with({ ANTHROPIC_API_KEY: undefined }).run("run", "hi")).status).to.equal(1);
    expect(server.requests).to.deep.equal([]);
  });
});
