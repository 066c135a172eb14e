// Carries out Ctrl+Z so that it holds up no other terminal. The process stops, and the shell takes the terminal. When
// another terminal needs a session that is hosted here, the process goes on in the background for as long as that lasts.
import { setTimeout as sleep } from "node:timers/promises";
import { holdOutput } from "./output.ts";

/** The sessions that this process hosts. */
export interface Hosted {
  /** Lets other processes continue this one. Returns a function that ends that, and says whether one did. */
  allowWaking(): Promise<() => boolean>;
  areNeeded(): boolean;
}

/** A shell's `fg` sends no signal to a job that is running, so only asking shows it. */
const POLL_MS = 200;
/** The process stops during this wait, so the wait ends only after the process is continued. */
const STOPPING_MS = 50;

/** These run while the terminal is still Annal's. */
export const beforeSuspending = new Set<() => void>();

let hosted: Hosted | undefined;
let suspension: Promise<void> | undefined;

const onStopSignal = (): void => void suspend(process.pid);

async function isInBackground(): Promise<boolean> {
  const { stateOfProcess } = await import("../../plugins/lib/process-state.ts");
  return stateOfProcess(process.pid).isInBackground;
}

/** Returns whether it was another terminal that continued the process, and not the user. */
async function stop(target: number): Promise<boolean> {
  const wasWoken = await hosted?.allowWaking();
  process.off("SIGTSTP", onStopSignal);
  process.kill(target, "SIGTSTP");
  await sleep(STOPPING_MS);
  if (hosted) process.on("SIGTSTP", onStopSignal);
  return wasWoken?.() ?? false;
}

async function stayStopped(target: number): Promise<void> {
  for (let stopping = target; await stop(stopping); stopping = process.pid) {
    do {
      await sleep(POLL_MS);
      // The shell takes the job for running, and would leave the rest of a pipeline stopped.
      if (!(await isInBackground())) return void process.kill(0, "SIGCONT");
    } while (hosted?.areNeeded());
  }
}

/** Stops a process, or with 0 the whole job. Resolves after the user's `fg` or `bg`. */
export function suspend(target: number): Promise<void> {
  if (suspension) return suspension;
  // Reading the terminal from the background would stop the process for good.
  const wasReading = process.stdin.isTTY && process.stdin.readableFlowing;
  if (wasReading) process.stdin.pause();
  for (const listener of beforeSuspending) listener();
  holdOutput(true);
  suspension = stayStopped(target).finally(() => {
    suspension = undefined;
    holdOutput(false);
    if (wasReading) void inForeground().then(() => process.stdin.resume());
  });
  return suspension;
}

/** Resolves once the terminal can be read, and its modes changed, without the system stopping the process. */
export async function inForeground(): Promise<void> {
  await suspension;
  while (await isInBackground()) await sleep(POLL_MS);
}

export const isSuspended = (): boolean => suspension !== undefined;

export function serveWhileSuspended(sessions: Hosted): void {
  if (!hosted) process.on("SIGTSTP", onStopSignal);
  hosted = sessions;
}
