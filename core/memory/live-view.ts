// Keeps the session's view up to date as leaves are written, and decides when to merge it.
import type { Bodies } from "../session/events.ts";
import type { Session } from "../session/session.ts";
import { isOnlyCalls } from "./calls.ts";
import { dayRows } from "./days.ts";
import { type Address, type Line, type LineReader, nameOf, type Tree } from "./tree.ts";
import {
  addressesOf,
  bytesOfLine,
  bytesOfView,
  endOf,
  freesEnough,
  LINES_IN_REACH,
  mergeView,
  type ViewSizes,
} from "./view.ts";

/** How far a view may outgrow its size while parents are missing. It leaves a batch enough to free. */
const OVERGROWTH_BYTES = 128_000;

/** Reads lines that the journal says exist. */
export function linesAt(session: Session, tree: LineReader, addresses: Address[], asOf: number): Line[] {
  return addresses.map((address) => {
    const line = tree.line(address, asOf);
    if (!line) throw session.journal.damaged(`line ${nameOf(address)} of its view is missing`);
    return line;
  });
}

interface Measured {
  lines: Line[];
  bytes: number;
  /** Those of the bytes that are in lines of calls and results alone. */
  callBytes: number;
}

const callBytesOf = (line: Line): number => (isOnlyCalls(line.text) ? bytesOfLine(line) : 0);

function measure(lines: Line[]): Measured {
  return { lines, bytes: bytesOfView(lines), callBytes: lines.reduce((sum, line) => sum + callBytesOf(line), 0) };
}

/** The main view: the lines that the last batch left, and then every finished leaf, in order. */
export class LiveView {
  private known: Measured | undefined;
  /** How long the view was when a context last opened, unless a batch has run since. */
  private linesSent: number | "merged since" | undefined;

  constructor(
    private readonly session: Session,
    private readonly tree: Tree,
    private readonly sizesOf: () => ViewSizes,
  ) {
    session.onReplace.add(() => (this.known = undefined));
    session.onAppend.add(({ type }) => {
      if (type === "view.merged") [this.known, this.linesSent] = [undefined, "merged since"];
      if (type === "context") this.linesSent = this.current().lines.length;
    });
  }

  get sizes(): ViewSizes {
    return this.sizesOf();
  }

  /** Returns the view, and writes nothing. One that cannot be merged stops growing until parents are written. */
  current(): { readonly lines: readonly Line[]; readonly bytes: number; readonly callBytes: number } {
    const { spans, asOf } = this.session.state.view;
    this.known ??= measure(linesAt(this.session, this.tree, addressesOf(spans), asOf));
    const { known } = this;
    while (known.bytes <= this.sizes.high + OVERGROWTH_BYTES) {
      const leaf = this.tree.line({ id: endOf(known.lines), n: 1 }, asOf);
      if (!leaf) break;
      known.lines.push(leaf);
      known.bytes += bytesOfLine(leaf) + dayRows(known.lines.slice(-2)).at(-1)!.length;
      known.callBytes += callBytesOf(leaf);
    }
    return known;
  }

  get covered(): number {
    return endOf(this.current().lines);
  }

  /** New leaves are mostly calls, so the view is also full when those take over a quarter, and a batch can help. */
  get full(): boolean {
    const { bytes, callBytes } = this.current();
    const { high, low } = this.sizes;
    return bytes > high || (callBytes > bytes / 4 && bytes > low + (high - low) / 4);
  }

  /** Whether the view has changed too much for the next request to hit the last one's cache entry. */
  get outgrewCache(): boolean {
    if (this.linesSent === "merged since") return true;
    return this.current().lines.length - (this.linesSent ?? Infinity) >= LINES_IN_REACH;
  }

  /** Runs one batch, and returns whether the view changed. A `full` batch is skipped if it would free little. */
  merge(reason: Bodies["view.merged"]["reason"]): boolean {
    const { lines, bytes } = this.current();
    const { messages, revised, view } = this.session.state;
    const replaced = revised > view.asOf;
    const latest = replaced ? linesAt(this.session, this.tree, [...lines], Infinity) : lines;
    const merged = mergeView(latest, messages, this.sizes.low, (address) => this.tree.line(address));
    if (merged.length === lines.length && !replaced) return false;
    if (reason === "full" && !freesEnough(bytes, bytesOfView(merged), this.sizes.low)) return false;
    this.session.append("view.merged", { spans: merged.map(({ n }) => n), reason });
    this.known = measure(merged);
    return true;
  }
}

/** A smaller copy of the view, which grows and merges in the same way. It lives in memory only. */
export class ViewCopy {
  /** Changes whenever the copy does anything but grow. */
  generation = 0;
  private lines: Line[] = [];
  private asOf = 0;

  constructor(
    private readonly session: Session,
    private readonly tree: Tree,
  ) {}

  /** Catches up with `main`, a prefix of the main view. A replaced line reaches both at the same batch. */
  follow(main: readonly Line[], sizes: ViewSizes): readonly Line[] {
    const end = endOf(this.lines);
    const overtaken = main.some(({ id, n }) => id < end && id + n > end);
    const { revised, view } = this.session.state;
    if (overtaken || (view.asOf !== this.asOf && revised > this.asOf)) this.replace([]);
    this.asOf = view.asOf;

    const added = main.filter(({ id }) => id >= endOf(this.lines));
    this.lines = [...this.lines, ...added];
    const bytes = bytesOfView(this.lines);
    if (bytes > sizes.high) {
      // A parent that fits only with its halves' older text may yet get a summary, which would change it.
      const parentOf = (at: Address): Line | undefined =>
        this.tree.has(at) ? this.tree.line(at, view.asOf) : undefined;
      const merged = mergeView(this.lines, endOf(this.lines), sizes.low, parentOf);
      const after = bytesOfView(merged);
      if (after <= sizes.high || freesEnough(bytes, after, sizes.low)) this.replace(merged);
    }
    return this.lines;
  }

  private replace(lines: Line[]): void {
    this.lines = lines;
    this.generation += 1;
  }
}
