// `annal/conformance`: what every provider must do, as cases for any test runner.
import { FAULTS } from "./faults.ts";
import { REPLIES } from "./replies.ts";
import { Harness } from "./harness.ts";
import type { Case, Subject } from "./subject.ts";

export type * from "./subject.ts";

/** Each case runs real turns in a scratch home. `patienceMs` is how long a provider has to stream, or to hang up. */
export function conformance(subject: Subject, { patienceMs = 20_000 }: { patienceMs?: number } = {}): Case[] {
  const scenarios = [...REPLIES, ...FAULTS];
  const gaps: string[] = scenarios.flatMap(({ needs = [] }) => needs);
  for (const [gap, reason] of Object.entries(subject.lacks ?? {})) {
    if (!gaps.includes(gap)) throw new Error(`A wire cannot lack "${gap}"; name one of ${gaps.join(", ")}.`);
    if (typeof reason !== "string" || !reason.trim()) throw new Error(`Say in words why the wire lacks "${gap}".`);
  }
  return scenarios.map(({ name, needs = [], act }) => {
    const notes = needs.flatMap((gap) => (subject.lacks?.[gap] ? [` [no ${gap}: ${subject.lacks[gap]}]`] : []));
    return { name: name + notes.join(""), run: () => new Harness(subject, patienceMs).runCase(act) };
  });
}
