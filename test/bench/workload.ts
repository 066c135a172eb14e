// A seeded coding chat. Its sizes follow the 272 Claude Code transcripts that entireio/cli publishes.
import { closeSync, openSync, writeSync } from "node:fs";

/** The least, the median, the 90th and 99th percentiles, and the most. */
const SHARES = [0, 0.5, 0.9, 0.99, 1];
export const BYTES = {
  user: [8, 85, 478, 6538, 20_000],
  talk: [20, 105, 857, 2604, 8000],
  tool: [40, 133, 1195, 6743, 20_000],
  echo: [10, 473, 5173, 28_000, 28_000],
};
export const STEPS = [0.5, 5.5, 28, 81, 150];

const WORDS =
  "the a of in test parser fails returns value src/index.ts const error when with file line 42 update remove check build".split(
    " ",
  );

function seeded(seed: number) {
  let state = seed;
  return () => (state = (Math.imul(state, 1_664_525) + 1_013_904_223) >>> 0) / 2 ** 32;
}

export function sizeAt(points: number[], share: number) {
  const above = SHARES.findIndex((each) => each > share);
  const between = (share - SHARES[above - 1]!) / (SHARES[above]! - SHARES[above - 1]!);
  return Math.floor(points[above - 1]! * (points[above]! / points[above - 1]!) ** between);
}

export function writeChat(path: string, count: number) {
  const random = seeded(7);
  const draw = (points: number[]) => sizeAt(points, random());
  const word = () => WORDS[Math.floor(random() * WORDS.length)]! + (random() < 0.1 ? ".\n" : " ");
  const corpus = Array.from({ length: 100_000 }, word).join("");

  const file = openSync(path, "w");
  for (let written = 0; written < count;) {
    const kinds = ["user", ...Array.from({ length: draw(STEPS) }, () => ["tool", "echo"]).flat(), "talk"];
    for (const kind of kinds.slice(0, count - written) as (keyof typeof BYTES)[]) {
      const from = Math.floor(random() * (corpus.length - 30_000));
      writeSync(file, `${JSON.stringify({ kind, text: corpus.slice(from, from + draw(BYTES[kind])) })}\n`);
      written += 1;
    }
  }
  closeSync(file);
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
