// The types with which a plugin expands an `@` mention in the user's message.
import type { Masker } from "../session/masking.ts";
import type { JsonObject } from "../util/json.ts";
import type { AttachedFile } from "./attachments.ts";

/** Plugins are asked as a message is sent, the last registered first, and never about an outsider's words or a child's task. */
export interface Mention<Context> {
  name: string;
  /**
   * `word` follows the `@`, without its quotes, backslashes and closing punctuation. Returning undefined leaves it to
   * other plugins, or as plain text. Throwing refuses the message. It must append no event.
   */
  expand(word: string, context: Context & MentionFacts): Expansion | undefined | Promise<Expansion | undefined>;
  /** Words to offer for `start`, which is what the user has typed after the `@`. It is asked at each key, so be quick. */
  suggest?(start: string, context: Context): Suggestion[] | Promise<Suggestion[]>;
}

export interface Suggestion {
  word: string;
  detail?: string;
}

export interface Expansion {
  /** The model reads it after the user's words. It is masked, and loses its middle if it is over `resultBytes`. */
  text: string;
  /** Pictures and PDFs that go with the message. With these, the text may be empty. */
  attachments?: AttachedFile[];
}

export interface MentionFacts {
  /** The id of the input that holds the mention. */
  input: string;
  /** The owner typed this mention at a keyboard, so it may stand for their yes to a question about it. */
  typed: boolean;
  /** The message is a slash command's text, which may have come with a repository. */
  expanded: boolean;
  /** The mention is in the user's own words, which are one line, and so are no document from elsewhere. */
  isOneLine: boolean;
  resultBytes: number;
  secrets: Pick<Masker, "find" | "learn">;
  /** Why the model could not make this call unasked, by the mode, an override or a guard. Undefined if it could. */
  objectionTo(this: void, tool: string, input: JsonObject): Promise<{ blocks: boolean; reason: string } | undefined>;
}
