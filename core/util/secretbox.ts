// XSalsa20-Poly1305, as NaCl's secretbox. libsodium and tweetnacl give the same bytes, and libsodium is five times as fast.
import { createRequire } from "node:module";
import type nacl from "tweetnacl";
import { loadSodium, type Sodium } from "./sodium.ts";

export const NONCE_BYTES = 24;
const KEY_BYTES = 32;
const TAG_BYTES = 16;

/** A sealed value is the nonce, the tag and then the ciphertext. */
export interface Secretbox {
  seal(clear: Buffer, nonce: Buffer, key: Buffer): Buffer;
  /** Undefined if the bytes were altered, or sealed with another key. */
  open(sealed: Buffer, key: Buffer): Buffer | undefined;
}

export function sodiumBox(sodium: Sodium): Secretbox {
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
  const { secretbox } = createRequire(import.meta.url)("tweetnacl") as typeof nacl;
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

function chooseBox(): Secretbox {
  const sodium = loadSodium();
  return sodium ? sodiumBox(sodium) : tweetnaclBox();
}

export const secretbox = (): Secretbox => (fastest ??= chooseBox());
