// NIP-01 signatures. libsecp256k1 as WebAssembly is five times as fast as Schnorr in JavaScript.
import type { NostrEvent } from "nostr-tools/core";
import { initNostrWasm, type Nostr } from "nostr-wasm";

export type { NostrEvent };

export type Draft = Pick<NostrEvent, "kind" | "tags" | "content">;

let secp256k1: Nostr;

/** Wait for this before using a key or a signature. The built program's modules cannot wait as they load. */
export const signingReady: Promise<unknown> = initNostrWasm().then((loaded) => (secp256k1 = loaded));

export const isHex = (value: unknown, length: number): value is string =>
  typeof value === "string" && value.length === length && /^[0-9a-f]+$/.test(value);

export const publicKeyOf = (secret: Uint8Array): string => Buffer.from(secp256k1.getPublicKey(secret)).toString("hex");

/** Signs with the current time, since relays refuse old events. */
export function sign(draft: Draft, secret: Uint8Array): NostrEvent {
  const event = { id: "", pubkey: "", created_at: Math.floor(Date.now() / 1000), ...draft, sig: "" };
  secp256k1.finalizeEvent(event, secret);
  return event;
}

/** Checks the shape only. The library does not, and would overrun its memory on an overlong signature. */
export function isEvent(value: unknown): value is NostrEvent {
  const { id, pubkey, created_at, kind, tags, content, sig } = (value ?? {}) as Record<string, unknown>;
  return (
    isHex(id, 64) &&
    isHex(pubkey, 64) &&
    isHex(sig, 128) &&
    Number.isSafeInteger(created_at) &&
    Number.isSafeInteger(kind) &&
    typeof content === "string" &&
    Array.isArray(tags) &&
    tags.every((tag) => Array.isArray(tag) && tag.every((item) => typeof item === "string"))
  );
}

export function isSigned(event: NostrEvent): boolean {
  try {
    secp256k1.verifyEvent(event);
    return true;
  } catch {
    return false;
  }
}
