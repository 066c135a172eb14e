import type { Mode } from "../core/index.ts";
import type { Feed } from "./chat/feed.ts";

/** `auto` is not among them, so that only its name turns it on. */
const CYCLE: Mode[] = ["review", "plan", "approve"];

/** From a mode outside the cycle, the first press takes the smallest step: `chat` leads to `plan`, `auto` to `review`. */
const modeAfter = (mode: Mode): Mode => (mode === "chat" ? "plan" : CYCLE[(CYCLE.indexOf(mode) + 1) % CYCLE.length]!);

const lastChange = new WeakMap<Feed, Promise<unknown>>();

/** Quick presses count one each, since each waits for the one before. */
export function cycleMode(feed: Feed): Promise<void> {
  const { client } = feed;
  const change = async (): Promise<void> => client.set({ mode: modeAfter((await client.status()).settings.mode) });
  const changed = (lastChange.get(feed) ?? Promise.resolve()).then(change, change);
  lastChange.set(feed, changed);
  return changed;
}
