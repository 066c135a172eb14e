// Records what a command had changed when a crash cut it short. The user may have worked since, so all of it is unsure.
import { existsSync } from "node:fs";
import type { PluginContext } from "annal/plugin";
import { type FileChange, touchesFile } from "../content.ts";
import { annalPathsOf, listNames } from "../resolve-path.ts";
import { RuleFiles } from "./ignore-rules.ts";
import { readMarker, removeMarker } from "./markers.ts";
import { roomLeft, sizeOf } from "./nodes.ts";
import { addToHistory } from "./running-command.ts";
import { changesIn, scan } from "./scan.ts";
import { SealedCopy } from "./sealed-copy.ts";

/** The copy's snapshot stays as it is, since another session may have a marker there too. */
export async function recoverCopy(folder: string, root: PluginContext): Promise<void> {
  const marked = readMarker(folder, "command", root) ?? readMarker(folder, "background", root);
  // The folder may be on a disk that is not plugged in.
  if (marked && !existsSync(marked.tree)) return;
  const copy = await SealedCopy.open(folder, root.home);
  try {
    if (marked && copy.root) {
      const excluded = new Set(await annalPathsOf(root));
      const options = { ruleFiles: new RuleFiles(), excluded, room: roomLeft(sizeOf(copy.root)) };
      const { changes, uncovered } = changesIn(await scan(marked.tree, copy, options), copy);
      const files = changes.map(({ path, before, after, from, byCommand }): FileChange => ({
        path,
        before,
        after,
        from,
        byCommand,
        unsure: true,
      }));
      if (files.length > 0)
        await addToHistory(root, marked.turn, { files, uncovered }, { bytesOf: (version) => copy.require(version) });
      if (files.some(touchesFile)) {
        const names = listNames(root.cwd, files.filter(touchesFile));
        root.notify(
          `Annal stopped while a command ran. /undo can take back what has changed since it began (${names}).`,
        );
      }
    }
  } finally {
    await copy.close();
  }
  for (const kind of ["command", "background"] as const) await removeMarker(folder, { session: root.session, kind });
}
