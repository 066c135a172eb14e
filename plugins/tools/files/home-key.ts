// Seals copies of the user's files with a key of the home's, since a public session has no key of its own.
import { createCipheriv, createDecipheriv, randomBytes } from "node:crypto";
import { join } from "node:path";
import { codeOf, quietly, readJson, writeJson } from "annal/plugin";

const CIPHER = "aes-256-gcm";
const [NONCE_BYTES, TAG_BYTES] = [12, 16];
/** What sealing adds. */
export const SEAL_BYTES = NONCE_BYTES + TAG_BYTES;

export async function homeKeyOf(home: string): Promise<Buffer> {
  const path = join(home, "keys", "snapshots.json");
  const read = (): Buffer => Buffer.from(readJson<{ key: string }>(path)!.key, "hex");
  if (quietly(read)?.length === 32) return read();
  // A damaged key is replaced, since nothing can mend it. Of two first writers, one wins.
  const exclusive = quietly(() => readJson(path) === undefined) === true;
  await writeJson(path, { key: randomBytes(32).toString("hex") }, { exclusive }).catch((error: unknown) => {
    if (codeOf(error) !== "EEXIST") throw error;
  });
  return read();
}

export function seal(key: Buffer, clear: Buffer): Buffer {
  const nonce = randomBytes(NONCE_BYTES);
  const cipher = createCipheriv(CIPHER, key, nonce);
  return Buffer.concat([nonce, cipher.update(clear), cipher.final(), cipher.getAuthTag()]);
}

export function unseal(key: Buffer, sealed: Buffer): Buffer {
  const decipher = createDecipheriv(CIPHER, key, sealed.subarray(0, NONCE_BYTES), { authTagLength: TAG_BYTES });
  decipher.setAuthTag(sealed.subarray(-TAG_BYTES));
  return Buffer.concat([decipher.update(sealed.subarray(NONCE_BYTES, -TAG_BYTES)), decipher.final()]);
}
