import { Keymap } from "../../tui/keys.ts";
import { Highlighter } from "../../tui/render/highlight.ts";
import { themeOf } from "../../tui/theme.ts";

/** What a pane needs of the application, with no terminal. */
export function fakeUi() {
  const failures: string[] = [];
  return {
    failures,
    look: { theme: themeOf("dark", false), highlighter: new Highlighter(() => {}), expanded: false },
    keymap: new Keymap(),
    invalidate() {},
    attempt: (work: Promise<unknown>) => void work.catch((error) => failures.push(error.message)),
    showText() {},
  };
}
