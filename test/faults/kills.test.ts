// The built program, killed at random moments of turns that run real shell commands.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { expect } from "chai";
import { call, calls } from "../support/anthropic-server.ts";
import { served } from "../support/served.ts";
import { sized } from "../support/size.ts";
import { Chance, seeds } from "./chance.ts";
import { eventsOf, expectAllSettled, expectCovered, expectNothingLost, type Witnessed } from "./promises.ts";

const KILLS = sized(2, 5);

describe("a SIGKILL at any moment", () => {
  for (const seed of seeds("0")) {
    it(`loses nothing and repeats nothing, ${KILLS} times, with the seed ${seed}`, async () => {
      const chance = new Chance(`kills ${seed}`);
      const { server, annal } = await served({ effects: "" });
      const effect = () => call("shell", { command: `echo mark-${chance.bytes(6).toString("hex")} >> effects` });
      const working = () => ({
        text: "Working. ".repeat(chance.below(150)),
        ...calls(effect(), call("read", { path: "effects" }), effect()),
      });
      const witnessed: Witnessed = { accepted: [], shown: [], effects: [] };
      const readEffects = () => readFileSync(join(annal.cwd, "effects"), "utf8").split("\n").filter(Boolean);
      const { session } = await annal.json("new");

      for (let kills = 0; kills < KILLS;) {
        server.steps = [working, working];
        const { child, finished } = annal.start(
          "run",
          "-c",
          "--mode",
          "auto",
          "--format",
          "jsonl",
          `job ${chance.below(1e9)}`,
        );
        // After so many pieces of output and a little more: from its launch to its closing.
        let pieces = chance.below(20);
        const printedEnough = new Promise<void>((resolve) =>
          child.stdout.on("data", () => --pieces === 0 && resolve()),
        );
        if (pieces > 0) await Promise.race([printedEnough, finished]);
        await sleep(chance.below(chance.pick([3, 30, 300])));
        child.kill("SIGKILL");
        const { status, stdout, stderr } = await finished;
        expect(status, stderr).to.be.oneOf([null, 0]);
        if (status === null) kills += 1;

        const printed = stdout
          .split("\n")
          .slice(0, -1)
          .map((line) => JSON.parse(line));
        witnessed.shown.push(...printed.filter(({ type }) => type === "message"));
        const { events, needsWord } = await eventsOf(annal, session);
        expectNothingLost(events, { ...witnessed, effects: readEffects() });
        if (needsWord) await annal.ok("resolve", chance.pick(["retry", "done", "failed"]));
      }

      server.steps = [];
      expect(await annal.pipe("the last job\n", "--plain", "--mode", "auto")).to.include({ status: 0 });
      const { events } = await eventsOf(annal, session);
      expectNothingLost(events, { ...witnessed, effects: readEffects() });
      expectAllSettled(events);
      const { messages, unsummarized } = await annal.json("status");
      expectCovered(await annal.json("view"), messages - unsummarized);
      expect(server.refused).to.be.empty;
    }).timeout(300_000);
  }
});
