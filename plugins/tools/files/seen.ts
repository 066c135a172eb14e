// The content that each file had when the agent last read or changed it. It is kept across turns and restarts.
import { type CallWrapper, type PluginContext, statOf } from "annal/plugin";
import { MAX_FILE_BYTES, readContent } from "./content.ts";

const MOST_LATELY = 30;

/** A file that the agent read or changed, and when. */
export type LatelySeen = { path: string; time: number };

/** After a fork at an earlier event, the model no longer knows what it read beyond that. */
const keyOf = ({ generation }: PluginContext["store"], path: string): string => `seen${generation || ""} ${path}`;
const listKeyOf = ({ generation }: PluginContext["store"]): string => `lately seen ${generation}`;

/** Calls that run at once change one list, so that none undoes another's change. */
const lists = new Map<string, Promise<LatelySeen[]>>();

/** The files that this session's agent saw last, newest first. */
export function latelySeen({ session, store }: PluginContext): Promise<LatelySeen[]> {
  if (!lists.has(session))
    lists.set(
      session,
      store.get<LatelySeen[]>(listKeyOf(store)).then((list) => list ?? []),
    );
  return lists.get(session)!;
}

export const releaseLatelySeen = ({ session }: PluginContext): void => void lists.delete(session);

/** A child that has not read the file uses its parent's record, since its task may rest on what the parent read. */
export async function lastSeen({ store, parent }: PluginContext, path: string): Promise<string | undefined> {
  return (await store.get<string>(keyOf(store, path))) ?? (parent && lastSeen(parent, path));
}

/** With no digest, the file is forgotten. */
export async function noteSeen(context: PluginContext, path: string, digest: string | undefined): Promise<void> {
  const { store } = context;
  const [known, list] = await Promise.all([store.get(keyOf(store, path)), latelySeen(context)]);
  const at = list.findIndex((each) => each.path === path);
  // A write waits for the disk, so a file that is still high in the list stays where it is.
  if (known === digest && (digest === undefined || (at >= 0 && at < MOST_LATELY / 2))) return;
  if (at >= 0) list.splice(at, 1);
  if (digest !== undefined && digest !== "absent") list.unshift({ path, time: Date.now() });
  list.splice(MOST_LATELY);
  await store.batch([
    [keyOf(store, path), digest],
    [listKeyOf(store), list],
  ]);
}

async function digestOf(path: string): Promise<string | undefined> {
  const stats = statOf(path);
  if (!stats?.isFile() || stats.size > MAX_FILE_BYTES) return undefined;
  return (await readContent(path, stats).catch(() => undefined))?.digest;
}

/** The agent is told how a formatter rewrote its files, so those that it knew count as seen afterwards too. */
export const seeingRewrites: CallWrapper = {
  name: "seeing-rewrites",
  async wrap({ byPlugin, changes = [] }, run, context) {
    if (!byPlugin) return run();
    const known: string[] = [];
    for (const path of changes) {
      const digest = await digestOf(path);
      if (digest && digest === (await lastSeen(context, path))) known.push(path);
    }
    const result = await run();
    for (const path of known) await noteSeen(context, path, await digestOf(path));
    return result;
  },
};
