// The models that the server lists.
import { type Account, failure } from "../../../core/index.ts";
import { clientFor, inCoreTerms } from "./client.ts";

/** The most that the API gives in one page. */
const LIMIT = 1000;

export async function discover(account: Account, signal: AbortSignal): Promise<string[]> {
  // With no key the SDK would take one from the environment.
  if (!account.key) throw failure("lasting", `Anthropic needs an API key; run \`annal login ${account.name}\`.`);
  const client = clientFor(account, (input, init) => fetch(input, { ...init, redirect: "manual" }));
  try {
    const { data } = await client.models.list({ limit: LIMIT }, { signal });
    return data.map(({ id }) => id);
  } catch (error) {
    throw inCoreTerms(error);
  }
}
