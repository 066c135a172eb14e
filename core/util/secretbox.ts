// XSalsa20-Poly1305, as NaCl's secretbox. libsodium and tweetnacl give the same bytes, and libsodium is five times as fast.
import { createRequire } from "node:module";
import type nacl from "tweetnacl";
import { quietly } from "./errors.ts";

export const NONCE_BYTES = 24;
const KEY_BYTES = 32;
const TAG_BYTES = 16;

/** A sealed value is the nonce, the tag and then the ciphertext. */
export interface Secretbox {
  seal(clear: Buffer, nonce: Buffer, key: Buffer): Buffer;
  /** Undefined if the bytes were altered, or sealed with another key. */
  open(sealed: Buffer, key: Buffer): Buffer | undefined;
}

/** The binding checks no lengths. */
interface Sodium {
  crypto_secretbox_easy(box: Buffer, clear: Buffer, nonce: Buffer, key: Buffer): number;
  crypto_secretbox_open_easy(clear: Buffer, box: Buffer, nonce: Buffer, key: Buffer): boolean;
}

const load = createRequire(import.meta.url);

/** Throws where the build has no binary that this system can load. */
export function sodiumBox(): Secretbox {
  const platform = `${process.platform}-${process.arch}`;
  const isBuilt = !import.meta.url.endsWith(".ts");
  const folder = isBuilt ? "../sodium" : "../../node_modules/sodium-native/prebuilds";
  const sodium = load(`${folder}/${platform}/sodium-native.node`) as Sodium;
  return {
    seal(clear, nonce, key) {
      const sealed = Buffer.allocUnsafe(NONCE_BYTES + TAG_BYTES + clear.length);
      const fits = nonce.length === NONCE_BYTES && key.length === KEY_BYTES;
      if (!fits || sodium.crypto_secretbox_easy(sealed.subarray(NONCE_BYTES), clear, nonce, key) !== 0)
        throw new Error("bad key or nonce size");
      sealed.set(nonce);
      return sealed;
    },
    open(sealed, key) {
      if (sealed.length < NONCE_BYTES + TAG_BYTES || key.length !== KEY_BYTES) return undefined;
      const clear = Buffer.allocUnsafe(sealed.length - NONCE_BYTES - TAG_BYTES);
      const [nonce, box] = [sealed.subarray(0, NONCE_BYTES), sealed.subarray(NONCE_BYTES)];
      return sodium.crypto_secretbox_open_easy(clear, box, nonce, key) ? clear : undefined;
    },
  };
}

export function tweetnaclBox(): Secretbox {
  const { secretbox } = load("tweetnacl") as typeof nacl;
  return {
    seal: (clear, nonce, key) => Buffer.concat([nonce, secretbox(clear, nonce, key)]),
    open(sealed, key) {
      if (sealed.length < NONCE_BYTES || key.length !== KEY_BYTES) return undefined;
      const clear = secretbox.open(sealed.subarray(NONCE_BYTES), sealed.subarray(0, NONCE_BYTES), key);
      return clear ? Buffer.from(clear.buffer, clear.byteOffset, clear.length) : undefined;
    },
  };
}

let fastest: Secretbox | undefined;

export const secretbox = (): Secretbox => (fastest ??= quietly(sodiumBox) ?? tweetnaclBox());
