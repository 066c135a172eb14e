// Made-up sessions of coding agents, in which the user's words and the agent's plans lie outside the plain messages.
import { jsonLines } from "../../support/served.ts";

export const PLAN = "# Plan\n\n1. Count in pence.";
export const SECOND_PLAN = "# Plan\n\n1. Count in pence.\n2. Round once.";
export const CODEX_PLAN = "# Jam\n\n1. Boil the quinces.";
const REFUSED =
  "The user doesn't want to proceed with this tool use. The tool use was rejected. To tell you how to proceed, the user said:\n";

const START = Date.parse("2026-03-01T09:00:00Z");
const dated = (records: object[], start = START, step = 5000) =>
  records.map((record, at) => ({ timestamp: new Date(start + at * step).toISOString(), ...record }));

export const claude = {
  user: (content: unknown, more = {}) => ({ type: "user", message: { role: "user", content }, ...more }),
  says: (text: string, id?: string) => ({ type: "assistant", message: { id, content: [{ type: "text", text }] } }),
  calls: (id: string, name: string, input = {}) => ({
    type: "assistant",
    message: { content: [{ type: "tool_use", id, name, input }] },
  }),
  result: (id: string, content: string, toolUseResult?: unknown, is_error = false) =>
    claude.user([{ type: "tool_result", tool_use_id: id, content, is_error }], { toolUseResult }),
  refusal: (id: string, words: string) => claude.result(id, REFUSED + words, "Error", true),
  queue: (operation: string, content?: string, reason?: string) => ({
    type: "queue-operation",
    operation,
    content,
    reason,
  }),
  attached: (prompt: string) => ({ type: "attachment", attachment: { type: "queued_command", prompt } }),
  command: (name: string, args = "") =>
    claude.user(
      `<command-message>${name}</command-message>\n<command-name>/${name}</command-name>\n<command-args>${args}</command-args>`,
    ),
  file(records: object[], { session = "c1", cwd }: { session?: string; cwd?: string } = {}) {
    const own = (at: number) => ({ parentUuid: null, uuid: `${session}-${at}`, sessionId: session, cwd });
    return jsonLines(dated(records).map((record, at) => ("operation" in record ? record : { ...own(at), ...record })));
  },
};

export const claudeDecisions = () =>
  claude.file([
    claude.command("fix", "the basket loses pence"),
    claude.user("Fix this bug, step by step: the basket loses pence", { isMeta: true }),
    claude.says("Looking."),
    claude.queue("enqueue", "use pence"),
    claude.calls("t1", "AskUserQuestion"),
    claude.result("t1", "Answered.", {
      answers: { "Round Up?": "No" },
      annotations: { "Round Up?": { notes: "never" } },
    }),
    claude.queue("remove", "use pence"),
    claude.calls("t2", "ExitPlanMode", { plan: PLAN }),
    claude.refusal("t2", "round once\n\nNote: The user's next message may contain a correction."),
    claude.calls("t3", "ExitPlanMode", { plan: SECOND_PLAN }),
    claude.result("t3", "Approved.", { plan: SECOND_PLAN }),
    claude.user("<user-memory-input>prices are pence</user-memory-input>"),
    claude.says("Done."),
  ]);

export const CLAUDE_DECISIONS = [
  "user: /fix the basket loses pence",
  "talk: Looking.",
  "user: Question: Round Up?\nAnswer: No\nnever",
  "user: use pence",
  `talk: ${PLAN}`,
  "user: round once",
  `talk: ${SECOND_PLAN}`,
  "user: # prices are pence",
  "talk: Done.",
];

const MINUTE = 60_000;

/** A UUID of version 7, made so many minutes after the start. */
const idAt = (minute: number) =>
  (START + minute * MINUTE)
    .toString(16)
    .padStart(12, "0")
    .replace(/(.{8})(.{4})/, "$1-$2-7000-8000-000000000000");

const event = (type: string, fields = {}) => ({ type: "event_msg", payload: { type, ...fields } });
const item = (type: string, fields = {}) => ({ type: "response_item", payload: { type, ...fields } });

export interface Rollout {
  id: string;
  records: object[];
  text: string;
}

/** Each turn is the user's words, and then the reply or any records. A fork starts with a copy of its `parent`. */
export function rollout(
  minute: number,
  turns: [string, string | object[]][],
  { parent, turnIds = true, cwd }: { parent?: Rollout; turnIds?: boolean; cwd?: string } = {},
): Rollout {
  const id = idAt(minute);
  const header = { type: "session_meta", payload: { id, forked_from_id: parent?.id, cwd, source: "cli" } };
  const own = turns.map(([message, reply], at) => [
    event("task_started", turnIds ? { turn_id: idAt(minute + at + 1) } : {}),
    event("user_message", { message }),
    ...(typeof reply === "string" ? [event("agent_message", { message: reply })] : reply),
  ]);
  const start = [header, ...(parent?.records ?? [])];
  const lines = [
    ...dated(start, START + minute * MINUTE, 1),
    ...own.flatMap((turn, at) => dated(turn, START + (minute + at + 1) * MINUTE, 500)),
  ];
  return { id, records: [...start, ...own.flat()], text: jsonLines(lines) };
}

/** The parent goes on after the fork, with the very words that the fork goes on with. */
export function codexFamily(turnIds = true) {
  const first: [string, string][] = [["go on", "One."]];
  const fork = rollout(10, [["go on", "Fork."]], { parent: rollout(0, first, { turnIds }), turnIds });
  return {
    parent: rollout(0, [...first, ["go on", "Parent."]], { turnIds }).text,
    fork: fork.text,
    grandchild: rollout(20, [["and now?", "Grandchild."]], { parent: fork, turnIds }).text,
  };
}

export function codexDecisions() {
  const questions = [
    { id: "fruit", question: "Which fruit?" },
    { id: "pin", question: "Your PIN?", isSecret: true },
  ];
  const answers = { fruit: { answers: ["Quince", "user_note: ripe ones"] }, pin: { answers: ["made-up-pin"] } };
  const goal = (status: string) =>
    event("thread_goal_updated", { goal: { objective: "ship jam", status, createdAt: 1 } });
  const planning = [
    item("function_call", { name: "request_user_input", call_id: "q", arguments: JSON.stringify({ questions }) }),
    item("function_call_output", { call_id: "q", output: JSON.stringify({ answers }) }),
    event("item_completed", { item: { type: "Plan", text: `${CODEX_PLAN}\n` } }),
    event("agent_message", { message: "Here it is." }),
  ];
  const handover = `A previous agent produced the plan below to accomplish the user's task. Implement it.\n\n${CODEX_PLAN}`;
  return {
    planning: rollout(30, [["plan jam", planning]]).text,
    carrying: rollout(40, [
      [handover, [event("agent_message", { message: "Boiled." }), goal("active"), goal("paused")]],
    ]).text,
  };
}

export function piFile(texts: string[], header: object = {}) {
  const entries = texts.map((content) => ({ type: "message", message: { role: "user", content } }));
  return jsonLines(dated([{ type: "session", id: "p1", ...header }, ...entries]));
}

export const PI_SKILL = '<skill name="ship" location="/skills/ship/SKILL.md">\nTag and push.\n</skill>\n\nrelease 2.1';

/** `imported-by-0.1.0.events` is the session that release 0.1.0 made of these files. They must not change. */
export const importedBefore = () => ({
  "claude.jsonl": claudeDecisions(),
  "codex-fork.jsonl": codexFamily().fork,
  "codex-plan.jsonl": codexDecisions().planning,
  "pi.jsonl": piFile([PI_SKILL, "thanks"]),
});
