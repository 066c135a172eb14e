// Finds the sessions that an erasure reaches.
import { existsSync } from "node:fs";
import {
  type Home,
  mainChatOf,
  projectKeyOf,
  quietly,
  type Message,
  type Session,
  type SessionInfo,
} from "../../../core/index.ts";
import { childrenOf } from "../store/children.ts";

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
 * The sessions in which a message of `session` may have the same id. Only a copy has a date in its body, so any other
 * message is not in the sessions that this one was forked from.
 */
export function holdersOf(home: Home, session: Session, { id, date }: Pick<Message, "id" | "date">): string[] {
  const event = id < session.state.messages ? session.event<"message">(session.message(id).seq) : undefined;
  const beganHere = event?.time === date && event.body.date === undefined;
  return relatives(home.list(), [session.id], (link) => link === "fork" || (link === "parent" && !beganHere));
}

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
