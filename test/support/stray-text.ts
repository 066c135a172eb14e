// Random text of the kind that reaches a question by accident.
import type { Chance } from "../faults/chance.ts";

const WORDS = [
  ..."1 2 3 4 1 1 a b y t r d f Y A".split(" "),
  ..."yes turn always retry done failed That actually, wait 1. 10 да ok é 👍".split(" "),
];

const words = (chance: Chance, least: number) =>
  Array.from({ length: least + chance.below(3) }, () => chance.pick(WORDS)).join(chance.pick([" ", " ", ""]));

/** Any line at all, a lone digit and `/approve` included. */
export const anyLine = (chance: Chance) =>
  chance.pick([words(chance, 0), chance.pick(WORDS), "1", "y", "/approve", "/resolve retry", "/answer 1"]);

/** A line of two words or more. One key by itself, typed at a question that is in sight, is the way to choose. */
export const sentence = (chance: Chance) => `${chance.pick(WORDS)} ${words(chance, 1)}`;

/** As a terminal sends a paste. */
export const pasted = (chance: Chance) =>
  `\x1b[200~${Array.from({ length: 1 + chance.below(3) }, () => anyLine(chance)).join("\r")}${chance.pick(["", "\r"])}\x1b[201~`;
