// Words the view's lines for a person, who wants what was said and only a glance at the steps between.
import { callsIn, plural, readMark, withoutCalls } from "../../core/index.ts";
import { excerpt, localTime } from "../../plugins/lib/format.ts";
import { fit, type Row, span } from "../text/rows.ts";
import type { Theme } from "../theme.ts";

const OUTCOME = /(?: \(\+\d+ -\d+\)|: (?:failed|denied|cancelled|unknown))$/;
const DAY_MS = 86_400_000;

/** The calls in some lines, each once. Changes and failures come first, since a narrow pane cuts the rest. */
export function describeSteps(texts: string[], messages: number): string {
  const rows = texts.flatMap((text) => readMark(text).body.split("\n"));
  const calls = rows.flatMap(callsIn);
  const latest = [...new Map(calls.map((call) => [call.replace(OUTCOME, ""), call])).values()];
  const named = [...latest.filter((call) => OUTCOME.test(call)), ...latest.filter((call) => !OUTCOME.test(call))];
  // A step is a call and its result.
  const steps = plural(Math.ceil(messages / 2), "step");
  return named.length > 0 ? `${steps}: ${named.join(", ")}` : steps;
}

/** The local day on which a line begins. Imported history has it in its mark. */
export function dayOf({ date, text }: { date?: string; text: string }): string | undefined {
  return date ? localTime(date).slice(0, 10) : readMark(text).days[0];
}

/** It stands before a row whose text comes from a stand-in. */
export const erasedMark = ({ erased }: { erased?: true }, theme: Theme): Row =>
  erased ? [span("▨ ", theme.accent)] : [];

export function dayRow(day: string, width: number, theme: Theme): Row {
  const dayAt = (time: number): string => localTime(new Date(time).toISOString()).slice(0, 10);
  const name = { [dayAt(Date.now())]: "Today", [dayAt(Date.now() - DAY_MS)]: "Yesterday" }[day] ?? day;
  const rule = span("╌".repeat(Math.max(0, width - name.length - 1)), theme.rule);
  return fit([span(`${name} `, theme.agent), rule], width);
}

/** A line as it is shown beside the chat: its talk alone, with a mark before the user's words. */
export function talkRow(text: string, width: number, theme: Theme): Row {
  const { era, body } = readMark(withoutCalls(text));
  const talk = excerpt(body.trim(), 2 * width).replace(/^• /, "");
  const [first = "", ...rest] = talk.split(/(?:^| )(?:• )?(user|talk): /);
  const said: Row = first ? [span(`  ${first}`, theme.muted)] : [];
  for (let at = 0; at < rest.length; at += 2) {
    const gap = said.length > 0 ? " " : "";
    if (rest[at] === "user") said.push(span(`${gap}» `, theme.user), span(rest[at + 1]!));
    else said.push(span(`${gap ? " – " : "  "}${rest[at + 1]!.replace(/\*\*|`/g, "")}`, theme.muted));
  }
  return fit(era === "live" ? said : [span("↓ ", theme.faint), ...said], width);
}
