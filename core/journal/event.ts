// The signed bytes. Outside verifiers rely on every one of them.
import canonicalize from "canonicalize";
import { sha256 } from "../text.ts";

export type Json = string | number | boolean | null | Json[] | { [key: string]: Json };
export type JsonObject = Record<string, Json>;

export const isObject = (value: unknown): value is Record<string, unknown> =>
  typeof value === "object" && value !== null && !Array.isArray(value);

/** A copy as it would arrive over a wire. */
export function copyJson<Value>(value: Value, replacer?: (key: string, item: unknown) => unknown): Value {
  return value === undefined ? value : (JSON.parse(JSON.stringify(value, replacer)) as Value);
}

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
}

/** The RFC 8785 form. Throws on a lone surrogate. */
export function canonical(value: object): string {
  return canonicalize(value)!;
}

export function digestOf(salt: string, canonicalBody: string): string {
  return sha256(salt + canonicalBody);
}

/** What is signed, and what the next event names as `prev`. It covers the body only through the digest. */
export function hashOf(event: Omit<Envelope, "sig">): string {
  const { v, session, seq, prev, time, type, digest } = event;
  return sha256(JSON.stringify(["annal", v, session, seq, prev, time, type, digest]));
}
