import { setTimeout as sleep } from "node:timers/promises";
import { expect } from "chai";
import { call } from "../support/anthropic-server.ts";
import { isRunning, testServer } from "../support/mcp.ts";
import { until, writeFiles } from "../support/scratch.ts";
import { served } from "../support/served.ts";
import { slowIt } from "../support/size.ts";

const configWith = (mcp: object) => ({
  "config.json": JSON.stringify({ pluginOptions: { mcp: { waitSeconds: 50, ...mcp } } }),
});

describe("a host that serves several terminals", () => {
  it("gives commands and MCP servers the sender's variables, and restarts a server only if its own differ", async () => {
    const [configured, named] = [testServer(), testServer()];
    const { server, annal } = await served({}, { TARGET: "one" });
    writeFiles(annal.home, configWith({ servers: { s: { ...configured.launcher, inherit: ["TARGET"] } } }));
    const host = annal.start("serve");
    await until(() => host.output.stdout);
    async function seenWith(variables: Record<string, string>) {
      Object.assign(annal.env, variables);
      server.will(call("mcp__s__env"), call("shell", { command: "printf %s $TARGET" }));
      await annal.ok("run", "--continue", "go", "--mode", "auto");
      const [fromServer, fromShell] = server.agentRequests.slice(-2).map(({ results }) => results[0]!);
      return [JSON.parse(fromServer!).TARGET, fromShell, configured.pids().length];
    }
    expect(await seenWith({})).to.deep.equal(["one", "one", 1]);
    expect(await seenWith({ TARGET: "two" })).to.deep.equal(["two", "two", 2]);
    await until(() => !isRunning(configured.pids()[0]!));
    expect(await seenWith({ ANNAL_MCP: JSON.stringify({ t: named.launcher }) })).to.deep.equal(["two", "two", 2]);
    expect(JSON.stringify(server.last.body.tools)).to.include("mcp__t__env");
    await seenWith({ ANNAL_MCP: "" });
    expect(JSON.stringify(server.last.body.tools)).not.to.include("mcp__t__env");
  });
});

describe("an MCP server's answer", () => {
  slowIt("counts if it came in time while Annal was suspended", async () => {
    const mcp = testServer();
    const { server, annal } = await served();
    writeFiles(annal.home, configWith({ callSeconds: 2, servers: { s: mcp.launcher } }));
    server.will(() => {
      process.kill(mcp.pids()[0]!, "SIGSTOP");
      return call("mcp__s__pid");
    });
    const { child, output, finished } = annal.start("run", "go", "--mode", "auto");
    await until(() => output.stderr.includes("mcp__s__pid"));
    await sleep(500);
    child.kill("SIGSTOP");
    process.kill(mcp.pids()[0]!, "SIGCONT");
    await sleep(2500);
    child.kill("SIGCONT");
    await finished;
    expect(server.last.results).to.deep.equal([String(mcp.pids()[0])]);
  });
});
