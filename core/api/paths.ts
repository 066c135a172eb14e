// Expands a path as a user or a model writes it, since no shell has done so in `--flag=~/x`, a setting or a call.
import { resolve } from "node:path";
import { fileURLToPath } from "node:url";
import untildify from "untildify";
import { quietly } from "../util/errors.ts";

/** Expands a leading `~`, `~YOURNAME`, `$HOME` or `${HOME}`, and a `file://` URL. Write `./~` for a file of that name. */
export function expandPath(written: string): string {
  if (/^file:\/\/(localhost)?\//.test(written)) return fileURLToPath(written.replace(/%(?![\da-f]{2})/gi, "%25"));
  const withTilde = written.replace(/^\$(?:HOME|\{HOME\})(?=\/|$)/, "~");
  // The library throws for `~NAME` in a container whose user id has no name.
  return quietly(() => untildify(withTilde)) ?? written;
}

/** The absolute path that `written` means, seen from `folder`. */
export const resolvePath = (folder: string, written: string): string => resolve(folder, expandPath(written));
