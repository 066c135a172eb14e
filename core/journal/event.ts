// Defines an event and its signed bytes. Outside verifiers depend on every byte.
import canonicalize from "canonicalize";
import { sha256 } from "../util/text.ts";

export interface Envelope {
  v: 1;
  /** The session's Ed25519 public key, hex. */
  session: string;
  seq: number;
  prev: string | null;
  time: string;
  type: string;
  digest: string;
  sig: string;
}

export interface JournalEvent<Body = object> extends Envelope {
  salt: string;
  body: Body;
  /** The salt and body are a stand-in's. An erasure gives their digest, and `digest` is still the original's. */
  erased?: true;
}

/** The RFC 8785 form. Throws on a lone surrogate. */
export function canonical(value: object): string {
  return canonicalize(value)!;
}

export function digestOf(salt: string, canonicalBody: string): string {
  return sha256(salt + canonicalBody);
}

/** The digest of the body that the event has now, which for a stand-in is not the signed one. */
export const digestOfBody = ({ salt, body }: JournalEvent): string => digestOf(salt, canonical(body));

/** What is signed, and what the next event names as `prev`. It covers the body only through the digest. */
export function hashOf(event: Omit<Envelope, "sig">): string {
  const { v, session, seq, prev, time, type, digest } = event;
  return sha256(JSON.stringify(["annal", v, session, seq, prev, time, type, digest]));
}
