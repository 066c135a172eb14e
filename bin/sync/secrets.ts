// What a transport gets in place of keys. Each is derived one way, and differs from transport to transport.
import { hkdfSync, randomBytes } from "node:crypto";
import { join } from "node:path";
import { AnnalError, codeOf, type Home, readJson, writeJson } from "../../core/index.ts";

function derive(key: string, purpose: string): Uint8Array {
  return new Uint8Array(hkdfSync("sha256", Buffer.from(key, "hex"), "", purpose, 32));
}

export function sessionSecret(writer: string, transport: string): Uint8Array {
  return derive(writer, `annal sync ${transport}`);
}

/** Its seed is made on first use. Two first uses at once agree on one. */
export async function installationSecret(home: Home, transport: string): Promise<Uint8Array> {
  const path = join(home.path, "keys", "installation.json");
  if (readJson(path) === undefined) {
    await writeJson(path, { seed: randomBytes(32).toString("hex") }, { exclusive: true }).catch((error: unknown) => {
      if (codeOf(error) !== "EEXIST") throw error;
    });
  }
  const seed = readJson<{ seed?: string }>(path)?.seed ?? "";
  if (!/^[0-9a-f]{64}$/.test(seed))
    throw new AnnalError("storage", `${path} holds no key; restore it or move it away.`);
  return derive(seed, `annal installation ${transport}`);
}
