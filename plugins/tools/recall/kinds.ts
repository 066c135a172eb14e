import type { Message } from "annal/plugin";

/** Whether a message may be recalled unasked. Calls and results may not, nor Annal's own notes to the model. */
export const isTalk = ({ kind, imported }: Message): boolean =>
  kind === "user" || kind === "talk" || kind === "work" || (kind === "note" && imported === true);
