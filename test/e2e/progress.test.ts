import { rmSync } from "node:fs";
import { join } from "node:path";
import { expect } from "chai";
import { Annal } from "../support/cli.ts";
import { until } from "../support/scratch.ts";
import { history, jsonLines } from "../support/served.ts";
import { TestTerminal } from "../support/terminal.ts";

const PASSWORD = { ANNAL_PASSWORD: "made-up password" };

async function withHistory() {
  const annal = new Annal({ "old.jsonl": jsonLines(history(20)) }, PASSWORD);
  const { session } = await annal.json("import", "old.jsonl");
  return { annal, session };
}

/** The command draws each of `stages`, and leaves none of them on the screen, which it returns. */
async function expectProgress(annal: Annal, args: string[], ...stages: RegExp[]) {
  const terminal = new TestTerminal(annal, { args });
  expect((await terminal.exited()).exitCode, terminal.text).to.equal(0);
  for (const stage of stages) {
    expect(terminal.raw).to.match(stage);
    expect(terminal.text).not.to.match(stage);
  }
  return terminal.text;
}

describe("the progress of a long command", () => {
  it("shows for verify, export and fork, and gives way to the result", async () => {
    const { annal } = await withHistory();
    const pages = /Exporting ░+ 0 of 20 messages/;
    expect(await expectProgress(annal, ["verify"], /Verifying ░+ 0 of \d+ events/)).to.match(/^Verified/);
    await expectProgress(annal, ["export", "-o", "chat.html"], /Verifying ░/, pages);
    await expectProgress(annal, ["export", "-o", "chat.events"], /Exporting ░+ 0 of \d+ events/);
    await expectProgress(annal, ["verify", "chat.events"], /Verifying ░+ 0 of \d+ KB/);
    expect(await expectProgress(annal, ["fork"], /Forking/)).to.match(/^[0-9a-f]{64}\n/);
  });

  it("shows for a backup, its import and a repair", async () => {
    const { annal, session } = await withHistory();
    await expectProgress(annal, ["backup", "chat.annal"], /Saving ░/);
    const args = ["import", join(annal.cwd, "chat.annal")];
    await expectProgress(new Annal({}, PASSWORD), args, /Verifying ░+ 0 of \d+ events/, /Writing the mirror/);
    rmSync(join(annal.home, "sessions", session, "journal"), { recursive: true });
    expect(await expectProgress(annal, ["repair"], /Checking the files/, /Rebuilding ░/)).to.match(/^Rebuilt/);
  });

  it("comes from a host in another process too", async () => {
    const { annal } = await withHistory();
    const host = annal.start("serve");
    await until(() => host.output.stdout);
    await expectProgress(annal, ["verify"], /Verifying ░+ 0 of \d+ events/);
  });

  it("stays off a pipe, and off a terminal that the export itself goes to", async () => {
    const { annal } = await withHistory();
    expect(await annal.run("verify")).to.include({ status: 0, stderr: "" });
    const terminal = new TestTerminal(annal, { args: ["export"] });
    await terminal.exited();
    expect(terminal.raw).to.contain('"kind"').and.not.contain("Exporting");
  });
});
