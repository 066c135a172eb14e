// Finds the sessions that an erasure reaches.
import { existsSync } from "node:fs";
import {
  abortable,
  type ErasedMessage,
  type Home,
  type Host,
  type Launch,
  mainChatOf,
  projectKeyOf,
  quietly,
  type Message,
  type Session,
  type SessionInfo,
} from "../../../core/index.ts";
import { childrenOf } from "../store/children.ts";

const WAIT_MS = 5000;

/** The sessions that `ids` lead to by the links that `follows` allows, in either direction, with `ids` first. */
function relatives(
  all: SessionInfo[],
  ids: string[],
  follows: (link: "fork" | "child" | "parent") => boolean,
): string[] {
  const next = new Map<string, string[]>();
  const link = (from: string, to: string): unknown => next.get(from)?.push(to) ?? next.set(from, [to]);
  for (const { session, parent } of all) {
    if (parent && follows(parent.relation)) link(parent.session, session);
    if (parent?.relation === "fork" && follows("parent")) link(session, parent.session);
  }
  const found = new Set(ids);
  for (const id of found) for (const other of next.get(id) ?? []) found.add(other);
  return [...found];
}

/**
 * The sessions that may hold a message of this one: it, and those that are joined to it by forks. Those that have another
 * message under its id are left out, unless it was `copied` from a branch and so has another id there.
 */
export async function holdersOf(
  { home, session, setup, opener }: Host,
  { id, kind, date, copied }: Omit<ErasedMessage, "sessions">,
): Promise<string[]> {
  const related = relatives(home.list(), [session.id], (link) => link !== "child");
  if (copied) return related;
  const holders = [session.id];
  for (const other of related.slice(1)) {
    // Its host may be waiting for this one. A session that does not answer counts as a holder.
    const signal = AbortSignal.timeout(WAIT_MS);
    const visit = { session: other, launch: visitingLaunch(opener), writes: false, erases: true as const, signal };
    const asked = setup.visit(visit, (client) => client.messages({ from: id, limit: 1 }));
    const [theirs] = await abortable(asked, signal).catch((): Message[] => []);
    if (!theirs || (theirs.kind === kind && theirs.date === date)) holders.push(other);
  }
  return holders;
}

/** How an erasure opens another session. */
export const visitingLaunch = ({ cwd, env }: Launch): Launch => ({
  cwd,
  env,
  flags: {},
  attended: false,
  leaves: true,
});

/** A worktree's session is known by the key that it recorded, even when its folder is gone. */
function projectKeyFor(home: Home, { session, project }: SessionInfo): string | undefined {
  if (project !== undefined && existsSync(project)) return quietly(() => projectKeyOf(project));
  const { projectKey } = quietly(() => home.namesOf(session)) ?? {};
  return projectKey?.startsWith("git:") ? projectKey.split("/")[0] : project;
}

/** Every other session of the project, with the forks and children that are in other projects. */
export function othersInProject(home: Home, id: string): string[] {
  const all = home.list();
  const key = projectKeyFor(home, home.list([id])[0]!);
  const own = all.flatMap((info) => (key !== undefined && projectKeyFor(home, info) === key ? info.session : []));
  return relatives(all, [id, ...childrenOf(home, id), ...own], () => true).filter(
    (other) => other !== id && home.has(other),
  );
}

/** Only the main chat is known to be the user's own, so only its erasures from other devices reach the whole project. */
export const isMainChat = (home: Home, { id, projectRoot }: Session): boolean =>
  projectRoot !== undefined && quietly(() => mainChatOf(home, projectRoot)) === id;

/** The sessions that are to get a job of this one's: the whole project's, or else those that were made from it here. */
export function followersOf(home: Home, id: string, wholeProject = false): string[] {
  return wholeProject ? othersInProject(home, id) : relatives(home.list(), [id], (link) => link !== "parent").slice(1);
}
