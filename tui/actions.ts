// Handles the actions that the focused pane does not use.
import type { App } from "./app.ts";
import { cycleMode } from "./cycle-mode.ts";
import { enterLine } from "./enter-line.ts";
import type { Action } from "./keys.ts";
import { goToWaiting } from "./next-waiting.ts";
import { historyOptions, paletteOptions } from "./picker-options.ts";

async function editDraft(app: App): Promise<void> {
  const { composer } = app.windows.chat.pane;
  composer.set(await app.edit(composer.editor.value));
}

/** With no draft, it begins the command for the user. */
async function doBeside(app: App): Promise<void> {
  const { pane } = app.windows.chat;
  if (!pane.composer.editor.value.trim()) return pane.composer.set("/beside ");
  const task = pane.composer.take();
  await enterLine(app, pane, task.startsWith("/beside ") ? task : `/beside ${task}`).catch((error: unknown) => {
    pane.restoreDraft(task);
    throw error;
  });
}

function goBack({ windows }: App): void {
  if (windows.popup) windows.closePopup();
  else windows.focusOn(windows.slot);
}

function interrupt(app: App): void {
  const { pane } = app.windows.chat;
  if (app.windows.focused !== pane) goBack(app);
  else if (!pane.clear()) app.quitNow();
}

const command = (line: string) => (app: App) => enterLine(app, app.windows.chat.pane, line);

const ACTIONS: Partial<Record<Action, (app: App) => Promise<void> | void>> = {
  palette: (app) => app.attempt(showPalette(app)),
  "search-history": (app) => app.pick("What you have sent", historyOptions(app)),
  help: command("/help"),
  copy: command("/copy"),
  "bring-in": command("/bring-in yes"),
  "new-session": command("/new"),
  beside: doBeside,
  interrupt,
  back: goBack,
  quit: (app) => app.quitWhenDone(),
  suspend: (app) => app.terminal.suspend(),
  redraw: (app) => app.terminal.redraw(),
  editor: editDraft,
  expand: (app) => app.changeLook({ expanded: !app.look.expanded }),
  "focus-next": ({ windows }) => windows.focusNext(),
  // The composer leaves Tab alone when there is nothing to complete.
  complete: ({ windows }) => windows.focusNext(),
  "next-pane": ({ windows }) => windows.focusNext(),
  memory: ({ windows }) => windows.toggle("memory"),
  journal: ({ windows }) => windows.toggle("journal"),
  sessions: ({ windows }) => windows.toggle("sessions"),
  "next-waiting": goToWaiting,
  mode: ({ windows }) => cycleMode(windows.chat.feed),
  "split-right": (app) => app.split("right"),
  "split-below": (app) => app.split("below"),
  maximise: ({ windows }) => windows.toggleMaximised(),
  grow: ({ windows }) => windows.resize(1),
  shrink: ({ windows }) => windows.resize(-1),
  "close-pane": ({ windows }) => windows.closeFocused(),
};

/** These leave a popup where it is. Any other action closes it first. */
const OVER_POPUP: Action[] = ["suspend", "redraw", "back", "interrupt"];

export function perform(app: App, action: Action): void {
  const run = ACTIONS[action];
  if (!run) return;
  if (!OVER_POPUP.includes(action)) app.windows.closePopup();
  app.attempt((async () => run(app))());
}

/** What is typed while the commands are read is meant for the palette, so it waits. */
function showPalette(app: App): Promise<void> {
  return app.controls.bufferDuring(async () => {
    await app.commands.addPrompts(app.windows.chat.client);
    app.pick("Commands", paletteOptions(app));
  });
}
