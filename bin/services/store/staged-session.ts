// Builds a session in `incoming/`, and moves it into place only when it is complete.

import { rename, rm } from "node:fs/promises";
import {
  AnnalError,
  areKeysOf,
  batchesOf,
  type Bodies,
  type Choices,
  createKeys,
  HEADER_KEY,
  type Home,
  isCarried,
  Journal,
  type JournalEvent,
  mergeKeys,
  namesOfProject,
  NO_CHOICES,
  type Offered,
  openHeader,
  projectionHash,
  receive,
  Session,
  type SessionKeys,
  shortId,
  UNNAMED_STAND_IN,
  verificationFailure,
  writeHeaderFile,
} from "../../../core/index.ts";
import type { KnownErasures } from "../erase/known-erasures.ts";
import { newIncomingFolder, removeAbandoned } from "./incoming.ts";
import { replaceFolder } from "./replace-folder.ts";

export interface StagingOptions {
  /** The project that `annal list` shows for it. */
  project?: string;
  /** When an existing session is being replaced, its `choices`, which the new one keeps. */
  choices?: Choices;
  /** What this machine knows to be erased. The caller applies it, and the stand-ins that it makes are signed at the end. */
  known?: KnownErasures;
}

/** The head and projection hash that the source claims. */
export interface Expected {
  head?: string;
  projection?: string;
}

/** Declare it with `await using`, which removes whatever was not committed. */
export class StagedSession {
  /** The session as received so far. It is undefined until event 0 has come. */
  session: Session | undefined;
  /** The stand-ins that came without their erasure, which must have followed by the end. */
  private readonly unchecked = new Set<number>();

  private constructor(
    private readonly home: Home,
    private readonly directory: string,
    private readonly keys: SessionKeys,
    private readonly options: StagingOptions,
  ) {}

  /** Without a reader key, a sealed session is stored under a new local one. Keys that the home has are kept. */
  static async begin(home: Home, given: SessionKeys, options: StagingOptions = {}): Promise<StagedSession> {
    if (!/^[0-9a-f]{64}$/.test(given.session) || !areKeysOf(given.session, given)) {
      throw new AnnalError("unverified", "The keys that came with this session are not its own.");
    }
    await removeAbandoned(home);
    const keys = mergeKeys(home.findKeys(given.session), given);
    return new StagedSession(home, newIncomingFolder(home, given.session), keys, options);
  }

  /** Starts a new session with new keys and its event 0, for the caller to append to. */
  static async create(
    home: Home,
    project: string | undefined,
    body: Bodies["session.created"],
  ): Promise<StagedSession> {
    const staged = await StagedSession.begin(home, createKeys(body.visibility, home.world), { project });
    (await staged.prepare(body.visibility)).append("session.created", body);
    return staged;
  }

  /** The seq of the next event. */
  get length(): number {
    return this.session?.journal.length ?? 0;
  }

  /** Verifies and appends events, and returns how many were new. */
  async receive(offered: Offered): Promise<number> {
    if (this.session) return receive(this.session, offered, this.checkLater);
    const batches = batchesOf(offered);
    const { value: first } = await batches.next();
    if (!first) return 0;
    async function* all(): AsyncGenerator {
      yield* first!;
      for await (const batch of batches) yield* batch;
    }
    const created = first.find((value) => !isCarried(value));
    const session = await this.prepare((created as { body?: { visibility?: unknown } } | null)?.body?.visibility);
    session.markForeign(this.options.choices ?? NO_CHOICES);
    try {
      return await receive(session, all(), this.checkLater);
    } finally {
      // The keys were chosen by the visibility in event 0, which has now been refused.
      if (this.length === 0) await this.close();
    }
  }

  /** Throws `unverified` unless what was received ends as expected. */
  check({ head, projection }: Expected = {}): Session {
    const { session, length } = this;
    if (!session) throw verificationFailure(0, "there are no events");
    const { known } = this.options;
    for (const standIn of this.unsigned()) {
      if (!known?.maySign(standIn)) throw verificationFailure(standIn.seq, UNNAMED_STAND_IN);
    }
    if (head !== undefined && head !== session.state.head) {
      throw verificationFailure(length, `the chain ends after event ${length - 1}, and not at the stated head`);
    }
    if (projection !== undefined && projection !== projectionHash(session.state)) {
      throw verificationFailure(length - 1, "the events do not fold to the stated projection hash");
    }
    return session;
  }

  /** Signs the stand-ins that this machine has put in, if no erasure names them. Call `check` first. */
  signOwnStandIns(): void {
    const session = this.session!;
    if (this.unsigned().length === 0) return;
    if (!session.journal.writable) {
      const cause = `Event ${this.unsigned()[0]!.seq} was erased, and this copy is from before that`;
      throw new AnnalError("read-only", `${cause}; get a newer one, or add --fork to keep the rest of it.`);
    }
    session.adopt();
    session.signErasure(this.unsigned());
  }

  /** Closes the session and moves it into the home, which must not have it yet. */
  async commit(expected?: Expected): Promise<void> {
    const { home } = this;
    const keys = await this.finish(expected);
    const id = keys.session;
    if (home.has(id)) throw new AnnalError("locked", `Session ${shortId(id)} arrived here meanwhile; try again.`);
    await home.saveKeys(keys);
    await rename(this.directory, home.directoryOf(id));
  }

  /** Replaces the home's copy, which nobody may have open. Returns the folder that now has the old files. */
  async replace(expected?: Expected): Promise<string> {
    const { home, directory: built } = this;
    const keys = await this.finish(expected);
    return replaceFolder(home, keys.session, built, () => home.saveKeys(keys));
  }

  /** Removes whatever was not committed. It is safe at any time, and receiving can then start again at event 0. */
  async close(): Promise<void> {
    await this.session?.close();
    this.session = undefined;
    this.unchecked.clear();
    await rm(this.directory, { recursive: true, force: true });
  }

  /** A folder that cannot be removed now is left to `removeAbandoned`. */
  [Symbol.asyncDispose](): Promise<void> {
    return this.close().catch(() => {});
  }

  private readonly checkLater = ({ seq }: JournalEvent): void => void this.unchecked.add(seq);

  private unsigned(): JournalEvent[] {
    const { journal } = this.session!;
    const standIns = [...this.unchecked]
      .sort((a, b) => a - b)
      .filter((seq) => seq < journal.length)
      .map((seq) => journal.read(seq));
    return standIns.filter((standIn) => !journal.erasures.signing(standIn));
  }

  private async finish(expected: Expected | undefined): Promise<SessionKeys> {
    const session = this.check(expected);
    const { journal } = session;
    this.signOwnStandIns();
    if (journal.hasErasures) await (await import("../erase/record.ts")).writeRecord(this.home, journal);
    const header = openHeader(journal, journal.store.get(HEADER_KEY));
    await session.close();
    if (journal.failure) throw journal.failure;
    if (header) await writeHeaderFile(this.home.path, journal, header);
    return journal.keys;
  }

  private async prepare(visibility: unknown): Promise<Session> {
    const { world } = this.home;
    const { session, writer, reader, local } = this.keys;
    const needsLocal = visibility !== "public" && reader === undefined && local === undefined;
    const keys = needsLocal ? { ...this.keys, local: world.random(32).toString("hex") } : this.keys;
    const journal = await Journal.create(this.directory, visibility === "public" ? { session, writer } : keys, world);
    this.session = Session.empty(journal, namesOfProject(this.options.project));
    return this.session;
  }
}
