// Builds the context of one call, and passes the call through the call wrappers.
import type { CheckedCall } from "../api/tool.ts";
import type { ToolContext, ToolResult } from "../api/plugin-context.ts";
import { leftOutFor } from "../memory/left-out.ts";
import { Consents } from "./consents.ts";
import { messagesOf } from "./plugin-messages.ts";
import { processWrappingOf } from "./processes.ts";
import type { Launch, Runtime } from "./runtime.ts";

/** Normalises a tool's return value, since a plugin in JavaScript may return anything. */
export function toResult(returned: unknown): ToolResult {
  if (typeof returned === "string") return { text: returned };
  const { text, failed, dropped, diff, lines, running, attachments } = (returned ?? {}) as Partial<ToolResult>;
  if (typeof text !== "string") return { text: JSON.stringify(returned) ?? "" };
  return {
    text,
    failed,
    dropped: Number(dropped) || 0,
    diff: typeof diff === "string" ? diff : undefined,
    lines: lines && { added: Number(lines.added) || 0, removed: Number(lines.removed) || 0 },
    running: running instanceof Promise ? running : undefined,
    attachments: Array.isArray(attachments) ? attachments : undefined,
  };
}

export function toolContextOf(
  host: Runtime,
  launch: Launch,
  signal: AbortSignal,
  { plugin, call, id, resultBytes }: { plugin: string; call: CheckedCall; id: number; resultBytes: number },
): ToolContext {
  const { session, live } = host;
  const consents = new Consents(host, launch, signal);
  const context: ToolContext = {
    ...host.contextFor(plugin, launch, signal),
    messages: messagesOf(host, leftOutFor(session, { standIn: session.state.turn?.demo === true })),
    wrapProcess: processWrappingOf(host, launch, signal, { ...call, id }),
    resultBytes,
    secrets: {
      find: (text) => session.masker().find(text),
      learn: (path, text) => session.masker().learn(path, text),
    },
    runsUnasked: (other) => context.permissionOf(other) === "runs",
    rulesOf: (tool) => consents.rulesOf(tool),
    request: (consent, detail) => consents.request(plugin, call.name, consent, { text: detail, format: "text" }),
    progress: (text) => live.notify({ type: "progress", call: id, text: session.clean(String(text)) }),
  };
  return context;
}

/** A wrapper is outside the time limit after a cancel, so it can finish its own work on an abandoned call. */
export function throughWrappers(
  host: Runtime,
  launch: Launch,
  call: CheckedCall & { id: number },
  { sandbox, signal, resultBytes }: ToolContext,
  run: () => Promise<ToolResult>,
): Promise<ToolResult> {
  let outer = run;
  for (const { plugin, item } of host.registry.all("callWrapper")) {
    const inner = outer;
    const context = { ...toolContextOf(host, launch, signal, { plugin, call, id: call.id, resultBytes }), sandbox };
    outer = async () => toResult(await item.wrap(structuredClone(call), inner, context));
  }
  return outer();
}
