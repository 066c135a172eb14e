// Signs the bridge's Nostr events, and recognises mentions.
import { finalizeEvent, getEventHash, getPublicKey, type NostrEvent, verifyEvent } from "nostr-tools/pure";
import { byteLength, isObject, quietly } from "annal/plugin";
import type { Draft, Mention } from "./ledger.ts";
import type { ChannelSettings } from "./settings.ts";

export type { NostrEvent };

export const KINDS = { profile: 0, chat: 9, addMember: 9000, members: 39_002 };

/** Buzz's own limits. */
const MAX_CONTENT_BYTES = 65_536;
const MAX_AHEAD_SECONDS = 900;

export const nowInSeconds = (): number => Math.floor(Date.now() / 1000);

export class Identity {
  readonly key: string;

  constructor(private readonly secret: Uint8Array) {
    this.key = getPublicKey(secret);
  }

  sign(kind: number, tags: string[][], content = "", created_at = nowInSeconds()): NostrEvent {
    return finalizeEvent({ kind, tags, content, created_at }, this.secret);
  }

  /** Dates the parts a second apart, since a channel is ordered by time. */
  draft(parts: Pick<Draft, "tags" | "content">[]): Draft[] {
    const now = nowInSeconds();
    return parts.map(({ tags, content }, at) => {
      const fields = { created_at: now + at, tags, content };
      return { id: getEventHash({ ...fields, kind: KINDS.chat, pubkey: this.key }), ...fields };
    });
  }
}

export function isSigned(value: unknown): value is NostrEvent {
  return isObject(value) && quietly(() => verifyEvent(value as NostrEvent)) === true;
}

const valuesOf = ({ tags }: NostrEvent, name: string): string[] =>
  tags.flatMap((tag) => (tag[0] === name ? [tag[1]!] : []));

/** As Buzz reads NIP-10: without a `reply` mark, a message begins a thread. */
function rootOf({ id, tags }: NostrEvent): string {
  const marked = (mark: string): string | undefined =>
    tags.findLast(
      ([name, value = "", , given]) => name === "e" && given === mark && /^[0-9a-f]{64}$/i.test(value),
    )?.[1];
  const parent = marked("reply");
  return parent === undefined ? id : (marked("root") ?? parent);
}

/** The relay is not trusted to have applied the filter. `event` has passed `isSigned`. */
export function mentionIn(
  event: NostrEvent,
  channel: ChannelSettings,
  key: string,
  since: number,
): Mention | undefined {
  const { id, kind, pubkey, content, created_at } = event;
  const channels = valuesOf(event, "h");
  const isHere = kind === KINDS.chat && channels.length === 1 && channels[0] === channel.id;
  const isAsking = pubkey !== key && channel.authors.has(pubkey) && valuesOf(event, "p").includes(key);
  const isFresh = created_at >= since && created_at <= nowInSeconds() + MAX_AHEAD_SECONDS;
  if (!isHere || !isAsking || !isFresh || byteLength(content) > MAX_CONTENT_BYTES) return undefined;
  return { id, author: pubkey, root: rootOf(event), text: content };
}

export function replyTags({ id, root, author }: Mention, channel: string): string[][] {
  const thread = root === id ? [] : [["e", root, "", "root"]];
  return [["h", channel], ...thread, ["e", id, "", "reply"], ["p", author]];
}
