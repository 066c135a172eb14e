import { spawnSync } from "node:child_process";
import { existsSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect } from "chai";
import shell from "../../../plugins/tools/shell/index.ts";
import { Output } from "../../../plugins/lib/shell-output.ts";
import { rejection } from "../../support/drive.ts";
import { afterTest, scratch, until } from "../../support/scratch.ts";
import { call, calls } from "../../support/scripted.ts";
import { openTools } from "./open-tools.ts";
import { slowIt } from "../../support/size.ts";

function isAlive(pid: number) {
  const state = spawnSync("ps", ["-o", "stat=", "-p", String(pid)], { encoding: "utf8" }).stdout.trim();
  return state !== "" && !state.startsWith("Z");
}

function pidsIn(cwd: string) {
  const path = join(cwd, "pids");
  return existsSync(path) ? readFileSync(path, "utf8").split("\n").filter(Boolean).map(Number) : [];
}

const SLEEPER = "sh -c 'echo $$ >> pids; exec sleep 60'";
/** A plain child, one that ignores SIGTERM, and one that also has a group of its own. */
const FAMILY = `echo started; ${SLEEPER} & trap '' TERM; ${SLEEPER} & set -m; ${SLEEPER} & wait`;

describe("shell_start", () => {
  slowIt("keeps hold of what its command put in the background, with the output redirected", async () => {
    const chat = await openTools();
    const start = () => chat.ok("shell_start", { command: `${SLEEPER} > log 2>&1 &` });
    const [first] = [await start(), await start()];
    await until(() => pidsIn(chat.cwd).length === 2);
    afterTest(() =>
      pidsIn(chat.cwd)
        .filter(isAlive)
        .forEach((pid) => process.kill(pid)),
    );
    expect(first).to.include("has been running");
    expect(await chat.ok("shell_cancel", { id: /Command (\w+)/.exec(first)![1] })).to.include("has ended");
    expect(pidsIn(chat.cwd).filter(isAlive)).to.have.length(1);
    await chat.client.close();
    expect(pidsIn(chat.cwd).filter(isAlive)).to.be.empty;
  });

  it("is listed and ended by /jobs, which refuses an id that it does not know", async () => {
    const { ok, client } = await openTools();
    const jobs = (args: string) => client.command({ name: "jobs", args });
    const id = /Command (\w+)/.exec(await ok("shell_start", { command: "sleep 60" }))![1]!;
    expect((await rejection(jobs("wrong"))).message).to.include("no background command wrong");
    expect((await jobs("")).text).to.include(`${id} has been running`);
    expect((await jobs(id)).text).to.include(`${id} has ended. The user ended it.`);
  });
});

describe("shell", () => {
  it("runs in the working directory, with both streams in order", async () => {
    const { cwd, ok } = await openTools();
    const command = "pwd; for i in 1 2 3; do echo o$i; echo e$i >&2; done; echo named > /dev/stderr; echo $GIT_PAGER";
    expect(await ok("shell", { command })).to.equal(`${cwd}\no1\ne1\no2\ne2\no3\ne3\nnamed\ncat\n`);
  });

  it("fails with the status or the signal", async () => {
    const { fails } = await openTools();
    expect(await fails("shell", { command: "printf no; exit 3" })).to.equal("no\n[Exit status 3.]");
    expect(await fails("shell", { command: "kill -KILL $$" })).to.equal("[Ended by SIGKILL.]");
  });

  it("refuses bad input before running anything", async () => {
    const { fails } = await openTools();
    expect(await fails("shell", { command: "true", timeout: 3601 })).to.include("3600");
    expect(await fails("shell", { command: "a\0" })).to.include("NUL");
    expect(await fails("shell", { command: "#".repeat(100_001) })).to.include("100,000 bytes");
  });

  it("gives a command no input and no terminal", async () => {
    const { ok } = await openTools();
    const command = "cat; read line || echo ended; (: < /dev/tty) 2>/dev/null || echo no terminal";
    expect(await ok("shell", { command })).to.equal("ended\nno terminal\n");
  });

  it("falls back on sh, and stops a command without ps", async () => {
    const { ok, fails } = await openTools();
    const { PATH } = process.env;
    const bin = scratch();
    for (const name of ["mkfifo", "sleep"]) {
      symlinkSync(spawnSync("sh", ["-c", `command -v ${name}`], { encoding: "utf8" }).stdout.trim(), join(bin, name));
    }
    process.env.PATH = bin;
    afterTest(() => (process.env.PATH = PATH));
    expect(await ok("shell", { command: "echo $0" })).to.equal("/bin/sh\n");
    const pid = parseInt(await fails("shell", { command: "echo $$; exec sleep 60", timeout: 0.5 }));
    expect(() => process.kill(pid, 0)).to.throw("ESRCH");
  });

  it("joins a character that is split between chunks", () => {
    const output = new Output();
    for (const byte of Buffer.from("日本😀")) output.add(Buffer.of(byte));
    expect(output.take(true)).to.deep.equal({ text: "日本😀", dropped: 0 });
  });

  it("keeps the head and tail of long output, and counts the rest exactly", async () => {
    const { ok } = await openTools({ a: `head${"x".repeat(999_992)}tail` });
    const text = await ok("shell", { command: "cat a" });
    expect(text).to.match(/^headx+\n\[970,000 characters are missing here\]\nx+tail$/);
  });

  slowIt("stops a command that prints without end", async () => {
    const { cwd, fails } = await openTools();
    const text = await fails("shell", { command: "echo $$ > pids; exec yes" });
    expect(text).to.have.length.below(31_000).and.include("Stopped after 64,000,000 bytes");
    expect(pidsIn(cwd).map(isAlive)).to.deep.equal([false]);
  });

  slowIt("returns while a background process runs, and ends it with its own session only", async () => {
    // One instance of the plugin serves both sessions, as it does a parent and its child.
    const registered: [string, unknown[]][] = [];
    await shell(
      new Proxy(
        {},
        {
          get:
            (_, method: string) =>
            (...args: unknown[]) =>
              registered.push([method, args]),
        },
      ) as any,
      {},
    );
    const shared = (annal: any) => registered.forEach(([method, args]) => annal[method](...args));
    const options = { plugins: { shell: shared } };
    const chats = [await openTools({}, options), await openTools({}, options)];
    for (const { ok } of chats) {
      const text = await ok("shell", { command: "sleep 20 & echo $! > pids; echo ok" });
      expect(text).to.match(/^ok\n\[Something is still running in the background/);
    }
    const pids = chats.flatMap(({ cwd }) => pidsIn(cwd));
    expect(pids.map(isAlive)).to.deep.equal([true, true]);
    await chats[0]!.client.close();
    expect(pids.map(isAlive)).to.deep.equal([false, true]);
  });

  it("drains a background process, so that it never blocks", async () => {
    const { cwd, ok } = await openTools();
    await ok("shell", { command: "(until [ -e go ]; do sleep 0.02; done; head -c 1000000 /dev/zero && touch end) &" });
    await ok("write", { path: "go", content: "" });
    expect(await until(() => existsSync(join(cwd, "end")))).to.equal(true);
  });

  it("mentions a background process whose output is redirected", async () => {
    const { ok } = await openTools();
    const text = await ok("shell", { command: "sleep 20 > /dev/null 2>&1 & echo $!" });
    process.kill(parseInt(text));
    expect(text).to.include("with its output redirected");
  });

  it("ends every descendant at the timeout, and keeps the output", async () => {
    const { cwd, fails } = await openTools();
    const text = await fails("shell", { command: FAMILY, timeout: 1 });
    expect(text)
      .to.match(/^started\n/)
      .and.include("timeout of 1 s");
    expect(pidsIn(cwd).map(isAlive)).to.deep.equal([false, false, false]);
  });

  it("ends every descendant on a cancel, answers every call, and takes the next message", async () => {
    const { cwd, client, model, say, messages } = await openTools();
    model.will(calls(call("shell", { command: FAMILY }), call("shell", { command: "touch second" })));
    const turn = say("sleep");
    await until(() => pidsIn(cwd).length === 3);
    await client.cancel();
    expect((await turn).outcome).to.equal("cancelled");
    expect(pidsIn(cwd).map(isAlive)).to.deep.equal([false, false, false]);
    expect(existsSync(join(cwd, "second"))).to.equal(false);

    const all = await messages();
    const results = all.filter(({ kind }) => kind === "echo");
    const callIds = all.filter(({ kind }) => kind === "tool").map(({ id }) => id);
    expect(results.map(({ result }) => result!.call))
      .to.have.length(2)
      .and.deep.equal(callIds);
    expect(results[0]!.result!.outcome).to.equal("cancelled");
    expect(results[0]!.text)
      .to.match(/^started\n/)
      .and.include("interrupted");
    model.will("hello");
    expect(await say("hi")).to.include({ outcome: "answered", text: "hello" });
  });

  it("shows the command for approval, and is refused with nobody to ask", async () => {
    const chat = await openTools({}, { flags: { mode: "review" } });
    expect((await chat.use("shell", { command: "touch x" })).text).to.include("nobody is there to ask");
    await chat.client.attend({ attended: true });
    const used = chat.use("shell", { command: "touch x" });
    const { id, detail } = await chat.question();
    expect(detail).to.deep.equal({ text: "touch x", format: "command" });
    await chat.client.answer({ question: id, choice: "no" });
    expect((await used).outcome).to.equal("denied");
    expect(existsSync(join(chat.cwd, "x"))).to.equal(false);
  });
});
