// The index in the plugin's store: a manifest, and the parts of each segment under `SLOT/PART`. No key comes from the
// text, and the store seals every value. A rebuild uses the same keys again.
import { crc32 } from "node:zlib";
import QuickLRU from "quick-lru";
import { CLOSED, type PluginContext } from "annal/plugin";
import type { Pace } from "./pace.ts";
import { Segment } from "./segment.ts";

const INDEX_VERSION = 2;
const MANIFEST = "manifest";
const CHECKSUM_BYTES = 4;
const BATCH_BYTES = 200_000;
/** A search reads the same part of every segment. In one group those share a table or two, and LevelDB keeps few open. */
const GROUPS = 256;
const TRIED = { firstParts: 4096, parts: 256, moreSlots: 12 };

export type Chat = Pick<PluginContext, "home" | "session" | "signal" | "store" | "messages">;
type Changes = Parameters<Chat["store"]["batch"]>[0];
type Key = Changes[number][0];

export interface Slot {
  from: number;
  to: number;
  parts: number;
  /** The checksum of all its parts. */
  check: number;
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
const checksumOf = (label: string, bytes: Uint8Array, version = INDEX_VERSION): number =>
  crc32(bytes, crc32(`${version} ${label}`));

function withChecksum(label: string, bytes: Uint8Array): Uint8Array {
  const checked = Buffer.concat([Buffer.alloc(CHECKSUM_BYTES), bytes]);
  checked.writeUInt32BE(checksumOf(label, bytes));
  return checked;
}

async function readChecked(
  { store }: Chat,
  key: Key,
  label: string,
  version?: number,
): Promise<Uint8Array | undefined> {
  const value = await store.get<unknown>(key).catch((error: unknown) => {
    if (error === CLOSED) throw error;
  });
  if (!Buffer.isBuffer(value) || value.length < CHECKSUM_BYTES) return undefined;
  const bytes = new Uint8Array(value.buffer, value.byteOffset + CHECKSUM_BYTES, value.length - CHECKSUM_BYTES);
  return value.readUInt32BE() === checksumOf(label, bytes, version) ? bytes : undefined;
}

const nameOf = (slot: number, part: number): string => `${slot}/${part}`;
const keyOf = (slot: number, part: number): Key => [String(part % GROUPS), nameOf(slot, part)];
const labelOf = ({ from, to, check }: Slot, part: number): string => `${from} ${to} ${check} ${part}`;

export const checkOf = (parts: Uint8Array[]): number =>
  parts.reduce((check, part) => (part.length > 0 ? crc32(part, check) : check), 0);

export const sessionKeyOf = ({ home, session }: Chat): string => `${home} ${session}`;

export const endOf = (slots: Slot[]): number => slots.at(-1)?.to ?? 0;

/** Identifies this history, since a repair or a pull may replace it with another. */
function historyIdOf({ messages }: Chat, slots: Slot[]): number {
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

/** The segments that each session's last search read, by their slots' contents. */
const lastRead = new QuickLRU<string, Map<string, Segment>>({ maxSize: 3 });

export function segmentsOf(chat: Chat, slots: Slot[]): Segment[] {
  const [known, segments] = [lastRead.get(sessionKeyOf(chat)), new Map<string, Segment>()];
  for (const [at, slot] of slots.entries()) {
    const part = async (index: number): Promise<Uint8Array> => {
      const bytes = await readChecked(chat, keyOf(at, index), labelOf(slot, index));
      if (!bytes) throw new BadPart(at);
      return bytes;
    };
    const segment = known?.get(labelOf(slot, 0)) ?? new Segment(slot.from, slot.to, part);
    segments.set(labelOf(slot, 0), Object.assign(segment, { part }));
  }
  lastRead.set(sessionKeyOf(chat), segments);
  return [...segments.values()];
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

/** Deletes every part, also those that no manifest names. */
export async function dropIndex(chat: Chat): Promise<void> {
  lastRead.delete(sessionKeyOf(chat));
  await dropFirstVersion(chat, () => undefined);
  await chat.store.delete(MANIFEST);
  await Promise.all(Array.from({ length: GROUPS }, (_, group) => chat.store.clear(String(group))));
}

/**
 * Deletes an index of release 0.1. Its keys had no groups, so they cannot be listed. A fork or a crash may have left
 * parts that its manifest does not name, so keys are tried until well past the last that is found.
 */
export async function dropFirstVersion(chat: Chat, pace: Pace): Promise<void> {
  const exists = (key: string): Promise<boolean> => chat.store.get(key).then(Boolean, () => true);
  const manifest = await readChecked(chat, MANIFEST, MANIFEST, 1);
  if (!manifest && !(await exists(nameOf(0, 0)))) return;
  const named = manifest ? (JSON.parse(new TextDecoder().decode(manifest)) as { slots: Slot[] }).slots : [];
  const found: string[] = [];
  for (let slot = 0, slots = named.length, parts = TRIED.parts; slot < slots + TRIED.moreSlots; slot++) {
    for (let part = 0; part < (slot === 0 ? Math.max(parts, TRIED.firstParts) : parts); part++) {
      await pace();
      if (!(await exists(nameOf(slot, part)))) continue;
      found.push(nameOf(slot, part));
      [slots, parts] = [Math.max(slots, slot + 1), Math.max(parts, 2 * part)];
    }
  }
  await chat.store.batch([MANIFEST, ...found].map((key) => [key, undefined]));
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
