import type { App } from "./app.ts";
import { enterLine } from "./enter-line.ts";
import { excerpt } from "../plugins/lib/format.ts";
import type { Action } from "./keys.ts";
import type { Option } from "./panes/picker.ts";

/** The action whose key does the same as a command. */
const ACTIONS = new Map<string, Action>([
  ...(["help", "find", "copy", "editor", "quit", "cancel", "sessions", "bring-in"] as const).map(
    (name) => [name, name] as const,
  ),
  ["new", "new-session"],
  ["split", "split-right"],
]);

/** Every command, and every action of the screen that no command stands for. */
export function paletteOptions(app: App): Option[] {
  const { keymap, commands } = app;
  const { pane } = app.windows.chat;
  const commandOptions = commands.all.map(({ name, usage = "[", description }) => ({
    label: `/${name}`,
    detail: description,
    key: ACTIONS.has(name) ? keymap.label(ACTIONS.get(name)!) : undefined,
    choose: () => {
      if (usage.startsWith("[")) return app.attempt(enterLine(app, pane, `/${name}`));
      app.windows.focusOn(app.windows.slot);
      pane.composer.moveToHistory();
      pane.composer.type(`/${name} `);
    },
  }));
  const covered = [...ACTIONS.values(), "palette", "interrupt"];
  const ofChat = ["search-history", "take-back", "scroll-start", "scroll-end"];
  const actionOptions = keymap.bindings
    .filter(({ scope, action }) => (scope === "global" || ofChat.includes(action)) && !covered.includes(action))
    .map(({ action, description }) => ({
      label: description,
      key: keymap.label(action),
      choose: () => app.performOnChat(action),
    }));
  return [...commandOptions, ...actionOptions];
}

export function historyOptions(app: App): Option[] {
  const { pane, client } = app.windows.chat;
  return app.history
    .entries(client.session)
    .toReversed()
    .map((text) => ({ label: excerpt(text, 400), choose: () => pane.composer.set(text) }));
}
