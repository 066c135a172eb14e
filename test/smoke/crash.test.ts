import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "chai";
import { call } from "../support/anthropic-server.ts";
import type { Annal } from "../support/cli.ts";
import { until, writeFiles } from "../support/scratch.ts";
import { isAlive, served } from "../support/served.ts";
import { TestTerminal } from "../support/terminal.ts";
import { slowIt } from "../support/size.ts";

/** It counts its runs, and waits until the test lets it go. */
const COMMAND = "echo $$ > pid; echo ran >> runs; until [ -e go ] || [ ! -e runs ]; do sleep 0.05; done";

const runsOf = (annal: Annal) => readFileSync(join(annal.cwd, "runs"), "utf8").split("\n").length - 1;

async function stopDuringCall(signal: NodeJS.Signals, ...args: string[]) {
  const { server, annal } = await served();
  server.will(call("shell", { command: COMMAND }));
  const running = annal.start(...args, "--mode", "auto");
  running.child.stdin.write("deploy it\n");
  await until(() => existsSync(join(annal.cwd, "runs")));
  running.child.kill(signal);
  const { status } = await running.finished;
  const pid = Number(readFileSync(join(annal.cwd, "pid"), "utf8"));
  const survived = isAlive(pid);
  writeFiles(annal.cwd, { go: "" });
  return { server, annal, status, survived };
}

const crash = () => stopDuringCall("SIGKILL", "run", "-c", "deploy it");

describe("a SIGKILL during a shell call", () => {
  it("stops `annal run` until the user has said what happened, and never runs the call again", async () => {
    const { server, annal } = await crash();
    const blocked = await annal.run("run", "-c", "--mode", "auto", "anything");
    expect(blocked.status).to.equal(1);
    expect(blocked.stderr).to.include("outcome is unknown").and.include("annal resolve");
    expect(await annal.ok("status")).to.include("outcome-unknown");

    await annal.ok("resolve", "done");
    server.will("It is deployed.");
    expect(await annal.ok("run", "-c")).to.equal("It is deployed.\n");
    expect(server.last.text)
      .to.include("The user says that it completed")
      .and.match(/deploy it$/);
    expect(runsOf(annal)).to.equal(1);
    expect(server.refused).to.be.empty;
    await annal.ok("verify");
  });

  slowIt("runs it again on `annal resolve retry`, and only then", async () => {
    const { annal } = await crash();
    await annal.ok("resolve", "retry");
    expect(runsOf(annal)).to.equal(2);
    expect((await annal.run("resolve", "retry")).status).to.equal(1);
    expect(runsOf(annal)).to.equal(2);
  });

  it("asks in the chat", async () => {
    const { server, annal } = await crash();
    server.will("Then I will look into it.");
    const terminal = await TestTerminal.open(annal, { args: ["--mode", "auto"] });
    await terminal.shows("What happened?", "echo ran >> runs", "[1] retry it", "[2] it was done", "[3] it failed");
    await terminal.choose("it failed");
    await terminal.shows("Then I will look into it.");
    expect(server.last.text).to.include("The user says that it failed");
    expect(runsOf(annal)).to.equal(1);
  });

  slowIt("asks in line mode, which exits with 1 if its input ends first", async () => {
    const { annal } = await crash();
    const unanswered = await annal.run();
    expect(unanswered.status).to.equal(1);
    expect(unanswered.stderr).to.include("outcome is still unknown");
    expect(await annal.pipe("/resolve done\n")).to.include({ status: 0, stdout: "ok\n" });
    expect(runsOf(annal)).to.equal(1);
  });
});

describe("Ctrl+C during a shell call", () => {
  slowIt("cancels the turn of `annal run`", async () => {
    const { server, annal, status, survived } = await stopDuringCall("SIGINT", "run", "-c", "deploy it");
    expect({ status, survived }).to.deep.equal({ status: 130, survived: false });
    expect(await annal.json("status")).not.to.have.property("turn");
    expect(await annal.ok("run", "-c", "hi")).to.equal("ok\n");
    expect(server.refused).to.be.empty;
  });

  slowIt("suspends the turn of line mode, and the next opening finishes it", async () => {
    const { annal, status, survived } = await stopDuringCall("SIGINT", "--plain");
    expect({ status, survived }).to.deep.equal({ status: 130, survived: false });
    expect(await annal.run()).to.include({ status: 0, stdout: "ok\n" });
    expect(runsOf(annal)).to.equal(1);
  });
});
