// The index in the plugin's store: a manifest, and the parts of each segment under `SLOT/PART`. No key comes from the
// text, and the store seals every value. A rebuild uses the same keys again, so a crash leaves nothing to collect.
import { crc32 } from "node:zlib";
import { CLOSED, type PluginContext } from "annal/plugin";
import type { Pace } from "./pace.ts";
import { Segment } from "./segment.ts";

const INDEX_VERSION = 1;
const MANIFEST = "manifest";
const CHECKSUM_BYTES = 4;
const BATCH_BYTES = 200_000;

export type Chat = Pick<PluginContext, "home" | "session" | "signal" | "store" | "messages">;
type Changes = Parameters<Chat["store"]["batch"]>[0];

export interface Slot {
  from: number;
  to: number;
  parts: number;
  /** It is never built again into a larger one. */
  full: boolean;
}

/** A part is missing or is not what the manifest names: it is damaged, or was replaced while it was being read. */
export class BadPart extends Error {
  constructor(readonly slot: number) {
    super("The recall index cannot be kept; check the disk, and run `annal verify`.");
  }
}

/** A public session's store is not sealed, so nothing else would notice a changed byte. */
const checksumOf = (label: string, bytes: Uint8Array): number => crc32(bytes, crc32(`${INDEX_VERSION} ${label}`));

function withChecksum(label: string, bytes: Uint8Array): Uint8Array {
  const checked = Buffer.concat([Buffer.alloc(CHECKSUM_BYTES), bytes]);
  checked.writeUInt32BE(checksumOf(label, bytes));
  return checked;
}

async function readChecked({ store }: Chat, key: string, label: string): Promise<Uint8Array | undefined> {
  const value = await store.get<unknown>(key).catch((error: unknown) => {
    if (error === CLOSED) throw error;
  });
  if (!Buffer.isBuffer(value) || value.length < CHECKSUM_BYTES) return undefined;
  const bytes = new Uint8Array(value.buffer, value.byteOffset + CHECKSUM_BYTES, value.length - CHECKSUM_BYTES);
  return value.readUInt32BE() === checksumOf(label, bytes) ? bytes : undefined;
}

const keyOf = (slot: number, part: number): string => `${slot}/${part}`;
const labelOf = ({ from, to }: Slot, part: number): string => `${from} ${to} ${part}`;

export const endOf = (slots: Slot[]): number => slots.at(-1)?.to ?? 0;

/** Identifies this history, since a repair or a pull may replace it with another. */
export function historyIdOf({ messages }: Chat, slots: Slot[]): number {
  if (slots.length === 0) return 0;
  const { seq, date, text } = messages.get(endOf(slots) - 1);
  return crc32(`${seq} ${date} ${text}`);
}

function manifestOf(chat: Chat, slots: Slot[]): Changes[number] {
  return [MANIFEST, withChecksum(MANIFEST, Buffer.from(JSON.stringify({ slots, mark: historyIdOf(chat, slots) })))];
}

/** Returns no slots if the manifest is missing, damaged, of another version or of another history. */
export async function readSlots(chat: Chat): Promise<Slot[]> {
  const bytes = await readChecked(chat, MANIFEST, MANIFEST);
  if (!bytes) return [];
  const { slots, mark } = JSON.parse(new TextDecoder().decode(bytes)) as { slots: Slot[]; mark: number };
  return endOf(slots) <= chat.messages.count() && mark === historyIdOf(chat, slots) ? slots : [];
}

export function segmentsOf(chat: Chat, slots: Slot[]): Segment[] {
  return slots.map((slot, at) => {
    return new Segment(slot.from, slot.to, async (part) => {
      const bytes = await readChecked(chat, keyOf(at, part), labelOf(slot, part));
      if (!bytes) throw new BadPart(at);
      return bytes;
    });
  });
}

/** Keeps the first `count` slots. */
export async function truncate(chat: Chat, slots: Slot[], count: number): Promise<void> {
  const keys = slots.flatMap(({ parts }, at) =>
    at < count ? [] : Array.from({ length: parts }, (_, part) => keyOf(at, part)),
  );
  await chat.store.batch([
    manifestOf(chat, slots.slice(0, count)),
    ...keys.map((key): Changes[number] => [key, undefined]),
  ]);
}

/** The manifest goes in the last batch, so after a crash the index is only behind. */
export async function append(chat: Chat, slots: Slot[], slot: Slot, parts: Uint8Array[], pace: Pace): Promise<void> {
  let changes: Changes = [];
  let bytes = 0;
  for (const [index, part] of parts.entries()) {
    changes.push([keyOf(slots.length, index), withChecksum(labelOf(slot, index), part)]);
    if ((bytes += part.length) < BATCH_BYTES) continue;
    await chat.store.batch(changes);
    await pace();
    changes = [];
    bytes = 0;
  }
  await chat.store.batch([...changes, manifestOf(chat, [...slots, slot])]);
}
