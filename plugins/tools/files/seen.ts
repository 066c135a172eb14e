// The content that each file had when the agent last read or changed it. It is kept across turns and restarts.
import type { PluginContext } from "../../../core/index.ts";

const keyOf = (path: string): string => `seen ${path}`;

/** A child that has not met the file goes by its parent, whose task may rest on what it read. */
export async function lastSeen({ store, parent }: PluginContext, path: string): Promise<string | undefined> {
  return (await store.get<string>(keyOf(path))) ?? (parent && lastSeen(parent, path));
}

/** With no digest, the file is forgotten. */
export async function noteSeen({ store }: PluginContext, path: string, digest: string | undefined): Promise<void> {
  if ((await store.get(keyOf(path))) === digest) return;
  await (digest === undefined ? store.delete(keyOf(path)) : store.set(keyOf(path), digest));
}
