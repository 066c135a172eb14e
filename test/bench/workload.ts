// A seeded coding chat. The medians, 90th and 99th percentiles of its sizes and pauses are those of the 272 Claude Code
// transcripts that entireio/cli publishes. The least and the most are assumed.
import { closeSync, openSync, writeSync } from "node:fs";

/** Sizes are in bytes, and the pause before the turn in seconds. */
export interface WorkloadTurn {
  pause: number;
  prompt: number;
  steps: { call: number; result: number }[];
  reply: number;
}

/** The least, the median, the 90th and 99th percentiles, and the most. */
const SHARES = [0, 0.5, 0.9, 0.99, 1];
export const BYTES = {
  user: [8, 85, 478, 6538, 20_000],
  talk: [20, 105, 857, 2604, 8000],
  tool: [40, 133, 1195, 6743, 20_000],
  echo: [10, 473, 5173, 28_000, 28_000],
};
export const STEPS = [0.5, 5.5, 28, 81, 150];
const PAUSES = [8, 119, 300, 913, 3600, 22_809, 90_000];
const PAUSE_SHARES = [0, 0.5, 0.746, 0.9, 0.974, 0.99, 1];

/** The value that `share` of all draws stay below, where `points` are those at `shares`. */
export function sizeAt(points: number[], share: number, shares = SHARES) {
  const above = shares.findIndex((each) => each > share);
  const between = (share - shares[above - 1]!) / (shares[above]! - shares[above - 1]!);
  return Math.floor(points[above - 1]! * (points[above]! / points[above - 1]!) ** between);
}

/** The Park-Miller generator. */
export function seeded(seed: number) {
  const modulus = 2 ** 31 - 1;
  let state = seed;
  return () => (state = (state * 48_271) % modulus) / modulus;
}

/** Whole turns, until they hold `messages` or a few more. */
export function* workload(messages: number): Generator<WorkloadTurn> {
  const random = seeded(7);
  const draw = (points: number[], shares?: number[]) => sizeAt(points, random(), shares);
  for (let count = 0; count < messages;) {
    const steps = Array.from({ length: draw(STEPS) }, () => ({ call: draw(BYTES.tool), result: draw(BYTES.echo) }));
    yield { pause: draw(PAUSES, PAUSE_SHARES), prompt: draw(BYTES.user), steps, reply: draw(BYTES.talk) };
    count += 2 + 2 * steps.length;
  }
}

const COMMON_WORDS =
  "the a of in test parser fails returns value src/index.ts const error when with file line 42 update remove check build".split(
    " ",
  );
const SYLLABLES = Array.from("bdfgklmnprstvz").flatMap((start) => Array.from("aeiou", (vowel) => start + vowel));
const VOCABULARY = 50_000;
const CORPUS_WORDS = 1_000_000;

/** The word of that rank in frequency. Past the common ones, words are made up. */
export function wordOfRank(rank: number) {
  let word = "";
  for (let left = rank; left > 0; left = Math.floor(left / SYLLABLES.length))
    word += SYLLABLES[left % SYLLABLES.length];
  return COMMON_WORDS[rank] ?? word;
}

/** Gives ASCII texts of an exact size, with no space at either end. Word frequencies follow Zipf's law. */
export function textSource() {
  const random = seeded(11);
  const word = () => wordOfRank(Math.floor(VOCABULARY ** random()) - 1) + (random() < 0.1 ? ".\n" : " ");
  const corpus = Array.from({ length: CORPUS_WORDS }, word).join("");
  return (bytes: number) => {
    const from = Math.floor(random() * (corpus.length - bytes));
    return corpus.slice(from, from + bytes).replace(/^\s|\s$/g, "x");
  };
}

/** The workload's first `count` messages. */
export function* chatOf(count: number) {
  const textOf = textSource();
  let given = 0;
  for (const { prompt, steps, reply } of workload(count)) {
    const messages = [
      { kind: "user", bytes: prompt },
      ...steps.flatMap(({ call, result }) => [
        { kind: "tool", bytes: call },
        { kind: "echo", bytes: result },
      ]),
      { kind: "talk", bytes: reply },
    ];
    for (const { kind, bytes } of messages.slice(0, count - given)) yield { kind, text: textOf(bytes) };
    given += messages.length;
  }
}

/** Writes those messages for `annal import`, and returns the bytes of their text. */
export function writeChat(path: string, count: number) {
  const file = openSync(path, "w");
  let textBytes = 0;
  for (const message of chatOf(count)) {
    writeSync(file, `${JSON.stringify(message)}\n`);
    textBytes += message.text.length;
  }
  closeSync(file);
  return textBytes;
}

/** About 900 bytes of everything that Markdown has. */
export function replySection(number: number) {
  const prose =
    "The parser now **keeps its place** between chunks, so `readToken` no longer starts again at each call. ";
  const code = Array.from(
    { length: 8 },
    (_, at) => `const value${at} = await read("file-${at}.json", { retries: ${at} }); // again`,
  );
  const table = "| file | change |\n|---|---|\n| parser.ts | keeps its place 日本語 |\n| reader.ts | reads less 😀 |";
  return `## Part ${number}\n\n${prose.repeat(2)}\n\n- one point\n- another, with \`code\`\n\n\`\`\`ts\n${code.join("\n")}\n\`\`\`\n\n${table}\n\n`;
}
