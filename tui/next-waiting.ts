import type { App } from "./app.ts";

/** Shows the next session that waits for an answer. When none does, it goes back to the chat that was left for the first. */
export async function goToWaiting(app: App): Promise<void> {
  const { chats, windows } = app;
  const here = windows.chat;
  const waiting =
    chats.nextWaiting(here)?.client.session ?? (here.pane.asking ? undefined : app.sessionList.waitingElsewhere());
  if (!waiting && here.pane.asking) return windows.focusOn(windows.slot);
  const target = waiting ?? chats.left?.client.session;
  if (!target) return app.note("info", "No session needs an answer.");
  await app.controls.bufferDuring(async () => {
    if (waiting) chats.left ??= here;
    windows.focusOn(await chats.show(target, windows.slot));
    if (windows.chat === chats.left) chats.left = undefined;
    windows.change({});
  });
}
