// What the model and the user are told of a check.
import { formatCount, type PluginContext } from "annal/plugin";
import { fenced } from "../../lib/format.ts";
import { newComplaints } from "./complaints.ts";
import { type Hook, nameOf, type Run } from "./hook.ts";

const MODEL_BYTES = 6000;
const USER_BYTES = 400;

/** Leaves out the middle of a long output. It cuts between lines, or else between words. */
export function clipped(output: string, limit: number): string {
  if (output.length <= limit) return output;
  const [start, end] = [output.slice(0, limit / 2 + 1), output.slice(-limit / 2 - 1)];
  const headEnd = [start.lastIndexOf("\n"), start.lastIndexOf(" ")].find((at) => at > limit / 8) ?? limit / 2;
  const tailStart = [end.indexOf("\n"), end.indexOf(" ")].find((at) => at >= 0 && at < (3 * limit) / 8) ?? 0;
  const [head, tail] = [start.slice(0, headEnd), end.slice(tailStart + 1)];
  const missing = formatCount(output.length - head.length - tail.length);
  return `${head}\n[${missing} characters are missing here]\n${tail}`.toWellFormed();
}

/** A program's output is fenced, so that it is not read as Annal's or the user's words. */
export const toModel = (lead: string, output: string, language?: string): string =>
  `[Annal] ${lead}\n${fenced(clipped(output, MODEL_BYTES), language)}`;

export const tellUser = (context: PluginContext, lead: string, output: string): void =>
  context.notify(`${lead}\n${clipped(output, USER_BYTES)}`.trim());

export const tellOfBroken = (context: PluginContext, hook: Hook, { output }: Run): void =>
  tellUser(context, `The hook ${nameOf(hook)} did not run to its end, and is skipped for this turn.`, output);

/** What is wrong after a change that was not before it. Empty if the check passes. */
export function newIn(after: Run, before: Run[]): string {
  if (after.status === 0) return "";
  const added = newComplaints(before.map(({ output }) => output).join("\n"), after.output);
  return added || (before.every(({ status }) => status === 0) ? after.output : "");
}
