// Annal's own folder, which holds sessions, their keys, and each project's current session.
import { existsSync, mkdirSync, readdirSync, realpathSync, renameSync } from "node:fs";
import { rm } from "node:fs/promises";
import { isAbsolute, join } from "node:path";
import { namesOfProject, repositoryAt } from "../api/repository.ts";
import type { Overview, ProjectRecord } from "../api/types.ts";
import { knownDamage } from "../journal/damage.ts";
import { hashOf } from "../journal/event.ts";
import { type Head, readHead } from "../journal/head.ts";
import { Journal } from "../journal/journal.ts";
import { areKeysOf, createKeys, mergeKeys, type SessionKeys, type Visibility } from "../journal/keys.ts";
import { openJson, type Sealer, sealerOf } from "../journal/seal.ts";
import type { Choices } from "../session/adoption.ts";
import type { Bodies } from "../session/events.ts";
import { type Names, Session } from "../session/session.ts";
import { AnnalError, messageOf, quietly } from "../util/errors.ts";
import { withFileLock } from "../util/files.ts";
import { sha256 } from "../util/text.ts";
import { realWorld, type World } from "../util/world.ts";
import { KeyFiles } from "./key-files.ts";
import { asListed } from "./overview.ts";
import { type Owner, Projects } from "./projects.ts";

export interface SessionInfo extends Omit<Names, "projectKey"> {
  session: string;
  overview?: Overview;
  /** Known damage, or why the fields below could not be read. */
  problem?: string;
  visibility?: Visibility;
  created?: string;
  updated?: string;
  events?: number;
  messages?: number;
  head?: string;
}

export class Home {
  readonly path: string;
  readonly projects: Projects;
  private readonly keyFiles: KeyFiles;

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
    this.projects = new Projects(this.path);
    this.keyFiles = new KeyFiles(this.path);
    this.finishReplacing();
  }

  async create(project: string, body: Bodies["session.created"]): Promise<Session> {
    const keys = createKeys(body.visibility, this.world);
    if (isAbsolute(project)) await this.projects.register(project);
    await this.saveKeys(keys);
    const journal = await Journal.create(this.directoryOf(keys.session), keys, this.world);
    return Session.create(journal, body, namesOfProject(project));
  }

  async open(id: string): Promise<Session> {
    const keys = this.keysOf(id);
    const journal = await Journal.open(this.directoryOf(id), keys, this.world);
    // A full disk must not keep the session from opening. The next opening tries again.
    await this.keyFiles.restore(keys).catch(() => {});
    const names = this.namesIn(journal.headAtOpening, keys);
    return Session.open(journal, {
      ...names,
      project: this.projects.locator()(names),
      projectKey: names.projectKey ?? names.project,
    });
  }

  has(id: string): boolean {
    return existsSync(this.directoryOf(id));
  }

  /** Undefined if they are missing, or not this session's. */
  findKeys(id: string): SessionKeys | undefined {
    return this.keyFiles.find(id);
  }

  /** Gives a session the reader or writer key that it lacked. They take effect when it is next opened. */
  async addKeys(given: SessionKeys): Promise<void> {
    if (!areKeysOf(given.session, given)) throw new AnnalError("unverified", "These keys are not the session's own.");
    await withFileLock(join(this.path, "keys", given.session), () =>
      this.saveKeys(mergeKeys(this.keysOf(given.session), given)),
    );
  }

  async saveKeys(keys: SessionKeys): Promise<void> {
    await this.keyFiles.save(keys);
  }

  /** The most recently used first. It opens no database, so it works beside running chats. */
  list(ids = this.ids()): SessionInfo[] {
    const locate = this.projects.locator();
    const sessions = ids.map((id) => this.describe(id, locate));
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
    return this.projects.chatOf(project);
  }

  async setCurrent(project: Owner, session: string): Promise<void> {
    await this.projects.update(project, () => ({ session }));
  }

  async clearCurrent(project: Owner): Promise<void> {
    await this.projects.update(project, () => ({ session: undefined }));
  }

  /** The projects whose current session it is. */
  projectsOf(id: string): ProjectRecord[] {
    return this.projects.all().filter(({ session }) => session === id);
  }

  /** Opens the project's current session, made if need be. Two first launches at once agree on one. */
  async openCurrent(project: string, visibility: Visibility = "private"): Promise<Session> {
    const current = this.current(project);
    if (current) return this.open(current);
    const session = await this.create(project, {
      visibility,
      side: repositoryAt(project)?.worktree ? true : undefined,
    });
    let isChosen = false;
    try {
      const record = await this.projects.update(project, (held) => ({ session: held.session ?? session.id }));
      isChosen = record.session === session.id;
    } finally {
      if (!isChosen) {
        await session.close();
        await rm(this.directoryOf(session.id), { recursive: true });
        await this.keyFiles.remove(session.id);
      }
    }
    return isChosen ? session : this.openCurrent(project, visibility);
  }

  /** Moves replacement stores into place, in case the process that made one was killed before this last step. */
  finishReplacing(): void {
    const ready = join(this.path, "ready");
    for (const id of existsSync(ready) ? readdirSync(ready) : []) {
      try {
        if (!this.has(id)) renameSync(join(ready, id), this.directoryOf(id));
      } catch (error) {
        if (!this.has(id)) throw error;
      }
    }
  }

  private ids(): string[] {
    return readdirSync(join(this.path, "sessions")).filter((name) => /^[0-9a-f]{64}$/.test(name));
  }

  private describe(session: string, locate: (names: Names) => string | undefined): SessionInfo {
    try {
      const head = readHead(this.directoryOf(session));
      if (!head) return { session, problem: "Its head file is missing; opening the session writes it again." };
      const { latest, listing } = head;
      const { visibility, created, messages } = listing;
      const names = this.namesIn(head, this.keyFiles.forReading(session));
      const { title, parent, side } = names;
      const project = locate(names);
      const damage = knownDamage(this.directoryOf(session));
      const problem = damage && `It is damaged: ${damage}; run \`annal repair\`.`;
      const extent = { events: latest.seq + 1, messages, head: hashOf(latest), overview: asListed(names.overview) };
      return { session, title, project, parent, side, problem, visibility, created, updated: latest.time, ...extent };
    } catch (error) {
      return { session, problem: messageOf(error) };
    }
  }

  namesIn(head: Head | undefined, keys: SessionKeys): Names & { choices?: Choices } {
    const sealer = sealerOf(keys.local ?? keys.reader, this.world);
    // Names that cannot be read only label the listing, and the next event writes them again.
    return quietly(() => openJson<Names>(sealer, Buffer.from(head!.listing.names, "base64"))) ?? {};
  }

  /** The names in a session's head file. Throws if that file is damaged, or the keys are missing. */
  namesOf(id: string): Names {
    return this.namesIn(readHead(this.directoryOf(id)), this.keysOf(id));
  }

  keysOf(id: string): SessionKeys {
    return this.keyFiles.get(id);
  }

  /** Seals what is kept for a session outside its database, with the key of its store. */
  sealerOf(id: string): Sealer {
    const { local, reader } = this.keysOf(id);
    return sealerOf(local ?? reader, this.world);
  }

  /** Seals what only the session's writer may read, in a public session too. */
  writerSealerOf(id: string): Sealer {
    return sealerOf(sha256(`annal writer's cache ${this.keysOf(id).writer}`), this.world);
  }

  directoryOf(id: string): string {
    return join(this.path, "sessions", id);
  }
}
