// Does ahead of time what a turn's first request would otherwise wait for.
import { setImmediate as nextTask } from "node:timers/promises";
import type { Session } from "../session/session.ts";
import { settingsOf } from "./chat-settings.ts";
import { chosenModel } from "./choice.ts";
import type { Launch, Runtime } from "./runtime.ts";
import { checkSandboxAhead } from "./sandbox.ts";
import { sizesFor } from "./sizes.ts";

/** Asking for the model's window may take a request. With no limit, a plan only reads. */
const LARGEST_SIZES = sizesFor(Infinity);

const planned = new WeakSet<Session>();
let fetched: Promise<unknown> | undefined;

/** Node loads its HTTP client at the first use. This address is answered in memory. */
async function loadFetch(signal: AbortSignal): Promise<void> {
  await (await fetch("data:,", { method: "POST", body: "{}", signal })).text();
}

/**
 * It sends nothing, journals nothing, and calls no plugin's listener. Keys are drawn between its steps. It never fails,
 * since the turn meets the same fault and reports it.
 */
export async function prepareTurn(host: Runtime, launch: Launch): Promise<void> {
  const { session } = host;
  const preload = (): (() => Promise<unknown>) | undefined => chosenModel(host, settingsOf(host, launch)).preload;
  const steps: (() => unknown)[] = [
    () => checkSandboxAhead(host, launch),
    () => preload()?.(),
    () => preload() && (fetched ??= loadFetch(host.signal)),
    () => {
      if (planned.has(session) || session.state.turn) return;
      planned.add(session);
      // These find the project's secrets, and read the recent talk.
      session.clean("A first text");
      host.planner.plan(LARGEST_SIZES);
    },
  ];
  for (const step of steps) {
    if (host.signal.aborted) return;
    try {
      await step();
    } catch {}
    await nextTask();
  }
}
