// Records what a command had changed when a crash cut it short. The user may have worked since, so all of it is unsure.
import { existsSync } from "node:fs";
import type { PluginContext } from "annal/plugin";
import { changesSomething, type FileChange, touchesFile } from "../content.ts";
import { History } from "../history.ts";
import { annalPathsOf, listNames } from "../resolve-path.ts";
import { RuleFiles } from "./ignore-rules.ts";
import { readMarker, removeMarker } from "./markers.ts";
import { roomLeft, sizeOf } from "./nodes.ts";
import { addToHistory } from "./running-command.ts";
import { changesIn, scan } from "./scan.ts";
import { SealedCopy } from "./sealed-copy.ts";

/** A crash may come after a change has entered the history, and before the snapshot has it too. */
async function recordedSince(root: PluginContext, time = 0): Promise<(change: FileChange) => boolean> {
  const { done } = await new History(root).stacks();
  const latest = new Map(
    done.flatMap((entry) => ((entry.time ?? 0) >= time ? entry.files : [])).map(({ path, after }) => [path, after]),
  );
  return ({ path, after }) => latest.has(path) && !changesSomething({ path, before: latest.get(path), after });
}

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
      const isRecorded = await recordedSince(root, marked.turn.time);
      const files = changes
        .filter((change) => !isRecorded(change))
        .map(({ path, before, after, from, byCommand }): FileChange => ({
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
