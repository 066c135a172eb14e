// Keeps the list of sessions current, and reads as little as it can: no journal, and again only what is at work.
import { basename } from "node:path";
import { type Overview, projectKeyOf, quietly, type SessionInfo, shortId, type Status } from "../core/index.ts";
import type { ListedSession } from "./panes/session-rows.ts";
import { branchOf } from "./place.ts";
import type { Workspace } from "./workspace.ts";

/** How often the sessions that work in other processes, or as children, are read again. */
export const REREAD_MS = 1000;

const isActive = ({ overview }: SessionInfo): boolean => overview?.state === "working" || overview?.state === "waiting";

function overviewOf({ overview, questions, turn, queue, lastTurn, cwd }: Status): Overview {
  const state = questions.length > 0 ? "waiting" : turn || queue.length > 0 ? "working" : lastTurn?.outcome;
  return { ...overview, state, branch: branchOf(cwd) };
}

export class SessionList {
  private sessions: SessionInfo[] | undefined;
  private readAt = 0;
  private main: { session: string | undefined } | undefined;
  private readonly keys = new Map<string, string | undefined>();

  /** `statusOf` knows the sessions that this screen has open. */
  constructor(
    private readonly workspace: Workspace,
    private readonly statusOf: (session: string) => Status | undefined,
  ) {}

  /** The list is read again when it is next needed. */
  forget(): void {
    this.sessions = this.main = undefined;
  }

  /** Whether a session that is not open here was at work when it was last read. */
  get hasOthersAtWork(): boolean {
    return this.sessions?.some((info) => isActive(info) && !this.statusOf(info.session)) ?? false;
  }

  /** This project's sessions come first, and of those the ones at work. */
  all(): SessionInfo[] {
    const rank = (info: SessionInfo): number => 2 * Number(this.isHere(info)) + Number(isActive(info));
    if (!this.sessions) this.readAt = performance.now();
    this.sessions ??= this.workspace.list().toSorted((a, b) => rank(b) - rank(a));
    if (performance.now() - this.readAt < REREAD_MS) return this.sessions;
    this.readAt = performance.now();
    const isStale = (info: SessionInfo): boolean => isActive(info) || this.statusOf(info.session) !== undefined;
    this.sessions = this.sessions.map((info) => (isStale(info) ? this.workspace.list([info.session])[0]! : info));
    return this.sessions;
  }

  /** A session of this project that waits for an answer in another process. A child's question comes up in its parent. */
  waitingElsewhere(): string | undefined {
    this.forget();
    const waits = (info: SessionInfo): boolean =>
      info.overview?.state === "waiting" && info.parent?.relation !== "child";
    return this.all().find((info) => waits(info) && this.isHere(info) && !this.statusOf(info.session))?.session;
  }

  /** Adds what only this screen knows. */
  describe(info: SessionInfo): ListedSession {
    const status = this.statusOf(info.session);
    const current = status ? { ...info, title: status.title, overview: overviewOf(status) } : info;
    const otherProject = this.isHere(info) ? undefined : basename(info.project ?? "");
    return { ...current, name: this.nameOf(current), isOpen: status !== undefined, otherProject };
  }

  /** The main chat is endless, so its first message says little about it. */
  nameOf({ session, title, overview }: Pick<SessionInfo, "session" | "title" | "overview">): string {
    this.main ??= { session: this.workspace.mainChat() };
    return title || (session === this.main.session ? "Main chat" : overview?.opening || shortId(session));
  }

  private isHere({ project }: SessionInfo): boolean {
    return project !== undefined && this.keyOf(project) === this.keyOf(this.workspace.project);
  }

  private keyOf(root: string): string | undefined {
    if (!this.keys.has(root))
      this.keys.set(
        root,
        quietly(() => projectKeyOf(root)),
      );
    return this.keys.get(root);
  }
}
