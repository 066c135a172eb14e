// Keeps what the user has typed. Each session has a file in `history/`, sealed with the key of its store.
import { existsSync } from "node:fs";
import { rm } from "node:fs/promises";
import { join } from "node:path";
import {
  AnnalError,
  type Erasing,
  type Home,
  messageOf,
  openJson,
  quietly,
  readJson,
  sealJson,
  withFileLock,
  writeJson,
} from "../../core/index.ts";

const MAX_ENTRIES = 1000;
/** Longer messages stay in the journal, and would only slow this file down. */
const MAX_CHARACTERS = 10_000;

interface Entry {
  text: string;
  /** The time orders the entries of different sessions. */
  time: number;
}

type Mask = (text: string) => string;

const folderOf = (home: Home): string => join(home.path, "history");
const fileOf = (home: Home, session: string): string => join(folderOf(home), `${session}.json`);

function readEntries(home: Home, session: string): Entry[] {
  const path = fileOf(home, session);
  const file = readJson<{ sealed: string }>(path);
  if (file === undefined) return [];
  const sealer = home.sealerOf(session);
  const entries = quietly(() => openJson<unknown>(sealer, Buffer.from(file.sealed, "base64")));
  if (Array.isArray(entries)) return entries as Entry[];
  throw new AnnalError("storage", `${path} is damaged; move it away.`);
}

function updateEntries(home: Home, session: string, change: (entries: Entry[]) => Entry[]): Promise<void> {
  const path = fileOf(home, session);
  return withFileLock(path, async () => {
    const entries = change(readEntries(home, session));
    const lastOf = new Map(entries.map((entry) => [entry.text, entry]));
    const kept = entries.filter((entry) => lastOf.get(entry.text) === entry).slice(-MAX_ENTRIES);
    const sealed = sealJson(home.sealerOf(session), kept);
    await writeJson(path, { sealed: sealed.toString("base64") });
  });
}

export class PromptHistory {
  constructor(
    private readonly home: Home,
    private readonly project: string,
    private readonly mask: Mask,
  ) {}

  read(own: string, warn: (text: string) => void): string[] {
    const others = this.home.list().filter(({ project, session }) => project === this.project && session !== own);
    const entries = [...others.map(({ session }) => session), own].flatMap((session) => {
      try {
        return readEntries(this.home, session);
      } catch (error) {
        warn(messageOf(error));
        return [];
      }
    });
    entries.sort((a, b) => a.time - b.time);
    return entries.slice(-MAX_ENTRIES).map(({ text }) => text);
  }

  async add(session: string, text: string): Promise<void> {
    if (text.length > MAX_CHARACTERS) return;
    await updateEntries(this.home, session, (entries) => {
      // The order holds even if the clock was set back.
      const time = Math.max(Date.now(), (entries.at(-1)?.time ?? 0) + 1);
      return [...entries, { text: this.mask(text), time }];
    });
  }
}

/** An entry that is a whole erased message is dropped, however short it is. */
export async function eraseInHistory(home: Home, session: string, { erase, messages }: Erasing): Promise<void> {
  await migrateHistory(home);
  if (!existsSync(fileOf(home, session))) return;
  await updateEntries(home, session, (entries) =>
    entries.flatMap(({ text, time }) =>
      messages.some((message) => message.text === text.trim()) ? [] : { text: erase(text), time },
    ),
  );
}

/** Picks the project's chat, or else its latest session. A sealed session is preferred to a public one. */
function sessionForOldEntries(home: Home, project: string): string | undefined {
  const current = quietly(() => home.current(project));
  const sessions = home.list().filter((info) => info.session === current || info.project === project);
  const ranked = [...sessions.filter(({ session }) => session === current), ...sessions];
  return (ranked.find(({ visibility }) => visibility !== "public") ?? ranked[0])?.session;
}

/**
 * Moves `history.json`, which release 0.1.0 kept in the clear for all projects, into the sealed files. Entries of a
 * project that has no session left are dropped, since a history goes with its chat. What cannot be moved yet stays.
 */
export async function migrateHistory(home: Home, mask: Mask = (text) => text): Promise<void> {
  const path = join(home.path, "history.json");
  if (!existsSync(path)) return;
  await withFileLock(path, async () => {
    const { entries } = readJson<{ entries?: { project: string; text: string }[] } | null>(path) ?? { entries: [] };
    if (!Array.isArray(entries) || !entries.every((entry) => typeof entry?.text === "string"))
      throw new AnnalError("storage", `${path} is not a history that Annal wrote; move it away.`);
    let left = entries;
    let failure: unknown;
    for (const project of new Set(entries.map((entry) => entry.project))) {
      const old = entries.flatMap((entry, time) => (entry.project === project ? { text: mask(entry.text), time } : []));
      try {
        const target = sessionForOldEntries(home, project);
        if (target) await updateEntries(home, target, (newer) => [...old, ...newer]);
        left = left.filter((entry) => entry.project !== project);
      } catch (error) {
        failure = error;
      }
    }
    if (left.length === 0) return rm(path, { force: true });
    await writeJson(path, { entries: left });
    throw new AnnalError("storage", `Part of ${path} is not sealed yet: ${messageOf(failure)}`);
  });
}
