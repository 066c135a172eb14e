// Compares two bodies of one event: to learn what another device erased, and to join two devices' stand-ins.
import { diffArrays } from "diff";
import {
  blank,
  byteLength,
  changeDigests,
  changeFreeText,
  ERASED_MARKS,
  type EraseTarget,
  freeTextOf,
  isErasedFrom,
  isStandInFor,
  type JournalEvent,
  markFor,
  MESSAGE_ERASED,
  type MessageBody,
  type Replacement,
  toMessage,
} from "../../../core/index.ts";
import { BRANCH_ORIGIN } from "../sync/rank.ts";
import { SHORTEST_TEXT } from "./target.ts";
import { CUT } from "./text-eraser.ts";

const ENDS_WITH_CUT = new RegExp(`(?:${CUT.source})$`);
const STARTS_WITH_CUT = new RegExp(`^\\s?(?:${CUT.source})`);
/** Two stand-ins that differ by more words than this are erased whole. */
const MOST_EDITS = 5000;
const WORD = /[\p{L}\p{N}_-]+|./gsu;

/** The stand-in of a message that goes whole. */
export function blankMessage(body: MessageBody): MessageBody {
  const erased = changeFreeText("message", { ...body, call: undefined }, blank);
  return body.call ? { ...erased, call: body.call, text: `${body.call.name} {}` } : erased;
}

/** What each mark of `standIn` took the place of. It is empty if that cannot be told. */
function gapsOf(text: string, pieces: string[]): string[] {
  const gapsAt = (starts: number[]): string[] =>
    starts.slice(1).map((start, at) => text.slice(starts[at]! + pieces[at]!.length, start));
  const lastStart = text.length - pieces.at(-1)!.length;
  const [earliest, latest, even] = [[0], [lastStart], [0]];
  const evenGap = (text.length - pieces.join("").length) / (pieces.length - 1);
  for (let at = 1; at < pieces.length; at++) {
    const isLast = at === pieces.length - 1;
    const back = pieces.at(-1 - at)!;
    earliest.push(isLast ? lastStart : text.indexOf(pieces[at]!, earliest.at(-1)! + pieces[at - 1]!.length + 1));
    latest.push(isLast ? 0 : text.lastIndexOf(back, latest.at(-1)! - back.length - 1));
    even.push(even.at(-1)! + pieces[at - 1]!.length + evenGap);
  }
  const fits = (starts: number[]): boolean =>
    starts.every((start, at) => start >= 0 && text.startsWith(pieces[at]!, start));
  if (fits(earliest) && earliest.join() === latest.reverse().join()) return gapsAt(earliest);
  // Several marks mostly stand for one text.
  return Number.isInteger(evenGap) && fits(even) && new Set(gapsAt(even)).size === 1 ? gapsAt(even) : [];
}

function textsErasedFrom(text: string, standIn: string): string[] {
  const parts = standIn.split(ERASED_MARKS);
  const pieces = parts.filter((_, at) => at % 2 === 0);
  if (text === standIn || pieces.length === 1) return [];
  return gapsOf(text, pieces).filter((gap, at) => {
    // Beside a cut there may be only part of the text, which other words could share.
    const isPart = ENDS_WITH_CUT.test(pieces[at]!.slice(-100)) || STARTS_WITH_CUT.test(pieces[at + 1]!);
    return (
      parts[2 * at + 1] !== MESSAGE_ERASED && !isPart && !ERASED_MARKS.test(gap) && gap.trim().length >= SHORTEST_TEXT
    );
  });
}

/** Whether the message has nothing left of its text. */
export const isBlank = (body: MessageBody): boolean => body.text === blankMessage(body).text;

/** The texts and messages that another device erased. `sessions` are this one and its forks. */
export function learnFrom(replacements: Iterable<Replacement>, sessions: string[]): EraseTarget {
  const texts = new Set<string>();
  const messages: EraseTarget["messages"] = [];
  for (const { before, after } of replacements) {
    const message = before.type === "message" ? toMessage(before as JournalEvent<MessageBody>) : undefined;
    if (!message || isBlank(message) || !isBlank(after as MessageBody)) {
      for (const text of textsGoneFrom(before, merge(before, after))) texts.add(text);
      continue;
    }
    const { id, kind, date, text, origin, result } = message;
    // A result that went with its call was not named, so other messages keep the same words.
    if (messages.some((each) => each.id === result?.call)) continue;
    messages.push({ id, kind, date, text, sessions, copied: origin?.startsWith(BRANCH_ORIGIN) });
  }
  return { texts: [...texts], messages };
}

function textsGoneFrom({ type, body }: JournalEvent, standIn: object): string[] {
  const pairs = pairUp(freeTextOf(type, body), freeTextOf(type, standIn));
  const found = pairs.flatMap(([text, left]) => textsErasedFrom(text, left));
  const [{ call, text }, left] = [body, standIn] as [MessageBody, MessageBody];
  // A call's arguments are no longer JSON once a number among them is erased.
  return found.length === 0 && type === "message" && call ? textsErasedFrom(text, left.text) : found;
}

/** Pairs the strings of a stand-in with those that they were made from. */
function pairUp(old: string[], now: string[]): [string, string][] {
  const isInOrder = old.length === now.length && now.every((left, at) => isErasedFrom(old[at]!, left));
  if (isInOrder) return now.map((left, at) => [old[at]!, left]);
  // An erased key may sort elsewhere. A string then counts only if it can have come from just one other.
  const gone = [...new Set(without(old, now))];
  return [...new Set(now)].flatMap((left) => {
    const sources = ERASED_MARKS.test(left) ? gone.filter((text) => isErasedFrom(text, left)) : [];
    return sources.length === 1 ? [[sources[0]!, left]] : [];
  });
}

function without(texts: string[], others: string[]): string[] {
  const known = new Set(others);
  return texts.filter((text) => !known.has(text));
}

/** The marks of a text, and between them what `pattern` matches. */
const tokensOf = (text: string, pattern: RegExp): string[] =>
  text.split(ERASED_MARKS).flatMap((piece, at) => (at % 2 === 0 ? (piece.match(pattern) ?? []) : piece));

/** A stretch in which two stand-ins differ, and what both have after it. */
interface Difference {
  gaps: [string, string];
  shared: string;
}

/** Two stand-ins of one text differ only where one has a mark. Any other difference is part of the one before it. */
function differencesOf(ours: string, theirs: string): Difference[] | undefined {
  const changes = diffArrays(tokensOf(ours, WORD), tokensOf(theirs, WORD), { maxEditLength: MOST_EDITS });
  if (!changes) return undefined;
  const found: Difference[] = [{ gaps: ["", ""], shared: "" }];
  for (const { added, removed, value } of changes) {
    if ((added || removed) && found.at(-1)!.shared) found.push({ gaps: ["", ""], shared: "" });
    if (added || removed) found.at(-1)!.gaps[added ? 1 : 0] += value.join("");
    else found.at(-1)!.shared += value.join("");
  }
  const joined = [found.shift()!];
  for (const next of found) {
    const last = joined.at(-1)!;
    if (next.gaps.some((gap) => ERASED_MARKS.test(gap))) joined.push(next);
    else {
      last.gaps = [last.gaps[0] + last.shared + next.gaps[0], last.gaps[1] + last.shared + next.gaps[1]];
      last.shared = next.shared;
    }
  }
  return joined;
}

/** A mark for the part in which the gaps differ, between the characters that they begin and end with. */
function mergeGaps(gaps: string[]): string {
  const [one, other] = gaps.map((gap) => tokensOf(gap, /./gsu)) as [string[], string[]];
  const most = Math.min(one.length, other.length) - 1;
  let [start, end] = [0, 0];
  while (start < most && one[start] === other[start]) start += 1;
  while (start + end < most && one.at(-1 - end) === other.at(-1 - end)) end += 1;
  const mark = markIn([one, other].map((tokens) => tokens.slice(start, tokens.length - end).join("")));
  return one.slice(0, start).join("") + mark + one.slice(one.length - end).join("");
}

/** Keeps what both texts have, with a mark wherever either has more. It is no longer than either. */
function mergeTexts(ours: string, theirs: string): string {
  if (ours === theirs || !ours || !theirs) return ours && theirs;
  const merged = differencesOf(ours, theirs)
    ?.map(({ gaps, shared }) => mergeGaps(gaps) + shared)
    .join("");
  const fits = merged !== undefined && byteLength(merged) <= Math.min(byteLength(ours), byteLength(theirs));
  return fits ? merged : blank(ours) && blank(theirs);
}

/** The shorter gap decides, so that neither text grows. */
function markIn(gaps: string[]): string {
  const [shorter, longer] = gaps.toSorted((a, b) => byteLength(a) - byteLength(b));
  return longer ? (shorter === MESSAGE_ERASED ? shorter : markFor(shorter!)) : "";
}

/** A body that lacks whatever the event's own or `theirs` lacks. */
export function merge(ours: JournalEvent, theirs: object): object {
  const { type, body } = ours;
  if (isStandInFor(ours, theirs)) return theirs;
  if (isStandInFor({ ...ours, body: theirs }, body)) return body;
  const texts = freeTextOf(type, theirs);
  const arePaired = texts.length === freeTextOf(type, body).length;
  const merged = changeFreeText(type, body, (text) => (arePaired ? mergeTexts(text, texts.shift()!) : blank(text)));
  return changeDigests(type, merged, () => "");
}
