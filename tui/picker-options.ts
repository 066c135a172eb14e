import type { App } from "./app.ts";
import { enterLine } from "./enter-line.ts";
import { age, excerpt, titleOf } from "../plugins/lib/format.ts";
import { plural } from "../core/index.ts";
import type { Direction } from "./layout.ts";
import type { Option } from "./panes/picker.ts";
import { relationOf } from "./session-text.ts";

/** Every command, and every action of the screen that no command stands for. */
export function paletteOptions(app: App): Option[] {
  const { keymap, commands } = app;
  const { pane } = app.windows.chat;
  const commandOptions = commands.all.map(({ name, usage = "[", description, action }) => ({
    label: `/${name}`,
    detail: description,
    key: action && keymap.label(action),
    choose: () => {
      if (usage.startsWith("[")) return app.attempt(enterLine(app, pane, `/${name}`));
      app.windows.focusOn(app.windows.slot);
      pane.composer.moveToHistory();
      pane.composer.type(`/${name} `);
    },
  }));
  const covered = [...commands.all.map(({ action }) => action), "palette", "interrupt"];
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
  const {
    pane: { composer },
    client,
  } = app.windows.chat;
  return app.history
    .entries(client.session)
    .toReversed()
    .map((text) => ({ label: excerpt(text, 400), choose: () => composer.set(text) }));
}

export function splitOptions(app: App, direction: Direction): Option[] {
  const shown = app.chats.shown.map(({ client }) => client.session);
  const others = app.workspace.list().filter(({ session, problem }) => !shown.includes(session) && !problem);
  return [
    { label: "A new session", choose: () => app.attempt(app.split(direction, { title: "" })) },
    ...others.map((info) => ({
      label: titleOf(info),
      detail: `${plural(info.messages ?? 0, "message")} · ${info.parent ? relationOf(info.parent) : (info.project ?? "")}`,
      key: info.updated && age(info.updated),
      choose: () => app.attempt(app.split(direction, info.session)),
    })),
  ];
}
