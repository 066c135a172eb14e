// One made-up chat in each tool's format, with that format's traps. Each reads as `SAID`, or with tools as `WITH_TOOLS`.
import { jsonLines } from "../../support/served.ts";

const [ASK, LOOKING, FOUND, AGAIN] = ["Why is the café page slow?", "Let me look.", "It sorts twice. 日本", "go on"];
export const SAID = [`user: ${ASK}`, `talk: ${LOOKING}`, `talk: ${FOUND}`, `user: ${AGAIN}`, `user: ${AGAIN}`];
export const WITH_TOOLS = SAID.toSpliced(2, 0, 'tool: read {"path":"page.ts"}', "echo: sort(sort(rows))");

const text = (words: string, type = "text") => ({ type, text: words });
const input = { path: "page.ts" };
const OUTPUT = "sort(sort(rows))";
const clock = (day: string) => {
  let seconds = 0;
  return () => new Date(Date.parse(`${day}T09:00:00Z`) + 1000 * seconds++).toISOString();
};

export function claudeCode(session = "s1", day = "2025-03-01") {
  const now = clock(day);
  let count = 0;
  const record = (type: string, fields: object) => {
    const [parentUuid, uuid] = [`${session}-${count}`, `${session}-${++count}`];
    return { parentUuid, isSidechain: false, sessionId: session, type, ...fields, uuid, timestamp: now() };
  };
  const user = (content: unknown, more = {}) => record("user", { message: { role: "user", content }, ...more });
  const reply = (id: string, block: object, more = {}) =>
    record("assistant", { message: { id, role: "assistant", content: [block] }, ...more });
  return jsonLines([
    { type: "summary", summary: "A slow page", leafUuid: "elsewhere" },
    user("Caveat: these came from local commands.", { isMeta: true }),
    user("<command-name>/clear</command-name>"),
    user([
      text("<ide_opened_file>page.ts</ide_opened_file>"),
      text(`${ASK}<system-reminder>Be brief.</system-reminder>`),
    ]),
    reply("m1", { type: "thinking", thinking: "Perhaps the sort." }),
    reply("m1", text(LOOKING)),
    reply("m1", { type: "tool_use", id: "t1", name: "read", input }),
    user([{ type: "tool_result", tool_use_id: "t1", content: [text(OUTPUT)] }]),
    reply("m9", text("A subagent's words."), { isSidechain: true }),
    reply("m2", text(FOUND)),
    user([text("[Request interrupted by user]")]),
    user("The chat so far, in short.", { isCompactSummary: true }),
    { type: "from-the-future" },
    user(AGAIN),
    record("attachment", { attachment: { type: "queued_command", commandMode: "prompt", prompt: AGAIN } }),
  ]);
}

const codexItems = () => {
  const said = (role: string, words: string) => ({
    type: "message",
    role,
    content: [text(words, role === "user" ? "input_text" : "output_text")],
  });
  return [
    said("user", "<environment_context>\n<cwd>/project</cwd>\n</environment_context>"),
    said("user", `# Context from my IDE setup:\n\n## Open tabs:\n- page.ts\n\n## My request for Codex:\n${ASK}`),
    { type: "reasoning", summary: [] },
    said("assistant", LOOKING),
    { type: "function_call", name: "read", arguments: JSON.stringify(input), call_id: "c1" },
    { type: "function_call_output", call_id: "c1", output: OUTPUT },
    said("assistant", FOUND),
    said("user", AGAIN),
    said("user", AGAIN),
  ] as { type: string; role?: string; content?: { text: string }[] }[];
};

export function codex(session = "s1", day = "2025-03-02", style: "events" | "items" = "events") {
  const now = clock(day);
  const wrap = (type: string, payload: object) => ({ timestamp: now(), type, payload });
  const eventOf = (role: string, message: string) =>
    style === "events"
      ? { type: role === "user" ? "user_message" : "agent_message", message }
      : {
          type: "item_completed",
          item: { type: role === "user" ? "UserMessage" : "AgentMessage", content: [text(message)] },
        };
  return jsonLines([
    wrap("session_meta", { id: session, cwd: "/project", source: "cli" }),
    wrap("response_item", { type: "message", role: "user", content: [text("Injected, with no tag.", "input_text")] }),
    ...codexItems().flatMap((item, at) => [
      wrap("response_item", item),
      ...(item.role && at > 0 ? [wrap("event_msg", eventOf(item.role, item.content![0]!.text))] : []),
    ]),
    wrap("from-the-future", {}),
  ]);
}

export const oldCodex = (session = "s1", day = "2025-03-02") =>
  jsonLines([{ id: session, timestamp: clock(day)(), instructions: null }, { record_type: "state" }, ...codexItems()]);

export function pi(session = "s1", day = "2025-03-03", version = 3) {
  const now = clock(day);
  const entry = (id: string, parentId: string | null, fields: object) => ({
    type: "message",
    ...(version > 1 && { id, parentId }),
    timestamp: now(),
    ...fields,
  });
  const said = (role: string, content: unknown) => ({ message: { role, content } });
  const entries = [
    entry("a", null, said("user", ASK)),
    entry(
      "b",
      "a",
      said("assistant", [{ type: "thinking" }, text(LOOKING), { type: "toolCall", name: "read", arguments: input }]),
    ),
    entry("c", "b", said("toolResult", [text(OUTPUT)])),
    entry("x", "c", said("assistant", [text("An answer that was left.")])),
    entry("d", "c", said("assistant", [text(FOUND)])),
    entry("e", "d", { type: "compaction", summary: "The chat so far." }),
    entry("f", "e", said("user", [text(AGAIN)])),
    entry("g", "f", said("user", [text(AGAIN)])),
  ];
  const header = { type: "session", version, id: session, timestamp: clock(day)(), cwd: "/project" };
  return jsonLines([header, ...entries.filter((_, at) => version > 1 || at !== 3)]);
}

export function chatgptConversation(id = "s1", day = "2025-03-04") {
  const start = Date.parse(`${day}T09:00:00Z`) / 1000;
  const said = (role: string, parts: unknown[], more = {}) => ({
    author: { role },
    create_time: start + 0.25,
    content: { content_type: "text", parts },
    recipient: "all",
    ...more,
  });
  const messages = [
    null,
    said("system", [""], { create_time: null, metadata: { is_visually_hidden_from_conversation: true } }),
    said("user", [ASK]),
    said("assistant", [], { content: { content_type: "thoughts", thoughts: [] } }),
    said("assistant", [LOOKING]),
    said("assistant", [], { recipient: "read", content: { content_type: "code", text: JSON.stringify(input) } }),
    said("tool", [], { content: { content_type: "execution_output", text: OUTPUT } }),
    said("assistant", [
      'It sorts twice.【3†source】 \ue200entity\ue202["place","日本","x"]\ue201 \ue200cite\ue202turn0search1\ue201',
    ]),
    said("user", [{ content_type: "audio_transcription", text: AGAIN }], { create_time: null }),
    said("user", [AGAIN]),
  ];
  const nodes = messages.map((message, at) => [`${id}-${at}`, { parent: at ? `${id}-${at - 1}` : null, message }]);
  const left = [`${id}-left`, { parent: `${id}-2`, message: said("assistant", ["An answer that was left."]) }];
  const mapping = Object.fromEntries([left, ...nodes.toReversed()]);
  return { title: "A slow page", create_time: start, mapping, current_node: `${id}-9`, id };
}

export const chatgpt = (id?: string, day?: string) => JSON.stringify([chatgptConversation(id, day)]);

export function claudeAi(uuid = "s1", day = "2025-03-05") {
  const now = clock(day);
  const steps = [
    { type: "thinking", thinking: "Perhaps the sort." },
    text(LOOKING),
    { type: "tool_use", name: "read", input },
    { type: "tool_result", content: [text(OUTPUT)] },
    text(FOUND),
  ];
  const messages = [
    { sender: "human", text: ASK, content: [text(ASK)] },
    { sender: "assistant", text: `Perhaps the sort. ${LOOKING} ${FOUND}`, content: steps },
    { sender: "human", text: "", content: [text(AGAIN)] },
    { sender: "human", text: AGAIN, content: [] },
  ];
  const chat_messages = messages.map((message, at) => ({ uuid: `${uuid}-${at}`, ...message, created_at: now() }));
  return JSON.stringify([{ uuid, name: "A slow page", chat_messages }], null, 2);
}

/** `count` long messages over two days, with every line of their tree. */
export function optchat(count: number) {
  const kinds = ["user", "tool", "echo", "unii"];
  const messages = Array.from({ length: count }, (_, i) => {
    const words = `Message ${i}. ${"More words. ".repeat(60)}`;
    return { i, kind: kinds[i % 4], text: words, size: words.length, date: `2025-03-0${i < 4 ? 6 : 7}T09:00:00.000Z` };
  });
  const nodes = [0, 1, 2, 3, 4].flatMap((l) =>
    Array.from({ length: count >> l }, (_, i) => ({ l, i, text: `paid ${l}/${i} `.padEnd(300, "-"), size: 300 })),
  );
  return {
    "main/2025-03-06.jsonl": jsonLines(messages.slice(0, 4)),
    "main/2025-03-07.jsonl": jsonLines(messages.slice(4)),
    "tree/2025-03-07.jsonl": jsonLines(nodes.toReversed()),
  };
}
