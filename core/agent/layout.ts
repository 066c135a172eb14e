// Chooses what a fresh context opens with.
import { isAside, type Layout, type LeftOut, type Message } from "../session/events.ts";
import type { Session } from "../session/session.ts";
import { byteLength } from "../util/text.ts";
import { printRecent } from "../memory/context.ts";
import { utcOffsetOf } from "../memory/days.ts";
import type { Lack } from "../memory/summary-queue.ts";
import { isLeftOut } from "../memory/left-out.ts";
import { type LiveView, ViewCopy } from "../memory/live-view.ts";
import type { ContextSizes } from "./sizes.ts";
import { LINE_BYTES, type Tree } from "../memory/tree.ts";
import { bytesOfLine, bytesOfView, endOf } from "../memory/view.ts";
import { RecentTalk } from "./recent-talk.ts";

export interface Plan {
  layout: Omit<Layout, "status">;
  /** The summaries still needed. Without them the layout is too big, or leaves messages out. */
  lack?: Lack;
  leavesOut: boolean;
}

export class Planner {
  private readonly smallView: ViewCopy;
  private readonly talk: RecentTalk;

  constructor(
    private readonly session: Session,
    private readonly tree: Tree,
    private readonly view: LiveView,
  ) {
    this.smallView = new ViewCopy(session, tree);
    this.talk = new RecentTalk(session);
  }

  /** Plans the context of the open turn, or else of the next one. */
  plan(sizes: ContextSizes, leftOut: LeftOut[] = []): Plan {
    const { turn, messages, view } = this.session.state;

    const words = turn?.words ?? [];
    const first = words[0] ?? messages;
    const continued = this.hasSteps(first, words);
    const lastStep = continued ? this.lastStep(first, words) : [];
    const limits = { words: sizes.words, message: this.limitToShow(lastStep, sizes) };
    const steps = continued ? this.latestSteps(first, words, lastStep.length, sizes.carried, limits) : [];
    const talk = this.talk.before(first, continued ? sizes.talkInTurn : sizes.talk, leftOut);

    const main = this.view.current().lines;
    const fitsWindow = this.view.current().bytes <= sizes.view && this.view.sizes.high <= sizes.view;
    const fitted = fitsWindow ? main : this.smallView.follow(main, { high: sizes.view, low: sizes.view / 2 });
    const viewEnd = continued ? (steps[0] ?? messages) : first;
    // A line that reaches into what follows stays, since its earlier messages would otherwise be missing.
    const lines = fitted.filter(({ id }) => id < viewEnd);

    const { asOf } = view;
    const layout: Plan["layout"] = {
      view: { spans: lines.map(({ n }) => n), asOf, utcOffset: utcOffsetOf(lines) },
      whole: [...talk.whole, ...steps],
      lines: talk.tooLong.filter((id) => this.tree.line({ id, n: 1 }, asOf)),
      words,
      limits,
      continued: continued || undefined,
      leftOut: leftOut.length > 0 ? leftOut : undefined,
    };
    const leavesOut = !this.addUncovered(layout, endOf(lines), sizes.uncovered);
    const tooBig = bytesOfView(lines) > Math.min(sizes.view, 2 * this.view.sizes.high);
    const lacksParents = tooBig || (leavesOut && this.view.full);
    if (lacksParents) return { layout, leavesOut, lack: "parents" };
    return { layout, leavesOut, lack: leavesOut ? "leaves" : undefined };
  }

  /** Adds the messages after the view, and returns whether all fit. History never does, or it would look recent. */
  private addUncovered(layout: Plan["layout"], from: number, room: number): boolean {
    const shown = new Set([...layout.whole, ...layout.lines, ...layout.words]);
    let left = room;
    for (let id = from; id < this.session.state.messages; id++) {
      if (shown.has(id) || isLeftOut(layout.leftOut ?? [], { id, n: 1 })) continue;
      const line = this.tree.line({ id, n: 1 }, layout.view.asOf);
      const message = this.session.message(id);
      if (message.imported) return false;
      left -= line ? bytesOfLine(line) : byteLength(message.text);
      if (left < 0) return false;
      (line ? layout.lines : layout.whole).push(id);
    }
    return true;
  }

  private hasSteps(first: number, words: number[]): boolean {
    for (let id = first; id < this.session.state.messages; id++) {
      if (!words.includes(id) && !isAside(this.session.message(id))) return true;
    }
    return false;
  }

  /** The calls of the turn's last response, their results, and any note among them. */
  private lastStep(first: number, words: number[]): Message[] {
    const step: Message[] = [];
    let hasCall = false;
    for (let id = this.session.state.messages - 1; id > first; id--) {
      if (words.includes(id)) continue;
      const message = this.session.message(id);
      hasCall ||= message.call !== undefined;
      if (!message.call && !isAside(message) && (!message.result || hasCall)) break;
      step.push(message);
    }
    return step;
  }

  /** The largest limit on one message under which the whole step fits. Each that is cut says how to get the rest. */
  private limitToShow(step: Message[], { unseen, message }: ContextSizes): number {
    const sizes = step.map(({ text }) => byteLength(text)).sort((a, b) => a - b);
    let left = unseen;
    for (const [at, size] of sizes.entries()) {
      const share = Math.floor(left / (sizes.length - at));
      if (Math.min(size, message) > share) return Math.max(share, LINE_BYTES);
      left -= Math.min(size, message);
    }
    return message;
  }

  /** The ids of the latest messages that fit, and always at least `least`. */
  private latestSteps(first: number, words: number[], least: number, room: number, limits: Layout["limits"]): number[] {
    const ids: number[] = [];
    let left = room;
    for (let id = this.session.state.messages - 1; id > first; id--) {
      if (words.includes(id)) continue;
      left -= byteLength(printRecent(this.session.message(id), limits));
      if (left < 0 && ids.length >= Math.max(2, least)) break;
      ids.unshift(id);
    }
    return ids;
  }
}
