// Tells a session which files other sessions have changed in its working tree, and tells its report which it changed.
import { relative } from "node:path";
import { type Advice, isInside, type PluginApi, type PluginContext, type Query, shortId } from "annal/plugin";
import { touchesFile } from "./content.ts";
import { History } from "./history.ts";
import { editsOfOthers } from "./project-edits.ts";
import { listNames } from "./resolve-path.ts";
import { combineChanges } from "./stacks.ts";

/** The time of the last edit that the model was told of, or of the session's first request. */
const TOLD = "told of edits";
const MOST_SESSIONS = 5;

async function newsOfNeighbours(context: PluginContext): Promise<Advice | undefined> {
  const { store, cwd, mode } = context;
  if (mode === "chat") return undefined;
  const told = await store.get<number>(TOLD);
  // The request that follows waits for the same write to the disk.
  if (told === undefined) return void store.set(TOLD, Date.now()).catch(() => {});
  const edits = editsOfOthers(context, told);
  if (edits.length === 0) return undefined;
  await store.set(TOLD, edits.at(-1)!.time);
  const rows = [...new Set(edits.map(({ session }) => session))].slice(-MOST_SESSIONS).map((session) => {
    const paths = [...new Set(edits.flatMap((edit) => (edit.session === session ? edit.paths : [])))];
    return `Session ${shortId(session)} changed ${listNames(cwd, paths)}.`;
  });
  const advice = "Those changes are its work: keep them, and read such a file again before you change it.";
  return { tell: `[Annal] Another session has worked in this same folder. ${rows.join(" ")} ${advice}` };
}

/** The files that differ for this session's turns since a time. What was undone does not count. */
const changedFiles: Query = {
  name: "changed-files",
  async run({ since }, context) {
    const { done, dropped } = await new History(context).stacks();
    const entries = done.filter(({ time = 0 }) => time >= Number(since));
    const root = entries.at(-1)?.worktree?.root;
    // An unsure change may be a neighbour's, or the user's.
    const changes = combineChanges(entries.flatMap(({ files }) => files)).filter(touchesFile);
    const sure = new Set(changes.flatMap(({ path, unsure }) => (unsure ? [] : path)));
    const files = [...new Set(changes.map(({ path }) => path))].map(
      (path) => (root && isInside(root, path) ? relative(root, path) : path) + (sure.has(path) ? "" : " (perhaps)"),
    );
    return { files, isPartial: dropped === true && entries.length === done.length };
  },
};

export function addNeighbours(annal: PluginApi): void {
  annal.on("step", newsOfNeighbours);
  annal.query(changedFiles);
}
