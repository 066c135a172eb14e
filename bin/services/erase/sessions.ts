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

/** Undefined if the session does not answer. Its host may be waiting for this one. */
function messagesIn({ setup, opener }: Host, session: string, ids: number[]): Promise<Message[] | undefined> {
  const signal = AbortSignal.timeout(WAIT_MS);
  const visit = { session, launch: visitingLaunch(opener), writes: false, erases: true as const, signal };
  const asked = setup.visit(visit, (client) => Promise.all(ids.map((from) => client.messages({ from, limit: 1 }))));
  return abortable(asked, signal).then(
    (pages) => pages.flat(),
    () => undefined,
  );
}

/**
 * Gives each message the sessions that may hold it: this one, and those that are joined to it by forks, unless they have
 * another message under its id. One that a branch which lost has given to the other has two ids, so none is ruled out.
 */
export async function withHolders(host: Host, messages: Omit<ErasedMessage, "sessions">[]): Promise<ErasedMessage[]> {
  const { home, session } = host;
  const related = messages.length > 0 ? relatives(home.list(), [session.id], (link) => link !== "child") : [];
  const held = new Map<string, Message[] | undefined>();
  for (const other of related.slice(1))
    held.set(
      other,
      await messagesIn(
        host,
        other,
        messages.map(({ id }) => id),
      ),
    );
  return messages.map((message) => {
    const { id, kind, date } = message;
    const hasAnother = (other = ""): boolean =>
      held.get(other)?.some((theirs) => theirs.id === id && (theirs.kind !== kind || theirs.date !== date)) ?? false;
    // Only a copy has a date in its body. If the parent no longer has the original, this session keeps a branch that lost.
    const isInherited =
      id < session.state.messages && session.event<"message">(session.message(id).seq).body.date !== undefined;
    const copied = message.copied || (isInherited && hasAnother(session.state.parent?.session));
    return { ...message, copied, sessions: copied ? related : related.filter((other) => !hasAnother(other)) };
  });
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
