// Keeps the session's view up to date as leaves are written, and decides when to merge it.
import type { Bodies } from "../session/events.ts";
import type { Session } from "../session/session.ts";
import { type Address, type Line, nameOf, type Tree } from "./tree.ts";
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
export function linesAt(session: Session, tree: Tree, addresses: Address[], asOf: number): Line[] {
  return addresses.map((address) => {
    const line = tree.line(address, asOf);
    if (!line) throw session.journal.damaged(`line ${nameOf(address)} of its view is missing`);
    return line;
  });
}

/** The main view: the lines that the last batch left, and then every finished leaf, in order. */
export class LiveView {
  private known: { lines: Line[]; bytes: number } | undefined;
  /** How long the view was when a context last opened, unless a batch has run since. */
  private linesSent: number | "merged since" | undefined;

  constructor(
    private readonly session: Session,
    private readonly tree: Tree,
    private readonly sizesOf: () => ViewSizes,
  ) {
    session.onAppend.add(({ type }) => {
      if (type === "view.merged") [this.known, this.linesSent] = [undefined, "merged since"];
      if (type === "context") this.linesSent = this.current().lines.length;
    });
  }

  get sizes(): ViewSizes {
    return this.sizesOf();
  }

  /** Returns the view, and writes nothing. One that cannot be merged stops growing until parents are written. */
  current(): { readonly lines: readonly Line[]; readonly bytes: number } {
    const { spans, asOf } = this.session.state.view;
    if (!this.known) {
      const lines = linesAt(this.session, this.tree, addressesOf(spans), asOf);
      this.known = { lines, bytes: bytesOfView(lines) };
    }
    const { known } = this;
    while (known.bytes <= this.sizes.high + OVERGROWTH_BYTES) {
      const leaf = this.tree.line({ id: endOf(known.lines), n: 1 }, asOf);
      if (!leaf) break;
      known.lines.push(leaf);
      known.bytes += bytesOfLine(leaf);
    }
    return known;
  }

  get covered(): number {
    return endOf(this.current().lines);
  }

  get full(): boolean {
    return this.current().bytes > this.sizes.high;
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
    this.known = { lines: merged, bytes: bytesOfView(merged) };
    return true;
  }
}

/** A smaller copy of the view, which grows and merges in the same way. It lives in memory only. */
export class ViewCopy {
  /** Changes whenever the copy does anything but grow. */
  generation = 0;
  private lines: Line[] = [];
  private revised = 0;

  constructor(
    private readonly session: Session,
    private readonly tree: Tree,
  ) {}

  /** Catches up with `main`, a prefix of the main view. The copy holds the latest text of each line. */
  follow(main: readonly Line[], sizes: ViewSizes): readonly Line[] {
    const end = endOf(this.lines);
    const overtaken = main.some(({ id, n }) => id < end && id + n > end);
    if (overtaken || this.revised !== this.session.state.revised) this.replace([]);
    this.revised = this.session.state.revised;

    const added = main.filter(({ id }) => id >= endOf(this.lines));
    this.lines = [...this.lines, ...linesAt(this.session, this.tree, added, Infinity)];
    const bytes = bytesOfView(this.lines);
    if (bytes > sizes.high) {
      const merged = mergeView(this.lines, endOf(this.lines), sizes.low, (address) => this.tree.line(address));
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
