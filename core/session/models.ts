// Choosing a model, and one attempt at asking it.
import { AnnalError, CLOSED, messageOf } from "../errors.ts";
import type { Compactor, Completion } from "../plugin/api.ts";
import type { Fault, ModelInfo, ModelRequest, Provider, ProviderFailure, Reply, Usage } from "../plugin/provider.ts";
import { blame, quietly, type Registered, type Registry } from "../plugin/registry.ts";
import { sha256 } from "../text.ts";
import { abortable, withController } from "../world.ts";
import type { Outcome } from "./events.ts";
import type { Runtime } from "./runtime.ts";
import type { Reasoning, Settings } from "./settings.ts";

export const EXTRACTIVE = "extractive";

export interface Model {
  /** `PROVIDER/MODEL`, and the part after the provider. */
  name: string;
  id: string;
  provider: Provider;
  plugin: string;
  describe(): Promise<ModelInfo>;
}

export function failure(fault: Fault, message: string): ProviderFailure {
  return Object.assign(new Error(message), { fault });
}

export function faultOf(error: unknown): Fault | undefined {
  return error instanceof Error ? (error as Partial<ProviderFailure>).fault : undefined;
}

function unknownName(message: string): AnnalError {
  return Object.assign(new AnnalError("usage", message), { fault: "lasting" });
}

export function chooseModel(registry: Registry, settings: Settings): string {
  if (settings.model) return settings.model;
  const ready = registry.items("provider").filter((each) => each.defaults && quietly(() => each.ready?.()));
  const provider = ready.find(({ standIn }) => !standIn) ?? ready[0];
  return provider ? `${provider.name}/${provider.defaults!.agent}` : "none";
}

/** Unless one is chosen, summaries stay with the agent's own provider. */
export function chooseCompactor(registry: Registry, settings: Settings): string {
  if (settings.compactor) return settings.compactor;
  const provider = registry.find("provider", chooseModel(registry, settings).split("/")[0]!)?.item;
  return provider?.defaults?.compactor ? `${provider.name}/${provider.defaults.compactor}` : EXTRACTIVE;
}

/** A provider's name alone means its default model. */
export function findModel(registry: Registry, choice: string): Model {
  const [providerName, ...rest] = choice.split("/");
  const found = registry.find("provider", providerName!);
  const id = rest.join("/") || found?.item.defaults?.agent;
  if (!found || !id) {
    const names = registry.items("provider").map(({ name }) => name);
    throw unknownName(`Unknown model "${choice}": write PROVIDER/MODEL, with a provider from ${names.join(", ")}.`);
  }
  const { item: provider, plugin } = found;
  const describe = async (): Promise<ModelInfo> => {
    try {
      const info = await provider.describe(id);
      if (info?.window > 0) return info;
      throw new Error("describe() must return the model's `window`, in tokens");
    } catch (error) {
      throw asFailure(plugin, error);
    }
  };
  return { name: `${provider.name}/${id}`, id, provider, plugin, describe };
}

/** `PROVIDER/MODEL` means the compactor named `model`, with that model. */
export function findCompactor(registry: Registry, choice: string): Registered<Compactor> {
  if (choice.includes("/")) findModel(registry, choice);
  const found = choice === "model" ? undefined : registry.find("compactor", choice.includes("/") ? "model" : choice);
  if (found) return found;
  const names = registry.items("compactor").flatMap(({ name }) => (name === "model" ? [] : [name]));
  throw unknownName(`Unknown compactor "${choice}": write PROVIDER/MODEL, or ${names.join(" or ")}.`);
}

/** Throws if the settings name a provider or compactor that does not exist. */
export function checkChoices(registry: Registry, choices: { model?: string | null; compactor?: string | null }): void {
  if (typeof choices.model === "string") findModel(registry, choices.model);
  if (typeof choices.compactor === "string") findCompactor(registry, choices.compactor);
}

function asFailure(plugin: string, error: unknown): unknown {
  return faultOf(error) ? error : failure("lasting", blame(plugin, "provider", error).message);
}

export interface ReplyListener {
  onStart?(): void;
  onDelta?(of: "text" | "thinking", text: string): void;
  onUsage?(usage: Usage | undefined): void;
}

/** Rejects with the signal's reason, or with a failure that has a fault. A silent stream is a passing fault. */
export function attempt(
  { world, config }: Runtime,
  model: Model,
  request: ModelRequest,
  listener: ReplyListener,
  signal: AbortSignal,
): Promise<Reply> {
  return withController(signal, async (controller) => {
    const silence = failure("passing", `${model.name} sent nothing for ${config.idleSeconds} seconds.`);
    let stopTimer = (): void => {};
    const ifOpen = (action?: () => void): void => {
      if (controller.signal.aborted) return;
      stopTimer();
      stopTimer = world.after(config.idleSeconds * 1000, () => controller.abort(silence));
      action?.();
    };
    const delta = (of: "text" | "thinking", text: string): void => {
      ifOpen(() => listener.onStart?.());
      if (!controller.signal.aborted) listener.onDelta?.(of, text);
    };
    ifOpen();
    try {
      const reply = model.provider.respond(request, {
        signal: controller.signal,
        fetch: watchedFetch(controller.signal, ifOpen),
        started: () => ifOpen(() => listener.onStart?.()),
        text: (text) => delta("text", text),
        thinking: (text) => delta("thinking", text),
        usage: (usage) => listener.onUsage?.(checkUsage(usage)),
      });
      return checkReply(await abortable(Promise.resolve(reply), controller.signal));
    } catch (error) {
      throw controller.signal.aborted ? controller.signal.reason : asFailure(model.plugin, error);
    } finally {
      stopTimer();
      controller.abort();
    }
  });
}

function watchedFetch(signal: AbortSignal, onBytes: () => void): typeof fetch {
  return async (input, init) => {
    const response = await fetch(input, {
      ...init,
      signal: init?.signal ? AbortSignal.any([init.signal, signal]) : signal,
    });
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
  return { ...reply, usage: checkUsage(reply.usage) };
}

/** The fold adds these up for good, so anything but a number counts as unknown. */
function checkUsage(usage: Usage | undefined): Usage | undefined {
  if (!usage) return undefined;
  const count = (name: keyof Usage): number => (Number.isFinite(usage[name]) ? usage[name]! : 0);
  return {
    input: count("input"),
    output: count("output"),
    cacheRead: count("cacheRead"),
    cacheWrite: count("cacheWrite"),
    cost: Number.isFinite(usage.cost) ? usage.cost : undefined,
  };
}

export function outcomeOfReply({ stop, usage }: Reply): Outcome {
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
  signal: AbortSignal;
}

/** One attempt outside any turn's context, journaled with its usage. */
export async function complete(
  runtime: Runtime,
  model: Model,
  { system, entries }: Completion,
  options: CompletionOptions,
): Promise<Reply> {
  const { by, role, reasoning, signal } = options;
  const { session } = runtime;
  const digest = sha256(JSON.stringify([system, entries.map((entry) => ({ ...entry, replay: undefined }))]));
  const request = { model: model.id, system, tools: [], entries, reasoning, oneOff: true, session: session.id };
  const record = (outcome: Outcome): unknown =>
    session.append("completion", { by, role, model: model.name, digest, ...outcome });
  let billed: Usage | undefined;
  try {
    const reply = await attempt(runtime, model, request, { ...options, onUsage: (usage) => (billed = usage) }, signal);
    record(outcomeOfReply(reply));
    return reply;
  } catch (error) {
    if (faultOf(error) || billed) record(outcomeOfError(error, billed));
    throw error;
  }
}
