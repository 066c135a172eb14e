// Runs one target with one seed, in a process whose heap fuzz.test.ts has capped. It names each attempt before making it.
import { Chance } from "../faults/chance.ts";
import { cleanUp, keepHomes } from "../support/scratch.ts";
import { TARGETS } from "./targets.ts";

/** Far more than any sound parser needs for these inputs, of under a megabyte. */
const MOST_CPU_SECONDS = 10;

const [, , name, seed, attempts] = process.argv;
const target = TARGETS[name!]!;
keepHomes("in memory");
try {
  const attempt = await target.prepare();
  for (let number = 0; number < Number(attempts); number++) {
    console.log(`attempt ${number}`);
    const before = process.cpuUsage();
    console.log((await attempt(new Chance(`${name} ${seed} ${number}`))) ? "taken" : "refused");
    if (process.cpuUsage(before).user > MOST_CPU_SECONDS * 1e6) throw new Error("It went past the cap on time.");
  }
} finally {
  await cleanUp();
}
