// The first stage of a search: the best messages by the index alone, a segment at a time.
import { ArrayPool } from "./array-pool.ts";
import { HORIZON, isBesideMatch, matchesTowards, Neighbours } from "./neighbours.ts";
import type { Pace } from "./pace.ts";
import type { Concept, Query } from "./query.ts";
import type { Entries, Segment } from "./segment.ts";
import { type Filters, joinScores, type Scores, scoresOf } from "./segment-scores.ts";
import { countNumbers } from "./varints.ts";
import { WEIGHTS } from "./weights.ts";
import type { Term } from "./words.ts";

/** Of a longer query, the commonest words are left out. */
const MOST_SCORED = { concepts: 16, everywhere: 4 };
/** The score for a message in a named period, so that a query with only a date finds what was said then. */
const DATED_SCORE = 0.5;
/** A question may be answered this many spoken messages away from its words. */
const SPOKEN_NEIGHBOURS = 3;
/** A word this common lies beside every message, and so says nothing of any. */
const EVERYWHERE = { passages: 2000, share: 0.2 };
/**
 * A sentence in a long text scores below any short message with one of its words, so a few always become candidates.
 */
const IN_LONG_TEXT = { candidates: 12, leastShare: 0.6 };
const NONE = new Uint8Array();

export interface Candidate {
  id: number;
  score: number;
  /** Its best passage. Missing if it has no word of the query itself. */
  passage?: number;
  /** It has none, and the last thing that was said before it has. */
  followsMatch?: boolean;
  /** For the few long messages that have most of the query in one passage: the score, should those words stand together. */
  asSentence?: number;
}

export interface Ranking {
  /** With each concept weighted by how rare it is. */
  query: Query;
  best(count: number): Promise<Candidate[]>;
}

/** Of two equal scores, the later message comes first. */
export const byScore = (a: Candidate, b: Candidate): number => b.score - a.score || b.id - a.id;

function weighted(concepts: Concept[], found: Entries[], passages: number): Concept[] {
  const countOf = (term: Term): number =>
    found.reduce((sum, { postings }) => sum + countNumbers(postings.get(term) ?? NONE), 0);
  const withRarity = concepts.flatMap((concept) => {
    const having = Math.min(
      passages,
      [...concept.forms.keys()].reduce((sum, term) => sum + countOf(term), 0),
    );
    const rarity = Math.log(1 + (passages - having + 0.5) / (having + 0.5));
    const everywhere = having > Math.max(EVERYWHERE.passages, EVERYWHERE.share * passages);
    return having > 0 ? { ...concept, weight: concept.weight * rarity, everywhere } : [];
  });
  const rarest = withRarity.toSorted((a, b) => b.weight - a.weight).slice(0, MOST_SCORED.concepts);
  const tooCommon = rarest.filter(({ everywhere }) => everywhere).slice(MOST_SCORED.everywhere);
  return withRarity.filter((concept) => rarest.includes(concept) && !tooCommon.includes(concept));
}

export async function rank(segments: Segment[], asked: Query, filters: Filters, pace: Pace): Promise<Ranking> {
  const keyTerms = asked.phrases.flatMap((phrase) => phrase.keyTerms);
  const followed = new Set(keyTerms.flatMap(({ term, next }) => (next === undefined ? [] : term)));
  const terms = new Set([
    ...asked.concepts.flatMap(({ forms, speaker }) => [...forms.keys(), ...(speaker === undefined ? [] : [speaker])]),
    ...keyTerms.map(({ term }) => term),
  ]);
  const found = segments.map((): Entries => ({ postings: new Map(), followers: new Map() }));
  // One term's blocks lie together on disk, so the terms are looked up one after another.
  for (const term of terms) {
    for (const [at, segment] of segments.entries()) {
      const postings = await segment.postingsOf(term);
      const followers = postings && followed.has(term) ? await segment.followersOf(term) : undefined;
      if (postings) found[at]!.postings.set(term, postings);
      if (followers) found[at]!.followers.set(term, followers);
      await pace();
    }
  }
  let passages = 0;
  for (const segment of segments) passages += (await segment.header()).passages;
  const query = { ...asked, concepts: weighted(asked.concepts, found, passages) };

  // A rare word leaves most segments out of reach of any match.
  const matching = segments.filter((_, at) => found[at]!.postings.size > 0 || query.periods.length > 0);
  const matters = segments.map(({ from, to }) =>
    matching.some((each) => each.from - HORIZON < to && from < each.to + HORIZON),
  );

  async function best(count: number): Promise<Candidate[]> {
    const lists = { top: new TopCandidates(count), inLongText: new TopCandidates(IN_LONG_TEXT.candidates) };
    // A message is scored once all within its horizon have their own scores, so segment boundaries make no difference.
    let scores: Scores | undefined;
    let [first, scored] = [0, 0];
    // One segment's scores are read while the next one's are made, so two pools alternate.
    let [arrays, earlier] = [new ArrayPool(), new ArrayPool()];
    for (const [at, segment] of segments.entries()) {
      if (!matters[at]) {
        scores = undefined;
        first = scored = segment.to;
        continue;
      }
      [arrays, earlier] = [earlier, arrays];
      arrays.releaseAll();
      const next = await scoresOf(segment, found[at]!, query, filters, arrays, pace);
      const dropped = Math.max(0, scored - HORIZON - first);
      scores = scores ? joinScores(scores, dropped, next, arrays) : next;
      first += dropped;
      const until = matters[at + 1] ? Math.max(scored, segment.to - HORIZON) : segment.to;
      const around = new Neighbours(scores, query.concepts, arrays);
      offerEach(scores, around, query, { first, from: scored, until }, lists);
      scored = until;
      await pace();
    }
    const inLongText = lists.inLongText.sorted();
    const others = lists.top.sorted().filter(({ id }) => !inLongText.some((each) => each.id === id));
    return [...inLongText, ...others].slice(0, count);
  }
  return {
    query,
    best: (count) => (query.concepts.length + query.periods.length > 0 ? best(count) : Promise.resolve([])),
  };
}

/** Offers each message that could enter them to the lists of candidates. `first` is the id of the first message in `scores`. */
function offerEach(
  scores: Scores,
  around: Neighbours,
  { concepts, isLookUp }: Query,
  { first, from, until }: { first: number; from: number; until: number },
  { top, inLongText }: Record<"top" | "inLongText", TopCandidates>,
): void {
  const { own, factor, dated, bestPassage } = scores;
  const wholeWeight = concepts.reduce((sum, { weight }) => sum + weight, 0);
  for (let at = from - first; at < until - first; at++) {
    const alone = own[at]! + DATED_SCORE * dated[at]!;
    const share = isLookUp && own[at] === 0 ? WEIGHTS.besideLookUp : 1;
    const isInLongText = scores.inLongText[at]! >= IN_LONG_TEXT.leastShare;
    const least = isInLongText && inLongText.least < top.least ? inLongText.least : top.least;
    const most = factor[at]! * (alone + share * around.mostFor(at));
    if (most === 0 || most < least) continue;
    const score = factor[at]! * (alone + share * around.scoreOf(at, (least / factor[at]! - alone) / share));
    if (isInLongText && score > 0 && score >= inLongText.least) {
      const asSentence = WEIGHTS.inLongText * factor[at]! * scores.inLongText[at]! * wholeWeight;
      inLongText.add({ id: first + at, score, passage: bestPassage[at]!, asSentence });
    }
    if (score === 0 || score < top.least) continue;
    if (own[at]! > 0) top.add({ id: first + at, score, passage: bestPassage[at]! });
    else if (dated[at] === 1 || isBesideMatch(scores, at, isLookUp ? 1 : SPOKEN_NEIGHBOURS))
      top.add({ id: first + at, score, followsMatch: matchesTowards(scores, at, -1, 1) });
  }
}

/** Keeps the `count` best candidates. */
class TopCandidates {
  least = 0;
  private candidates: Candidate[] = [];

  constructor(private readonly count: number) {}

  add(candidate: Candidate): void {
    if (this.candidates.push(candidate) >= 2 * this.count) this.least = this.sorted().at(-1)!.score;
  }

  sorted(): Candidate[] {
    this.candidates = this.candidates.sort(byScore).slice(0, this.count);
    return this.candidates;
  }
}
