// The workload's sizes, with words enough to trouble an index: Zipf's law over 50,000, identifiers, paths and hashes.
import type { HistoryMessage, Kind } from "../../../core/index.ts";
import { BYTES, sizeAt, STEPS } from "../workload.ts";
import { Dice } from "./dice.ts";

const VOCABULARY = 50_000;
const CORPUS_WORDS = 3_000_000;
const SYLLABLES = "ba co di fu ga he ji ko lu ma ne pi ro su ta ve wo xi yu za".split(" ");
const GAPS = [" ", " ", " ", " ", " ", ", ", ".\n", "(", ") ", " = ", ";\n    "];

export const FACT = { id: 21, text: "The staging proxy listens on port 48213." };

/** Rank 1 is the commonest. */
export const wordOfRank = (rank: number) =>
  Array.from(rank.toString(20), (digit) => SYLLABLES[Number.parseInt(digit, 20)]).join("") + "n";

export function longChat(count: number) {
  const dice = new Dice(7);
  const word = () => wordOfRank(Math.floor(VOCABULARY ** dice.share()));
  const token = () => {
    const shape = dice.share();
    if (shape < 0.08) return word() + word().replace(/^./, (first) => first.toUpperCase());
    if (shape < 0.1) return `src/${word()}/${word()}.ts`;
    return shape < 0.14 ? String(dice.below(2000)) : word();
  };
  const chunk = () => Buffer.from(Array.from({ length: 1000 }, () => token() + dice.pick(GAPS)).join(""));
  const corpus = Buffer.concat(Array.from({ length: CORPUS_WORDS / 1000 }, chunk));

  const kinds: (keyof typeof BYTES)[] = [];
  while (kinds.length < count) {
    kinds.push("user");
    for (let steps = sizeAt(STEPS, dice.share()); steps > 0; steps--) kinds.push("tool", "echo");
    kinds.push("talk");
  }

  /** Made afresh from its id, so that a million need no memory. */
  return (id: number): HistoryMessage & { date: string } => {
    const own = new Dice(id * 7919);
    const date = new Date(Date.UTC(2024, 0, 1) + id * 30_000 + own.below(30_000)).toISOString();
    const slice = (length: number) => {
      const from = own.below(corpus.length - length);
      return corpus.toString("latin1", from, from + length);
    };
    if (id === FACT.id) return { kind: "echo", text: `${slice(14_000)}\n${FACT.text}\n${slice(14_000)}`, date };
    const kind: Kind = kinds[id]!;
    return { kind, text: `${slice(sizeAt(BYTES[kinds[id]!], own.share()))} ${own.below(2 ** 32).toString(16)}`, date };
  };
}
