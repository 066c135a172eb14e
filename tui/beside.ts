// Opens and closes the chats that work beside the first one.
import type { App } from "./app.ts";
import type { SessionContext } from "./workspace.ts";

export function besideOf(app: App): Pick<SessionContext, "openBeside" | "closeChat"> {
  const { chats, windows, controls } = app;
  return {
    openBeside: (session, task) =>
      controls.bufferDuring(async () => {
        const slot = await chats.show(session, 1);
        windows.focusOn(task === undefined ? slot : 0);
        windows.change({});
        if (task !== undefined) chats.shown[slot]!.pane.enter(task);
      }),
    async closeChat(session) {
      const chat = chats.find(session);
      if (!chat || !chats.shown.includes(chat)) return true;
      windows.focusOn(chats.shown.indexOf(chat));
      // The first place is for the project's own chat, and not for another worktree's.
      if (chat === chats.shown[0] && chats.shown[1]?.feed.status.cwd !== app.workspace.cwd) return false;
      await windows.closeFocused();
      return true;
    },
  };
}
