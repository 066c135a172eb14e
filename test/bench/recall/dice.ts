/** Seeded chance. */
export class Dice {
  constructor(private state: number) {}

  /** From 0 up to 1. Mulberry32, since neighbouring seeds must give unrelated runs. */
  share() {
    this.state = (this.state + 0x6d2b79f5) | 0;
    let mixed = Math.imul(this.state ^ (this.state >>> 15), this.state | 1);
    mixed ^= mixed + Math.imul(mixed ^ (mixed >>> 7), mixed | 61);
    return ((mixed ^ (mixed >>> 14)) >>> 0) / 2 ** 32;
  }

  below(limit: number) {
    return Math.floor(this.share() * limit);
  }

  pick<Item>(items: readonly Item[]) {
    return items[this.below(items.length)]!;
  }

  shuffled<Item>(items: Item[]) {
    const keyed = items.map((item) => ({ item, key: this.share() }));
    return keyed.sort((a, b) => a.key - b.key).map(({ item }) => item);
  }
}
