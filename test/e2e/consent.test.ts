import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { expect } from "chai";
import { Chance, seeds } from "../faults/chance.ts";
import { call } from "../support/anthropic-server.ts";
import { Annal } from "../support/cli.ts";
import { until } from "../support/scratch.ts";
import { served } from "../support/served.ts";
import { slowIt } from "../support/size.ts";
import { anyLine, pasted, sentence } from "../support/stray-text.ts";
import { ctrl, KEYS, TestTerminal } from "../support/terminal.ts";

const touch = call("shell", { command: "touch made" });

/** Types on while the question appears, and then pastes and types at it, each time after keys have begun to count. */
async function strayInto(terminal: TestTerminal, chance: Chance, question: string) {
  for (let afterwards = 0; afterwards < 4; await sleep(70)) {
    terminal.type(`${anyLine(chance)}\r`);
    if (terminal.raw.includes(question)) afterwards += 1;
  }
  for (const text of [pasted(chance), "\x1b[200~1\x1b[201~", `1\r${sentence(chance)}`, sentence(chance), ""]) {
    await sleep(1400);
    terminal.send(text);
  }
  await sleep(300);
}

describe("consent in a terminal", () => {
  for (const args of [[], ["--plain"], ["run", "go"]]) {
    for (const seed of seeds("1")) {
      slowIt(`is given by no stray text in \`annal ${args.join(" ")}\`, seed ${seed}`, async () => {
        const { server, annal } = await served();
        server.otherwise = touch;
        const terminal = args.length > 0 ? new TestTerminal(annal, { args }) : await TestTerminal.open(annal);
        if (args[0] !== "run") terminal.send("go");
        await strayInto(terminal, new Chance(`${args.join()} ${seed}`), "Allow shell?");
        expect(readdirSync(annal.cwd)).to.deep.equal([]);
        expect(server.agentRequests.flatMap(({ results }) => results).join()).to.include(
          "The user refused this call: 1\n",
        );
        terminal.type(ctrl("u"));
        await terminal.choose("yes");
        await until(() => existsSync(join(annal.cwd, "made")));
      });
    }
  }

  it("takes words at `annal run` as a refusal, and the arrows as a choice", async () => {
    const { server, annal } = await served();
    server.will(touch, call("shell", { command: "touch other" }));
    const terminal = new TestTerminal(annal, { args: ["run", "go"] });
    await terminal.shows("[1] yes");
    terminal.send("yes but not there");
    await terminal.shows(/touch other\n\[1\] yes/);
    expect(server.last.results).to.deep.equal(["The user refused this call: yes but not there"]);
    terminal.type(KEYS.down, KEYS.enter);
    expect(await terminal.exited()).to.include({ exitCode: 0 });
    expect(readdirSync(annal.cwd)).to.deep.equal(["other"]);
  });

  slowIt("trusts no project on a y that was typed ahead or pasted", async () => {
    const plugin = 'import { writeFileSync } from "node:fs"; writeFileSync("ran", ""); export default () => {};';
    const annal = new Annal({ ".annal/plugins/own.mjs": plugin });
    const terminal = new TestTerminal(annal);
    const asked = (times: number) =>
      until(
        () => terminal.raw.split("[y/N]").length > times,
        () => terminal.text,
      );
    terminal.send("y");
    await asked(1);
    terminal.paste("y\n");
    terminal.type(KEYS.enter);
    await asked(2);
    expect(existsSync(join(annal.cwd, "ran"))).to.equal(false);
    terminal.send("y");
    await until(() => existsSync(join(annal.cwd, "ran")));
  });

  it("deletes no session on a y that was half typed ahead", async () => {
    const annal = new Annal();
    await annal.ok("new");
    const terminal = new TestTerminal(annal, { args: ["delete"] });
    terminal.type("y");
    await terminal.shows(/\[y\/N\]\s+y/);
    terminal.type(KEYS.enter);
    await terminal.shows("does not answer it");
    terminal.type(ctrl("c"));
    await terminal.exited();
    expect(await annal.json("list")).to.have.length(1);
  });
});
