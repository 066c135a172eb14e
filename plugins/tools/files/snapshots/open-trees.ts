// The trees that this process has snapshots of. The code behind them is loaded with the first command.
import type { FileChange } from "../content.ts";

/** What the file tools need of a tree. Call each method within `exclusively`. None of them throws. */
export interface OpenTree {
  /** Records what has changed so far, if a command of that session is running. */
  recordFor(session: string): Promise<void>;
  /** Records what running commands have done to these files, before the agent changes them itself. */
  recordChangesTo(files: FileChange[]): Promise<void>;
  /** Takes these files as they are now, so that the agent's edit is not recorded again as a command's. */
  acceptChangesTo(files: FileChange[]): Promise<void>;
}

export const openTrees = new Set<OpenTree>();
