// Chooses the latest talk that a fresh context shows whole: the user's messages, the final replies and the notes.
import QuickLRU from "quick-lru";
import type { LeftOut, MessageBody } from "../session/events.ts";
import type { Session } from "../session/session.ts";
import { byteLength } from "../util/text.ts";
import { isLeftOut } from "../memory/left-out.ts";
import { LINE_BYTES } from "../memory/tree.ts";

/** How far back the search goes, so that a run of long turns or an import does not slow a turn down. */
const MESSAGES_BACK = 1000;
/** About what the tags around a message take. */
const TAG_BYTES = 45;

type Outline = Pick<MessageBody, "kind" | "imported"> & { bytes: number; call?: "model" | "user"; resultOf?: number };

const outlineOf = ({ kind, imported, text, call, result }: MessageBody): Outline => ({
  kind,
  imported,
  bytes: byteLength(text) + TAG_BYTES,
  call: call && (call.byUser ? "user" : "model"),
  resultOf: result?.call,
});

export class RecentTalk {
  private readonly outlines = new QuickLRU<number, Outline>({ maxSize: 2 * MESSAGES_BACK });

  constructor(private readonly session: Session) {
    session.onAppend.add(({ type, body }) => {
      if (type === "message" && !body.imported) this.outlines.set(body.id, outlineOf(body));
    });
  }

  /**
   * The talk before message `end`. The last exchange may take all of `room`, and older talk still gets half of it. An
   * older message that would crowd out the rest is `tooLong`, and is shown by its line.
   */
  before(end: number, room: number, leftOut: LeftOut[]): { whole: number[]; tooLong: number[] } {
    const isShown = (id: number): boolean => !isLeftOut(leftOut, { id, n: 1 });
    const whole: number[] = [];
    const tooLong: number[] = [];
    let left = room;
    const { unanswered, words, answer } = this.session.state.lastTurn ?? {};
    for (const id of [unanswered, words, answer]) {
      if (id === undefined || !isShown(id) || this.outline(id).bytes > left) continue;
      left -= this.outline(id).bytes;
      whole.push(id);
    }
    left = Math.max(left, room / 2);
    for (
      let id = end - 1;
      id >= Math.max(this.session.state.cleared ?? 0, end - MESSAGES_BACK) && !this.outline(id).imported;
      id--
    ) {
      if (whole.includes(id) || !this.isTalk(id, end) || !isShown(id)) continue;
      const { kind, bytes } = this.outline(id);
      const fits = bytes <= room / (kind === "user" ? 2 : 4);
      left -= fits ? bytes : LINE_BYTES;
      if (left < 0) break;
      (fits ? whole : tooLong).push(id);
    }
    return { whole: whole.sort((a, b) => a - b), tooLong };
  }

  /** The result of the user's own call answers it, as a reply does. What the model says between calls is left out. */
  private isTalk(id: number, end: number): boolean {
    const { kind, resultOf } = this.outline(id);
    if (resultOf !== undefined) return this.outline(resultOf).call === "user";
    if (kind === "talk") return id + 1 === end || this.outline(id + 1).call !== "model";
    return kind !== "tool";
  }

  private outline(id: number): Outline {
    if (!this.outlines.has(id)) this.outlines.set(id, outlineOf(this.session.message(id)));
    return this.outlines.get(id)!;
  }
}
