import { readFileSync } from "node:fs";
import { expect } from "chai";
import { stateOfProcess } from "../../plugins/lib/process-state.ts";
import { Annal, PROGRAM } from "../support/cli.ts";
import { paced } from "../support/paced.ts";
import { afterTest, until } from "../support/scratch.ts";
import { slowIt } from "../support/size.ts";
import { ctrl, TestTerminal } from "../support/terminal.ts";

/** Starts Annal as a job of an interactive shell. */
async function asJob(annal: Annal, args: string, ready: string) {
  const command = ["bash", "--norc", "--noprofile", "--noediting"];
  const terminal = new TestTerminal(annal.with({ PS1: "shell$ " }), { command });
  terminal.send(`sh -c 'echo $$ > "$ANNAL_HOME/pid"; exec node ${PROGRAM} ${args}'`);
  await terminal.shows(ready);
  const pid = Number(readFileSync(`${annal.home}/pid`, "utf8"));
  afterTest(() => stateOfProcess(pid).isStopped && process.kill(pid, "SIGKILL"));
  return { terminal, isStopped: () => stateOfProcess(pid).isStopped };
}

describe("a host whose terminal is not there for it", () => {
  slowIt("serves other terminals after Ctrl+Z, stops when they have left, and comes back on fg", async () => {
    const annal = Annal.withDemo();
    const { terminal, isStopped } = await asJob(annal, "", "Say what to do");
    terminal.type("kept", ctrl("z"));
    await terminal.shows("Stopped");
    await annal.ok("run", "-c", "from a script");
    await until(isStopped);

    const other = await TestTerminal.open(annal);
    terminal.send("echo the shell $((1 + 1))");
    await terminal.shows("the shell 2");
    expect(terminal.text).not.to.contain("from a script");
    terminal.send("fg");
    await terminal.shows("› kept", "from a script");

    const before = terminal.raw.length;
    terminal.type(ctrl("z"));
    await until(() => terminal.raw.slice(before).includes("Stopped"));
    other.send("from a screen");
    await other.shows("┃ from a screen");
    await other.quit();
    await until(isStopped);
    terminal.send("fg");
    await terminal.shows("› kept", "from a screen");
  });

  slowIt("does the same in line mode, and prints what it missed on fg", async () => {
    const annal = Annal.withDemo();
    const { terminal } = await asJob(annal, "--plain", "/help lists");
    terminal.type(ctrl("z"));
    await terminal.shows("Stopped");
    terminal.send("sleep 1; echo the shell $((1 + 1))");
    await annal.ok("run", "-c", "from a script");
    await terminal.shows("the shell 2");
    expect(terminal.text).not.to.contain("from a script");
    terminal.send("fg");
    await terminal.shows("user: from a script");
    terminal.send("/status");
    await terminal.shows(/^model/m);
  });

  slowIt("is named when it is stopped in another way, and the message goes through later", async () => {
    const annal = Annal.withDemo();
    const host = await TestTerminal.open(annal);
    const other = await TestTerminal.open(annal, { columns: 160 });
    process.kill(host.pty.pid, "SIGSTOP");
    other.send("are you there");
    const named = `(process ${host.pty.pid}) is stopped`;
    expect((await annal.run("status")).stderr).to.contain(named);
    await other.shows(named);
    process.kill(host.pty.pid, "SIGCONT");
    await other.shows("is running again", "┃ are you there");
  });

  for (const args of [[], ["--plain"]]) {
    slowIt(`goes on working while the terminal of \`${["annal", ...args].join(" ")}\` does not read`, async () => {
      const { annal, finish } = paced();
      const terminal = new TestTerminal(annal, { args, columns: 250, rows: 150 });
      await terminal.shows("paced");
      terminal.pty.pause();
      for (const word of ["first", "second", "third"]) {
        finish(`${`${word} é ${word.toUpperCase()} `.repeat(10_000)}\n\nEnd of the ${word}.`);
        expect(await annal.ok("run", "-c", "go")).to.contain(`End of the ${word}.`);
      }
      terminal.pty.resume();
      await terminal.shows("End of the third.");
      expect(terminal.raw).not.to.contain("\ufffd");
    });
  }
});
