// Lists and describes a server's models, and caches the list.
import { type Account, type Provider, type Reasoning, REASONING_LEVELS } from "annal/plugin";
import { AccountCache } from "../../lib/account-cache.ts";
import { withReadableReasoning } from "../../lib/requests.ts";
import { cacheSecondsOf, OPENROUTER_MODELS } from "./models.ts";
import type { Dialect } from "./request.ts";

const UNKNOWN_WINDOW = 32_768;
const TIMEOUT_MS = 10_000;

/** An item of `/models`. Each kind of server has a name of its own for the window. */
interface Listed {
  id: string;
  owned_by?: string;
  meta?: { n_ctx?: unknown };
  max_model_len?: unknown;
  top_provider?: { context_length?: unknown };
  context_length?: unknown;
  context_window?: unknown;
  max_context_length?: unknown;
  supported_parameters?: unknown;
  architecture?: { input_modalities?: unknown };
  reasoning?: { mandatory?: boolean; supported_efforts?: unknown };
}

/** The methods of one provider, which share its cache of each server's list. */
export function methodsFor(dialect: Dialect): Pick<Provider, "describe" | "discover" | "preload" | "respond"> {
  const lists = new AccountCache<Promise<Listed[]>>();
  const isOpenRouter = dialect === "openrouter";
  return {
    // This never fails: if the server is in trouble, the request itself finds out, and is retried and journaled.
    async describe(model, account) {
      if (isOpenRouter && Object.hasOwn(OPENROUTER_MODELS, model)) return OPENROUTER_MODELS[model]!;
      const models = lists.get(account, "models", () =>
        list(account, AbortSignal.timeout(TIMEOUT_MS)).catch((error: { status?: number }) => {
          if (error.status !== 404) lists.forget(account, "models");
          return [];
        }),
      );
      const listed = find(await models, model);
      const window = listed && windowOf(listed);
      const size = window ? { window } : { window: UNKNOWN_WINDOW, windowIsGuess: true };
      // Most servers do not say what a model takes. If it then refuses a picture, core asks again without.
      const inputs = listed?.architecture?.input_modalities;
      const takes = Array.isArray(inputs) ? inputs : ["image"];
      const sees = { pictures: takes.includes("image"), pdf: takes.includes("file") };
      if (!isOpenRouter) return { ...size, ...sees, reasoning: [] };
      return { ...size, ...sees, cacheSeconds: cacheSecondsOf(model), reasoning: listed ? levelsOf(listed) : [] };
    },
    discover: async (account, signal) =>
      (await list(account, signal)).map((listed) => ({ id: listed.id, window: windowOf(listed) })),
    preload: () => import("./respond.ts"),
    async respond(request, stream, account) {
      const { respond } = await import("./respond.ts");
      try {
        return await withReadableReasoning(request, (readable) => respond(dialect, readable, stream, account));
      } catch (error) {
        // The server may have been started again with another window.
        if (!isOpenRouter) lists.forget(account, "models");
        throw error;
      }
    },
  };
}

async function list(account: Account, signal: AbortSignal): Promise<Listed[]> {
  const { get } = await import("./client.ts");
  const body = await get<{ data?: unknown } | null>(account, "/models", signal);
  const items: unknown = Array.isArray(body) ? body : body?.data;
  const models = (Array.isArray(items) ? (items as (Listed | null)[]) : []).filter(
    (item): item is Listed => typeof item?.id === "string",
  );
  const [only] = models;
  if (models.length !== 1 || only!.owned_by !== "llamacpp" || windowOf(only!)) return models;

  // An older llama.cpp lists only the window that the model was trained with, not the one it runs with.
  const address = `${account.endpoint.replace(/\/v1$/, "")}/props`;
  const properties = await get<{ default_generation_settings?: Listed["meta"] } | null>(account, address, signal).catch(
    () => null,
  );
  return [{ ...only!, meta: properties?.default_generation_settings }];
}

/** `:nitro` and the like choose a route to the same model, and llama.cpp answers to any name. */
function find(models: Listed[], model: string): Listed | undefined {
  const named = (name: string): Listed | undefined => models.find(({ id }) => id === name);
  return named(model) ?? named(model.replace(/:\w+$/, "")) ?? (models.length === 1 ? models[0] : undefined);
}

function windowOf(listed: Listed): number | undefined {
  const { meta, max_model_len, top_provider, context_length, context_window, max_context_length } = listed;
  const running = [meta?.n_ctx, max_model_len, top_provider?.context_length];
  return [...running, context_length, context_window, max_context_length].find(
    (value): value is number => Number.isInteger(value) && (value as number) > 0,
  );
}

function levelsOf({ supported_parameters: parameters, reasoning }: Listed): Reasoning[] {
  if (!reasoning && !(Array.isArray(parameters) && parameters.includes("reasoning"))) return [];
  const efforts = reasoning?.supported_efforts;
  const accepted: unknown[] = Array.isArray(efforts) ? efforts : ["low", "medium", "high"];
  return REASONING_LEVELS.filter((level) => (level === "off" ? !reasoning?.mandatory : accepted.includes(level)));
}
