// Points `process.env` at the variables of the terminal whose message is running, also for libraries and plugins.
import { AsyncLocalStorage } from "node:async_hooks";
import type { Environment } from "../../../core/index.ts";

export interface Terminal {
  env: Environment;
  /** The root of the project that the terminal works in. */
  root: string;
}

const storage = new AsyncLocalStorage<Terminal | undefined>();
export const OWN_ENVIRONMENT: Environment = process.env;
let isInstalled = false;

/** Returns undefined for this process's own terminal. */
export const currentTerminal = (): Terminal | undefined => storage.getStore();

/**
 * Applies to all that `work` starts. Tracking slows every promise, so it begins only when another terminal attaches.
 */
export function inTerminal<Result>(terminal: Terminal | undefined, work: () => Result): Result {
  if (terminal === currentTerminal()) return work();
  if (!isInstalled) Object.defineProperty(process, "env", { get: () => currentTerminal()?.env ?? OWN_ENVIRONMENT });
  isInstalled = true;
  return storage.run(terminal, work);
}
