// Converts Annal's tool calls and plans to the protocol's types.
import type { PlanEntry, ToolCall, ToolCallUpdate } from "@agentclientprotocol/sdk";
import { argumentsOf, type Message, oneLine, quietly, resolvePath } from "annal/plugin";
import { showsOnlyDiff, subjectOf } from "../../lib/calls.ts";
import { ellipsized } from "../../lib/format.ts";
import { showDiff, textContent } from "./content.ts";

const TITLE_BYTES = 200;

const STEP_STATUSES: Record<string, PlanEntry["status"]> = { doing: "in_progress", done: "completed" };

export const callIdOf = (message: number): string => `call-${message}`;

export function describeCall(message: Message, cwd: string): ToolCall {
  const { name } = message.call!;
  const parsed = quietly((): unknown => JSON.parse(argumentsOf(message)));
  const { kind = "other", paths = [], line } = message.display ?? {};
  const title = oneLine(`${name} ${subjectOf(message) ?? ""}`).trim();
  return {
    toolCallId: callIdOf(message.id),
    name,
    title: ellipsized(title, TITLE_BYTES),
    kind,
    status: "pending",
    locations: paths.map((path) => ({ path: quietly(() => resolvePath(cwd, path)) ?? path, line })),
    rawInput: parsed ?? argumentsOf(message),
  };
}

export function describeResult(message: Message, cwd: string): ToolCallUpdate {
  const { call, outcome, diff } = message.result!;
  const shown = diff ? showDiff(diff, cwd) : { content: [] };
  if (!showsOnlyDiff(message)) shown.content = [textContent(message.text), ...shown.content];
  return { toolCallId: callIdOf(call), status: outcome === "done" ? "completed" : "failed", ...shown };
}

/** The plan that a call records, if any. */
export function planOf({ display }: Message): PlanEntry[] | undefined {
  return display?.plan?.map(({ text, status = "todo" }) => ({
    content: text,
    priority: "medium",
    status: STEP_STATUSES[status] ?? "pending",
  }));
}
