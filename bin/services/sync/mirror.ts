// Keeps the mirror: a copy of each session's packs outside its database, in the folder transport's format.
import { existsSync } from "node:fs";
import { mkdir, readdir, rename, rm } from "node:fs/promises";
import { join } from "node:path";
import pLimit from "p-limit";
import {
  type Home,
  type Host,
  isInTheClear,
  messageOf,
  type Pack,
  packsOf,
  type Session,
} from "../../../core/index.ts";
import { listBuckets, listFrom, listPacks, writePack } from "../../../plugins/lib/pack-files.ts";
import { newAsideFolder } from "../store/aside.ts";
import { isOurs } from "./chain.ts";

/** A command that wrote nothing spends no longer than this on a mirror that is behind. */
const READ_ONLY_COMMAND_MS = 1000;

/** Large enough for the mirror to keep up with an import, whose events it then takes from memory. */
const PACK_BYTES = 4_000_000;
/** Each turn has a pack, and writing one is mostly waiting for the disk. */
const REWRITES_AT_ONCE = 8;

export const mirrorOf = (home: Home, session: string): string => join(home.path, "mirror", session);

/** The files are the only record, so a mirror that was removed is written again. */
async function mirroredLength(folder: string, session: Session): Promise<number> {
  for (const bucket of (await listBuckets(folder, 0)).reverse()) {
    const extents = (await listPacks(folder, bucket)).map(({ first, count, head }) => ({
      events: first + count,
      head,
    }));
    const last = extents.findLast((extent) => isOurs(session, extent));
    if (last) return last.events;
  }
  return 0;
}

/** Copies what the mirror lacks, in order, so that stopping at any point leaves no gap. */
export async function updateMirror(home: Home, session: Session, shouldStop = (): boolean => false): Promise<void> {
  const folder = mirrorOf(home, session.id);
  if (session.journal.hasErasures) await (await import("../erase/record.ts")).updateRecord(home, session.journal);
  const from = await mirroredLength(folder, session);
  if (from === 0) await mkdir(folder, { recursive: true, mode: 0o700 });
  for await (const pack of packsOf(session.journal, { from, maxBytes: PACK_BYTES })) {
    await writePack(folder, pack, 0o700);
    if (shouldStop()) return;
  }
}

/** Mirrors a session that was built without a host. A failure is only a warning. */
export async function mirrorClosed(home: Home, id: string, warn: (text: string) => void): Promise<void> {
  try {
    const session = await home.open(id);
    await updateMirror(home, session).finally(() => session.close());
  } catch (error) {
    warn(
      `The mirror of session ${id.slice(0, 8)} cannot be written (${messageOf(error)}); its next opening tries again.`,
    );
  }
}

/**
 * Moves a rebuilt session's old mirror into `aside`, or into a new such folder, and returns that folder. The old mirror
 * may be damaged or under a lost key, but may also hold events that the new chain lacks.
 */
export async function setMirrorAside(home: Home, id: string, aside: string | undefined): Promise<string | undefined> {
  if (!existsSync(mirrorOf(home, id))) return aside;
  const folder = aside ?? newAsideFolder(home, id);
  await mkdir(folder, { recursive: true, mode: 0o700 });
  await rename(mirrorOf(home, id), join(folder, "mirror"));
  return folder;
}

/** Mirrors pulled packs unchanged, which saves packing their events again. */
export class PullMirror {
  /** This never rejects. `updateMirror` later writes what was missed, and reports any failure. */
  written: Promise<void> = Promise.resolve();
  private length: number | undefined;

  constructor(
    private readonly home: Home,
    private readonly session: Session,
  ) {}

  /** Every event in `packs` must be verified and stored. This waits only for the previous write. */
  async add(packs: Pack[]): Promise<void> {
    await this.written;
    // A pack from a remote may still hold what has been erased.
    if (this.session.journal.hasErasures) return;
    this.written = this.write(packs).catch(() => {});
  }

  private async write(packs: Pack[]): Promise<void> {
    const folder = mirrorOf(this.home, this.session.id);
    this.length ??= await mirroredLength(folder, this.session);
    if (this.length === 0) await mkdir(folder, { recursive: true, mode: 0o700 });
    for (const pack of packs) {
      const wouldExpose = isInTheClear(pack.bytes) && this.session.state.visibility !== "public";
      if (pack.first > this.length || wouldExpose) return;
      await writePack(folder, pack, 0o700);
      this.length = Math.max(this.length, pack.first + pack.count);
    }
  }
}

/** Removes the packs of a branch that lost, so that a repair cannot bring it back. */
export async function dropFromMirror(home: Home, session: string, from: number): Promise<void> {
  for await (const { path } of listFrom(mirrorOf(home, session), from)) await rm(path, { force: true });
}

/** Writes again each pack that holds an erased event or an erasure, and removes every file that is no pack of this chain. */
export async function eraseInMirror(home: Home, session: Session, report: (done: number) => void): Promise<void> {
  const folder = mirrorOf(home, session.id);
  const { erasures } = session.journal;
  const changed = new Set([...erasures.seqs(), ...erasures.all().map(({ seq }) => seq)]);
  const kept = new Set<string>();
  async function keepOrRewrite({
    first,
    count,
    head,
    path,
  }: Awaited<ReturnType<typeof listPacks>>[number]): Promise<void> {
    const until = first + count;
    report(first);
    if (!isOurs(session, { events: until, head })) return;
    if (!Array.from({ length: count }, (_, at) => first + at).some((seq) => changed.has(seq)))
      return void kept.add(path);
    for await (const pack of packsOf(session.journal, { from: first, until, maxBytes: 2 * PACK_BYTES }))
      kept.add(await writePack(folder, pack, 0o700));
  }
  const limit = pLimit(REWRITES_AT_ONCE);
  for (const bucket of await listBuckets(folder, 0)) {
    const rewrites = (await listPacks(folder, bucket)).map((file) => limit(() => keepOrRewrite(file)));
    // None may still be writing when a failure is thrown.
    await Promise.allSettled(rewrites);
    await Promise.all(rewrites);
  }
  const entries = existsSync(folder) ? await readdir(folder, { recursive: true, withFileTypes: true }) : [];
  for (const path of entries.flatMap((entry) => (entry.isFile() ? join(entry.parentPath, entry.name) : []))) {
    if (!kept.has(path)) await rm(path, { force: true });
  }
}

/** Updates the mirror after each turn and import. Returns the final update, to run before the store closes. */
export function keepMirror(host: Host, session: Session): () => Promise<void> {
  const { home } = host;
  const lengthAtOpening = session.journal.length;
  let lastUpdate = Promise.resolve();
  let due = false;
  let reported = false;

  function update(tell: (text: string) => void, shouldStop?: () => boolean): Promise<void> {
    lastUpdate = lastUpdate.then(async () => {
      due = false;
      try {
        if (!session.journal.failure) await updateMirror(home, session, shouldStop);
      } catch (error) {
        // A journal that fails reports that itself.
        if (reported || session.journal.failure) return;
        reported = true;
        const risk = "so `annal repair` would lack the latest turns; free some space or mend its permissions";
        tell(`The mirror in ${mirrorOf(home, session.id)} cannot be written (${messageOf(error)}), ${risk}.`);
      }
    });
    return lastUpdate;
  }

  session.onDurable.add(({ type, body }, received) => {
    // An update that is queued behind the closing one would find the session closed.
    if (due || received || host.closing || host.swapping) return;
    if (type !== "turn.ended" && !(type === "message" && body.imported)) return;
    due = true;
    void update((text) => host.live.notice("warning", text));
  });
  return () => {
    const deadline = session.journal.length === lengthAtOpening ? performance.now() + READ_ONLY_COMMAND_MS : Infinity;
    return update(host.tell, () => performance.now() > deadline);
  };
}
