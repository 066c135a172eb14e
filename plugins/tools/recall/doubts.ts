// Finds later messages that cast doubt on a statement. A correction in other words often shares only a name with it, as
// "billing slipped to April" does with "the billing launch is in March". That is too little to call it a correction.
import { type CorrectionSearch, givesOtherNumber, wordsIn } from "./corrections.ts";
import { SUPPOSES, TELLS_OF_CHANGE, TELLS_OF_NOW } from "./english.ts";
import { type Examined, Examiner } from "./examine.ts";
import { sentencesAround } from "./passages.ts";
import { queryOf } from "./query.ts";
import { TalkMatches } from "./talk-index.ts";
import { DOUBTS, WEIGHTS } from "./weights.ts";

/** A request, such as "move the parser out of billing", asks for a change of code and tells of no change of fact. */
const EDITS_CODE = /^\W*(?:move|rename)\b/i;

function signsIn(later: string, stated: string): number {
  if (EDITS_CODE.test(later) || SUPPOSES.test(later)) return 0;
  const signs = [TELLS_OF_CHANGE.test(later), givesOtherNumber(stated, later), TELLS_OF_NOW.test(later)];
  return signs.reduce((sum, has, at) => sum + (has ? DOUBTS.signs[at]! : 0), 0);
}

/**
 * The user's later short messages that have a word of both the query and the hit, and a sign of change. The likeliest is first.
 * It reads no further once it has `enough`.
 */
export async function doubtsOf(hit: Examined, search: CorrectionSearch, enough: number): Promise<Examined[]> {
  const { messages, talk, query, pace } = search;
  const { text, date } = messages.get(hit.id);
  const stated = sentencesAround(text, hit.span);
  const matches = await TalkMatches.of(talk, query.concepts, pace);
  const examiner = new Examiner(queryOf(matches.concepts));
  const telling = query.concepts.reduce((bits, { weight }, at) => bits | (weight > WEIGHTS.routine ? 1 << at : 0), 0);
  const shared = examiner.heldIn(stated) & telling;
  const idsBy = (count: number, order: (id: number) => number): number[] =>
    matches
      .best({ count, least: 0 }, ({ id, kind, asks, length, all }) =>
        id > hit.id && kind === "user" && !asks && length <= DOUBTS.characters && (all & shared) !== 0
          ? // The order only breaks ties, and no score may exceed the weight of its words.
            matches.weightOf(all & shared) * (1 - order(id) / messages.count() / 1000)
          : 0,
      )
      .map(({ match }) => match.id);
  const ids = new Set([...idsBy(DOUBTS.read, (id) => id), ...idsBy(DOUBTS.read, (id) => messages.count() - id)]);

  const ofStated = new Examiner(queryOf(wordsIn(stated).slice(0, 24)));
  const doubts: Examined[] = [];
  for (const id of ids) {
    const message = messages.get(id);
    const signs = message.leftOut || Date.parse(message.date) < Date.parse(date) ? 0 : signsIn(message.text, stated);
    const score = signs && signs + matches.weightOf(examiner.heldIn(message.text) & shared);
    const doubt = score > 0 && ofStated.examine({ id, score, passage: 0 }, message);
    if (doubt && doubts.push(doubt) >= enough) break;
    await pace();
  }
  return doubts.sort((a, b) => b.score - a.score || b.id - a.id);
}
