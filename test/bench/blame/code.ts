// Made-up code from a small vocabulary, so that equal lines are common, and a record of who wrote each line.
import { format } from "oxfmt";
import type { Dice } from "../recall/dice.ts";

/** `by` is the agent's request, or null for a person. `at` orders the writers. */
export interface Written {
  text: string;
  by: string | null;
  at: number;
}

const NOUNS = "user order item price total config result value index token session cache path name limit queue".split(
  " ",
);
const VERBS = "load save parse build check send find merge format count resolve update".split(" ");
const COMMON = ["return null;", "return result;", "total += 1;", "await flush();", "log.debug('done');"];

export class Code {
  constructor(private readonly dice: Dice) {}

  noun = () => this.dice.pick(NOUNS);
  name = () => this.dice.pick(VERBS) + this.noun().replace(/./, (letter) => letter.toUpperCase());

  private call(): string {
    const { dice, noun, name } = this;
    const kinds = [
      noun,
      noun,
      () => String(dice.below(100)),
      () => `'${noun()} ${noun()}'`,
      () => `${noun()}.${noun()}`,
      () => `${noun()} => ${name()}(${noun()})`,
      () => `{ ${noun()}: ${name()}(), retries: ${dice.below(9)} }`,
    ];
    return `${name()}(${Array.from({ length: 1 + dice.below(4) }, () => dice.pick(kinds)()).join(", ")})`;
  }

  statement(depth = 0): string[] {
    const { dice, noun, name } = this;
    const block = (head: string) => [`${head} {`, ...this.statements(1 + dice.below(2), depth + 1), "}"];
    return dice.pick([
      () => [`var ${noun()} = ${this.call()};`],
      () => [`var ${name()} = await ${this.call()}`],
      () => [`await ${this.call()};`],
      () => [
        `var ${noun()} = ${noun()}.filter(${noun()} => ${this.call()}).map(${name()}).slice(0, ${dice.below(50)});`,
      ],
      () => [dice.pick(COMMON)],
      () => [`// ${dice.pick(VERBS)} the ${noun()} before the ${noun()}`],
      ...(depth < 2
        ? [
            () => block(`if (!${noun()})`),
            () => block(`if (${noun()} > ${dice.below(99)} && ${this.call()})`),
            () => block(`for (const ${noun()} of ${this.call()})`),
          ]
        : []),
    ])();
  }

  statements(count: number, depth = 0): string[] {
    return Array.from({ length: count }, () => this.statement(depth))
      .flat()
      .map((line) => `  ${line}`);
  }

  function(): string[] {
    const head = `async function ${this.name()}${this.dice.below(100)}(${this.noun()}, options) {`;
    return [head, ...this.statements(2 + this.dice.below(5)), "}", ""];
  }

  /** The line with one word changed, or undefined if it has none to change. */
  changed(text: string): string | undefined {
    const words = [...text.matchAll(new RegExp(`\\b(${NOUNS.join("|")}|\\d+)\\b`, "g"))];
    const word = words.length > 0 ? this.dice.pick(words) : undefined;
    const other =
      word &&
      (/\d/.test(word[0]) ? String(Number(word[0]) + 1) : this.dice.pick(NOUNS.filter((each) => each !== word[0])));
    return word && text.slice(0, word.index) + other + text.slice(word.index + word[0].length);
  }
}

const count = (text: string, pattern: RegExp) => text.match(pattern)?.length ?? 0;

/** The first line and the end of each statement inside a function, and of each function. */
export function structureOf(lines: Written[]) {
  const statements: [number, number][] = [];
  const functions: [number, number][] = [];
  const open: [start: number, depth: number][] = [];
  let [braces, parentheses] = [0, 0];
  for (const [at, { text }] of lines.entries()) {
    const goesOn = /(=|await)\s*$/.test(lines[at - 1]?.text ?? "");
    const starts = !goesOn && /^\s*(var |await |return |if |for |total \+=|log\.|\/\/|async )/.test(text);
    if (parentheses === 0 && (starts || /^\s*}/.test(text))) {
      while (open.length > 0 && open.at(-1)![1] >= braces)
        (open.at(-1)![1] === 0 ? functions : statements).push([open.pop()![0], at]);
      if (starts) open.push([at, braces]);
    }
    braces += count(text, /{/g) - count(text, /}/g);
    parentheses += count(text, /\(/g) - count(text, /\)/g);
  }
  if (open[0]) functions.push([open[0][0], lines.length]);
  return { statements, functions };
}

export const textOf = (lines: Written[]) => lines.map(({ text }) => `${text}\n`).join("");

/**
 * Formats with oxfmt, in a style that the dice choose. It keeps every letter, digit and brace in order, so those carry
 * their writers over. A line that joins several belongs to the last of their writers.
 */
export async function formatted(lines: Written[], dice: Dice): Promise<Written[]> {
  const { code, errors } = await format("file.mjs", textOf(lines), {
    printWidth: dice.pick([60, 80, 100, 120]),
    singleQuote: dice.share() < 0.5,
    semi: dice.share() < 0.7,
    useTabs: dice.share() < 0.3,
    trailingComma: dice.pick(["all", "none"] as const),
    arrowParens: dice.pick(["always", "avoid"] as const),
  });
  const skeleton = (text: string) => text.replace(/[^\w{}]/g, "");
  if (errors.length > 0 || skeleton(code) !== skeleton(textOf(lines)))
    throw new Error(`${errors[0]?.message} in\n${textOf(lines)}`);

  const writers: Written[] = [];
  const bare = new Map<string, Written[]>();
  const placeOf = (offset: number, text: string) => `${offset} ${text.trim() === ""}`;
  for (const line of lines) {
    const place = placeOf(writers.length, line.text);
    if (!skeleton(line.text)) bare.set(place, [...(bare.get(place) ?? []), line]);
    writers.push(...Array.from(skeleton(line.text), () => line));
  }
  let offset = 0;
  return code
    .split("\n")
    .slice(0, -1)
    .map((text) => {
      const own = writers.slice(offset, (offset += skeleton(text).length));
      const writer =
        own.sort((a, b) => b.at - a.at)[0] ?? bare.get(placeOf(offset, text))?.shift() ?? writers[offset - 1]!;
      return { ...writer, text };
    });
}
