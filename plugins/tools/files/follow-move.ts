import { isInside, type PluginContext, projectRootOf, worktreeKeyOf } from "annal/plugin";
import { type Entry, moved } from "./stacks.ts";

/** The entry with the paths that its project has now. Undefined if its repository has moved to an unknown path. */
export function followMove(entry: Entry, { cwd, projects }: PluginContext): Entry | undefined {
  const { directory, worktree } = entry;
  const record =
    (worktree && projects.find(worktree.key)) ??
    projects.all().find(({ was }) => was && (worktree ? was === worktree.key : isInside(was, directory)));
  const [oldRoot, key] = [worktree?.root ?? record?.was, record?.project ?? worktree?.key];
  // Outside git a project is known only by its path.
  if (oldRoot === undefined || key === oldRoot) return entry;
  const root = [projectRootOf(cwd), record?.path ?? oldRoot].find((path) => worktreeKeyOf(path) === key);
  return root === undefined ? undefined : moved(entry, oldRoot, root);
}
