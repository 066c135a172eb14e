// Ways to spoil a sound input.
import type { Chance } from "../faults/chance.ts";

const FRAGMENTS = [
  ['"', "\\", "{", "[", "]}", ",", ":", "\n", "\r\n", "\0", "\\ud800", "\ufeff", "-", "1e999", "9999999999"],
  ["\x1b", "\x1b[", "\x1b]11;", "\x1b[200~", "\x1b[201~", "\x07", "\u202e", "😀", "<", " ", "PK\x03\x04"],
]
  .flat()
  .map((text) => Buffer.from(text));

const nested = (depth: number): unknown => (depth === 0 ? [] : [nested(depth - 1)]);

const ODD_VALUES: unknown[] = [
  [null, true, 0, 1, 2, -1, 0.5, 2 ** 31, 2 ** 53, 1e308],
  ["", " ", "0", "__proto__", "constructor", "\x1b]52;c;eA==\x07", "x".repeat(70_000), "275760-09-14T00:00:00Z"],
  [[], [null], [[]], [-1, 2 ** 40], {}, { toString: null }, { length: 2 ** 31 }, nested(300)],
].flat();

export function spoilBytes(sound: Buffer, chance: Chance): Buffer {
  let bytes = sound;
  for (let count = 1 + chance.below(3); count > 0; count--) {
    const at = chance.below(bytes.length + 1);
    const [before, after] = [bytes.subarray(0, at), bytes.subarray(at)];
    const span = 1 + chance.below(40);
    const fragment = chance.pick(FRAGMENTS);
    const ways = [
      () => [before],
      () => [before, after.subarray(span)],
      () => [before, chance.bytes(1), after.subarray(1)],
      () => [before, Buffer.alloc(4, chance.pick([0, 0xff])), after.subarray(4)],
      () => [before, fragment, after],
      // A long run finds a parser that recurses, or that goes back over what it has read.
      () => [before, Buffer.alloc(200_000, fragment), after],
      () => [before, Buffer.alloc(200_000, after.subarray(0, span).length > 0 ? after.subarray(0, span) : 0), after],
    ];
    bytes = Buffer.concat(chance.pick(ways)());
  }
  return bytes;
}

/** A copy with one member removed, or replaced by an odd value or by another member. */
export function spoilValue<Value extends object>(sound: Value, chance: Chance): Value {
  const copy = structuredClone(sound);
  const places: [holder: any, key: string][] = [];
  const visit = (holder: any) => {
    for (const [key, member] of Object.entries(holder)) {
      places.push([holder, key]);
      if (typeof member === "object" && member !== null) visit(member);
    }
  };
  visit(copy);
  if (places.length === 0) return copy;
  const [[holder, key], [otherHolder, otherKey]] = [chance.pick(places), chance.pick(places)];
  const roll = chance.below(6);
  if (roll === 0) delete holder[key];
  else holder[key] = structuredClone(roll === 1 ? otherHolder[otherKey] : chance.pick(ODD_VALUES));
  return JSON.parse(JSON.stringify(copy));
}

export function spoilJsonLines(text: string, chance: Chance): string {
  const lines = text.trimEnd().split("\n");
  const at = chance.below(lines.length);
  return `${lines.with(at, JSON.stringify(spoilValue([JSON.parse(lines[at]!)], chance)[0])).join("\n")}\n`;
}
