// Formats what a client's methods return as plain text, for every interface.
import {
  byteLength,
  type CommandOutput,
  type ContextReport,
  type Entry,
  formatCount,
  type Mode,
  nameOf,
  oneLine,
  type PluginInfo,
  plural,
  type SessionEvent,
  type Status,
  type ToolInfo,
} from "annal/plugin";
import { excerpt, kilobytes, table } from "./format.ts";
import { STAND_IN } from "./stand-ins.ts";

/** A command's result, with its text for people and itself for `--json`. */
export const report = <Result>(json: Result, describe: (result: Result) => string): CommandOutput => ({
  text: describe(json),
  json,
});

function settingRows(settings: Status["settings"]): string[][] {
  return [
    ["mode", settings.mode],
    ["model", settings.model],
    ["reasoning", settings.reasoning ?? "default"],
    ["compactor", settings.compactor],
    ["compactor-reasoning", settings.compactorReasoning ?? "default"],
    ["max-turns", String(settings.maxTurns)],
    ["max-cost", settings.maxCost === undefined ? "none" : `$${settings.maxCost}`],
  ];
}

export const describeSettings = (settings: Status["settings"]): string => table(settingRows(settings));

function pendingRows({ turn, queue, activity }: Status): string[][] {
  const unknown = turn?.calls.filter(({ phase }) => phase === "outcome-unknown") ?? [];
  return [
    ...(turn
      ? [["turn", activity.doing === "nothing" ? "interrupted; it goes on at the next opening" : "running"]]
      : []),
    ...unknown.map(({ text }) => ["outcome-unknown", `${excerpt(text, 100)} (see \`annal resolve\`)`]),
    ...queue.map(({ text }) => ["queued", excerpt(text, 100)]),
  ];
}

export function describeStatus(status: Status): string {
  return table([
    ["session", status.session],
    ...(status.title ? [["title", oneLine(status.title)]] : []),
    ["visibility", status.visibility],
    ...(status.readOnly ? [["read-only", "its writer key is not here; `annal fork` makes a copy that can go on"]] : []),
    ["journal", `${plural(status.events, "event")}, ${plural(status.messages, "message")}`],
    ["head", status.head],
    ["projection", status.projection],
    ["view", `${plural(status.viewLines, "line")}, ${kilobytes(status.viewBytes)} of ${kilobytes(status.viewLimit)}`],
    ["unsummarized", formatCount(status.unsummarized)],
    ...settingRows(status.settings),
    ...pendingRows(status),
  ]);
}

/** Describes an event in one short line. */
export function describeEvent(event: SessionEvent): string {
  return (event.erased ? `(${STAND_IN}) ` : "") + describeBody(event);
}

function describeBody({ type, body }: SessionEvent): string {
  switch (type) {
    case "erasure":
      return `of ${plural(body.events.length, "event")}`;
    case "message":
      return `${body.id} ${body.kind}: ${excerpt(body.text, 100)}`;
    case "attachment":
      return body.type;
    case "summary":
      return `${nameOf(body)} by ${body.author}`;
    case "input.queued":
      return excerpt(body.text, 100);
    case "request":
      return body.attempt > 1 ? `${body.model}, attempt ${body.attempt}` : body.model;
    case "response":
    case "completion":
    case "turn.ended":
      return body.error ? `${body.outcome}: ${excerpt(body.error, 100)}` : body.outcome;
    case "approval":
      return `${body.verdict} call ${body.call}, by ${body.by}${body.rules ? `: ${body.rules.join(", ")}` : ""}`;
    case "approval.requested":
    case "call.started":
    case "call.outcome-unknown":
      return `call ${body.call}`;
    case "prompt":
      return plural(body.tools.length, "tool");
    case "instructions":
      return body.files.map(({ path }) => path).join(", ");
    case "context":
      return `${plural(body.view.spans.length, "line")}, ${body.whole.length + body.lines.length} recent`;
    case "context.continued":
      return `the context of event ${body.context}`;
    case "view.merged":
      return `down to ${plural(body.spans.length, "line")} (${body.reason})`;
    case "turn.started":
      return "";
    default:
      return excerpt(JSON.stringify(body), 100);
  }
}

function describeEntry(entry: Entry): string {
  if (entry.role !== "assistant") {
    const files = (entry.files ?? []).map(
      ({ name, type, data }) => `\n── file ${name}, ${type}, ${kilobytes(Buffer.byteLength(data, "base64"))} ──`,
    );
    const [title, text] =
      entry.role === "user"
        ? ["user", entry.parts.map((part) => part.text).join("")]
        : [`result of ${entry.callId}${entry.failed ? ", failed" : ""}`, entry.text];
    return `── ${title} ──\n${text}${files.join("")}`;
  }
  const calls = entry.calls.map((call) => `── call ${call.id} ──\n${call.name} ${call.arguments}`);
  return [...(entry.text ? [`── assistant ──\n${entry.text}`] : []), ...calls].join("\n\n");
}

export function describeContext({ model, tools, system, entries }: Omit<ContextReport, "window">): string {
  const toolLines = tools.map(({ name, description, input }) => `${name}: ${description}\n  ${JSON.stringify(input)}`);
  const preamble = [`── tools, for ${model} ──\n${toolLines.join("\n")}`, `── system ──\n${system}`];
  return [...preamble, ...entries.map(describeEntry)].join("\n\n");
}

/** Shows the size of each part of a context, the tools' names, and then the chat. */
export function outlineContext({ tools, system, entries }: ContextReport): string {
  const chat = entries.map(describeEntry).join("\n\n");
  const sizeOf = (text: string): string => kilobytes(byteLength(text));
  const parts = table([
    ["tools", sizeOf(JSON.stringify(tools)), tools.map(({ name }) => name).join(", ")],
    ["system", sizeOf(system), "the prompt and instructions; /context full shows them, and the tools"],
    ["chat", sizeOf(chat), "the view and recent messages, as below"],
  ]);
  return `${parts}\n\n${chat}`;
}

export function describeToolList(tools: ToolInfo[], mode: Mode): string {
  const firstSentence = (text: string): string => excerpt(text.split(/(?<=\.) /)[0]!, 70);
  const rows = tools.map((tool) => [
    tool.name,
    tool.effect,
    `${tool.permission}${tool.sandboxed ? ", sandboxed" : ""}${tool.override ? ` (override ${tool.override})` : ""}`,
    tool.plugin,
    firstSentence(tool.description),
  ]);
  const allowed = tools.flatMap(({ name, rules = [] }) =>
    rules.map((rule) => `${name} always runs "${oneLine(rule)} …"`),
  );
  const header = ["TOOL", "EFFECT", `IN ${mode.toUpperCase()}`, "PLUGIN", ""];
  return [table([header, ...rows]), ...allowed, "A guard may still ask, as before a standing rule ends."].join("\n");
}

export function describePlugins(plugins: PluginInfo[]): string {
  return table(
    plugins.map(({ name, origin, provides, problem }) => [name, origin, oneLine(problem ?? provides.join(", "))]),
  );
}
