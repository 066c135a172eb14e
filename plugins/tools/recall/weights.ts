/** The weights of the ranking. `npm run bench -- recall-quality` shows what a change does. */
export const WEIGHTS = {
  // Words of the query, where a plain word is 1.
  otherForm: 0.85,
  relative: 0.6,
  part: 0.45,
  single: 0.3,
  framing: 0.25,
  /** A word of everyday requests, in a search for corrections or recalled talk. */
  routine: 0.4,

  // BM25 over passages: its k1 and b, and the length in characters at which a word counts for 1.
  saturation: 0.7,
  lengthPenalty: 0.45,
  usualLength: 200,
  /** A word that is in the message, but not in its best passage. */
  elsewhere: 0.25,
  /** Each word, where the whole query stands together in a long message. */
  inLongText: 2.5,

  // A word of a neighbour. It fades by `nearFade` with each further message.
  before: 0.75,
  after: 0.3,
  /** In place of `before`, if that message is a question. */
  asked: 0.95,
  /** The share of that which counts when the message has the word itself. */
  repeated: 0.2,
  nearFade: 0.75,
  /** A word anywhere in the same stretch of the chat. */
  topic: 0.5,
  topicFade: 0.96,

  // Factors on the whole score.
  /** For a message with none of the words, when the query is only a word or two. */
  besideLookUp: 0.25,
  speaker: 1.6,
  dated: 2,
  question: 0.85,
  spoken: 1.4,
  tellsWhen: 1.25,
  /** Talk of several passages is multiplied by their number to the minus this, since it mentions much in passing. */
  longTalk: 0.2,
  /** Each further copy of a call or result that a better hit has shown. */
  copy: 0.5,

  // Shares of the score that the text itself can add.
  proximity: 0.2,
  literal: 0.3,
};

/** What counts as a correction. A word scores its rarity in talk, from 0 to 1. */
export const CORRECTIONS = {
  /** The score of the words that it shares with the query and with what it corrects. */
  least: 0.6,
  /** Factors for the agent's words, and for a long message. */
  reply: 0.85,
  long: 0.5,
  /** A factor for when what it corrects is only a part of a message. */
  ofExcerpt: 0.6,
  /** A factor for one weaker sign of a change alone: another number, or a word such as "now". */
  hint: 0.65,
  /** A factor for a short message that both tells of a change and has another number. */
  bothSigns: 2,
  /** In place of `least`, for a short message with no sign of a change. */
  mention: 0.8,
  wordsOfObjection: 3,
  /** In a search, what it corrects has at least this share of the query. */
  ofQuery: 0.5,
  /** Corrections are looked for of this many hits, if they have this share of the best score. */
  hits: 3,
  ofBest: 0.75,
};

/** What casts doubt on a recalled statement. */
export const DOUBTS = {
  /** Of the user's later messages up to this long, this many of the first and of the latest are read. */
  characters: 300,
  read: 32,
  /** What each sign adds to the score of the shared words: a word of change, another number, and a word such as "now". */
  signs: [1, 1.2, 0.5],
  /** This many are shown with the best hit. */
  shown: 2,
};

/** What is recalled beside a new message. A word scores its rarity in talk, from 0 to 1. */
export const RECALLED = {
  /** A hit needs this score, and this share of the score of all the words. */
  question: { least: 0.5, share: 0.35 },
  request: { least: 1.2, share: 0.65 },
  /** A short message with this score is a hit, however many other words the new message has. */
  enough: 1.6,
  /** There are at most this many hits, and each has this share of the best one's score. */
  hits: 4,
  ofBest: 0.7,

  // Factors on a word.
  /** It is a name or an identifier. */
  name: 2,
  /** It was never said, so no hit can have it. */
  unsaid: 0.5,
  /** It is in the question that the message answers, in the request that it replies to, or in what led to that question. */
  answer: 1,
  reply: 0.85,
  near: 0.6,
  /** It is in the message, but not in the sentence that matches best. */
  elsewhere: 0.3,

  /** A factor on the score of a message that is too long to be recalled whole. */
  long: 0.8,
};
