import type { Dialog } from "../../core/index.ts";
import { sanitize } from "../text/sanitize.ts";
import type { Lines } from "./lines.ts";

export function lineDialog(lines: Lines, signal = new AbortController().signal): Dialog {
  const show = (text: string): void => void process.stderr.write(`${sanitize(text)}\n`);
  return {
    signal,
    show,
    address: (url, opened) => show(`${opened ? "Opening" : "Open"} this address in a browser:\n\n${url}\n`),
    ask: (question, takenBack) => lines.askHidden(sanitize(question), takenBack),
  };
}
