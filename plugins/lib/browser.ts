// Opens a sign-in page in the user's browser, where there is one.
import type { Dialog, LoginDialog } from "annal/plugin";

function hasBrowser(): boolean {
  const { SSH_CONNECTION, DISPLAY, WAYLAND_DISPLAY, BROWSER } = process.env;
  return !SSH_CONNECTION && Boolean(process.platform === "darwin" || DISPLAY || WAYLAND_DISPLAY || BROWSER);
}

/** An opener may run for as long as its browser does, so nothing waits for it. */
async function startBrowser(url: string, onFailure: () => void): Promise<void> {
  const { default: open } = await import("open");
  const opener = await open(url);
  opener.on("error", onFailure).on("exit", (status) => status && onFailure());
}

export function withBrowser(dialog: Dialog): LoginDialog {
  return {
    signal: dialog.signal,
    show: (text) => dialog.show(text),
    ask: (question, signal) => dialog.ask(question, signal),
    open(url) {
      const opens = hasBrowser() && /^https?:/.test(url);
      dialog.address(url, opens);
      const failed = (): void => dialog.show("No browser could be started; open the address above yourself.");
      if (opens) startBrowser(url, failed).catch(failed);
    },
  };
}
