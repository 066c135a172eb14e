// Annal's tool calls and plans, in the protocol's words.
import type { PlanEntry, ToolCall, ToolCallUpdate, ToolKind } from "@agentclientprotocol/sdk";
import {
  argumentsOf,
  isObject,
  type JsonObject,
  type Message,
  oneLine,
  quietly,
  resolvePath,
  startOf,
} from "annal/plugin";
import { showDiff, textContent } from "./content.ts";

const TITLE_BYTES = 200;

/** An editor may approve by kind, so any other tool is `other`. */
const KINDS = new Map<string, ToolKind>([
  ["read", "read"],
  ["list", "search"],
  ["grep", "search"],
  ["write", "edit"],
  ["edit", "edit"],
  ["patch", "edit"],
  ["shell", "execute"],
  ["shell_start", "execute"],
  ["shell_input", "execute"],
  ["zoom", "read"],
  ["date", "read"],
  ["recall", "search"],
  ["plan", "think"],
]);

const STEP_STATUSES: Record<string, PlanEntry["status"]> = { doing: "in_progress", done: "completed" };

export const callIdOf = (message: number): string => `call-${message}`;

const objectsIn = (list: unknown): JsonObject[] => (Array.isArray(list) ? list.filter(isObject) : []) as JsonObject[];
const stringsIn = (list: unknown[]): string[] => list.filter((item) => typeof item === "string");

export function describeCall(message: Message, cwd: string): ToolCall {
  const { name } = message.call!;
  const parsed = quietly((): unknown => JSON.parse(argumentsOf(message)));
  const input = (isObject(parsed) ? parsed : {}) as JsonObject;
  const kind = KINDS.get(name) ?? "other";
  const files = [input, ...objectsIn(input.changes)].flatMap(({ path, to }) => [path, to]);
  const paths = kind === "other" ? [] : [...new Set(stringsIn(files))];
  const [subject = paths.join(", ")] = stringsIn([
    input.command,
    input.pattern,
    input.query,
    input.question,
    input.task,
  ]);
  const line = name === "read" && Number.isInteger(input.offset) ? Math.max(1, input.offset as number) : undefined;
  const title = oneLine(`${name} ${subject}`).trim();
  const start = startOf(title, TITLE_BYTES);
  return {
    toolCallId: callIdOf(message.id),
    name,
    title: start === title ? title : `${start}…`,
    kind,
    status: "pending",
    locations: paths.map((path) => ({ path: quietly(() => resolvePath(cwd, path)) ?? path, line })),
    rawInput: parsed ?? argumentsOf(message),
  };
}

export function describeResult({ result, text }: Message, cwd: string): ToolCallUpdate {
  const { call, outcome, diff } = result!;
  const shown = diff ? showDiff(diff, cwd) : { content: [textContent(text)] };
  return { toolCallId: callIdOf(call), status: outcome === "done" ? "completed" : "failed", ...shown };
}

/** The plan that a call has recorded, if it is that tool's. */
export function planOf({ name, rawInput }: ToolCall): PlanEntry[] | undefined {
  if (name !== "plan" || !isObject(rawInput) || !Array.isArray(rawInput.steps)) return undefined;
  return objectsIn(rawInput.steps).map(({ text, status }) => ({
    content: typeof text === "string" ? text : "",
    priority: "medium",
    status: STEP_STATUSES[status as string] ?? "pending",
  }));
}
