import { AnnalError, blame } from "../../core/index.ts";

/** Stamps a plugin's own errors with its name. */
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
