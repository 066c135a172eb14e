// Scrolls a chat to a message, for a command that has found one.
import type { App } from "./app.ts";

/** A session that is not in sight opens in the split, so the project's chat stays as it is. */
export async function showMessage(app: App, { session, message }: { session: string; message: number }): Promise<void> {
  if (session !== app.windows.chat.client.session) {
    await app.controls.bufferDuring(async () => {
      app.windows.focusOn(await app.chats.show(session, 1));
      app.windows.change({});
    });
  }
  await app.windows.chat.feed.transcript.reveal(message);
  app.invalidate();
}
