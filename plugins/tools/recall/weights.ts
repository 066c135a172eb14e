/** The weights of the ranking. `npm run bench -- recall-quality` shows what a change does. */
export const WEIGHTS = {
  // Words of the query, where a plain word is 1.
  otherForm: 0.85,
  relative: 0.6,
  part: 0.45,
  single: 0.3,
  framing: 0.25,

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
  /** Each further copy of a call or result that a better hit has shown. */
  copy: 0.5,

  // Shares of the score that the text itself can add.
  proximity: 0.2,
  literal: 0.3,
};
