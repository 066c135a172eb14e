// Spoilt input for each parser of our own. It must be taken or refused, within a cap on time and memory.
import { execFile } from "node:child_process";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect } from "chai";
import { seeds } from "../faults/chance.ts";
import { scratch } from "../support/scratch.ts";
import { sized, slowIt } from "../support/size.ts";
import { TARGETS } from "./targets.ts";

const LOADER = import.meta.resolve("../support/typescript.mjs");
const HANG_MS = 240_000;

describe("fuzzing", () => {
  for (const seed of seeds("0")) {
    for (const [name, target] of Object.entries(TARGETS)) {
      const attempts = sized(Math.ceil(target.attempts / 4), target.attempts);
      (name === "packs" ? it : slowIt)(`${name}, with the seed ${seed}`, async function () {
        this.timeout(HANG_MS + 10_000);
        const args = ["--import", LOADER, join(import.meta.dirname, "main.ts"), name, String(seed), String(attempts)];
        const env = { PATH: process.env.PATH, HOME: scratch(), NODE_OPTIONS: "--max-old-space-size=192" };
        const { stdout } = await promisify(execFile)(process.execPath, args, { env, timeout: HANG_MS }).catch((error) =>
          expect.fail(`At ${error.stdout.match(/^attempt \d+/gm)?.at(-1)}: ${error.signal ?? ""} ${error.stderr}`),
        );
        expect(stdout.match(/^(taken|refused)$/gm)).to.have.length(attempts);
      });
    }
  }
});
