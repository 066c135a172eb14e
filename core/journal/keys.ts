// Creates and merges a session's keys, and signs and verifies with Ed25519.
import { createPublicKey, verify } from "node:crypto";
import { keyPairOf } from "../util/ed25519.ts";
import type { World } from "../util/world.ts";

export const VISIBILITIES = ["private", "shared", "public"] as const;
export type Visibility = (typeof VISIBILITIES)[number];

/** All in hex. Without `writer` a session is read-only; a public one has no `reader`. */
export interface SessionKeys {
  session: string;
  writer?: string;
  reader?: string;
  /** Seals the store of a session that came without its reader key. It never leaves this machine. */
  local?: string;
}

export const publicKeyOf = (writer: string): string => keyPairOf(Buffer.from(writer, "hex")).publicKey.toString("hex");

export function createKeys(visibility: Visibility, world: World): SessionKeys {
  const writer = world.random(32).toString("hex");
  const reader = visibility === "public" ? undefined : world.random(32).toString("hex");
  return { session: publicKeyOf(writer), writer, reader };
}

/** A wrong writer key would sign events that never verify. */
export function areKeysOf(session: string, keys: SessionKeys | undefined): keys is SessionKeys {
  const isWellFormed = (key: string | undefined): boolean => key === undefined || /^[0-9a-f]{64}$/.test(key);
  if (keys?.session !== session || ![keys.reader, keys.writer, keys.local].every(isWellFormed)) return false;
  return keys.writer === undefined || publicKeyOf(keys.writer) === session;
}

/** Adds what `held` lacks, and keeps the key that seals its store. Only a writer can replace a reader key. */
export function mergeKeys(held: SessionKeys | undefined, given: SessionKeys): SessionKeys {
  if (!held) return { session: given.session, writer: given.writer, reader: given.reader };
  const writer = held.writer ?? given.writer;
  const storeKey = held.local ?? held.reader;
  if (storeKey === undefined) return { session: held.session, writer };
  const reader = given.writer && !held.writer ? (given.reader ?? held.reader) : (held.reader ?? given.reader);
  return { session: held.session, writer, reader, local: storeKey === reader ? undefined : storeKey };
}

export function signerOf(writer: string): (hash: string) => string {
  const pair = keyPairOf(Buffer.from(writer, "hex"));
  return (hash) => pair.sign(Buffer.from(hash, "hex")).toString("hex");
}

const FIELD_PRIME = 2n ** 255n - 19n;
const ORDER_8_Y = 0x7a03ac9277fdc74ec6cc392cfa53202a0f67100d760b3cba4fd84d3d706a17c7n;
const SMALL_ORDER_YS = [0n, 1n, FIELD_PRIME - 1n, ORDER_8_Y, FIELD_PRIME - ORDER_8_Y];

/** Anyone can sign for such a key, and node:crypto would accept it. */
function hasSmallOrder(session: string): boolean {
  const encoded = BigInt(`0x${Buffer.from(session, "hex").reverse().toString("hex")}`);
  return SMALL_ORDER_YS.includes(BigInt.asUintN(255, encoded) % FIELD_PRIME);
}

/** It verifies on the thread pool, so many calls at once use every core and leave the screen free. */
export function verifierOf(session: string): (hash: string, signature: string) => Promise<boolean> {
  if (hasSmallOrder(session)) return async () => false;
  const x = Buffer.from(session, "hex").toString("base64url");
  const key = createPublicKey({ format: "jwk", key: { kty: "OKP", crv: "Ed25519", x } });
  return (hash, signature) =>
    new Promise((resolve) => {
      verify(null, Buffer.from(hash, "hex"), key, Buffer.from(signature, "hex"), (error, ok) => resolve(!error && ok));
    });
}
