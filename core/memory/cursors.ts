// Tracks, for each level of the tree, the first line that is neither written nor being written, to avoid any scan.
import { type Address, halvesOf, type Tree } from "./tree.ts";

export class Cursors {
  private readonly ids = new Map<number, number>();

  /** Starts each cursor after the view's lines, since everything below those is written. */
  constructor(
    private readonly tree: Tree,
    view: readonly Address[],
    private readonly isRunning: (address: Address) => boolean,
  ) {
    for (const { id, n } of view) {
      for (let span = 1; span <= n; span *= 2) if (this.at(span) === id) this.ids.set(span, id + n);
    }
  }

  /** The lines up to message `until` that could start now: one a level at most, the leaf first. */
  ready(until: number): Address[] {
    const ready: Address[] = [];
    for (let n = 1; n <= until; n *= 2) {
      for (let address = { id: this.at(n), n }; this.hasSource(address, until); address = { id: address.id + n, n }) {
        if (!this.isRunning(address) && !this.tree.has(address)) {
          ready.push(address);
          break;
        }
        this.ids.set(n, address.id + n);
      }
    }
    return ready;
  }

  /** Takes back a line that was started and not written. */
  rewind({ id, n }: Address): void {
    this.ids.set(n, Math.min(id, this.at(n)));
  }

  private at(n: number): number {
    return this.ids.get(n) ?? 0;
  }

  private hasSource(address: Address, until: number): boolean {
    const end = address.id + address.n;
    if (end > until) return false;
    return address.n === 1 || (this.at(address.n / 2) >= end && !halvesOf(address).some(this.isRunning));
  }
}
