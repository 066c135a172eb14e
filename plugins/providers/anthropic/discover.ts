// Lists and describes models through the Models API.
import { type ModelCapabilities, Models } from "@anthropic-ai/sdk/resources/models";
import { type Account, type DiscoveredModel, failure, type ModelInfo, REASONING_LEVELS } from "annal/plugin";
import { withClient } from "./client.ts";
import { EFFORTS, UNKNOWN_MODEL } from "./models.ts";

/** The most that the API gives in one page. */
const LIMIT = 1000;
const TIMEOUT_MS = 10_000;

function ask<Result>(account: Account, send: (models: Models) => Promise<Result>): Promise<Result> {
  // With no key the SDK would take one from the environment.
  if (!account.key) throw failure("lasting", `Anthropic needs an API key; run \`annal login ${account.name}\`.`);
  const unredirected: typeof fetch = (input, init) => fetch(input, { ...init, redirect: "manual" });
  return withClient(account, "", unredirected, (client) => send(new Models(client)));
}

const count = (tokens: unknown): number | undefined =>
  Number.isInteger(tokens) && (tokens as number) > 0 ? (tokens as number) : undefined;

export async function discover(account: Account, signal: AbortSignal): Promise<DiscoveredModel[]> {
  const { data } = await ask(account, (models) => models.list({ limit: LIMIT }, { signal }));
  return data.map(({ id, max_input_tokens: window }) => ({ id, window: count(window) }));
}

/** A gateway may leave out any field. */
export async function describe(model: string, account: Account): Promise<ModelInfo> {
  const signal = AbortSignal.timeout(TIMEOUT_MS);
  const listed = await ask(account, (models) => models.retrieve(model, {}, { signal }));
  const window = count(listed.max_input_tokens);
  return {
    ...UNKNOWN_MODEL,
    ...(window && { window, windowIsGuess: false }),
    output: count(listed.max_tokens) ?? UNKNOWN_MODEL.output,
    ...thinkingOf(listed.capabilities),
    pictures: listed.capabilities?.image_input?.supported !== false,
    pdf: listed.capabilities?.pdf_input?.supported !== false,
  };
}

function thinkingOf(capabilities: ModelCapabilities | null): Pick<ModelInfo, "reasoning" | "options"> {
  const types = capabilities?.thinking?.types;
  const efforts = EFFORTS.filter((level) => capabilities?.effort?.[level]?.supported);
  if (types?.adaptive?.supported && efforts.length > 0) {
    return { reasoning: types.disabled?.supported ? ["off", ...efforts] : efforts };
  }
  return types?.enabled?.supported ? { reasoning: [...REASONING_LEVELS], options: { thinking: "budget" } } : {};
}
