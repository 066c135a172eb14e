// Merges two halves into one line, by dividing its bytes among their items.
import { byteLength } from "annal/plugin";
import { clip, DECISION, excerpt, flatten } from "./excerpt.ts";
import { BULLET, CUT, isAnswer, type Item, tagOf } from "./item.ts";

/** In the order of their claim. Calls get only what the rest leave. */
const RANKS = ["words", "decision", "finding", "calls"] as const;
type Rank = (typeof RANKS)[number];

/** An item's least size in bytes, with bullet and tag. Fewer items are kept rather than shorter ones. */
const SMALLEST_ITEM = 72;
/** The share that an oversubscribed rank leaves to lower ranks, so that a line is not only questions. */
const SHARE_LEFT_BELOW = 0.25;
const MORE = `${CUT}more`;

interface Candidate extends Item {
  half: number;
  rank: Rank;
  /** The bytes of its bullet and tag. */
  overhead: number;
  /** Its full size in bytes, with bullet and tag. */
  size: number;
}

const frameOf = (item: Item): string => `${item.era ? `[${item.era}] ` : ""}${BULLET} ${tagOf(item)}`;
const sum = (sizes: number[]): number => sizes.reduce((total, size) => total + size, 0);
const sizeOf = (candidates: Candidate[]): number => sum(candidates.map(({ size }) => size));

/** Items keep their order. A line that leaves any out ends by saying so. */
export function merge(left: Item[], right: Item[], limit: number): string {
  const candidates = candidatesOf([left, right]);
  const ending = `${BULLET} ${MORE}`;
  const shortened = new Map<Candidate, string>();
  let room = limit - byteLength(ending);
  for (const [at, rank] of RANKS.entries()) {
    const ofRank = candidates.filter((candidate) => candidate.rank === rank);
    if (ofRank.length === 0) continue;
    const ranksBelow = RANKS.slice(at + 1, -1);
    const below = candidates.filter((candidate) => ranksBelow.includes(candidate.rank));
    const share = shareOf(room, sizeOf(ofRank), sizeOf(below));
    for (const [candidate, text] of fill(choose(ofRank, share), share)) {
      shortened.set(candidate, text);
      room -= candidate.overhead + byteLength(text);
    }
  }
  const items = candidates.filter((each) => shortened.has(each)).map((each) => frameOf(each) + shortened.get(each));
  const isWhole = items.length > 0 && items.length === left.length + right.length;
  return clip([...items, ...(isWhole ? [] : [ending])].join(" "), limit);
}

/** Ranks the items. Of identical ones, only the last is kept. */
function candidatesOf(halves: Item[][]): Candidate[] {
  const byText = new Map<string, Candidate>();
  for (const [half, items] of halves.entries()) {
    for (const item of items) {
      const flat = flatten(item.text);
      if (!flat || (!item.kind && flat === MORE)) continue;
      const rank = rankOf(item);
      const frame = frameOf(item);
      const overhead = byteLength(frame) + 1;
      const size = overhead + byteLength(flat);
      const key = frame + flat;
      byText.delete(key);
      byText.set(key, { kind: item.kind, text: item.text, era: item.era, half, rank, overhead, size });
    }
  }
  return [...byText.values()];
}

function rankOf(item: Item): Rank {
  if (item.kind === "user" || isAnswer(item)) return "words";
  if (item.kind === "calls" || item.kind === "tool" || item.kind === "echo") return "calls";
  return DECISION.test(item.text) ? "decision" : "finding";
}

function shareOf(room: number, wanted: number, wantedBelow: number): number {
  if (wanted <= room) return wanted;
  const leftBelow = Math.min(wantedBelow, Math.max(SMALLEST_ITEM, Math.floor(room * SHARE_LEFT_BELOW)));
  return room - leftBelow >= SMALLEST_ITEM ? room - leftBelow : room;
}

/** Chooses as many items as fit at their least size, taking equally from both halves. */
function choose(candidates: Candidate[], room: number): Candidate[] {
  const left = candidates.filter(({ half }) => half === 0);
  const right = candidates.filter(({ half }) => half === 1);
  for (let slots = candidates.length; slots > 0; slots--) {
    const leftSlots = Math.min(left.length, Math.max(Math.ceil(slots / 2), slots - right.length));
    const chosen = [...spread(left, leftSlots), ...spread(right, slots - leftSlots)];
    // One item may take less, or the last bytes would go to calls, which are smaller.
    if (sum(chosen.map(leastOf)) <= room || (slots === 1 && room >= SMALLEST_ITEM / 2)) return chosen;
  }
  return [];
}

const leastOf = ({ size }: Candidate): number => Math.min(size, SMALLEST_ITEM);

/** Picks one item from each of `count` equal runs: the first that is more than a "yes" or "go on". */
function spread(candidates: Candidate[], count: number): Candidate[] {
  const boundary = (run: number): number => Math.round((run * candidates.length) / count);
  const substance = ({ size }: Candidate): number => Math.min(size, SMALLEST_ITEM / 2);
  return Array.from({ length: count }, (_, run) =>
    candidates
      .slice(boundary(run), boundary(run + 1))
      .reduce((best, next) => (substance(next) > substance(best) ? next : best)),
  );
}

/** Short items stay whole, and the long ones share the rest equally. */
function fill(chosen: Candidate[], room: number): Map<Candidate, string> {
  const texts = new Map<Candidate, string>();
  for (const candidate of chosen.toSorted((a, b) => a.size - b.size)) {
    const bytes = Math.min(candidate.size, Math.floor(room / (chosen.length - texts.size)));
    const text = excerpt(candidate.text, bytes - candidate.overhead);
    texts.set(candidate, text);
    room -= candidate.overhead + byteLength(text);
  }
  return texts;
}
