// Follows this process's file and LevelDB operations, so that a simulation can wait for the real disk.
import { createHook } from "node:async_hooks";
import { setImmediate } from "node:timers/promises";
import { afterTest } from "../support/scratch.ts";

/** More turns of the event loop than the core ever yields in a row. */
const QUIET_TURNS = 8;

const unfinished = new Set<number>();
const waiting: (() => void)[] = [];

function wakeIfIdle() {
  if (unfinished.size === 0) for (const wake of waiting.splice(0)) wake();
}

const hook = createHook({
  init(id, type) {
    if (/^(FSREQ|FILEHANDLECLOSEREQ|classic_level\.)/.test(type)) unfinished.add(id);
  },
  after(id) {
    if (unfinished.delete(id)) wakeIfIdle();
  },
});

/** It follows them until the current test ends. */
export function watchDisk() {
  hook.enable();
  afterTest(() => {
    hook.disable();
    unfinished.clear();
    wakeIfIdle();
  });
}

/** Resolves once no operation has been under way for several turns of the event loop. */
export async function diskIsQuiet() {
  for (let quiet = 0; quiet < QUIET_TURNS; quiet++) {
    if (unfinished.size > 0) {
      await new Promise<void>((resolve) => waiting.push(resolve));
      quiet = 0;
    }
    await setImmediate();
  }
}
