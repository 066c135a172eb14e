// Expands a path as a user or a model writes it, since no shell has done so in `--flag=~/x`, a setting or a call.
import { homedir, userInfo } from "node:os";
import { resolve } from "node:path";
import { fileURLToPath } from "node:url";

/** Expands a leading `~`, `~YOURNAME`, `$HOME` or `${HOME}`, and a `file://` URL. Write `./~` for a file of that name. */
export function expandPath(written: string): string {
  if (/^file:\/\/(localhost)?\//.test(written)) return fileURLToPath(written.replace(/%(?![\da-f]{2})/gi, "%25"));
  const [start, user] = /^(?:~([\w.-]*)|\$HOME|\$\{HOME\})(?=\/|$)/.exec(written) ?? [];
  return start && (!user || user === userName()) ? homedir() + written.slice(start.length) : written;
}

/** The absolute path that `written` means, seen from `folder`. */
export const resolvePath = (folder: string, written: string): string => resolve(folder, expandPath(written));

function userName(): string | undefined {
  try {
    return userInfo().username;
  } catch {
    // A container may run under an id that has no name.
    return undefined;
  }
}
