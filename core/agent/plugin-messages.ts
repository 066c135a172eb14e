import { readAttachment } from "../api/attachments.ts";
import type { PluginContext } from "../api/plugin-context.ts";
import { isLeftOut, LEFT_OUT, textWithout } from "../memory/left-out.ts";
import type { Zoomed } from "../memory/tree.ts";
import { checkSize, type LeftOut } from "../session/events.ts";
import { copyJson } from "../util/json.ts";
import { displayOf } from "./call-display.ts";
import type { Runtime } from "./runtime.ts";

/** A plugin's access to messages. Zooming hides those in `leftOut`. */
export function messagesOf(
  { session, tree, view, registry }: Runtime,
  leftOut: LeftOut[] = [],
): PluginContext["messages"] {
  const isHidden = (id: number): boolean => isLeftOut(leftOut, { id, n: 1 });
  function zoom(id: number, n: number): Zoomed {
    const zoomed = copyJson(tree.zoom({ id, n }));
    if ("message" in zoomed)
      return isHidden(id)
        ? { message: { ...zoomed.message, text: LEFT_OUT, attachments: undefined, mentions: undefined } }
        : zoomed;
    const lines = zoomed.lines.map((line) => {
      if ("text" in line) return { ...line, text: textWithout(session, leftOut, line) ?? LEFT_OUT };
      return isHidden(line.id) ? { ...line, start: LEFT_OUT } : line;
    });
    return { ...zoomed, lines };
  }
  return {
    count: () => session.state.messages,
    get: (id) => copyJson(isHidden(id) ? { ...session.message(id), leftOut: true } : session.message(id)),
    display: (id) => displayOf(registry, session.message(id)),
    zoom,
    attachment: (seq) => readAttachment(session, seq),
    lineOf(message) {
      const line = view.current().lines.find(({ id, n }) => id <= message && message < id + n);
      return line && { id: line.id, n: line.n };
    },
    async add(text) {
      checkSize(text);
      session.addMessage({ kind: "note", text });
      await session.durable();
    },
  };
}
