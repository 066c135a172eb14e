import { AnnalError, blame } from "../../core/index.ts";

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
