// Finds a project's main chat, and decides which sessions may use it.
import { existsSync } from "node:fs";
import { dirname, isAbsolute, join } from "node:path";
import type { Launch } from "../agent/runtime.ts";
import { readHead } from "../journal/head.ts";
import { withFileLock } from "../util/files.ts";
import { lastingKeyOf, projectKeyOf, projectRootOf, repositoryAt } from "../api/repository.ts";
import type { Session } from "../session/session.ts";
import { quietly } from "../util/errors.ts";
import type { Home } from "./home.ts";

/** Every private session of the project may write to the main chat, so only the owner may be able to read it. */
export function canBeMainChat(home: Home, id: string): boolean {
  const keys = home.has(id) ? home.findKeys(id) : undefined;
  if (!keys?.writer || !(keys.reader ?? keys.local)) return false;
  return (readHead(home.directoryOf(id))?.listing.visibility ?? "private") === "private";
}

/** `root` is that of any of the project's worktrees. */
export function mainChatOf(home: Home, root: string): string | undefined {
  const key = projectKeyOf(root);
  return [home.current(key), home.projects.find(key)?.mainChat].find((id) => id && canBeMainChat(home, id));
}

/** The root of the project's first worktree. A bare repository has none, and is known by its key. */
function ownerOf(root: string): string {
  const repository = repositoryAt(root);
  if (repository?.worktree === undefined) return root;
  lastingKeyOf(root);
  const first = dirname(repository.common);
  return repositoryAt(first)?.common === repository.common ? first : projectKeyOf(root);
}

/** Returns the project's main chat, which is made if need be, and left closed. */
export async function ensureMainChat(home: Home, root: string): Promise<string> {
  const make = async (): Promise<string> => {
    const owner = ownerOf(root);
    const session = await home.create(owner, { visibility: "private" });
    await session.close();
    await home.projects.update(owner, (held) => (held.session ? { mainChat: session.id } : { session: session.id }));
    return session.id;
  };
  const lock = join(home.path, "run", "main-chat");
  return mainChatOf(home, root) ?? withFileLock(lock, () => mainChatOf(home, root) ?? make());
}

/** The root of the project whose memory a session has when it works for `launch`, if it has any. */
export function memoryRootOf(home: Home, session: Session, launch: Launch): string | undefined {
  if (launch.outsider || session.state.visibility !== "private" || !session.journal.writable) return undefined;
  const root = quietly(() => projectRootOf(launch.cwd));
  if (root !== undefined && home.current(root) === session.id) return root;
  const { projectRoot } = session;
  const own = projectRoot !== undefined && isAbsolute(projectRoot) && existsSync(projectRoot) ? projectRoot : undefined;
  const isAtHome = own !== undefined && root !== undefined && projectKeyOf(own) === projectKeyOf(root);
  if (isAtHome && !session.event<"session.created">(0).body.noMemory) return root;
  // From another project's folder, a main chat has only what it holds itself, and any other session has nothing.
  return [root, own].find((each) => each !== undefined && mainChatOf(home, each) === session.id);
}

/** A session's project, for `mainChatOf` and `ensureMainChat`. A worktree's is known even when its folder is gone. */
export function projectOf(home: Home, root: string | undefined, key: string | undefined): string | undefined {
  if (root !== undefined && isAbsolute(root) && existsSync(root)) return root;
  if (!key?.startsWith("git:")) return undefined;
  const project = key.split("/")[0]!;
  const { path } = home.projects.find(project) ?? {};
  return path !== undefined && projectKeyOf(path) === project ? path : project;
}

const isLinkedWorktree = (root: string): boolean => repositoryAt(root)?.worktree !== undefined;

function isWorktreeChat(home: Home, { id, projectRoot }: Session): boolean {
  return projectRoot !== undefined && isLinkedWorktree(projectRoot) && quietly(() => home.current(projectRoot)) === id;
}

/** A chat that release 0.1 made in a worktree has no `side`, and is a side session all the same. */
export function borrowsView(home: Home, session: Session): boolean {
  const { side, borrowed } = session.state;
  return side ?? (borrowed !== undefined || isWorktreeChat(home, session));
}

/** A worktree's chat reports even after a clean start. */
export function reportsToMainChat(home: Home, session: Session): boolean {
  const { state, journal, projectRoot, projectKey } = session;
  if (!borrowsView(home, session) && !isWorktreeChat(home, session)) return false;
  if (state.visibility !== "private" || !journal.writable || session.event<"session.created">(0).body.noMemory)
    return false;
  const project = projectOf(home, projectRoot, projectKey);
  return project !== undefined && quietly(() => mainChatOf(home, project)) !== session.id;
}
