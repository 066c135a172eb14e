// Encrypts a session's data with its reader key, and hashes the names in its database keys.
import { createHmac, hkdfSync } from "node:crypto";
import { NONCE_BYTES, secretbox } from "../util/secretbox.ts";
import type { World } from "../util/world.ts";

export interface Sealer {
  seal(clear: Buffer): Buffer;
  /** Throws if the bytes were altered, or sealed with another key. */
  open(sealed: Buffer): Buffer;
  /** A keyed hash of a name, for database keys that must not reveal it. */
  blind(name: string): string;
}

const IN_THE_CLEAR: Sealer = { seal: (bytes) => bytes, open: (bytes) => bytes, blind: (name) => name };

/** The key for hashing names. It is derived one way, so it cannot decrypt anything. */
export function namingKeyOf(reader: string): string {
  return Buffer.from(hkdfSync("sha256", Buffer.from(reader, "hex"), "", "annal names", 32)).toString("hex");
}

export function blinderOf(namingKey: string | undefined): Sealer["blind"] {
  if (namingKey === undefined) return (name) => name;
  const key = Buffer.from(namingKey, "hex");
  return (name) => createHmac("sha256", key).update(name).digest("base64url").slice(0, 22);
}

/** A public session has no reader key, and stays in the clear. */
export function sealerOf(reader: string | undefined, world: World): Sealer {
  if (reader === undefined) return IN_THE_CLEAR;
  const key = Buffer.from(reader, "hex");
  return {
    seal: (clear) => secretbox().seal(clear, world.random(NONCE_BYTES), key),
    open(sealed) {
      const clear = secretbox().open(sealed, key);
      if (!clear) throw new Error("its seal does not open");
      return clear;
    },
    blind: blinderOf(namingKeyOf(reader)),
  };
}

export const sealJson = (sealer: Sealer, value: unknown): Buffer => sealer.seal(Buffer.from(JSON.stringify(value)));

export const openJson = <Value>(sealer: Sealer, sealed: Buffer): Value => JSON.parse(sealer.open(sealed).toString());
