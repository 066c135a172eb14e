// Makes one attempt at a model request, with an idle timer, and prices its usage.
import { failure } from "../api/faults.ts";
import type { Completion } from "../api/plugin-context.ts";
import type { ModelRequest, Reply, ReplyStream } from "../api/provider.ts";
import type { Outcome } from "../session/events.ts";
import { faultOf, type Usage } from "../session/model.ts";
import { type Reasoning, REASONING_LEVELS } from "../session/settings.ts";
import { abortable, withController } from "../util/abort.ts";
import { CLOSED, messageOf } from "../util/errors.ts";
import { formatCount, oneLine, sha256, startOf } from "../util/text.ts";
import type { Model } from "./models.ts";
import { priced } from "./pricing.ts";
import type { Runtime } from "./runtime.ts";

const EXPLANATION_BYTES = 300;

export interface ReplyListener {
  onStart?(): void;
  onDelta?(of: "text" | "thinking", text: string): void;
  onUsage?(usage: Usage | undefined): void;
  /** A provider may give the same text with every request. Show it once. */
  onNotice?(text: string): void;
}

/** Rejects with the signal's reason, or with a failure that has a fault. A silent stream is a passing fault. */
export function attempt(
  { world, config }: Pick<Runtime, "world" | "config">,
  model: Model,
  request: ModelRequest,
  listener: ReplyListener,
  signal: AbortSignal,
): Promise<Reply> {
  return withController(signal, async (controller) => {
    const silence = failure("passing", `${model.name} sent nothing for ${config.idleSeconds} seconds.`);
    let stopTimer: (() => void) | undefined;
    const ifOpen = (action?: () => void): void => {
      if (controller.signal.aborted) return;
      stopTimer?.();
      stopTimer = world.afterRunningFor(config.idleSeconds * 1000, () => controller.abort(silence));
      action?.();
    };
    const delta = (of: "text" | "thinking", text: string): void => {
      ifOpen(() => listener.onStart?.());
      if (!controller.signal.aborted) listener.onDelta?.(of, text);
    };
    const { price, reasoning: accepted } = request.info;
    let retryAfterMs: number | undefined;
    const onHeaders = (headers: Headers): void => ifOpen(() => (retryAfterMs = retryAfterOf(headers, world.now())));
    const stream: ReplyStream = {
      signal: controller.signal,
      fetch: watchedFetch(controller.signal, onHeaders, ifOpen),
      started: () => ifOpen(() => listener.onStart?.()),
      text: (text) => delta("text", text),
      thinking: (text) => delta("thinking", text),
      usage: (usage) => listener.onUsage?.(priced(usage, price)),
      notice: (text) => listener.onNotice?.(text),
    };
    ifOpen();
    try {
      const reasoning = nearestLevel(request.reasoning, accepted);
      const reply = checkReply(await abortable(model.respond({ ...request, reasoning }, stream), controller.signal));
      if (isWorthAnotherTry(reply, request)) {
        if (reply.usage) stream.usage(reply.usage);
        throw failure("passing", `${model.name} sent an empty reply.`);
      }
      if (request.info.windowIsGuess) stream.notice(windowAdvice(model.name, request.info.window));
      const explanation = startOf(oneLine(reply.explanation ?? ""), EXPLANATION_BYTES).trim() || undefined;
      const usage = priced(reply.usage, price);
      if (usage?.estimated && reply.searched) usage.cost! += reply.searched.count * (model.webSearch?.price ?? 0) || 0;
      return { ...reply, explanation, usage };
    } catch (error) {
      if (controller.signal.aborted) throw controller.signal.reason;
      const explained = model.explain(error);
      if (retryAfterMs !== undefined) explained.retryAfterMs = Math.max(explained.retryAfterMs ?? 0, retryAfterMs);
      throw explained;
    } finally {
      stopTimer?.();
      controller.abort();
    }
  });
}

/** Whether to retry an empty reply. After a tool's result it is usually deliberate, and would be empty again. */
function isWorthAnotherTry({ stop, text, calls }: Reply, { entries, oneOff, noCalls }: ModelRequest): boolean {
  const isEmpty = stop === "end" && !text.trim() && calls.length === 0;
  return isEmpty && !oneOff && !noCalls && entries.at(-1)?.role === "user";
}

function windowAdvice(model: string, window: number): string {
  const setting = `{"models": {${JSON.stringify(model)}: {"window": TOKENS}}}`;
  return `The server gives no context window for ${model}, so Annal assumes ${formatCount(window)} tokens. To correct that, put ${setting} in the configuration.`;
}

/** The highest accepted level not above `level`, or else the lowest. Only `off` turns reasoning off. */
export function nearestLevel(level: Reasoning | undefined, accepted?: Reasoning[]): Reasoning | undefined {
  if (!level || !accepted) return level;
  const usable = REASONING_LEVELS.filter((each) => accepted.includes(each) && (each !== "off" || level === "off"));
  return usable.findLast((each) => REASONING_LEVELS.indexOf(each) <= REASONING_LEVELS.indexOf(level)) ?? usable[0];
}

/** `retry-after` is seconds or a date. OpenAI and Azure may send `retry-after-ms` instead. */
function retryAfterOf(headers: Headers, now: number): number | undefined {
  const milliseconds = Number(headers.get("retry-after-ms"));
  if (milliseconds > 0 && Number.isFinite(milliseconds)) return milliseconds;
  const written = headers.get("retry-after")?.trim();
  if (!written) return undefined;
  const delay = Number.isNaN(Number(written)) ? Date.parse(written) - now : Number(written) * 1000;
  return Number.isFinite(delay) ? Math.max(0, delay) : undefined;
}

function watchedFetch(signal: AbortSignal, onHeaders: (headers: Headers) => void, onBytes: () => void): typeof fetch {
  return async (input, init) => {
    const response = await fetch(input, {
      ...init,
      // A redirect would take the chat, and some keys, to a server that the user did not choose.
      redirect: "manual",
      signal: init?.signal ? AbortSignal.any([init.signal, signal]) : signal,
    });
    onHeaders(response.headers);
    const watcher = new TransformStream<Uint8Array, Uint8Array>({
      transform(chunk, stream) {
        onBytes();
        stream.enqueue(chunk);
      },
    });
    return response.body ? new Response(response.body.pipeThrough(watcher), response) : response;
  };
}

function checkReply(reply: Reply | undefined): Reply {
  const isCall = (call: Reply["calls"][number]): boolean =>
    [call.id, call.name, call.arguments].every((field) => typeof field === "string");
  if (typeof reply?.text !== "string" || !Array.isArray(reply.calls) || !reply.calls.every(isCall)) {
    throw new Error("a reply needs `text`, and `calls` that each have `id`, `name` and `arguments` as strings");
  }
  return reply;
}

/** A real model's reply with no usage still counts as a request, with no tokens and an unknown cost. */
export function outcomeOfReply({ stop, usage: reported }: Reply, { standIn }: Model): Outcome {
  const usage = reported ?? (standIn ? undefined : { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 });
  if (stop === "length") return { outcome: "cut", usage };
  return { outcome: stop === "refusal" ? "refused" : "complete", usage };
}

export function outcomeOfError(error: unknown, usage: Usage | undefined): Outcome {
  const fault = faultOf(error);
  if (fault) return { outcome: "failed", fault, error: messageOf(error), usage };
  return { outcome: error === CLOSED ? "interrupted" : "cancelled", usage };
}

export interface CompletionOptions extends ReplyListener {
  by: string;
  role: "compactor" | "plugin";
  reasoning?: Reasoning;
  search?: boolean;
  signal: AbortSignal;
}

/** One attempt outside any turn's context, journaled with its usage. */
export async function complete(
  runtime: Runtime,
  model: Model,
  { system, entries }: Completion,
  options: CompletionOptions,
): Promise<Reply> {
  const { by, role, reasoning, search, signal } = options;
  const { session } = runtime;
  const digest = sha256(JSON.stringify([system, entries.map((entry) => ({ ...entry, replay: undefined }))]));
  const info = await abortable(model.describe(), signal);
  const request = {
    model: model.id,
    system,
    tools: [],
    entries,
    reasoning,
    info,
    oneOff: true,
    session: session.id,
    ...(search && { search }),
  };
  const record = (outcome: Outcome): unknown =>
    session.append("completion", { by, role, model: model.name, digest, ...outcome });
  let billed: Usage | undefined;
  try {
    const reply = await attempt(runtime, model, request, { ...options, onUsage: (usage) => (billed = usage) }, signal);
    record(outcomeOfReply(reply, model));
    return reply;
  } catch (error) {
    if (faultOf(error) || billed) record(outcomeOfError(error, billed));
    throw error;
  }
}
