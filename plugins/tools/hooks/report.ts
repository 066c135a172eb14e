// What the model and the user are told of a check.
import { clipMiddle, type PluginContext } from "annal/plugin";
import { fenced } from "../../lib/format.ts";
import { newComplaints } from "./complaints.ts";
import { type Hook, nameOf, type Run } from "./hook.ts";

const MODEL_BYTES = 6000;
const USER_BYTES = 400;

/** A program's output is fenced, so that it is not read as Annal's or the user's words. */
export const toModel = (lead: string, output: string, language?: string): string =>
  `[Annal] ${lead}\n${fenced(clipMiddle(output, MODEL_BYTES), language)}`;

export const tellUser = (context: PluginContext, lead: string, output: string): void =>
  context.notify(`${lead}\n${clipMiddle(output, USER_BYTES)}`.trim());

export const tellOfBroken = (context: PluginContext, hook: Hook, { output }: Run): void =>
  tellUser(context, `The hook ${nameOf(hook)} did not run to its end, and is skipped for this turn.`, output);

/** What is wrong after a change that was not before it. Empty if the check passes. */
export function newIn(after: Run, before: Run[]): string {
  if (after.status === 0) return "";
  const added = newComplaints(before.map(({ output }) => output).join("\n"), after.output);
  return added || (before.every(({ status }) => status === 0) ? after.output : "");
}
