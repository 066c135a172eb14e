// Signs with Ed25519. libsodium and node:crypto give the same bytes, and libsodium is quicker.
import { createPrivateKey, createPublicKey, sign } from "node:crypto";
import { loadSodium, type Sodium } from "./sodium.ts";

const PKCS8_PREFIX = Buffer.from("302e020100300506032b657004220420", "hex");
const BYTES = { seed: 32, publicKey: 32, secretKey: 64, signature: 64 };

export interface KeyPair {
  publicKey: Buffer;
  sign(message: Buffer): Buffer;
}

export function sodiumKeyPair(sodium: Sodium, seed: Buffer): KeyPair {
  const [publicKey, secretKey] = [Buffer.alloc(BYTES.publicKey), Buffer.alloc(BYTES.secretKey)];
  sodium.crypto_sign_seed_keypair(publicKey, secretKey, seed);
  return {
    publicKey,
    sign(message) {
      const signature = Buffer.allocUnsafe(BYTES.signature);
      if (sodium.crypto_sign_detached(signature, message, secretKey) !== 0) throw new Error("signing failed");
      return signature;
    },
  };
}

export function nodeKeyPair(seed: Buffer): KeyPair {
  const key = createPrivateKey({ key: Buffer.concat([PKCS8_PREFIX, seed]), format: "der", type: "pkcs8" });
  const { x } = createPublicKey(key).export({ format: "jwk" });
  return { publicKey: Buffer.from(x!, "base64url"), sign: (message) => sign(null, message, key) };
}

export function keyPairOf(seed: Buffer): KeyPair {
  if (seed.length !== BYTES.seed) throw new Error("bad seed size");
  const sodium = loadSodium();
  return sodium ? sodiumKeyPair(sodium, seed) : nodeKeyPair(seed);
}
