// Stores a session's keys in `keys/ID.json` and a spare copy. Nothing outside `keys/` can decrypt a session.
import { join } from "node:path";
import { areKeysOf, mergeKeys, type SessionKeys } from "../journal/keys.ts";
import { AnnalError } from "../util/errors.ts";
import { readIfIntact, writeJson } from "../util/files.ts";
import { shortId } from "../util/text.ts";
import { readSpareCopy, removeWithSpareCopy, writeSpareCopy } from "./spare-copy.ts";

const areSame = (a: SessionKeys | undefined, b: SessionKeys): boolean =>
  a?.session === b.session && a.writer === b.writer && a.reader === b.reader && a.local === b.local;

export class KeyFiles {
  constructor(private readonly home: string) {}

  /** Undefined if neither file has this session's keys. */
  find(id: string): SessionKeys | undefined {
    const { saved, copy } = this.read(id);
    if (copy && areSame(saved, copy)) return copy;
    if (!areKeysOf(id, saved)) return copy;
    // Only the copy has a checksum. The other file may have gained a key from an Annal that wrote no copies.
    return copy ? mergeKeys(copy, saved) : saved;
  }

  get(id: string): SessionKeys {
    const keys = this.find(id);
    if (keys) return keys;
    const problem = `The keys of session ${shortId(id)} are not in ${this.pathOf(id)}`;
    throw new AnnalError("not-found", `${problem}; import a backup of it, or start afresh with \`annal new\`.`);
  }

  /** The keys without the writer key, which a listing does not need and which takes a millisecond to check. */
  forReading(id: string): SessionKeys {
    const keys = {
      ...(readSpareCopy<SessionKeys>(this.pathOf(id)) ?? (readIfIntact(this.pathOf(id)) as SessionKeys)),
      writer: undefined,
    };
    return areKeysOf(id, keys) ? keys : this.get(id);
  }

  async save(keys: SessionKeys): Promise<void> {
    const path = this.pathOf(keys.session);
    await Promise.all([writeSpareCopy(path, keys), writeJson(path, keys)]);
  }

  /** Whether the file that every version of Annal reads is missing or damaged. */
  isDamaged(keys: SessionKeys): boolean {
    return !areSame(this.read(keys.session).saved, keys);
  }

  /** Writes both files again if either is missing or damaged. Call it once `keys` have opened the session. */
  async restore(keys: SessionKeys): Promise<void> {
    const { saved, copy } = this.read(keys.session);
    // Another process may have added a key meanwhile.
    if (!areSame(saved, keys) || !areSame(copy, keys)) await this.save(this.find(keys.session) ?? keys);
  }

  remove(id: string): Promise<void> {
    return removeWithSpareCopy(this.pathOf(id));
  }

  private read(id: string): { saved?: SessionKeys; copy?: SessionKeys } {
    const copy = readSpareCopy<SessionKeys>(this.pathOf(id));
    return { saved: readIfIntact(this.pathOf(id)) as SessionKeys, copy: copy?.session === id ? copy : undefined };
  }

  private pathOf(id: string): string {
    return join(this.home, "keys", `${id}.json`);
  }
}
