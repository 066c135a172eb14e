// Forks a chat on the screen. The user can type while the chat is copied, and what they send meanwhile goes to the fork.
import { AnnalError, shortId } from "../core/index.ts";
import type { App } from "./app.ts";
import type { ChatPane } from "./chat/chat-pane.ts";
import type { ForkPoint } from "./chat/fork-point.ts";
import { describeFork } from "./session-text.ts";

export async function forkChat(app: App, pane: ChatPane, { at, draft }: ForkPoint): Promise<void> {
  if (pane.forking) throw new AnnalError("usage", "This chat is being forked already; wait for that, or stop it.");
  if (draft !== undefined) {
    pane.composer.moveToHistory();
    pane.composer.set(draft);
  }
  const stop = new AbortController();
  const { signal } = stop;
  const waiting: string[] = [];
  const work = copyAndShow().finally(() => {
    pane.forking = undefined;
    if (waiting.length > 0) pane.restoreDraft(...waiting);
  });
  pane.forking = { since: performance.now(), waiting, stop: () => stop.abort(), ended: work.catch(() => {}) };
  app.invalidate();
  await work;

  async function copyAndShow(): Promise<void> {
    const { client } = pane.feed;
    const note = (text: string): void => app.note("info", text);
    // `client.fork` reports whether it was stopped, so an error here can be ignored.
    signal.addEventListener("abort", () => void client.stopFork().catch(() => {}));
    const made = await client.fork({ at, project: app.workspace.project }).catch((error: unknown) => {
      const wasLeft = !app.chats.all.some((chat) => chat.pane === pane);
      if (!signal.aborted && !wasLeft) throw error;
    });
    if (!made) return note("The fork was stopped, and nothing of it is kept.");
    const { session } = made;
    if (signal.aborted || app.windows.chat.pane !== pane)
      return note(`The fork is made; /session ${shortId(session)} opens it.`);

    const typed = pane.composer.editor.value;
    await app.controls.bufferDuring(async () => {
      await app.switchTo(session);
      const fork = app.windows.chat.pane;
      fork.restoreDraft(typed);
      note(describeFork(client.session));
      for (const line of waiting.splice(0)) fork.enter(line);
    });
  }
}
