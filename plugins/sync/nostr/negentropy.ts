// The relay's side of NIP-77 set reconciliation. nostr-tools has only the client's side.
import { nip77 } from "nostr-tools";
import type { NostrEvent } from "./signing.ts";

export type Negentropy = InstanceType<typeof nip77.Negentropy>;

const VERSION = 0x61;
const [SKIP, FINGERPRINT, ID_LIST] = [0, 1, 2];

export function negentropyOf(events: Pick<NostrEvent, "id" | "created_at">[]): Negentropy {
  const storage = new nip77.NegentropyStorageVector();
  for (const { created_at, id } of events) storage.insert(created_at, id);
  storage.seal();
  return new nip77.Negentropy(storage);
}

function varint(value: number): Uint8Array {
  const digits = [value & 127];
  for (let rest = value >>> 7; rest > 0; rest >>>= 7) digits.unshift((rest & 127) | 128);
  return Uint8Array.from(digits);
}

/**
 * Settles every range of the hex `message` in one round: a range that differs is answered with all its ids. The ranges
 * stay the same, so their bounds are copied as they came. Throws on a malformed message.
 */
export function answer({ storage }: Negentropy, message: string): string {
  const input = Buffer.from(message, "hex");
  const output: Uint8Array[] = [Uint8Array.of(VERSION)];
  let at = 1;
  const take = (length: number): Buffer => {
    if (at + length > input.length) throw new Error("the message is cut short");
    return input.subarray(at, (at += length));
  };
  const takeNumber = (): number => {
    for (let value = 0; ;) {
      const byte = take(1)[0]!;
      value = value * 128 + (byte & 127);
      if (byte < 128) return value;
    }
  };

  let timestamp = 0;
  let lower = 0;
  // A message of another protocol version is answered with the version byte alone.
  while (input[0] === VERSION && at < input.length) {
    const start = at;
    const step = takeNumber();
    timestamp = step === 0 ? Infinity : timestamp + step - 1;
    const upper = storage.findLowerBound(lower, storage.size(), { timestamp, id: take(takeNumber()) });
    output.push(input.subarray(start, at));

    const mode = takeNumber();
    if (mode > ID_LIST) throw new Error("a range has an unknown mode");
    if (mode === ID_LIST) take(takeNumber() * 32);
    if (mode === SKIP || (mode === FINGERPRINT && take(16).equals(storage.fingerprint(lower, upper)))) {
      output.push(varint(SKIP));
    } else {
      output.push(varint(ID_LIST), varint(upper - lower), ...storage.items.slice(lower, upper).map(({ id }) => id));
    }
    lower = upper;
  }
  return Buffer.concat(output).toString("hex");
}
