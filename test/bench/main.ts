// `npm run bench [-- NAME…]`. docs/internals/performance.md has the method and the figures.
import { cpus } from "node:os";
import { cleanUp } from "../support/scratch.ts";
import { measureAnswer } from "./answer.ts";
import { measureBlame, measureBlameQuality } from "./blame/index.ts";
import { measureCost, measureScriptedCost } from "./cost.ts";
import { measureCommands } from "./commands.ts";
import { measureErase } from "./erase.ts";
import { measureExport } from "./export.ts";
import { cpuTicks, report } from "./figures.ts";
import { measureGuarded } from "./guarded.ts";
import { measureImport } from "./import.ts";
import { measureLaunch } from "./launch.ts";
import { measureMasking } from "./masking.ts";
import { measureRecallQuality } from "./recall/quality.ts";
import { measureRecall } from "./recall/speed.ts";
import { measureScale } from "./scale.ts";
import { measureScreen } from "./screen.ts";
import { measureSync } from "./sync.ts";
import { measureView } from "./view.ts";

const BENCHMARKS: Record<string, () => Promise<void>> = {
  launch: measureLaunch,
  answer: measureAnswer,
  screen: measureScreen,
  export: measureExport,
  erase: measureErase,
  sync: measureSync,
  recall: measureRecall,
  "recall-quality": measureRecallQuality,
  blame: measureBlame,
  "blame-quality": measureBlameQuality,
  import: measureImport,
  masking: measureMasking,
  commands: measureCommands,
  guarded: measureGuarded,
  view: measureView,
  cost: measureCost,
  "cost-scripted": measureScriptedCost,
  scale: measureScale,
};

console.log(`Node ${process.versions.node}, ${cpus().length} × ${cpus()[0]?.model}`);
const chosen = process.argv.slice(2);
for (const name of chosen.length > 0 ? chosen : Object.keys(BENCHMARKS)) {
  if (!BENCHMARKS[name]) throw new Error(`The benchmarks are ${Object.keys(BENCHMARKS).join(", ")}, not ${name}.`);
  const before = cpuTicks();
  await BENCHMARKS[name]().finally(cleanUp);
  const { used, stolen } = cpuTicks();
  const [worked, lost] = [used - before.used, stolen - before.stolen];
  if (lost > 0) report("CPU time that the hypervisor withheld meanwhile", (100 * lost) / (worked + lost), "%");
}
