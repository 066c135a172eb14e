// Says which plugin an error came from.
import { dirname } from "node:path";
import { AnnalError, blame, CLOSED, type Registry } from "../../core/index.ts";

/** Adds the plugin's name to the errors that its code throws. */
export async function* blamed<Item>(
  plugin: string,
  hook: string,
  items: () => AsyncIterable<Item>,
): AsyncGenerator<Item> {
  try {
    yield* items();
  } catch (error) {
    throw error instanceof AnnalError ? error : blame(plugin, hook, error);
  }
}

/** Names the plugin that an uncaught error came from, which only its stack shows. Undefined if it is Annal's own. */
export function blameUncaught(registry: Registry | undefined, error: unknown): Error | undefined {
  const stack = error instanceof Error ? (error.stack ?? "").replaceAll("%20", " ") : "";
  const plugins = registry?.describePlugins().filter(({ path }) => path !== undefined);
  if (plugins?.length === 0) return undefined;
  const owner =
    plugins?.find(({ path }) => stack.includes(path!)) ??
    plugins?.find(({ path }) => /\/index\.\w+$/.test(path!) && stack.includes(dirname(path!)));
  // The stack of CLOSED shows only where it was made. A plugin meets it if it works on after a swap of the store.
  if (!owner && error !== CLOSED && stack.includes(dirname(import.meta.dirname))) return undefined;
  return blame(owner?.name ?? "(unknown)", "background work", error);
}
