import { existsSync, mkdirSync, readdirSync, realpathSync } from "node:fs";
import { rm } from "node:fs/promises";
import { dirname, join } from "node:path";
import { AnnalError, codeOf, messageOf } from "./errors.ts";
import { readJson, writeJson } from "./files.ts";
import { hashOf } from "./journal/event.ts";
import { type Head, readHead } from "./journal/head.ts";
import { Journal } from "./journal/journal.ts";
import { areKeysOf, createKeys, type SessionKeys, type Visibility } from "./journal/keys.ts";
import { sealerOf } from "./journal/seal.ts";
import type { Bodies } from "./session/events.ts";
import { type Names, Session } from "./session/session.ts";
import { sha256 } from "./text.ts";
import { realWorld, type World } from "./world.ts";

export interface SessionInfo extends Names {
  session: string;
  /** Why the fields below could not be read, if so. */
  problem?: string;
  visibility?: Visibility;
  created?: string;
  updated?: string;
  events?: number;
  messages?: number;
  head?: string;
}

/** A project is its git root, else the directory itself. */
export function projectRootOf(directory: string): string {
  const start = realpathSync(directory);
  for (let folder = start; ; folder = dirname(folder)) {
    if (existsSync(join(folder, ".git"))) return folder;
    if (dirname(folder) === folder) return start;
  }
}

/** Annal's own folder: sessions, their keys, and each project's current session. */
export class Home {
  readonly path: string;

  constructor(
    path: string,
    readonly world: World = realWorld,
  ) {
    try {
      mkdirSync(join(path, "sessions"), { recursive: true, mode: 0o700 });
      this.path = realpathSync(path);
    } catch (error) {
      throw new AnnalError("storage", `${path} cannot be Annal's home (${messageOf(error)}); choose one with --home.`);
    }
  }

  async create(project: string, body: Bodies["session.created"]): Promise<Session> {
    const keys = createKeys(body.visibility, this.world);
    await writeJson(this.keysFile(keys.session), keys);
    return Session.create(await Journal.create(this.directoryOf(keys.session), keys, this.world), body, project);
  }

  async open(id: string): Promise<Session> {
    const keys = this.keysOf(id);
    const journal = await Journal.open(this.directoryOf(id), keys, this.world);
    return Session.open(journal, this.namesIn(journal.headAtOpening, keys));
  }

  /** The most recently used first. It opens no database, so it works beside running chats. */
  list(): SessionInfo[] {
    const sessions = this.ids().map((id) => this.describe(id));
    return sessions.sort((a, b) => (b.updated ?? "").localeCompare(a.updated ?? ""));
  }

  /** `match` is a whole id, an exact title or the start of an id. */
  find(match: string): string {
    const ids = this.ids();
    if (ids.includes(match)) return match;
    const titled = this.list().flatMap(({ session, title }) => (title === match ? [session] : []));
    const found = titled.length > 0 ? titled : ids.filter((id) => match && id.startsWith(match.toLowerCase()));
    if (found.length === 1) return found[0]!;
    if (found.length === 0) throw new AnnalError("not-found", `No session matches "${match}"; see \`annal list\`.`);
    const choices = found.slice(0, 8).map((id) => id.slice(0, 12));
    throw new AnnalError("not-found", `${found.length} sessions match "${match}"; use one of ${choices.join(", ")}.`);
  }

  current(project: string): string | undefined {
    return readJson<{ session: string }>(this.projectFile(project))?.session;
  }

  async setCurrent(project: string, session: string): Promise<void> {
    await writeJson(this.projectFile(project), { project, session });
  }

  /** Opens the project's current session, made if need be. Two first launches at once agree on one. */
  async openCurrent(project: string, visibility: Visibility = "private"): Promise<Session> {
    const current = this.current(project);
    if (current) return this.open(current);
    const session = await this.create(project, { visibility });
    try {
      await writeJson(this.projectFile(project), { project, session: session.id }, { exclusive: true });
      return session;
    } catch (error) {
      await session.close();
      await rm(this.directoryOf(session.id), { recursive: true });
      await rm(this.keysFile(session.id));
      if (codeOf(error) !== "EEXIST") throw error;
      return this.openCurrent(project, visibility);
    }
  }

  private ids(): string[] {
    return readdirSync(join(this.path, "sessions")).filter((name) => /^[0-9a-f]{64}$/.test(name));
  }

  private describe(session: string): SessionInfo {
    try {
      const head = readHead(this.directoryOf(session));
      if (!head) return { session, problem: "Its head file is missing; opening the session writes it again." };
      const { latest, listing } = head;
      const { visibility, created, messages } = listing;
      const names = this.namesIn(head, this.keysOf(session));
      const extent = { events: latest.seq + 1, messages, head: hashOf(latest) };
      return { session, ...names, visibility, created, updated: latest.time, ...extent };
    } catch (error) {
      return { session, problem: messageOf(error) };
    }
  }

  private namesIn(head: Head | undefined, keys: SessionKeys): Names {
    try {
      const sealed = Buffer.from(head!.listing.names, "base64");
      return JSON.parse(sealerOf(keys.reader, this.world).open(sealed).toString()) as Names;
    } catch {
      // They only label the listing, and the next event writes the title again.
      return {};
    }
  }

  private keysOf(id: string): SessionKeys {
    const keys = readJson<SessionKeys>(this.keysFile(id));
    if (areKeysOf(id, keys)) return keys;
    const way = "restore it from a backup, or start afresh with `annal new`";
    throw new AnnalError("not-found", `The keys of session ${id.slice(0, 8)} are not in ${this.keysFile(id)}; ${way}.`);
  }

  private directoryOf(id: string): string {
    return join(this.path, "sessions", id);
  }

  private keysFile(id: string): string {
    return join(this.path, "keys", `${id}.json`);
  }

  private projectFile(project: string): string {
    return join(this.path, "projects", `${sha256(project).slice(0, 32)}.json`);
  }
}
