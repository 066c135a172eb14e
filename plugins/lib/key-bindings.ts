// Every action that has a key. This one table feeds the keymap, the hints, the help and the manual.
import { AnnalError } from "annal/plugin";

export const SCOPES = {
  global: "Anywhere",
  chat: "In a chat",
  edit: "While typing",
  list: "In a pane or a list",
  memory: "In the memory pane",
  rules: "In the list of standing rules",
  diff: "In the pane of a diff",
  journal: "In the journal pane",
  sessions: "In the sessions pane",
};
export type Scope = keyof typeof SCOPES;

type Definition = [scope: Scope, keys: string[], description: string];

/** Two keys with a space between them are pressed one after the other. */
export const DEFINITIONS = {
  palette: ["global", ["ctrl+p", "ctrl+x p"], "Open the command palette"],
  help: ["global", ["f1", "ctrl+x ?"], "Show the commands and keys"],
  interrupt: ["global", ["ctrl+c"], "Clear the draft; with none, suspend the work and quit"],
  suspend: ["global", ["ctrl+z"], "Go back to the shell, until fg"],
  redraw: ["global", ["ctrl+l"], "Draw the screen again"],
  expand: ["global", ["ctrl+o"], "Expand or fold tool output and long messages"],
  mode: ["global", ["shift+tab"], "Go to the next mode of review, plan and approve"],
  "focus-next": ["global", ["ctrl+x o"], "Focus the next pane, as Tab does with no draft"],
  memory: ["global", ["f2", "ctrl+x m"], "Focus the memory pane, or hide it"],
  journal: ["global", ["f3", "ctrl+x j"], "Focus the journal pane, or hide it"],
  sessions: ["global", ["f4", "ctrl+x s"], "Focus the sessions pane, or hide it"],
  "next-waiting": ["global", ["f6", "ctrl+x a", "alt+a"], "Go to the next session that needs an answer, or back"],
  "split-right": ["global", ["ctrl+x v"], "Open a second chat to the right"],
  "split-below": ["global", ["ctrl+x b"], "Open a second chat below"],
  maximise: ["global", ["ctrl+x z"], "Maximise the pane, or restore it"],
  grow: ["global", ["ctrl+x +", "ctrl+x =", "alt+="], "Make the pane larger"],
  shrink: ["global", ["ctrl+x -", "alt+-"], "Make the pane smaller"],
  "close-pane": ["global", ["ctrl+x x"], "Close or hide the pane"],
  "new-session": ["global", ["ctrl+x n"], "Start a new session"],
  "bring-in": ["global", ["f5", "ctrl+x i"], "List what other agents have, or bring in what was listed"],
  copy: ["global", ["ctrl+x y"], "Copy the last reply"],

  send: ["chat", ["enter"], "Send; during a turn, the model gets it at its next step"],
  beside: ["chat", ["f7", "ctrl+x w"], "Have another agent do the draft in a new worktree, in a split"],
  newline: ["chat", ["ctrl+j", "alt+enter", "shift+enter"], "Add a line"],
  paste: ["chat", ["ctrl+v", "alt+v"], "Paste a picture from the clipboard"],
  complete: ["chat", ["tab"], "Complete a command or path"],
  cancel: ["chat", ["escape"], "Close the popup, or else stop the turn and the queue"],
  quit: ["chat", ["ctrl+d"], "Delete a character; with no draft, quit when the work is done"],
  previous: ["chat", ["up"], "Go up a line, or back in the history"],
  next: ["chat", ["down", "ctrl+n"], "Go down a line, or forward in the history"],
  "search-history": ["chat", ["ctrl+r"], "Search what you have sent"],
  "take-back": ["chat", ["alt+up", "ctrl+x u"], "Take the last queued message back"],
  editor: ["chat", ["ctrl+g", "ctrl+x ctrl+e"], "Write the draft in $VISUAL or $EDITOR"],
  find: ["chat", ["ctrl+s", "ctrl+x f"], "Find in the whole chat"],
  fork: ["chat", ["ctrl+x r"], "Fork the chat at a message, or edit one of yours in a fork"],
  "scroll-up": ["chat", ["pageup"], "Scroll back a page"],
  "scroll-down": ["chat", ["pagedown"], "Scroll on a page"],
  "scroll-line-up": ["chat", ["shift+up"], "Scroll back a line"],
  "scroll-line-down": ["chat", ["shift+down"], "Scroll on a line"],
  "scroll-start": ["chat", ["ctrl+home", "alt+<"], "Go to the first message"],
  "scroll-end": ["chat", ["ctrl+end", "alt+>"], "Go to the end, and follow it"],

  left: ["edit", ["left", "ctrl+b"], "Go back a character"],
  right: ["edit", ["right", "ctrl+f"], "Go on a character"],
  "word-left": ["edit", ["alt+b", "ctrl+left", "alt+left"], "Go back a word"],
  "word-right": ["edit", ["alt+f", "ctrl+right", "alt+right"], "Go on a word"],
  "line-start": ["edit", ["ctrl+a", "home"], "Go to the line's start"],
  "line-end": ["edit", ["ctrl+e", "end"], "Go to the line's end"],
  backspace: ["edit", ["backspace", "shift+backspace", "ctrl+h"], "Delete the character before"],
  delete: ["edit", ["delete"], "Delete the character after"],
  "cut-to-space": ["edit", ["ctrl+w"], "Cut back to a space"],
  "cut-word-left": ["edit", ["alt+backspace", "ctrl+backspace"], "Cut the word before"],
  "cut-word-right": ["edit", ["alt+d", "ctrl+delete"], "Cut the word after"],
  "cut-to-start": ["edit", ["ctrl+u"], "Cut to the line's start"],
  "cut-to-end": ["edit", ["ctrl+k"], "Cut to the line's end"],
  yank: ["edit", ["ctrl+y"], "Put back what was cut"],
  transpose: ["edit", ["ctrl+t"], "Swap two characters"],
  undo: ["edit", ["ctrl+_", "ctrl+/", "ctrl+-"], "Undo"],
  redo: ["edit", ["alt+_", "alt+/"], "Redo"],

  up: ["list", ["up", "k"], "Go up"],
  down: ["list", ["down", "j", "ctrl+n"], "Go down"],
  "page-up": ["list", ["pageup"], "Go up a page"],
  "page-down": ["list", ["pagedown", "space"], "Go down a page"],
  first: ["list", ["home"], "Go to the first"],
  last: ["list", ["end"], "Go to the last"],
  open: ["list", ["enter"], "Open it, or show it whole"],
  back: ["list", ["escape", "q"], "Close, or go back to the chat"],
  "next-pane": ["list", ["tab"], "Focus the next pane"],

  unfold: ["memory", ["right", "l"], "Open the line into its halves, or its message"],
  fold: ["memory", ["left", "h"], "Close the line"],
  jump: ["memory", ["g"], "Jump the chat to the line's first message"],
  recall: ["memory", ["/"], "Search every message, and open a hit in the tree"],
  rules: ["memory", ["r"], "List the standing rules"],
  "edit-rule": ["rules", ["e"], "Edit the rule"],
  "remove-rule": ["rules", ["d", "delete"], "Remove the rule"],
  "trace-rule": ["rules", ["g"], "Show the message that the rule came from"],
  "add-rule": ["rules", ["a"], "Add a rule"],
  "next-hunk": ["diff", ["n"], "Go to the next hunk"],
  "previous-hunk": ["diff", ["p"], "Go to the previous hunk"],
  "next-file": ["diff", ["right", "]"], "Go to the next file"],
  "previous-file": ["diff", ["left", "["], "Go to the previous file"],
  "diff-columns": ["diff", ["s"], "Show the two sides in one column, or side by side"],
  verify: ["journal", ["v"], "Verify the whole journal"],
  create: ["sessions", ["ctrl+t"], "Start a session, titled as you have typed"],
  rename: ["sessions", ["ctrl+r"], "Rename the session"],
  "open-split": ["sessions", ["ctrl+v"], "Open the session in a split"],
} satisfies Record<string, Definition>;

export type Action = keyof typeof DEFINITIONS;

export interface Binding {
  action: Action;
  scope: Scope;
  keys: string[];
  description: string;
}

const KEY_NAMES =
  "enter|escape|tab|space|backspace|delete|insert|home|end|pageup|pagedown|up|down|left|right|f[1-9]|f1[0-2]";
const KEY = new RegExp(`^((?:(?:ctrl|alt|shift)\\+)*)(${KEY_NAMES}|\\S)$`, "u");
const ALIASES: Record<string, string> = { esc: "escape", return: "enter", control: "ctrl", meta: "alt", option: "alt" };

/** Rewrites a key from the configuration as the terminal's input parser names it. */
function normalise(written: string, action: string): string {
  const presses = written
    .trim()
    .toLowerCase()
    .replace(/[a-z]{2,}/g, (word) => ALIASES[word] ?? word)
    .split(/\s+/);
  const matches = presses.map((press) => KEY.exec(press));
  if (presses.length > 2 || matches.includes(null)) {
    throw new AnnalError("config", `ui.keys: "${written}" for ${action} is not a key like ctrl+k, f5 or "ctrl+x k".`);
  }
  const ordered = (match: RegExpExecArray): string =>
    ["ctrl+", "alt+", "shift+"].filter((modifier) => match[1]!.includes(modifier)).join("") + match[2]!;
  return matches.map((match) => ordered(match!)).join(" ");
}

/** The keys of each action in `ui.keys`. Throws at an action or a key that does not exist. */
export function parseRemapped(remapped: Record<string, string | string[]>): Map<string, string[]> {
  const chosen = new Map<string, string[]>();
  for (const [action, keys] of Object.entries(remapped)) {
    if (!Object.hasOwn(DEFINITIONS, action)) {
      throw new AnnalError("config", `ui.keys: "${action}" is none of the actions that docs/reference/keys.md lists.`);
    }
    chosen.set(
      action,
      [keys].flat().map((key) => normalise(key, action)),
    );
  }
  return chosen;
}
