import { existsSync, readFileSync, statSync } from "node:fs";
import { build } from "esbuild";
import { type Annal, ROOT } from "../support/cli.ts";
import { filesBelow, writeFiles } from "../support/scratch.ts";

export const bytesBelow = (folder: string) => filesBelow(folder).reduce((sum, path) => sum + statSync(path).size, 0);

/** The tests' `Annal` turns the sandbox off. */
export const withDefaults = (annal: Annal) => annal.with({ ANNAL_SANDBOX: undefined });

export function percentile(values: number[], share: number) {
  const sorted = values.toSorted((a, b) => a - b);
  return sorted[Math.min(sorted.length - 1, Math.floor(share * sorted.length))]!;
}

export const median = (values: number[]) => percentile(values, 0.5);

export function report(name: string, value: number, unit: string, target = "") {
  const figure = `${value.toFixed(value < 20 ? 2 : value < 100 ? 1 : 0)} ${unit}`;
  console.log(`${name.padEnd(58)}${figure.padEnd(20)} ${target && `target: ${target}`}`.trimEnd());
}

/** On a virtual machine, stolen time stretches every figure that is taken by the clock. Only Linux counts it. */
export function cpuTicks() {
  if (!existsSync("/proc/stat")) return { used: 0, stolen: 0 };
  const [, user, nice, system, , , , , stolen] = readFileSync("/proc/stat", "utf8").split(/\s+/).map(Number);
  return { used: user! + nice! + system!, stolen: stolen! };
}

/** Resident memory counts the files that LevelDB maps, which grow with the session. The heap does not count them. */
const USAGE = `
  let heap = 0;
  const sample = ({ heapTotal, external } = process.memoryUsage()) => (heap = Math.max(heap, heapTotal + external));
  setInterval(sample, 100).unref();
  process.on("exit", () => process.stderr.write(JSON.stringify({ ...process.resourceUsage(), heap })));`;

/** Runs a command that must succeed, and says what it took. */
export async function runMetered(annal: Annal, ...args: string[]) {
  writeFiles(annal.cwd, { "usage.cjs": USAGE });
  annal.env.NODE_OPTIONS = "--require ./usage.cjs";
  const began = performance.now();
  const { status, stderr } = await annal.run(...args);
  const seconds = (performance.now() - began) / 1000;
  delete annal.env.NODE_OPTIONS;
  if (status !== 0) throw new Error(stderr);
  const { userCPUTime, systemCPUTime, maxRSS, heap } = JSON.parse(stderr.slice(stderr.lastIndexOf("{")));
  return {
    seconds,
    cpuSeconds: (userCPUTime + systemCPUTime) / 1e6,
    heapMegabytes: heap / 2 ** 20,
    peakMegabytes: maxRSS / 1024,
  };
}

/** A program with its libraries, as one file. */
export async function bundled(contents: string) {
  const options = { bundle: true, minify: true, platform: "node", format: "esm", write: false } as const;
  return (await build({ ...options, stdin: { contents, resolveDir: ROOT } })).outputFiles[0]!.text;
}
