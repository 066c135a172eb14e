import { existsSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect } from "chai";
import { call } from "../support/anthropic-server.ts";
import { rejection } from "../support/drive.ts";
import { TestEditor } from "../support/editor.ts";
import { everythingOverHttp } from "../support/mcp-http.ts";
import { isRunning, testServer } from "../support/mcp.ts";
import { filesBelow, scratch, until, writeFiles } from "../support/scratch.ts";
import { served } from "../support/served.ts";
import { slowIt } from "../support/size.ts";
import { serve } from "../support/socket.ts";
import { TestTerminal } from "../support/terminal.ts";

const NOISY = `
import { execSync } from "node:child_process";
import { writeSync } from "node:fs";
function shout(when) {
  console.log(when + " by console");
  process.stdout.write(when + " by stream\\n");
  writeSync(1, when + " by descriptor\\n");
  execSync("cat; echo " + when + " by child", { stdio: "inherit" });
}
shout("loading");
export default (annal) => annal.on("step", () => shout("working"));
`;

describe("annal acp", () => {
  it("writes only the protocol whatever a plugin prints, and works in the editor's directory", async () => {
    const { server, annal } = await served();
    writeFiles(annal.home, { "plugins/noisy.mjs": NOISY });
    const editor = await TestEditor.start(annal);
    const cwd = scratch({ "AGENTS.md": "Rules of the other project." });
    server.will(call("write", { path: "made", content: "x" }), "Made.");
    expect(await editor.prompt(await editor.open({ cwd }), "make it")).to.equal("end_turn");
    expect(existsSync(join(cwd, "made"))).to.equal(true);
    expect(JSON.stringify(server.last.body.system)).to.include("Rules of the other project.");
    expect((await rejection(editor.open({ cwd: "relative" }))).message).to.include("absolute");
    expect((await rejection(editor.open({ cwd: join(cwd, "made") }))).message).to.include("not a directory");
    expect((await rejection(editor.load("0".repeat(64)))).code).to.equal(-32002);

    editor.child.stdin.end();
    const { status, stdout, stderr } = await editor.finished;
    expect(status).to.equal(0);
    for (const line of stdout.trimEnd().split("\n")) expect(JSON.parse(line).jsonrpc).to.equal("2.0");
    expect(stderr.match(/^(loading|working) by \w+$/gm)).to.include.members(
      ["console", "stream", "descriptor", "child"].flatMap((way) => [`loading by ${way}`, `working by ${way}`]),
    );
    rmSync(join(annal.home, "plugins"), { recursive: true });
    expect((await annal.exported("jsonl", "--cwd", cwd)).at(-1).text).to.equal("Made.");
  });

  it("shares its chat with a terminal, which approves, and carries the turn on when the editor goes", async () => {
    const { server, annal } = await served();
    const editor = await TestEditor.start(annal);
    const thread = await editor.open();
    const terminal = await TestTerminal.open(annal);
    server.will(call("shell", { command: "echo ran >> runs" }), { text: "Half", breaks: "stall" }, "All of it.");
    editor.prompt(thread, "from the editor").catch(() => {});
    const request = await editor.nextRequest();
    await terminal.shows("from the editor", "[1] yes");
    await terminal.choose("yes");
    await until(() => request.signal.aborted && editor.text() === "Half");
    editor.child.kill("SIGKILL");
    await terminal.shows("All of it.");
    expect(readFileSync(join(annal.cwd, "runs"), "utf8")).to.equal("ran\n");
  });

  slowIt("finishes a prompt, with no text doubled, when its host is killed", async () => {
    const { server, annal } = await served();
    const host = await serve(annal);
    const editor = await TestEditor.start(annal);
    server.will({ text: "Half", breaks: "stall" }, "Half, and the rest.");
    const answered = editor.prompt(await editor.open(), "go");
    await until(() => editor.text() === "Half");
    host.child.kill("SIGKILL");
    expect(await answered).to.equal("end_turn");
    expect(editor.text()).to.equal("Half, and the rest.");
    editor.child.kill("SIGTERM");
    await editor.finished;
    await annal.ok("verify");
  });

  it("gives the editor's MCP servers to that session alone, and stores nothing of them", async () => {
    const { server, annal } = await served();
    const mcp = testServer();
    const editor = await TestEditor.start(annal, "--separate", "--mode", "auto");
    const env = [{ name: "SOME_TOKEN", value: "made-up-token-value" }];
    const gateway = await everythingOverHttp();
    const headers = [{ name: "Authorization", value: "Bearer made-up-token-value-2" }];
    const remote = { type: "http", name: "remote", url: gateway.url, headers };
    const thread = await editor.open({ mcpServers: [{ name: "My Server!", ...mcp.launcher, env }, remote] });
    const offered = () =>
      server.last.body.tools.map(({ name }: any) => name).filter((name: string) => /My-Server/.test(name));
    server.will(() => call(offered()[0], { text: "hi" }));
    await editor.prompt(thread, "use it");
    expect(mcp.calls()).to.have.length(1);
    await editor.prompt(thread, "/mcp__remote__args-prompt Paris");
    expect(server.last.text).to.include("weather in Paris");
    expect(gateway.seen[0]!.headers.authorization).to.equal(headers[0]!.value);
    const lists = editor.updates.filter(({ sessionUpdate }) => sessionUpdate === "available_commands_update");
    expect(JSON.stringify(lists.at(-1))).to.include("mcp__remote__simple-prompt");
    await editor.prompt(await editor.open(), "another session");
    expect(offered()).to.deep.equal([]);

    const events = await annal.ok("export", "--format", "events", "--session", thread.slice(0, 64));
    await editor.request("session/close", { sessionId: thread });
    await until(() => !mcp.pids().some(isRunning));
    const kept =
      events +
      filesBelow(annal.home)
        .map((path) => readFileSync(path, "latin1"))
        .join();
    expect(kept).to.include("use it").and.not.include("made-up-token-value").and.not.include("mcp-server.mjs");
  });

  slowIt("answers a piped request, has help, and refuses an unknown flag", async () => {
    const { annal } = await served();
    const hello = JSON.stringify({ jsonrpc: "2.0", id: 1, method: "initialize", params: { protocolVersion: 2 } });
    const { stdout } = await annal.pipe(`not JSON\n${hello}\n`, "acp");
    expect(JSON.parse(stdout.trimEnd().split("\n").at(-1)!).result.protocolVersion).to.equal(1);
    expect(await annal.ok("acp", "--help")).to.include("--separate");
    expect(await annal.start("acp", "--nope").finished).to.include({ status: 2, stdout: "" });
  });
});
