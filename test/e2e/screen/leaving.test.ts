import { expect } from "chai";
import { Annal, PROGRAM } from "../../support/cli.ts";
import { paced } from "../../support/paced.ts";
import { until, writeFiles } from "../../support/scratch.ts";
import { ctrl, KEYS, TestTerminal } from "../../support/terminal.ts";

function expectRestored({ emulator, raw }: TestTerminal) {
  expect(emulator.buffer.active.type).to.equal("normal");
  expect(emulator.modes).to.include({
    applicationCursorKeysMode: false,
    bracketedPasteMode: false,
    mouseTrackingMode: "none",
    wraparoundMode: true,
  });
  expect(raw.lastIndexOf("?25h")).to.be.above(raw.lastIndexOf("?25l"));
  expect(raw.split("\x1b[>5u")).to.have.length(raw.split("\x1b[<u").length);
}

describe("leaving the screen", () => {
  const ways: [string, (terminal: TestTerminal) => void, number][] = [
    ["/quit", (terminal) => terminal.send("/quit"), 0],
    ["Ctrl+D", (terminal) => terminal.type(ctrl("d")), 0],
    ["Ctrl+C", (terminal) => terminal.type(ctrl("c")), 0],
    ["SIGTERM", (terminal) => terminal.pty.kill("SIGTERM"), 143],
    ["SIGHUP", (terminal) => terminal.pty.kill("SIGHUP"), 129],
    ["SIGQUIT", (terminal) => terminal.pty.kill("SIGQUIT"), 131],
  ];
  for (const [name, leave, exitCode] of ways) {
    it(`restores the terminal after ${name}`, async () => {
      const terminal = await TestTerminal.open(new Annal());
      leave(terminal);
      expect(await terminal.exited()).to.include({ exitCode });
      expectRestored(terminal);
    });
  }

  it("restores it when the process is ended from within", async () => {
    const annal = new Annal();
    writeFiles(annal.home, {
      "plugins/bomb.mjs":
        'export default (annal) => annal.command({ name: "bomb", description: "", run: () => process.exit(9) });',
    });
    const terminal = await TestTerminal.open(annal);
    terminal.send("/bomb");
    expect(await terminal.exited()).to.include({ exitCode: 9 });
    expectRestored(terminal);
  });

  it("waits for accepted work on Ctrl+D", async () => {
    const { annal, finish } = paced();
    const terminal = await TestTerminal.open(annal);
    terminal.type("work", KEYS.enter, ctrl("d"));
    await terminal.shows("Quitting when the work is done");
    finish("All done.");
    expect(await terminal.exited()).to.include({ exitCode: 0 });
    expect((await annal.exported("jsonl")).at(-1)).to.include({ text: "All done." });
  });

  it("clears the draft on Ctrl+C, then suspends the work, which the next opening resumes", async () => {
    const { annal, finish } = paced();
    const terminal = await TestTerminal.open(annal);
    terminal.type("work", KEYS.enter, "a draft");
    await terminal.shows("Thinking", "› a draft");
    terminal.type(ctrl("c"));
    await terminal.hides("a draft");
    terminal.type(ctrl("c"));
    await terminal.exited();
    finish("Resumed and done.");
    await (await TestTerminal.open(annal)).shows("┃ work", "Resumed and done.");
  });

  it("goes back to the shell on Ctrl+Z, and returns on fg at the new size", async () => {
    const annal = new Annal({}, { PS1: "shell$ " });
    const terminal = new TestTerminal(annal, { command: ["bash", "--norc", "--noprofile", "--noediting"] });
    terminal.send(`node ${PROGRAM}`);
    await terminal.shows("Say what to do");
    terminal.type("kept", ctrl("z"));
    await terminal.shows("Stopped");
    expectRestored(terminal);
    terminal.send("stty -a | grep -o ' icanon'");
    await terminal.shows(/^ icanon/m);
    terminal.resize(120, 35);
    terminal.send("fg");
    await until(
      () => terminal.lines[31]!.includes("› kept"),
      () => terminal.text,
    );
    terminal.type(ctrl("c"), ctrl("c"));
    await until(() => terminal.emulator.buffer.active.type === "normal");
    expectRestored(terminal);
  });
});
