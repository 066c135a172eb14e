// Makes the copy of this chat's view that a side session borrows.
import { newestWithin } from "../agent/borrowing.ts";
import type { Runtime } from "../agent/runtime.ts";
import { isLeftOut, linesWithout } from "../memory/left-out.ts";
import { ViewCopy } from "../memory/live-view.ts";
import { LINE_BYTES, sourceOf } from "../memory/tree.ts";
import { endOf } from "../memory/view.ts";
import type { BorrowedLine } from "../session/events.ts";
import type { Session } from "../session/session.ts";
import { byteLength, clipMiddle } from "../util/text.ts";
import { isKeptFrom } from "./main-chat-access.ts";

/** The share of the room that messages past the view's end may take. The view's own lines then still fit. */
const UNCOVERED_SHARE = 0.2;
const VIEW_SHARE = 0.6;

/** The smaller copies, by size. Each only grows between its merges, so the provider's cache serves it. */
const copies = new WeakMap<Session, Map<number, ViewCopy>>();

/** The newest messages past the view's end. `annal run` leaves their summaries unwritten, so they are cut instead. */
function uncovered({ session, tree }: Runtime, from: number, room: number): BorrowedLine[] {
  const { leftOut, state } = session;
  const lines: BorrowedLine[] = [];
  for (let id = state.messages - 1, left = room; id >= from && left > 0; id--) {
    if (isLeftOut(leftOut, { id, n: 1 })) continue;
    const message = session.message(id);
    const text =
      tree.line({ id, n: 1 })?.text ?? tree.shorten(message) ?? clipMiddle(sourceOf(message), 2 * LINE_BYTES);
    lines.unshift({ id, n: 1, text, date: message.imported ? undefined : message.date });
    left -= byteLength(text);
  }
  return lines;
}

/** The lines take up to `bytes`. There are none to be had if the chat is kept from that model. */
export async function lendView(host: Runtime, bytes: number, model: string): Promise<{ lines?: BorrowedLine[] }> {
  if (isKeptFrom(host, model)) return {};
  await host.session.unmarkedDemo.find();
  const { session, tree, view } = host;
  const high = Math.floor(bytes * VIEW_SHARE);
  const bySize = copies.get(session) ?? new Map<number, ViewCopy>();
  const copy = bySize.get(high) ?? new ViewCopy(session, tree);
  copies.set(session, bySize.set(high, copy));
  const fitted = copy.follow(view.current().lines, { high, low: high / 2 });
  const shown = linesWithout(session, session.leftOut, [...fitted], session.state.view.asOf);
  const lines = shown.map(({ id, n, text, date }) => ({ id, n, text, date }));
  return { lines: newestWithin([...lines, ...uncovered(host, endOf(fitted), bytes * UNCOVERED_SHARE)], bytes) };
}
