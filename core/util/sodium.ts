// Loads libsodium, which seals and signs faster than the libraries that stand in for it.
import { createRequire } from "node:module";
import { quietly } from "./errors.ts";

/** The binding checks no lengths. */
export interface Sodium {
  crypto_secretbox_easy(box: Buffer, clear: Buffer, nonce: Buffer, key: Buffer): number;
  crypto_secretbox_open_easy(clear: Buffer, box: Buffer, nonce: Buffer, key: Buffer): boolean;
  crypto_sign_seed_keypair(publicKey: Buffer, secretKey: Buffer, seed: Buffer): number;
  crypto_sign_detached(signature: Buffer, message: Buffer, secretKey: Buffer): number;
}

let loaded: { sodium: Sodium | undefined } | undefined;

/** Undefined where the build has no binary that this system can load. */
export function loadSodium(): Sodium | undefined {
  return (loaded ??= { sodium: quietly(requireBinary) }).sodium;
}

function requireBinary(): Sodium {
  const isBuilt = !import.meta.url.endsWith(".ts");
  const folder = isBuilt ? "../sodium" : "../../node_modules/sodium-native/prebuilds";
  return createRequire(import.meta.url)(`${folder}/${process.platform}-${process.arch}/sodium-native.node`) as Sodium;
}
