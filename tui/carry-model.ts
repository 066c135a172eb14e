import type { Client, Status } from "../core/index.ts";

const CARRIED = ["model", "reasoning", "compactor", "compactorReasoning"] as const;

/** Gives a new session the models that were chosen in the one that the user comes from. */
export async function carryModel({ saved, settings, standIn, noModel }: Status, to: Client): Promise<void> {
  const change = Object.fromEntries(CARRIED.flatMap((name) => (saved[name] ? [[name, saved[name]]] : [])));
  // A flag outweighs the saved model, and a chat may have stayed on one that is no longer the default.
  if (saved.model || (!standIn && !noModel && (await to.status()).settings.model !== settings.model))
    Object.assign(change, noModel ? {} : { model: settings.model });
  if (Object.keys(change).length > 0) await to.set(change);
}
