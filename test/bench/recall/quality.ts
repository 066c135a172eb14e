// How often the evidence for a question is among the first ten hits, for recall and for BM25 over whole messages.
import { stem } from "porter2";
import { isStopWord } from "../../../plugins/tools/recall/english.ts";
import { memoryChat } from "../../plugins/tools/recall/memory-chat.ts";
import { report } from "../figures.ts";
import { type Case, changedFacts, coding, conversation, type Half, longReplies, percent } from "./evaluation.ts";
import { measureRecalled } from "./recalled.ts";

type Searcher = (history: Case["history"]) => (question: string) => number[] | Promise<number[]>;

const SEEDS = { tuning: [1, 2, 3], "held-out": [11, 12, 13, 14, 15] };
const HALF = (process.env.BENCH_HALF ?? "held-out") as Half;
const [K1, B] = [1.2, 0.75];

const plainWords = (text: string): string[] => text.toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? [];
const stemmedWords = (text: string) => plainWords(text).flatMap((word) => (isStopWord(word) ? [] : stem(word)));

const bm25 =
  (wordsOf: (text: string) => string[]): Searcher =>
  (history) => {
    const documents = history.map(({ text }) => wordsOf(text));
    const counted = documents.map((words) => {
      const counts = new Map<string, number>();
      for (const word of words) counts.set(word, (counts.get(word) ?? 0) + 1);
      return counts;
    });
    const average = documents.reduce((sum, words) => sum + words.length, 0) / documents.length;
    return (question) => {
      const scores = documents.map(() => 0);
      for (const word of new Set(wordsOf(question))) {
        const counts = counted.map((each) => each.get(word) ?? 0);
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

async function answersOf(cases: Case[], searcher: Searcher) {
  const answers = [];
  for (const { history, questions } of cases) {
    const search = searcher(history);
    for (const { text, evidence, stale } of questions) {
      const ids = await search(text);
      answers.push({
        rank: ids.indexOf(evidence) + 1,
        staleRank: stale === undefined ? stale : ids.indexOf(stale) + 1,
      });
    }
  }
  return answers;
}

export async function measureRecallQuality() {
  const searchers = { "plain BM25": bm25(plainWords), "BM25, stems and stop words": bm25(stemmedWords), recall };
  for (const make of [conversation, coding, longReplies, changedFacts]) {
    const cases = SEEDS[HALF].map((seed) => make(seed, HALF));
    const [questions, messages] = [cases.flatMap((each) => each.questions).length, cases[0]!.history.length];
    console.log(
      `${make.name}: ${questions} generated questions, on ${cases.length} chats of about ${messages} messages`,
    );
    for (const [name, searcher] of Object.entries(searchers)) {
      const answers = await answersOf(cases, searcher);
      const reciprocals = answers.reduce((sum, { rank }) => sum + (rank && 1 / rank), 0);
      report(
        `  ${name}: recall@10`,
        percent(answers, ({ rank }) => rank > 0),
        "%",
      );
      report(`  ${name}: MRR@10`, reciprocals / answers.length, "");
      const changed = answers.filter(({ staleRank }) => staleRank !== undefined);
      if (changed.length === 0) continue;
      const inTime = percent(changed, ({ rank, staleRank }) => rank > 0 && (!staleRank || rank <= staleRank + 1));
      report("    a correction before or beside what it corrects", inTime, "%");
    }
  }
  await measureRecalled(HALF, SEEDS[HALF][0]!);
}
