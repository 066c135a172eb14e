// Runs of the built program that each edit their own line of one file, in step, while settings change.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "chai";
import { call, type Received } from "./anthropic-server.ts";
import { latch } from "./drive.ts";
import { served } from "./served.ts";

interface Load {
  runs: number;
  rounds: number;
  /** Each run comes with one `annal config` process in each round. */
  settings?: boolean;
  homeOf?: () => string;
}

export async function sideBySide({ runs, rounds, settings = true, homeOf }: Load) {
  const numbers = [...Array(runs).keys()];
  const lineOf = (run: number, round: number) => `run ${run} round ${round};\n`;
  const fileAt = (round: number) => numbers.map((run) => lineOf(run, round)).join("");
  const { server, annal } = await served({ file: fileAt(0) });
  const gates = Array.from({ length: rounds + 1 }, () => ({ ...latch<void>(), arrived: 0 }));
  const roundOf = numbers.map(() => 0);
  const overrides: Record<string, string> = {};
  const files: string[] = [];
  const results: string[] = [];
  let changing: Promise<unknown> = Promise.resolve();

  function changeSetting(run: number, round: number) {
    const tool = `tool_${run}_${round}`;
    overrides[tool] = run % 2 ? "deny" : "ask";
    return run % 2 ? annal.ok("config", "deny", tool) : annal.ok("config", "set", `permissions.tools.${tool}`, "ask");
  }

  // No run gets its next edit until all have asked for it.
  server.otherwise = async (request: Received) => {
    const run = Number(/You are run (\d+)/.exec(request.text)![1]);
    const round = roundOf[run]!++;
    results.push(...request.results);
    if (++gates[round]!.arrived === runs) {
      files.push(readFileSync(join(annal.cwd, "file"), "utf8"));
      await changing;
      if (settings && round < rounds) changing = Promise.all(numbers.map((each) => changeSetting(each, round)));
      gates[round]!.open();
    }
    await gates[round]!.opened;
    if (round === rounds) return "Done.";
    return call("edit", { path: "file", old: lineOf(run, round), new: lineOf(run, round + 1) });
  };
  await Promise.all(numbers.map((run) => annal.ok("run", `You are run ${run}.`, "--home", homeOf?.() ?? annal.home)));

  expect(results.filter((text) => !text.startsWith("Edited file"))).to.deep.equal([]);
  expect(files).to.deep.equal(gates.map((_, round) => fileAt(round)));
  if (!settings) return;
  const { permissions } = JSON.parse(readFileSync(join(annal.home, "config.json"), "utf8"));
  expect(permissions.tools).to.deep.equal(overrides);
}
