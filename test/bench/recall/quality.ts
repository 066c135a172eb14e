// How often the evidence for a question is among the first ten hits, for recall and for BM25 over whole messages.
import { stem } from "porter2";
import { isStopWord } from "../../../plugins/tools/recall/english.ts";
import { memoryChat } from "../../plugins/tools/recall/memory-chat.ts";
import { report } from "../figures.ts";
import { type Case, coding, conversation, type Half } from "./evaluation.ts";

type Searcher = (history: Case["history"]) => (question: string) => number[] | Promise<number[]>;

const SEEDS = { tuning: [1, 2, 3], "held-out": [11, 12, 13, 14, 15] };
const [K1, B] = [1.2, 0.75];

const plainWords = (text: string): string[] => text.toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? [];
const stemmedWords = (text: string) => plainWords(text).flatMap((word) => (isStopWord(word) ? [] : stem(word)));

const bm25 =
  (wordsOf: (text: string) => string[]): Searcher =>
  (history) => {
    const documents = history.map(({ text }) => wordsOf(text));
    const average = documents.reduce((sum, words) => sum + words.length, 0) / documents.length;
    return (question) => {
      const scores = documents.map(() => 0);
      for (const word of new Set(wordsOf(question))) {
        const counts = documents.map((words) => words.filter((each) => each === word).length);
        const having = counts.filter(Boolean).length;
        const rarity = Math.log(1 + (documents.length - having + 0.5) / (having + 0.5));
        for (const [id, count] of counts.entries()) {
          scores[id]! += (rarity * count * (K1 + 1)) / (count + K1 * (1 - B + (B * documents[id]!.length) / average));
        }
      }
      return [...scores.keys()].sort((a, b) => scores[b]! - scores[a]!).slice(0, 10);
    };
  };

const recall: Searcher = (history) => memoryChat(history).ids;

const casesOf = (make: typeof coding, half: Half) => SEEDS[half].map((seed) => make(seed, half));

/** The share of questions with their evidence in the first ten, and the mean of one over its rank. */
async function scoreOf(cases: Case[], searcher = recall) {
  const ranks: number[] = [];
  for (const { history, questions } of cases) {
    const search = searcher(history);
    for (const { text, evidence } of questions) ranks.push((await search(text)).indexOf(evidence) + 1);
  }
  const found = ranks.filter(Boolean);
  return {
    inTen: found.length / ranks.length,
    reciprocal: found.reduce((sum, rank) => sum + 1 / rank, 0) / ranks.length,
  };
}

export async function measureRecallQuality() {
  const searchers = { "plain BM25": bm25(plainWords), "BM25, stems and stop words": bm25(stemmedWords), recall };
  for (const make of [conversation, coding]) {
    const cases = casesOf(make, "held-out");
    const [questions, messages] = [cases.flatMap((each) => each.questions).length, cases[0]!.history.length];
    console.log(
      `${make.name}: ${questions} generated questions, on ${cases.length} chats of about ${messages} messages`,
    );
    for (const [name, searcher] of Object.entries(searchers)) {
      const { inTen, reciprocal } = await scoreOf(cases, searcher);
      report(`  ${name}: recall@10`, 100 * inTen, "%");
      report(`  ${name}: MRR@10`, reciprocal, "");
    }
  }
}
