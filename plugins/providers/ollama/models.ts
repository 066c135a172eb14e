// Lists and describes the server's models.
import type { ShowResponse } from "ollama/browser";
import { type Account, type DiscoveredModel, failure, type ModelInfo, type Reasoning } from "annal/plugin";
import { clientFor } from "./client.ts";

/** Ollama sets memory aside for the whole window, and many models offer more than a laptop holds. */
const WINDOW_CAP = 32_768;
const TIMEOUT_MS = 30_000;

const until =
  (signal: AbortSignal): typeof fetch =>
  (input, init) =>
    fetch(input, { ...init, signal });

function ifNotOllama(error: Error): never {
  const advice = "check OLLAMA_HOST or the profile's endpoint";
  if (error.name === "TimeoutError") throw failure("passing", `Ollama did not answer in time; ${advice}.`);
  throw error instanceof SyntaxError
    ? failure("lasting", `The server did not answer as Ollama does; ${advice}.`)
    : error;
}

export async function discover(account: Account, signal: AbortSignal): Promise<DiscoveredModel[]> {
  const { models } = await clientFor(account, until(signal)).list().catch(ifNotOllama);
  // The list has no windows.
  const withWindow = async (id: string): Promise<DiscoveredModel> => {
    const info = await describe(id, account, signal).catch(() => undefined);
    return { id, window: info?.window };
  };
  return Promise.all((models ?? []).map(({ name }) => withWindow(name)));
}

export async function describe(
  model: string,
  account: Account,
  signal = AbortSignal.timeout(TIMEOUT_MS),
): Promise<ModelInfo> {
  const client = clientFor(account, until(signal), model);
  const shown: Partial<ShowResponse> = await client.show({ model }).catch(ifNotOllama);
  // The SDK's type says Map, but it is parsed JSON.
  const facts = (shown.model_info ?? {}) as unknown as Record<string, unknown>;
  const architecture = String(facts["general.architecture"]);
  const trained = Number(facts[`${architecture}.context_length`]) || Infinity;
  const ofModelfile = Number(/^num_ctx\s+(\d+)/m.exec(shown.parameters ?? "")?.[1]);
  return {
    window: Math.min(trained, ofModelfile || WINDOW_CAP),
    price: { input: 0, output: 0 },
    reasoning: shown.capabilities?.includes("thinking") ? levelsOf(architecture) : [],
    pictures: shown.capabilities?.includes("vision") === true,
  };
}

/** gpt-oss has levels and cannot stop thinking. For the others it is on or off. */
function levelsOf(architecture: string): Reasoning[] {
  return /^gpt-?oss$/.test(architecture) ? ["low", "medium", "high"] : ["off", "medium"];
}
