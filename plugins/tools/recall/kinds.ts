import type { Message } from "annal/plugin";

/** Whether a message may be recalled unasked. Calls and results may not, nor Annal's own notes to the model. */
export const isTalk = ({ kind, imported }: Message): boolean =>
  kind === "user" || kind === "talk" || kind === "work" || (kind === "note" && imported === true);

const REPORT_HEAD = /^Report of side session [^]*?\nIts last reply:\n/;

/** A side session's report opens by repeating its request and listing changed files. That part becomes spaces. */
export function withoutReportHead<Read extends Message>(message: Read): Read {
  return message.kind === "work"
    ? { ...message, text: message.text.replace(REPORT_HEAD, (head) => " ".repeat(head.length)) }
    : message;
}
