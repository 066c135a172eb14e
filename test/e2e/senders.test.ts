import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "chai";
import { AnthropicServer, call } from "../support/anthropic-server.ts";
import { latch } from "../support/drive.ts";
import { filesBelow, scratch, until, writeFiles } from "../support/scratch.ts";
import { served } from "../support/served.ts";
import { serve } from "../support/socket.ts";

const ECHO = call("shell", { command: "echo target=$TARGET" });
const NO_KEY = { ANTHROPIC_API_KEY: undefined, ANTHROPIC_BASE_URL: undefined };
const WHERE = `export default (annal) =>
  annal.tool({ name: "where", description: "x", input: { type: "object" }, effect: "read", run: () => process.env.TARGET });`;

describe("a message beside another process's host", () => {
  it("runs commands and plugins with its own terminal's variables", async () => {
    const { server, annal } = await served({}, { TARGET: "staging" });
    writeFiles(annal.home, { "plugins/where.mjs": WHERE });
    await serve(annal.with({ TARGET: "prod", ONLY_HOST: "here" }));
    const { stdout, stderr } = await annal.pipe("!echo target=$TARGET,$ONLY_HOST.\n", "--plain");
    expect(stdout + stderr).to.include("target=staging,.");
    server.will(call("where", {}), "done");
    await annal.ok("run", "-c", "where are we?");
    expect(server.last.results).to.deep.equal(["staging"]);
  });

  it("goes to its own endpoint with its own key, and so do its summaries", async () => {
    const { server: hosts, annal } = await served();
    const own = await AnthropicServer.start();
    own.key = "sk-ant-made-up-for-the-sender";
    await serve(annal);
    await annal.with(own.env).ok("run", "-c", "long enough to be summarised. ".repeat(30));
    await until(() => own.compactorRequests.length > 0);
    expect(own.agentRequests).to.have.length(1);
    expect([hosts.requests, hosts.refused]).to.deep.equal([[], []]);
  });

  it("obeys a change of configuration from the next call, and stops at one that cannot be read", async () => {
    const { server, annal } = await served();
    await serve(annal);
    const denyAndCall = async () => (
      await annal.ok("config", "deny", "shell"),
      call("shell", { command: "touch second" })
    );
    server.will(call("shell", { command: "touch first" }), denyAndCall, "done");
    await annal.ok("run", "-c", "--mode", "auto", "go");
    expect(["first", "second"].map((name) => existsSync(join(annal.cwd, name)))).to.deep.equal([true, false]);

    server.will(() => (writeFiles(annal.home, { "config.json": "{" }), call("write", { path: "third", content: "x" })));
    const { status, stderr } = await annal.run("run", "-c", "--mode", "auto", "go");
    expect([status, existsSync(join(annal.cwd, "third"))]).to.deep.equal([1, false]);
    expect(stderr).to.include("config.json is wrong");
  });

  it("has a guard that was added after the host started", async () => {
    const { server, annal } = await served();
    await serve(annal);
    writeFiles(annal.home, {
      "plugins/no.mjs": 'export default (a) => a.guard({ name: "no", check: () => ({ block: "never" }) });',
    });
    server.will(ECHO, "done");
    await annal.ok("run", "-c", "--mode", "auto", "go");
    expect(server.last.results[0]).to.include("never");
  });

  it("has its own project's configuration, and is refused where the host lacks its plugins", async () => {
    const { server, annal } = await served();
    const { session } = await serve(annal);
    const other = annal.with({}, scratch({ ".annalrc.json": '{"mode": "plan"}' }));
    await other.ok("trust");
    await other.ok("run", "--session", session, "hi");
    expect(server.last.text).to.include("Mode: plan");

    writeFiles(other.cwd, { ".annal/plugins/where.mjs": WHERE });
    await other.ok("trust");
    const { status, stderr } = await other.run("run", "--session", session, "hi");
    expect([status, server.agentRequests.length]).to.deep.equal([1, 1]);
    expect(stderr).to.include("whose plugins are not those of");
  });

  it("does not steer a turn that has other variables", async () => {
    const { server, annal } = await served({}, { TARGET: "prod" });
    await serve(annal);
    const held = latch();
    server.will(() => held.opened.then(() => ECHO), "first done", ECHO, "second done");
    await annal.ok("submit", "--mode", "auto", "first");
    await annal.with({ TARGET: "staging" }).ok("submit", "--mode", "auto", "--steer", "second");
    held.open();
    await until(() => server.agentRequests.length === 4);
    expect(server.agentRequests[1]!.text).not.to.include("second");
    expect(server.last.results[0]).to.include("target=staging");
  });
});

describe("a message whose terminal is gone", () => {
  it("keeps its variables, keys and directory, which are stored sealed and only until it ends", async () => {
    const { server, annal } = await served({ "sub/a": "" }, { TARGET: "staging-7f3a" });
    await annal.ok("submit", "--mode", "auto", "--cwd", ".", "deploy");
    const inTheClear = filesBelow(annal.home).filter((path) => readFileSync(path).includes("staging-7f3a"));
    expect(inTheClear).to.deep.equal([]);
    server.will(ECHO, "done");
    await serve(annal.with({ TARGET: "prod", ...NO_KEY }));
    await until(() => server.agentRequests.length === 2);
    expect(server.last.results[0]).to.include("target=staging-7f3a");
    await until(() => !filesBelow(annal.home).some((path) => path.includes(".senders")));
  });

  it("keeps them when its host is killed and another takes over", async () => {
    const { server, annal } = await served({}, { TARGET: "staging" });
    const first = await serve(annal.with({ TARGET: "prod" }));
    server.will({ text: "Half", breaks: "stall" }, ECHO, "done");
    await annal.ok("submit", "--mode", "auto", "deploy");
    await until(() => server.agentRequests.length === 1);
    first.child.kill("SIGKILL");
    await first.finished;
    await serve(annal.with({ TARGET: "prod" }));
    await until(() => server.agentRequests.length === 3);
    expect(server.last.results[0]).to.include("target=staging");
  });

  it("does not run with another's if its own are lost", async () => {
    const { server, annal } = await served();
    await annal.ok("submit", "deploy");
    for (const path of filesBelow(annal.home)) if (path.includes(".senders")) writeFiles("/", { [path]: "" });
    const { status, stderr } = await annal.run("run", "-c");
    expect([status, server.requests.length]).to.deep.equal([1, 0]);
    expect(stderr).to.include("send it again");
  });

  it("does not run as a command with another's if its own are lost", async () => {
    const { server, annal } = await served({}, { TARGET: "staging" });
    const first = await serve(annal);
    server.will({ text: "Half", breaks: "stall" });
    await annal.ok("submit", "hi");
    await until(() => server.agentRequests.length === 1);
    const sender = annal.start("--plain");
    sender.child.stdin.write("!touch x\n");
    await until(() => filesBelow(annal.home).filter((path) => path.includes(".senders")).length === 2);
    await annal.ok("rename", "Both are on disk");
    sender.child.kill("SIGKILL");
    await sender.finished;
    first.child.kill("SIGKILL");
    await first.finished;
    for (const path of filesBelow(annal.home)) if (path.includes(".senders")) writeFiles("/", { [path]: "" });
    await annal.with({ TARGET: "prod" }).run("run", "-c");
    expect(existsSync(join(annal.cwd, "x"))).to.equal(false);
    const ends = await annal.json("inspect", "--type", "turn.ended");
    expect(ends.map(({ body }: any) => body.outcome)).to.deep.equal(["failed", "failed"]);
  });
});

describe("a command that only reads", () => {
  it("runs no submitted message, and lets a waiting sender's own model answer", async () => {
    const { server, annal } = await served();
    await annal.ok("new");
    annal.with(NO_KEY).start("inspect", "--follow");
    await until(() => filesBelow(annal.home).some((path) => /run.\w+\.json$/.test(path)));
    expect((await annal.run("submit", "queued words")).stderr).to.include("waits for");
    expect(await annal.ok("run", "-c", "hi")).to.equal("ok\n");
    expect(server.agentRequests.map(({ text }) => text.includes("queued words"))).to.deep.equal([false]);
    expect(await annal.json("pending")).to.have.length(1);
  });
});

describe("a new prompt", () => {
  it("resumes no suspended turn, and runs no message that an earlier launch queued", async () => {
    const { server, annal } = await served();
    server.will({ text: "Half", breaks: "stall" });
    const first = annal.start("run", "-c", "remove everything");
    await until(() => server.agentRequests.length === 1);
    first.child.kill("SIGTERM");
    await first.finished;
    await annal.ok("submit", "queued words");

    const { stdout, stderr } = await annal.run("run", "-c", "--mode", "auto", "what time is it?");
    expect([stdout, server.agentRequests.length]).to.deep.equal(["ok\n", 2]);
    expect(stderr).to.include("An unfinished turn was cancelled");
    expect(server.last.text).to.match(/what time is it\?$/);
  });
});
