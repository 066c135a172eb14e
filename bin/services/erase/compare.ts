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
  isStandInFor,
  type JournalEvent,
  markFor,
  MESSAGE_ERASED,
  type MessageBody,
  type Replacement,
  toMessage,
} from "../../../core/index.ts";
import { SHORTEST_TEXT } from "./target.ts";
import { CUT } from "./text-eraser.ts";

const ENDS_WITH_CUT = new RegExp(`(?:${CUT.source})$`);
const STARTS_WITH_CUT = new RegExp(`^\\s?(?:${CUT.source})`);
/** Two stand-ins that differ by more characters than this are erased whole. */
const MOST_EDITS = 5000;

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

/** The texts and messages that another device erased. `sessions` are this one and its forks. */
export function learnFrom(replacements: Iterable<Replacement>, sessions: string[]): EraseTarget {
  const texts = new Set<string>();
  const messages: EraseTarget["messages"] = [];
  for (const { before, after } of replacements) {
    const merged = merge(before, after);
    const message = before.type === "message" ? toMessage(before as JournalEvent<MessageBody>) : undefined;
    const { text } = merged as MessageBody;
    if (message && text !== message.text && text === blankMessage(message).text) {
      messages.push({ id: message.id, kind: message.kind, date: message.date, text: message.text, sessions });
      continue;
    }
    const [old, now] = [freeTextOf(before.type, before.body), freeTextOf(before.type, merged)];
    // An erased key may sort elsewhere, so strings are paired only among those that changed.
    const [gone, added] = [without(old, now), without(now, old)];
    if (gone.length !== added.length) continue;
    for (const [at, each] of gone.entries()) for (const erased of textsErasedFrom(each, added[at]!)) texts.add(erased);
  }
  return { texts: [...texts], messages };
}

function without(texts: string[], others: string[]): string[] {
  const known = new Set(others);
  return texts.filter((text) => !known.has(text));
}

/** Keeps what both texts have, with a mark wherever either has more. It is no longer than either. */
function mergeTexts(ours: string, theirs: string): string {
  if (ours === theirs || !ours || !theirs) return ours && theirs;
  const tokensOf = (text: string): string[] =>
    text.split(ERASED_MARKS).flatMap((piece, at) => (at % 2 === 0 ? Array.from(piece) : piece));
  const changes = diffArrays(tokensOf(ours), tokensOf(theirs), { maxEditLength: MOST_EDITS });
  if (!changes) return blank(ours);
  let merged = "";
  /** What each text has since the last part that both have. */
  let gaps = ["", ""];
  for (const { added, removed, value } of [...changes, { added: false, removed: false, value: [] }]) {
    if (added || removed) gaps[added ? 1 : 0] += value.join("");
    else [merged, gaps] = [merged + markIn(gaps) + value.join(""), ["", ""]];
  }
  return byteLength(merged) <= Math.min(byteLength(ours), byteLength(theirs)) ? merged : blank(ours) && blank(theirs);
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
