// Defines the signed bytes of a reviewer's verdict. Outside verifiers depend on every byte.
import { isObject } from "../util/json.ts";
import { sha256 } from "../util/text.ts";
import type { JournalEvent } from "./event.ts";
import { publicKeyOf, signerOf, verifierOf } from "./keys.ts";

export interface Review {
  /** The reviewer, as the configuration names it. */
  by: string;
  /** The hash of the event that holds the call. */
  event: string;
  approve: boolean;
  reason: string;
  /** The reviewer's Ed25519 public key, and its signature of the verdict's hash, in hex. Erasing the reason empties `sig`. */
  key: string;
  sig: string;
}

type Unsigned = Omit<Review, "key" | "sig">;

export const REVIEWER_PREFIX = "reviewer:";
export const OTHER_CALL = "its reviewer's verdict is for another call";

function hashOfReview(session: string, { event, by, approve, reason }: Unsigned): string {
  return sha256(JSON.stringify(["annal-review", 1, session, event, by, approve, reason]));
}

export function signReview(session: string, review: Unsigned, seed: string): Review {
  return { ...review, key: publicKeyOf(seed), sig: signerOf(seed)(hashOfReview(session, review)) };
}

function isReview(value: unknown): value is Review {
  if (!isObject(value) || typeof value.approve !== "boolean") return false;
  const { by, event, reason, key, sig } = value;
  if (![by, event, reason, key, sig].every((field) => typeof field === "string")) return false;
  return /^[0-9a-f]{64} (?:[0-9a-f]{128})?$/.test(`${key as string} ${sig as string}`);
}

/** Checks an approval's verdict by itself. ChainVerifier checks that `review.event` is the right call. */
export async function faultOfReview({ session, type, body, erased }: JournalEvent): Promise<string | undefined> {
  if (type !== "approval") return undefined;
  const { by, review } = body as { by?: unknown; review?: unknown };
  const decided = typeof by === "string" && by.startsWith(REVIEWER_PREFIX);
  if (review === undefined && !decided) return undefined;
  if (!isReview(review)) return "its reviewer's verdict is missing or malformed";
  if (review.key === session) return "its reviewer's verdict is signed with the session's own key";
  const isErased = erased && review.sig === "";
  if (!isErased && !(await verifierOf(review.key)(hashOfReview(session, review), review.sig))) {
    return "its reviewer's signature is wrong, so the verdict was changed or forged";
  }
  const agrees = !decided || (review.approve && by === REVIEWER_PREFIX + review.by);
  return agrees ? undefined : "it names a reviewer that did not approve the call";
}
