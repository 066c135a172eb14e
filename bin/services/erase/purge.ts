// Copies a session's database into new files, since LevelDB keeps replaced and deleted records in its old ones.
import { cp, rm } from "node:fs/promises";
import { join } from "node:path";
import {
  AnnalError,
  copyJson,
  readHead,
  type Erasing,
  type Home,
  PURGE_KEY,
  quietly,
  REPLACEMENT_PREFIX,
  type Sealer,
  type Session,
  Store,
  TICKET_PREFIX,
  VALUE_PREFIX,
} from "../../../core/index.ts";
import { newIncomingFolder } from "../store/incoming.ts";
import { replaceFolder } from "../store/replace-folder.ts";
import { sparingFields } from "./target.ts";

/** A plugin's value or a call's result. JSON loses the text, and other bytes that hold it are dropped. */
function cleanValue(key: string, sealed: Buffer, sealer: Sealer, { erase, holds }: Erasing): Buffer | undefined {
  const clear = quietly(() => sealer.open(sealed));
  // A public session's keys are in the clear.
  if (!clear || holds(key)) return undefined;
  const json = clear[0] === 0 ? undefined : quietly((): unknown => JSON.parse(clear.toString()));
  if (json === undefined) return holds(clear) ? undefined : sealed;
  const erased = JSON.stringify(copyJson(json, sparingFields(erase)));
  return erased === JSON.stringify(json) ? sealed : sealer.seal(Buffer.from(erased));
}

/** Closes `session`, and puts a copy in its place. The old files are then in `aside/`. */
export async function purgeStore(
  home: Home,
  session: Session,
  erasing: Erasing,
  report: (done: number) => void,
): Promise<void> {
  const { id, journal } = session;
  const built = newIncomingFolder(home, id);
  try {
    await session.recordHead();
    const copy = await Store.open(join(built, "journal"), true);
    try {
      let events = 0;
      for await (const page of journal.store.entries()) {
        for (const [key, value] of page) {
          if (key === PURGE_KEY || key.startsWith(REPLACEMENT_PREFIX)) continue;
          const isValue = key.startsWith(VALUE_PREFIX) || key.startsWith(TICKET_PREFIX);
          const kept = isValue ? cleanValue(key, value, journal.sealer, erasing) : value;
          // Even a deletion would store the key.
          if (kept) copy.put(key, kept);
          if (key.startsWith("e")) report(events++);
        }
        await copy.synced();
      }
    } finally {
      await Promise.all([copy.close(), session.close()]);
    }
    await replaceFolder(home, id, built, async () => {
      if ((readHead(home.directoryOf(id))?.latest.seq ?? 0) >= journal.length) {
        throw new AnnalError(
          "locked",
          "Another process wrote to the session meanwhile; its next opening finishes the erasure.",
        );
      }
      await cp(join(home.directoryOf(id), "head.json"), join(built, "head.json"));
    });
  } finally {
    await rm(built, { recursive: true, force: true });
  }
}
