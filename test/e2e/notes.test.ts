// A plugin's note is kept whenever it is written.
import { rmSync } from "node:fs";
import { join } from "node:path";
import { expect } from "chai";
import { call } from "../support/anthropic-server.ts";
import { until, writeFiles } from "../support/scratch.ts";
import { served } from "../support/served.ts";

/** It writes its note on the first turn only once the second has reached the event `type`. */
const lateNoter = (type: string) => `export default (annal) => {
  let ended, reach;
  const reached = new Promise((resolve) => (reach = resolve));
  annal.on("event", async (event, { messages }) => {
    if (ended && event.type === ${JSON.stringify(type)}) reach();
    if (ended || event.type !== "turn.ended") return;
    ended = true;
    await reached;
    await messages.add("The first turn was noted.");
  });
};`;

describe("a note on one turn that is written during the next", () => {
  for (const type of ["turn.started", "call.started"]) {
    it(`is kept, and leaves that turn whole, at its ${type}`, async () => {
      const { server, annal } = await served();
      writeFiles(annal.home, { "plugins/noter.mjs": lateNoter(type) });
      server.will("first", call("shell", { command: "sleep 0.2" }), "second");
      const { status, stdout, stderr } = await annal.pipe("one\ntwo\n", "--plain", "--mode", "auto");
      expect([status, stdout.includes("second"), server.refused], stderr).to.eql([0, true, []]);
      expect(server.agentRequests[1]!.text).not.to.include("middle of the request");
      rmSync(join(annal.home, "plugins"), { recursive: true });
      await annal.ok("run", "-c", "three");
      expect(server.last.text).to.include("The first turn was noted.");
      for (const { seq } of await annal.json("inspect", "--type", "request"))
        await annal.ok("inspect", "--request", String(seq));
    });
  }

  it("is kept when the host leaves that turn suspended", async () => {
    const { server, annal } = await served();
    const noter = `export default (annal) => annal.on("close", ({ messages }) => messages.add("Noted on closing."));`;
    writeFiles(annal.home, { "plugins/noter.mjs": noter });
    server.will({ breaks: "never" });
    const { child, finished } = annal.start("run", "-c", "one");
    await until(() => server.agentRequests[0]);
    child.kill("SIGHUP");
    await finished;
    const types = (await annal.exported("events")).map(({ type }) => type);
    expect(types).not.to.include("turn.ended");
    expect(await annal.ok("export", "--format", "jsonl")).to.include("Noted on closing.");
  });
});
