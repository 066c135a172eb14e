// Reads and writes the rules of one session. A `kept` event holds a rule, and an `ended` event ends some for good.
import { randomBytes } from "node:crypto";
import { AnnalError, ERASED_MARKS, formatCount, isObject, type JsonObject, type PluginContext } from "annal/plugin";
import pLimit from "p-limit";
import {
  bytesOf,
  type Change,
  type Changed,
  type Rule,
  type RuleHistory,
  RULES,
  RULES_BYTES,
  type SavedRules,
  type Source,
} from "../../lib/rules.ts";

/** A change depends on the rules that it finds, so no other may come between. */
const oneAtATime = pLimit(1);

const isText = (value: unknown): value is string => typeof value === "string";

export const idsIn = (value: unknown): string[] => (Array.isArray(value) ? value.filter(isText) : []);

export function sourceIn(value: unknown): Source | undefined {
  const { session, message, date } = isObject(value) ? value : {};
  return isText(session) && typeof message === "number" && isText(date) ? { session, message, date } : undefined;
}

/** An event may have come from another machine, so one of the wrong shape is passed over. */
export function ruleIn(value: unknown): Rule | undefined {
  const { id, text, date, source } = isObject(value) ? value : {};
  return isText(id) && isText(text) && isText(date) ? { id, text, date, source: sourceIn(source) } : undefined;
}

/** Whether an erasure has left nothing of a rule but marks and punctuation. */
function isErased(text: string): boolean {
  const parts = text.split(ERASED_MARKS);
  return text === "" || (parts.length > 1 && parts.every((part, at) => at % 2 === 1 || !/[\p{L}\p{N}]/u.test(part)));
}

/** The order of the events does not matter, so those of two branches or two sessions can simply be joined. */
export async function historyOf({ events }: PluginContext): Promise<RuleHistory> {
  const kept = new Map<string, Rule>();
  const ended = new Set<string>();
  for (let page = await events.read(); page.length > 0; page = await events.read({ after: page.at(-1)!.seq })) {
    for (const { type, body } of page) {
      const rule = type === "kept" ? ruleIn(body) : undefined;
      if (rule) kept.set(rule.id, rule);
      if (type === "ended" && isObject(body)) for (const id of idsIn(body.ids)) ended.add(id);
    }
  }
  const rules = [...kept.values()].filter(({ id, text }) => !ended.has(id) && !isErased(text));
  return { rules: rules.sort((a, b) => Date.parse(a.date) - Date.parse(b.date)), ended: [...ended] };
}

/** It reads one event and one saved value, unless the rules have changed since the last call. */
export async function liveRules(context: PluginContext): Promise<Rule[]> {
  const [latest] = await context.events.read({ newestFirst: true, limit: 1 });
  if (!latest) return [];
  const saved = await context.store.getBackedUp<SavedRules | null>(RULES, () => null);
  if (saved?.sig === latest.sig) return saved.rules;
  const { rules } = await historyOf(context);
  await context.store.setBackedUp(RULES, { sig: latest.sig, rules });
  return rules;
}

/** An erasure changes events and adds none, so the saved rules would seem current. */
export async function saveRulesAgain(context: PluginContext): Promise<void> {
  const [latest] = await context.events.read({ newestFirst: true, limit: 1 });
  if (latest) await context.store.setBackedUp(RULES, { sig: latest.sig, rules: (await historyOf(context)).rules });
}

/** Events that are appended in one tick reach the disk together. */
async function write(context: PluginContext, kept: Rule[], ids: string[]): Promise<Rule[]> {
  const append = (type: string, body: JsonObject): Promise<void> =>
    context.events.append(type, { ...body, lasting: true });
  await Promise.all([
    ...kept.map((rule) => append("kept", rule)),
    ...(ids.length > 0 ? [append("ended", { ids })] : []),
  ]);
  return liveRules(context);
}

const newId = (): string => randomBytes(3).toString("hex");

/** Returns the text as it would be kept. */
export function checkText(given: string): string {
  const text = given.replaceAll("\r\n", "\n").trim();
  if (!text) throw new AnnalError("usage", "The rule is empty; write what should hold from now on.");
  if (bytesOf([{ id: newId(), text }]) <= RULES_BYTES) return text;
  const limit = formatCount(RULES_BYTES);
  throw new AnnalError("input", `All rules together hold ${limit} bytes; put a text this long in AGENTS.md.`);
}

export function findRule(rules: Rule[], given: string): Rule {
  const id = given.replace(/[[\]\s]/g, "").toLowerCase();
  const found = rules.find((rule) => rule.id === id);
  if (found) return found;
  throw new AnnalError("not-found", `No standing rule has the id "${given}"; \`annal remember\` lists them.`);
}

export function applyChange(context: PluginContext, { text: given, source, ends = [] }: Change): Promise<Changed> {
  return oneAtATime(async () => {
    const text = given === undefined ? undefined : checkText(given);
    const { rules, ended: past } = await historyOf(context);
    const same = rules.find((rule) => rule.text === text);
    const ended = [...new Set(ends.map((id) => findRule(rules, id)))].filter((rule) => rule !== same);
    const staying = rules.filter((rule) => !ended.includes(rule));
    let id = newId();
    while (past.includes(id) || rules.some((rule) => rule.id === id)) id = newId();
    const added = text === undefined || same ? [] : [{ id, text, date: new Date().toISOString(), source }];
    // Joined chats may hold too much, and a change that frees room must still be possible.
    const room = Math.max(RULES_BYTES, bytesOf(rules));
    if (bytesOf([...staying, ...added]) > room) return { ended: [], full: staying };
    const live = await write(
      context,
      added,
      ended.map((rule) => rule.id),
    );
    return { kept: same ?? live.find((rule) => rule.id === id), ended };
  });
}

/** Adds what another session knows, and returns the live rules. It writes nothing if all of that is known here. */
export function joinHistory(context: PluginContext, other: RuleHistory): Promise<Rule[]> {
  return oneAtATime(async () => {
    const { rules, ended } = await historyOf(context);
    const past = new Set(ended);
    const added = other.rules.filter(({ id }) => !past.has(id) && !rules.some((rule) => rule.id === id));
    return write(
      context,
      added,
      other.ended.filter((id) => !past.has(id)),
    );
  });
}
