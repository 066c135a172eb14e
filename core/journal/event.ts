// Defines an event and its signed bytes. Outside verifiers depend on every byte.
import canonicalize from "canonicalize";
import { sha256 } from "../util/text.ts";

export type Json = string | number | boolean | null | Json[] | { [key: string]: Json };
export type JsonObject = Record<string, Json>;

export const isObject = (value: unknown): value is Record<string, unknown> =>
  typeof value === "object" && value !== null && !Array.isArray(value);

/** Copies a value as JSON would, without serialising it, and applies `change` to each string and key. */
export function copyJson<Value>(value: Value, change = (text: string): string => text): Value {
  function copy(given: unknown): unknown {
    const item = isObject(given) && typeof given.toJSON === "function" ? given.toJSON() : given;
    if (typeof item === "string") return change(item);
    if (Array.isArray(item)) return Array.from(item, (member) => copy(member) ?? null);
    if (!isObject(item)) return Number.isSafeInteger(item) && item !== 0 ? item : copyScalar(item);
    let members: Record<string, unknown> = {};
    for (const key of Object.keys(item)) {
      const member = copy(item[key]);
      // Assigning that name would set the prototype.
      if (member !== undefined && key === "__proto__") members = { ...members, [key]: member };
      else if (member !== undefined) members[change(key)] = member;
    }
    return members;
  }
  return copy(value) as Value;
}

function copyScalar(value: unknown): unknown {
  const json = JSON.stringify(value) as string | undefined;
  return json && JSON.parse(json);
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
