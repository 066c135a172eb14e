// Finds sentences in imported history that read like standing rules. It goes by English wording, and keeps nothing.
import { setImmediate as yieldToEventLoop } from "node:timers/promises";
import type { PluginContext } from "annal/plugin";
import type { RuleLike } from "../../lib/rules.ts";
import { keyOf, sentencesIn, withoutListMark } from "./sentences.ts";

/** A longer message is mostly pasted text. */
const MESSAGE_CHARACTERS = 3000;
const SENTENCE_CHARACTERS = 240;
const MESSAGES_AT_ONCE = 500;

const OPENING = String.raw`(?:^|[,;:] )(?:(?:and|also|but|please|you (?:should|must)|we(?: should| must)?) )*`;
const WORDINGS = [
  String.raw`${OPENING}(?:always|never(?! mind)|(?:do not|don['’]t) ever|remember (?:that|to)|I prefer|prefer) \S`,
  String.raw`\b(?:from now on|going forward|in (?:the )?future|as a rule)\b`,
  String.raw`^(?:whenever|every time) you\b`,
  String.raw`^in this (?:project|repo|repository|codebase),? (?:we|use|do not|don['’]t)\b`,
];
const RULE_LIKE = new RegExp(WORDINGS.join("|"), "i");

export async function findRuleLike({ messages, session, signal }: PluginContext, from: number): Promise<RuleLike> {
  const found: RuleLike["found"] = [];
  for (let id = from; id < messages.count(); id++) {
    if (id % MESSAGES_AT_ONCE === 0) await yieldToEventLoop(undefined, { signal });
    const { kind, imported, text: whole, date } = messages.get(id);
    if (kind !== "user" || !imported || whole.length > MESSAGE_CHARACTERS) continue;
    const prose = whole.replace(/```[^]*?(?:```|$)/g, "\n\n").replace(/^>.*/gm, "");
    for (const range of sentencesIn(prose)) {
      const text = withoutListMark(prose.slice(...range));
      if (text.length > SENTENCE_CHARACTERS || text.endsWith("?") || !RULE_LIKE.test(text)) continue;
      found.push({ key: keyOf(text), text, source: { session, message: id, date } });
    }
  }
  return { found, next: messages.count() };
}
