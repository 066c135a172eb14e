// The content that each file had when the agent last read or changed it. It is kept across turns and restarts.
import type { PluginContext } from "annal/plugin";

/** After a fork at an earlier event, the model no longer knows what it read beyond that. */
const keyOf = ({ generation }: PluginContext["store"], path: string): string => `seen${generation || ""} ${path}`;

/** A child that has not read the file uses its parent's record, since its task may rest on what the parent read. */
export async function lastSeen({ store, parent }: PluginContext, path: string): Promise<string | undefined> {
  return (await store.get<string>(keyOf(store, path))) ?? (parent && lastSeen(parent, path));
}

/** With no digest, the file is forgotten. */
export async function noteSeen({ store }: PluginContext, path: string, digest: string | undefined): Promise<void> {
  if ((await store.get(keyOf(store, path))) === digest) return;
  await (digest === undefined ? store.delete(keyOf(store, path)) : store.set(keyOf(store, path), digest));
}
