// A slash command whose state is in the journal, so that it is synced and exported with the chat.
import type { Plugin } from "annal/plugin";

const bookmark: Plugin = (annal) => {
  annal.command({
    name: "bookmark",
    usage: "[LABEL]",
    description: "Mark the latest message, or list the marks",
    async run(label, { events, messages }) {
      if (label) await events.append("marked", { label, message: messages.count() - 1 });
      const marks = (await events.read()).map(({ body }) => body as { label: string; message: number });
      return marks.map((mark) => `${mark.label}: /zoom ${mark.message}`).join("\n") || "There are no bookmarks yet.";
    },
  });
};

export default bookmark;
