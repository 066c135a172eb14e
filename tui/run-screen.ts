import type { Client } from "../core/index.ts";
import { perform } from "./actions.ts";
import { App } from "./app.ts";
import { enterLine } from "./enter-line.ts";
import { forkChat } from "./fork-chat.ts";
import { keepHeapSmall } from "./heap.ts";
import { showMessage } from "./show-message.ts";
import type { Workspace } from "./workspace.ts";

const SETTLED_MS = 500;

/** Output from a plugin or library would corrupt the screen, so it becomes a note in the chat. */
function divertStandardError(app: App): void {
  const write = process.stderr.write.bind(process.stderr) as (...args: unknown[]) => boolean;
  process.stderr.write = (chunk: string | Uint8Array, ...rest: unknown[]): boolean => {
    const text = Buffer.from(chunk).toString().trim();
    if (!app.terminal.active) return write(chunk, ...rest);
    if (text) app.note("info", text);
    return write("", ...rest);
  };
}

/** Returns when the user quits. If `stopped` rejects, the work is suspended and the terminal restored. */
export async function runChat(client: Client, workspace: Workspace, stopped: Promise<never>): Promise<void> {
  const app = new App(workspace, { enterLine, forkChat, perform });
  divertStandardError(app);
  try {
    await app.start(client);
    if (workspace.opensAt !== undefined)
      app.attempt(showMessage(app, { session: client.session, message: workspace.opensAt }));
    setTimeout(keepHeapSmall, SETTLED_MS).unref();
    await Promise.race([stopped, app.finished]);
  } finally {
    await app.stop();
  }
}
