// The order in which the sessions of one working tree edited it, so that /undo knows whose edit is the latest.
// The record is in Annal's home. It holds ids and file names, and no content or message.
import { join, relative } from "node:path";
import { messageOf, type PluginContext, projectRootOf, readJson, sha256, updateJson } from "annal/plugin";
import { listNames } from "./resolve-path.ts";
import { type Entry, KEPT, type Stacks } from "./stacks.ts";

const MOST_PATHS = 20;

/** One turn's edits, with paths from the project's root. */
interface Edit {
  id: string;
  session: string;
  paths: string[];
}

export interface LaterEdit {
  id: string;
  /** A sentence that names its files, and says where it can be undone. */
  description: string;
}

function recordOf({ home, cwd }: PluginContext): { file: string; root: string } {
  const root = projectRootOf(cwd);
  return { root, file: join(home, "edits", `${sha256(root).slice(0, 32)}.json`) };
}

/** Brings the record in line with a session's stacks, after a batch for `turn`. A failure does not fail the batch. */
export async function recordEdits(context: PluginContext, turn: number, before: Stacks, after: Stacks): Promise<void> {
  const [earlier, made] = [before, after].map(({ done }) => done.find((entry) => entry.turn === turn));
  try {
    const { file, root } = recordOf(context);
    await updateJson<Edit[]>(file, (edits = []) => {
      const others = edits.filter(({ id }) => id !== earlier?.id);
      if (!made?.id) return others;
      const paths = [...new Set(made.files.map(({ path }) => relative(root, path)))].slice(0, MOST_PATHS);
      return [...others, { id: made.id, session: context.session, paths }].slice(-KEPT.turns);
    });
  } catch (error) {
    context.notify(`The change is made, but /undo in other sessions will not know of it: ${messageOf(error)}`);
  }
}

/** Names the project's latest edit, if another session made it after the last of `done`. */
export function laterEdit(context: PluginContext, done: Entry[]): LaterEdit | undefined {
  const { file, root } = recordOf(context);
  const edits = readJson<Edit[]>(file) ?? [];
  const since = edits.slice(edits.findIndex(({ id }) => id === done.at(-1)?.id) + 1);
  const edit = since.findLast(({ id, session }) => session !== context.session && !done.some((own) => own.id === id));
  if (!edit) return undefined;
  const session = edit.session.slice(0, 12);
  const paths = edit.paths.map((path) => join(root, path));
  const description =
    `The project's latest edit, to ${listNames(context.cwd, paths)}, was made in another session; ` +
    `/undo in \`annal --session ${session}\` takes it back.`;
  return { id: edit.id, description };
}
