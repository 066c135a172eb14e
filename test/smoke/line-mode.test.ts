import { cpSync, existsSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect } from "chai";
import { call } from "../support/anthropic-server.ts";
import { Annal, ROOT } from "../support/cli.ts";
import { scratch, until, writeFiles } from "../support/scratch.ts";
import { served } from "../support/served.ts";
import { TestTerminal } from "../support/terminal.ts";
import { slowIt } from "../support/size.ts";

describe("line mode", () => {
  it("answers every line, runs commands in their place, and waits at the end of input", async () => {
    const { server, annal } = await served();
    server.will("First answer.", "Second answer.");
    const { status, stdout } = await annal.pipe("\ufeffone\r\n\r\n/zoom 0 1\r\ntwo");
    expect({ status, stdout }).to.deep.equal({ status: 0, stdout: "First answer.\n0+1|user: one\nSecond answer.\n" });
  });

  it("prints the output of a !command, and exits 1 if it failed", async () => {
    const annal = new Annal();
    expect(await annal.pipe("!echo hi\n")).to.include({ status: 0, stdout: "hi\n" });
    const { status, stdout } = await annal.pipe("!echo why >&2; exit 7\n");
    expect([status, stdout]).to.eql([1, "why\n[Exit status 7.]\n"]);
  });

  it("stops reading at /quit, and finishes what it accepted", async () => {
    const { annal } = await served();
    const { child, finished } = annal.start();
    child.stdin.write("one\n/quit\ntwo\n");
    expect(await finished).to.include({ status: 0, stdout: "ok\n" });
  });

  slowIt("says so when it was upgraded while it ran, and keeps the message", async () => {
    const { annal } = await served();
    const installed = scratch({ "package.json": '{"type":"module"}' });
    cpSync(join(ROOT, "dist"), join(installed, "dist"), { recursive: true });
    symlinkSync(join(ROOT, "node_modules"), join(installed, "node_modules"));
    annal.program = join(installed, "dist", "annal.js");
    const { child, output, finished } = annal.start();
    child.stdin.write("/mode\n");
    await until(() => output.stdout);
    rmSync(join(installed, "dist", "chunks"), { recursive: true });
    child.stdin.end("hello\n");
    expect((await finished).stderr).to.include("upgraded or rebuilt while it ran");

    cpSync(join(ROOT, "dist"), join(installed, "dist"), { recursive: true });
    expect((await annal.exported("jsonl"))[0]).to.include({ text: "hello" });
  });

  slowIt("lets a script approve and deny, and refuses once its input has ended", async () => {
    const annal = new Annal();
    const script = "run touch a\n/approve\n/mode\nrun touch b\n/deny not that one\n/mode\nrun touch c\n";
    const { stdout, stderr } = await annal.pipe(script);
    expect(["a", "b", "c"].map((name) => existsSync(join(annal.cwd, name)))).to.deep.equal([true, false, false]);
    expect(stdout).to.include("not that one");
    expect(stderr).to.include("nobody is there to ask");
  });

  slowIt("holds a script's answer until its question is asked, whichever key it is", async () => {
    const { server, annal } = await served();
    server.will(call("ask", { question: "Which?", choices: ["tabs", "spaces"] }), "Noted.");
    await annal.pipe("go\n2\n");
    expect(server.last.results).to.deep.equal(["The user chose: spaces"]);
  });

  it("shows a question that was open before it attached, and takes its answer", async () => {
    const annal = new Annal();
    const host = annal.start();
    host.child.stdin.write("run touch made\n");
    await until(() => host.output.stderr.includes("Allow shell?"));
    const second = annal.start("--plain");
    await until(() => second.output.stderr.includes("Allow shell?"));
    second.child.stdin.write("y\n");
    await until(() => existsSync(join(annal.cwd, "made")));
  });

  slowIt("gives a line that comes during a call to the model at its next step, and cancels on /cancel", async () => {
    const { server, annal } = await served();
    server.will(call("shell", { command: "touch began; until [ -e go ]; do sleep 0.05; done" }), { breaks: "stall" });
    const { child, output, finished } = annal.start("--mode", "auto");
    child.stdin.write("start\n");
    await until(() => existsSync(join(annal.cwd, "began")));
    child.stdin.write("and use tabs\n");
    await until(async () => (await annal.json("list"))[0].events >= 10);
    writeFiles(annal.cwd, { go: "" });
    await until(() => server.agentRequests.length === 2);
    expect(server.last.text).to.match(/and use tabs$/);
    child.stdin.end("/status\n/cancel\n");
    await finished;
    expect(output.stderr).to.include("Cancelled.");
  });

  slowIt("shows control characters from a model, and hides nothing of a command", async () => {
    const { server, annal } = await served();
    const hostile = "\x1b]52;c;aGk=\x07\x9b2J\u202egnp\rgone";
    server.will({ text: hostile, ...call("shell", { command: `rm\u200b x ${hostile}` }) }, hostile);
    const { stdout, stderr } = await annal.pipe("go\nn\n");
    expect(stdout + stderr).not.to.match(/[\x07\x1b\x9b\u202e\r]/);
    expect(stdout).to.include("␛]52;c;aGk=␇<U+009B>2J<U+202E>gnp␍gone");
    expect(stderr).to.include("│ rm<U+200B> x ␛]52");
  });

  slowIt("is chosen by --plain in a terminal, where `annal run` asks too", async () => {
    const annal = new Annal();
    for (const [args, file] of [
      [["--plain"], "one"],
      [["run", "--model", "demo", "run touch two"], "two"],
    ] as const) {
      const terminal = new TestTerminal(annal, { args: [...args] });
      if (file === "one") terminal.send("run touch one");
      await terminal.shows("Allow shell?", `│ touch ${file}`);
      await terminal.choose("yes");
      await terminal.shows("[demo] The result");
      expect(existsSync(join(annal.cwd, file))).to.equal(true);
      expect(await (file === "one" ? terminal.quit() : terminal.exited())).to.include({ exitCode: 0 });
      expect(terminal.raw).not.to.include("\x1b[?1049h");
    }
  });
});
