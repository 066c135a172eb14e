// Copies a losing branch so that neither side's erasures are undone, also where only an earlier copy of an event was erased.
import {
  canonical,
  ERASED_MARKS,
  hashOf,
  isStandInFor,
  type JournalEvent,
  keyedOrigin,
  type MessageBody,
  noteReplacement,
  type Replacement,
  type Session,
} from "../../../core/index.ts";
import { isOurs } from "./chain.ts";
import { copyBranch, type CopyOptions } from "./copy-branch.ts";
import { BRANCH_ORIGIN, isWorkEvent } from "./rank.ts";
import type { SeenStandIns } from "./seen-stand-ins.ts";
import type { Branch } from "./unlinked-packs.ts";

/** The text is not kept, so it can be traced only through an original that one of the branches shares with the other. */
export const ERASED_WHILE_APART =
  "Text was erased on one machine while the other went on writing. Annal erases what it can trace, but the other's new " +
  "messages may still have it; give it to `annal erase` again, which shows where it is before it asks.";

const originOf = (event: JournalEvent): string => (event.body as MessageBody).origin ?? BRANCH_ORIGIN + hashOf(event);

/** Whether the session would lose nothing that was said or done if this event of another branch were gone. */
export function isCopied(session: Session, event: JournalEvent): boolean {
  const isShared = (): boolean => isOurs(session, { events: event.seq + 1, head: hashOf(event) });
  return !isWorkEvent(event) || session.hasOrigin(originOf(event)) || isShared();
}

/** The winner's events since the divergence that may be copies: messages by their origin, and others by their type. */
class Copies {
  private readonly byOrigin = new Map<string, number>();
  private readonly byType = new Map<string, { all: number[]; erased: number[] }>();

  private constructor(private readonly winner: Session) {}

  static async since(winner: Session, divergence: number): Promise<Copies> {
    const copies = new Copies(winner);
    for await (const event of winner.journal.scan(divergence, winner.journal.length)) {
      const { type, seq, erased } = event;
      if (type === "message") copies.byOrigin.set(copies.keyOf(event), seq);
      if (type !== "session.renamed" && type !== "child.started" && !type.startsWith("plugin:")) continue;
      const seqs = copies.byType.get(type) ?? { all: [], erased: [] };
      seqs.all.push(seq);
      if (erased) seqs.erased.push(seq);
      copies.byType.set(type, seqs);
    }
    return copies;
  }

  /** A stand-in has the keyed form of its message's origin. */
  private keyOf(message: JournalEvent): string {
    return keyedOrigin(this.winner.journal.keys, originOf(message));
  }

  /** A message's copy, or another event's if one of the two is erased. */
  of(event: JournalEvent): JournalEvent | undefined {
    const { winner } = this;
    const seq = event.type === "message" ? this.byOrigin.get(this.keyOf(event)) : undefined;
    if (seq !== undefined) return winner.event(seq);
    const others = this.byType.get(event.type)?.[event.erased ? "all" : "erased"] ?? [];
    return others
      .map((each) => winner.event(each))
      .find(
        (copy) => (copy.erased && isStandInFor(event, copy.body)) || (event.erased && isStandInFor(copy, event.body)),
      );
  }
}

/** What `event` must lose because `twin`, which is its copy or its source, has lost it. */
async function replacementFor(event: JournalEvent, twin: JournalEvent): Promise<Replacement | undefined> {
  const { blankMessage, isBlank } = await import("../erase/compare.ts");
  let after = twin.body;
  if (event.type === "message") {
    const [body, other] = [event.body, twin.body] as [MessageBody, MessageBody];
    const isWhole = isBlank(other);
    if (body.text === other.text || !(isWhole || ERASED_MARKS.test(other.text))) return undefined;
    after = isWhole ? blankMessage(body) : { ...body, text: other.text };
  }
  const hasLess = canonical(after) === canonical(event.body) || isStandInFor({ ...event, body: after }, event.body);
  return hasLess ? undefined : { before: event, after, everywhere: true };
}

/** Like `copyBranch`. What either side has erased of the branch's events becomes due in `winner`. */
export async function copyWithoutErased(
  lost: Branch,
  winner: Session,
  options: CopyOptions,
  standIns?: SeenStandIns,
): Promise<number> {
  const { faultOfShape } = await import("../../../core/schemas.ts");
  const copies = await Copies.since(winner, lost.divergence);
  const lengthBefore = winner.journal.length;
  const ofBranch: Replacement[] = [];
  /** What to copy in the place of an event. It is nothing if the winner has that with more or less text. */
  const changed = new Map<number, JournalEvent | undefined>();
  for await (const given of lost.events()) {
    if (faultOfShape(given)) continue;
    const least = standIns?.leastOf(given) ?? given;
    const event = faultOfShape(least) ? given : least;
    if (event !== given) {
      changed.set(event.seq, event);
      ofBranch.push({ before: given, after: event.body, everywhere: true });
    }
    const copy = copies.of(event);
    if (!copy) continue;
    if (event.type !== "message") changed.set(event.seq, undefined);
    const [ofCopy, ofEvent] = [await replacementFor(copy, event), await replacementFor(event, copy)];
    if (ofCopy) noteReplacement(winner, ofCopy);
    if (ofEvent) ofBranch.push(ofEvent);
  }

  async function* events(): AsyncGenerator<JournalEvent> {
    for await (const event of lost.events())
      yield* changed.has(event.seq) ? [changed.get(event.seq) ?? []].flat() : [event];
  }
  const copied = await copyBranch({ divergence: lost.divergence, events }, winner, options);
  // A branch that is only read again, and has added nothing, must not make the erasure due each time.
  if (options.fork || winner.journal.length > lengthBefore) for (const each of ofBranch) noteReplacement(winner, each);
  await winner.journal.synced();
  return copied;
}
