import { spawnSync } from "node:child_process";
import { rmSync } from "node:fs";
import { join } from "node:path";
import { expect } from "chai";
import { Annal, PROGRAM } from "../support/cli.ts";
import { paced } from "../support/paced.ts";
import { until, writeFiles } from "../support/scratch.ts";
import { served } from "../support/served.ts";
import { slowIt } from "../support/size.ts";
import { KEYS, TestTerminal } from "../support/terminal.ts";

const inShell = ({ cwd, env }: Annal, before: string, args: string) =>
  spawnSync("sh", ["-c", `${before}; exec node ${PROGRAM} ${args}`], { cwd, env, encoding: "utf8", input: "" });

describe("under heavy use", () => {
  slowIt("a status is small, however large the queued messages are", async () => {
    const { annal } = paced();
    const host = annal.start("serve");
    await until(() => host.output.stdout + host.output.stderr);
    await annal.ok("submit", "first");
    for (let at = 0; at < 9; at++) await annal.pipe(`${at} ${"words é ".repeat(830_000)}`, "submit");
    const { queue } = await annal.json("status");
    expect(queue.map(({ text }) => text.slice(0, 7))).to.eql(Array.from({ length: 9 }, (_, at) => `${at} words`));
    for (const { text } of queue) expect(text).to.match(/^.{1500,2000}…$/);
  });

  it("a prompt may have a million empty lines", async () => {
    const annal = Annal.withDemo();
    const text = `a${"\n".repeat(1_000_000)}b`;
    expect(await annal.pipe(`${text}\n\n`, "run", "-c")).to.include({ status: 0 });
    expect((await annal.exported("jsonl"))[0].text === text).to.equal(true);
  });

  it("what a plugin prints stays out of the results", async () => {
    const annal = Annal.withDemo();
    writeFiles(annal.home, {
      "plugins/loud.mjs": `process.stdout.write("loading\\n");
        export default (annal) => void annal.on("step", () => void process.stdout.write("stepping\\n"));`,
    });
    const { stdout, stderr } = await annal.run("run", "--json", "hi");
    expect(JSON.parse(stdout).text).to.contain("[demo]");
    expect(stderr).to.contain("loading").and.contain("stepping");
  });

  slowIt("a listener that never returns is named, and its turn can be cancelled", async () => {
    const annal = Annal.withDemo();
    writeFiles(annal.home, {
      "plugins/stuck.mjs": `export default (annal) => void annal.on("step", () => new Promise(() => {}));`,
    });
    const terminal = await TestTerminal.open(annal);
    terminal.send("hi");
    await terminal.shows('Waiting for the plugin stuck, whose on("step")');
    terminal.type(KEYS.escape);
    await terminal.shows(/cancelled/i);
  });

  it("a working directory that is gone is named, and no plugin is blamed", async () => {
    const outer = Annal.withDemo({ "a/file": "", "b/file": "" });
    const annal = outer.with({}, join(outer.cwd, "a"));
    const { child, output, finished } = annal.start("--plain");
    await until(() => output.stderr.includes("/help lists"));
    rmSync(annal.cwd, { recursive: true });
    child.stdin.end("/help\nhello\n");
    expect((await finished).stderr)
      .to.contain("was moved or removed")
      .and.not.match(/ENOENT|Plugin/);
    expect(inShell(outer, "cd b; rm -r ../b", "status").stderr).to.contain("The working directory was removed");
  });

  it("a limit on address space is named, and the network is not blamed", async function () {
    if (process.platform !== "linux") this.skip();
    const { annal } = await served();
    const terminal = new TestTerminal(annal, {
      columns: 300,
      command: ["sh", "-c", `ulimit -v 4000000; exec node ${PROGRAM} run hi`],
    });
    // Some versions of Node need no such reservation.
    if ((await terminal.exited()).exitCode === 0) return;
    expect(terminal.text)
      .to.contain("ulimit -v")
      .and.not.match(/Unexpected|connection/);
  });
});
