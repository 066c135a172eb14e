// The standing rules, as the queries and mutations of the rules plugin take and give them.
import { byteLength, type JsonObject, type Methods } from "annal/plugin";
import { kilobytes, localTime } from "./format.ts";

/** What all of a project's rules may take in the system prompt. */
export const RULES_BYTES = 4000;

const MOST_OFFERED = 12;

/** The plugin's name, and the key of its backed-up value, which is a `SavedRules`. */
export const RULES = "rules";

export const RULES_PLUGIN = "annal.rules";

export type Source = { session: string; message: number; date: string };

export type Rule = {
  id: string;
  text: string;
  /** When it was kept. */
  date: string;
  /** The message that it came from. A rule that was kept by a command has none. */
  source?: Source;
};

/** The live rules, oldest first, as they stood after the event with this signature. */
export type SavedRules = { sig: string; rules: Rule[] };

/** All that a session knows: its live rules, and the ids of those that have ended. */
export type RuleHistory = { rules: Rule[]; ended: string[] };

/** Keeps `text` and ends the rules of `ends`, all or nothing. */
export type Change = { text?: string; source?: Source; ends?: string[] };

/** With `full`, nothing was changed, since the text does not fit beside those rules. */
export type Changed = { kept?: Rule; ended: Rule[]; full?: Rule[] };

/** A sentence of imported history that reads like a rule. */
export type LikelyRule = { text: string; source: Source };

/** Sentences that read like rules, in order. Two with one `key` say the same. `next` is the first message not read. */
export type RuleLike = { found: (LikelyRule & { key: string })[]; next: number };

/** A rule as the model reads it. */
export const lineOf = ({ id, text }: Pick<Rule, "id" | "text">): string => `- [${id}] ${text}`;

export const bytesOf = (rules: Pick<Rule, "id" | "text">[]): number =>
  rules.reduce((sum, rule) => sum + byteLength(lineOf(rule)) + 1, 0);

export const describeRules = (rules: Rule[]): string =>
  rules.map(({ id, date, text }) => `${id}  ${localTime(date).slice(0, 10)}  ${text}`).join("\n");

export const describeRoom = (rules: Rule[]): string => `${kilobytes(bytesOf(rules))} of ${kilobytes(RULES_BYTES)}`;

export function describeChange({ kept, ended }: Changed): string {
  const lines = ended.map(({ id, text }) => `Ended rule ${id}: ${text}`);
  return [...(kept ? [`Kept as rule ${kept.id}: ${kept.text}`] : []), ...lines].join("\n");
}

async function ask<Result>(client: Methods, name: string, input?: JsonObject): Promise<Result> {
  return (await client.query({ name, input })).result as Result;
}

/** The project's live rules. Undefined in a session that has no memory of its project. */
export const listRules = (client: Methods): Promise<Rule[] | undefined> => ask(client, "rules");

/** Searches the session's imported messages, from the message `from` on. */
export const ruleLike = (client: Methods, from: number): Promise<RuleLike> => ask(client, "rule-like", { from });

/** Those that were said most often come first, and then the latest. */
export function likeliestOf(found: RuleLike["found"]): LikelyRule[] {
  const counted = new Map<string, LikelyRule & { times: number }>();
  for (const { key, ...rule } of found) counted.set(key, { ...rule, times: (counted.get(key)?.times ?? 0) + 1 });
  return [...counted.values()]
    .sort((a, b) => b.times - a.times || b.source.message - a.source.message)
    .slice(0, MOST_OFFERED)
    .map(({ text, source }) => ({ text, source }));
}

export const likelyRules = async (client: Methods): Promise<LikelyRule[]> =>
  likeliestOf((await ruleLike(client, 0)).found);

export async function changeRules(client: Methods, change: Change): Promise<Changed> {
  return (await client.mutate({ name: "rules", input: change })).result as Changed;
}
