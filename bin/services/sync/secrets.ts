// Derives the secrets that a transport gets instead of keys. Each transport gets different ones.
import { hkdfSync, randomBytes } from "node:crypto";
import { existsSync } from "node:fs";
import { join } from "node:path";
import {
  AnnalError,
  type Home,
  readIfIntact,
  readSpareCopy,
  withFileLock,
  writeWithSpareCopy,
} from "../../../core/index.ts";

function derive(key: string, purpose: string): Uint8Array {
  return new Uint8Array(hkdfSync("sha256", Buffer.from(key, "hex"), "", purpose, 32));
}

export function sessionSecret(writer: string, transport: string): Uint8Array {
  return derive(writer, `annal sync ${transport}`);
}

/** Takes the place of the writer key for a child's address at its chat's remotes. */
export function childSeed(writer: string, child: string): string {
  return Buffer.from(derive(writer, `annal child ${child}`)).toString("hex");
}

/** The seed is made on first use, and restored from its spare copy if it is lost. */
async function installationSeed(path: string): Promise<string> {
  const read = (): (string | undefined)[] =>
    [readSpareCopy(path), readIfIntact(path)].map((saved) => {
      const seed = (saved as { seed?: string } | undefined)?.seed;
      return typeof seed === "string" && /^[0-9a-f]{64}$/.test(seed) ? seed : undefined;
    });
  const [copy, saved] = read();
  if (copy && copy === saved) return copy;
  return withFileLock(path, async () => {
    const known = read().find(Boolean);
    if (!known && existsSync(path)) {
      throw new AnnalError("storage", `${path} holds no key; restore it or move it away.`);
    }
    const seed = known ?? randomBytes(32).toString("hex");
    await writeWithSpareCopy(path, { seed });
    return seed;
  });
}

export async function installationSecret(home: Home, transport: string): Promise<Uint8Array> {
  return derive(
    await installationSeed(join(home.path, "keys", "installation.json")),
    `annal installation ${transport}`,
  );
}
