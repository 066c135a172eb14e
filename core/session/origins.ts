// Keys an imported message's origin, a digest over its text, so that only the session's writer can test a guess against it.
import { createHmac } from "node:crypto";
import type { Journal } from "../journal/journal.ts";
import type { SessionKeys } from "../journal/keys.ts";
import type { Sealer } from "../journal/seal.ts";

/** A link is the XOR of this session's key and the one that made the digest. It is empty if they are the same. */
const KEYED = /^keyed:([\w-]{22}|):([\w-]{22})$/;
const LINKS_KEY = "links of origins";
/** Each fork of a fork adds at most one. The limit keeps a stranger's journal from slowing every look-up. */
const MOST_LINKS = 100;

const hmac = (key: Uint8Array, text: string): Buffer => createHmac("sha256", key).update(text).digest().subarray(0, 16);

/** Remembers the last result, since an import asks for the same one several times in a row. */
function rememberingLast<Args extends unknown[], Result>(
  compute: (...args: Args) => Result,
): (...args: Args) => Result {
  let last: { args: Args; result: Result } | undefined;
  return (...args) => {
    if (!last || args.some((each, at) => each !== last!.args[at])) last = { args, result: compute(...args) };
    return last.result;
  };
}

/** The key for origins that belongs to `writer`, XORed with `link`. */
const linked = rememberingLast((writer: string, link: string): Buffer => {
  const mask = Buffer.from(link, "base64url");
  return Buffer.from(hmac(Buffer.from(writer, "hex"), "annal origins").map((byte, at) => byte ^ (mask[at] ?? 0)));
});

const keyedDigestOf = rememberingLast((key: Buffer, origin: string): string => hmac(key, origin).toString("base64url"));

const knownLinks = new WeakMap<Journal, string[]>();

function linksIn(journal: Journal): string[] {
  if (!knownLinks.has(journal)) knownLinks.set(journal, journal.store.get(LINKS_KEY)?.toString().split(",") ?? []);
  return knownLinks.get(journal)!;
}

export const isKeyed = (origin: string): boolean => KEYED.test(origin);

/** Without a writer key it is empty. */
export function keyedOrigin({ writer }: SessionKeys, origin: string, link = ""): string {
  if (isKeyed(origin)) return origin;
  return writer === undefined ? "" : `keyed:${link}:${keyedDigestOf(linked(writer, link), origin)}`;
}

/** The origin for a copy of a message in another session, whose writer can then recognise it too. */
export function copiedOrigin(origin: string, from: SessionKeys, to: SessionKeys): string {
  const [, link, digest] = KEYED.exec(origin) ?? [];
  if (link === undefined || from.writer === undefined || to.writer === undefined) return origin;
  return `keyed:${linked(to.writer, linked(from.writer, link).toString("base64url")).toString("base64url")}:${digest}`;
}

/** The key is hashed with a secret, since an origin is a digest of words that could be guessed. */
export const originKey = rememberingLast((sealer: Sealer, origin: string): string => `h${sealer.blind(origin)}`);

export function indexOrigin(journal: Journal, origin: string, seq: number): void {
  journal.store.put(originKey(journal.sealer, origin), Buffer.from(String(seq)));
  const link = KEYED.exec(origin)?.[1];
  if (link === undefined) return;
  const links = linksIn(journal);
  if (links.includes(link) || links.length >= MOST_LINKS) return;
  links.push(link);
  journal.store.put(LINKS_KEY, Buffer.from(links.join()));
}

export function hasOrigin(journal: Journal, origin: string): boolean {
  const has = (form: string): boolean => journal.store.get(originKey(journal.sealer, form)) !== undefined;
  return has(origin) || linksIn(journal).some((link) => has(keyedOrigin(journal.keys, origin, link)));
}
