/** What each sign of a good hit counts for. `npm run bench -- recall-quality` shows what a change does. */
export const WEIGHTS = {
  // Words of the query, where a plain word is 1.
  otherForm: 0.85,
  part: 0.45,
  single: 0.3,
  framing: 0.25,

  // BM25 over passages: its k1 and b, and the length in characters at which a word counts for 1.
  saturation: 0.7,
  lengthPenalty: 0.3,
  usualLength: 200,
  /** A word that is in the message, but not in its best passage. */
  elsewhere: 0.25,

  // A word of a neighbour. It fades by `nearFade` with each further message.
  before: 0.55,
  after: 0.4,
  /** In place of `before`, if that message is a question. */
  asked: 0.75,
  /** The share of that which counts when the message has the word itself. */
  repeated: 0.2,
  nearFade: 0.6,
  /** A word anywhere in the same stretch of the chat. */
  topic: 0.4,
  topicFade: 0.93,

  // Factors on the whole score.
  speaker: 1.4,
  dated: 2,
  question: 0.9,
  spoken: 1.2,
  tellsWhen: 1.25,
  /** Each further copy of a text that a better hit has shown. */
  copy: 0.5,

  // Shares of the score that the text itself can add.
  proximity: 0.25,
  literal: 0.3,
};
