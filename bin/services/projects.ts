// Keeps the home's records in step with projects that were moved, copied, replaced or given a repository.
import { existsSync } from "node:fs";
import { dirname } from "node:path";
import {
  AnnalError,
  clonedAt,
  giveId,
  type Home,
  namesOfProject,
  oneLine,
  projectKeyOf,
  quietly,
  readJson,
  RememberedRules,
  repositoryAt,
  type SessionInfo,
  shortId,
  statOf,
  worktreeKeyOf,
} from "../../core/index.ts";
import { worktreeAt } from "../../plugins/lib/worktree-records.ts";
import { isLocked } from "./attach/sessions.ts";
import { Trust } from "./setup/trust.ts";

/** Call this before anything is read for the project. It writes nothing unless something has changed. */
export async function enterProject(home: Home, root: string): Promise<void> {
  const repository = repositoryAt(root);
  if (repository?.worktree !== undefined && !home.projects.find(projectKeyOf(root))) {
    // The main chat may still be known only by the path of the first worktree.
    const first = dirname(repository.common);
    const main = repositoryAt(first);
    if (main?.common === repository.common && main.worktree === undefined) await enterProject(home, first);
  }
  const key = worktreeKeyOf(root);
  const record = home.projects.find(key);
  if (!repository) {
    if (record && record.path === undefined) await home.projects.update(root, () => ({}));
  } else if (!record) {
    if (!isSuccessor(home, root, clonedAt(repository))) await moveFromPath(home, root);
  } else if (record.path !== root) {
    const isCopy = record.path !== undefined && worktreeKeyOf(record.path) === key;
    if (isCopy) giveId(repository, { replace: true });
    else await home.projects.update(root, () => ({ path: root }));
  }
}

/** Whether the repository has taken the place of the project that the home knows by this path. */
function isSuccessor(home: Home, root: string, cloned: number | undefined): boolean {
  const { born, session } = home.projects.find(root) ?? {};
  if (born !== undefined) return born !== statOf(root)?.birthtimeMs || cloned !== undefined;
  if (cloned === undefined || session === undefined) return false;
  // Release 0.1.0 recorded only the path. A clone that is newer than the chat's last event never had that chat.
  const updated = home.list().find((info) => info.session === session)?.updated;
  return updated !== undefined && Date.parse(updated) < cloned;
}
/** Moves what the home keeps under a path to the repository's id, as after `git init`. */
async function moveFromPath(home: Home, root: string): Promise<void> {
  const byPath = home.projects.find(root);
  const stores = [new RememberedRules(home, root), new Trust(home, root)];
  const holding = stores.filter(({ path }) => quietly(() => root in readJson<object>(path)!));
  if (!byPath && holding.length === 0) return;
  giveId(repositoryAt(root)!);
  for (const store of holding) await store.moveFromPath();
  // The new record comes last, so that the next launch finishes a move that was cut short.
  await home.projects.update(root, ({ session = byPath?.session }) => ({
    session,
    was: root,
    otherAgents: byPath?.otherAgents,
  }));
  await home.projects.remove(root);
}

const isFolderGone = ({ project }: SessionInfo): boolean => project !== undefined && !existsSync(project);

/** For a project with no chat, suggests the chat that was at its path, or else the latest whose folder is gone. */
export function offerOfLeftChat(home: Home, root: string): string | undefined {
  const records = home.projects.all();
  const pathOf = ({ session }: SessionInfo): string | undefined => {
    const record = records.find((each) => each.session === session);
    return record?.path ?? record?.project;
  };
  const chats = home.list().filter((info) => info.messages && pathOf(info));
  const here = chats.find((info) => pathOf(info) === root);
  const left = here ?? chats.find(isFolderGone);
  if (!left) return undefined;
  const cause = here ? "Another repository was in this folder before" : `The folder ${oneLine(pathOf(left)!)} is gone`;
  return `${cause}. If this is that project, \`annal use ${shortId(left.session)}\` brings its chat here.`;
}

/** Lists a session under this project from now on, if its own folder is gone. */
export async function moveIfLeft(home: Home, project: string, id: string): Promise<void> {
  if (home.list().some((info) => info.session === id && isFolderGone(info))) {
    const session = await home.open(id).catch((error: unknown) => {
      if (!isLocked(error)) throw error;
      throw new AnnalError("locked", `Session ${shortId(id)} is open; close it, and then run this again.`);
    });
    await session.moveTo(namesOfProject(project)).finally(() => session.close());
  }
}

/**
 * Where a session works, if that is another checkout than `project`. A worktree's session works in that worktree. From
 * one that Annal made, the project's chat stays in its own folder too.
 */
export function otherCheckoutOf(home: Home, id: string, project: string): string | undefined {
  const own = quietly(() => home.namesOf(id).project) ?? project;
  if (own === project || projectKeyOf(own) !== projectKeyOf(project)) return undefined;
  return (repositoryAt(own)?.worktree ?? worktreeAt(home.path, project)) ? own : undefined;
}
