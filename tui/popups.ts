// The lists that the picker shows.
import type { App } from "./app.ts";
import { type Action, type Keymap, labelOf, SCOPES } from "./keys.ts";
import type { Option } from "./panes/picker.ts";
import { age, excerpt, plural, relationOf, table, titleOf } from "./reports.ts";
import { THEME_NAMES } from "./theme.ts";

const BASIC_KEYS: Action[] = ["send", "newline", "cancel", "interrupt", "scroll-up", "expand", "focus-next", "palette"];

export function describeBasicKeys(keymap: Keymap): string {
  const descriptionOf = (action: Action): string => keymap.bindings.find((each) => each.action === action)!.description;
  const rows = BASIC_KEYS.filter((action) => keymap.label(action)).map((action) => [
    keymap.label(action),
    descriptionOf(action),
  ]);
  return `${table([...rows, ["/  @  !", "Start a command, a file's path or a shell command"]])}\nEvery key is listed after the commands.`;
}

export function describeKeys({ bindings }: Keymap): string {
  const sections = Object.entries(SCOPES).map(([scope, title]) => {
    const own = bindings.filter((binding) => binding.scope === scope && binding.keys.length > 0);
    return `${title}\n${table(own.map(({ keys, description }) => [`  ${keys.slice(0, 2).map(labelOf).join(", ")}`, description]))}`;
  });
  return sections.join("\n\n");
}

/** Every command, and every action of the screen that no command stands for. */
export function paletteOptions(app: App): Option[] {
  const { keymap, commands } = app;
  const { pane } = app.windows.chat;
  const commandOptions = commands.all.map(({ name, usage = "[", description, action }) => ({
    label: `/${name}`,
    detail: description,
    key: action && keymap.label(action),
    choose: () => {
      if (usage.startsWith("[")) return app.attempt(app.enter(pane, `/${name}`));
      app.windows.focusOn(app.windows.slot);
      if (!pane.composer.empty) pane.composer.take();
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
  const { composer } = app.windows.chat.pane;
  return app.history.entries
    .toReversed()
    .map((text) => ({ label: excerpt(text, 400), choose: () => composer.set(text) }));
}

export function themeOptions(app: App): Option[] {
  const details = {
    auto: "Follow the terminal's background",
    dark: "For a dark background",
    light: "For a light background",
    none: "No colour",
  };
  return THEME_NAMES.map((name) => ({ label: name, detail: details[name], choose: () => app.setTheme(name) }));
}

export function splitOptions(app: App, direction: "right" | "below"): Option[] {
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
