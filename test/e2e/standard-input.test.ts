import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { expect } from "chai";
import { latch } from "../support/drive.ts";
import { until } from "../support/scratch.ts";
import { served } from "../support/served.ts";
import { slowIt } from "../support/size.ts";

describe("standard input beside a prompt", () => {
  it("follows it, from a file, a pipe, a slow writer or a parent", async () => {
    const { server, annal } = await served({ "a.diff": "+added\r\n", "ask.txt": "review this" });
    const run = `"${process.execPath}" "${annal.program}" run`;
    const lines = [
      `${run} review this < a.diff`,
      `cat a.diff | ${run} --prompt-file ask.txt`,
      `(printf +; sleep 1; echo added) | ${run} review this`,
    ];
    for (const line of lines) await promisify(execFile)("sh", ["-c", line], annal);
    await annal.pipe("+added", "run", "review this");
    const asked = server.agentRequests.map(({ text }) => text.endsWith("review this\n\n+added"));
    expect(asked).to.deep.equal([true, true, true, true]);
  });

  slowIt("is not waited for when a parent leaves it open, and fails the run if it comes too late", async () => {
    const { server, annal } = await served();
    expect(await annal.startWithOpenInput("run", "hi").finished).to.include({ status: 0, stdout: "ok\n" });

    const held = latch();
    server.will(() => held.opened.then(() => "ok"));
    const { child, output, finished } = annal.startWithOpenInput("run", "hi");
    await until(() => server.agentRequests.length === 2);
    child.stdin.write("late");
    await until(() => output.stderr.includes("the model did not get it"));
    held.open();
    expect((await finished).status).to.equal(1);
  });
});
