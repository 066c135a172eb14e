import type { Duplex } from "node:stream";

/** Passes data both ways, until both sides have ended or either fails. */
export function splice(one: Duplex, other: Duplex): void {
  for (const [from, to] of [
    [one, other],
    [other, one],
  ] as const) {
    from.allowHalfOpen = true;
    from
      .on("error", () => to.destroy())
      .on("close", () => to.end())
      .pipe(to);
  }
}
