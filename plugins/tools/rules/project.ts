// Reads and changes the project's rules from any of its sessions. They live in the main chat.
import { AnnalError, type MainChat, messageOf, type PluginContext, withController } from "annal/plugin";
import { type Change, type Changed, type Rule, RULES, type SavedRules } from "../../lib/rules.ts";
import { applyChange, liveRules } from "./events.ts";

/** The main chat's host may be suspended, as with Ctrl+Z, and no turn should wait long for it. */
const WAIT_SECONDS = 5;

function requireMainChat(context: PluginContext): MainChat {
  const main = context.mainChat();
  if (main) return main;
  throw new AnnalError(
    "usage",
    "This session has no standing rules: only a project's own private sessions do. `annal remember` in a shell reaches the project's.",
  );
}

/** Undefined in a session that has no memory of its project. */
export async function projectRules(context: PluginContext): Promise<Rule[] | undefined> {
  const main = context.mainChat();
  if (!main) return undefined;
  if (main.session === context.session) return liveRules(context);
  return withController(context.signal, async (limit) => {
    const late = new Error(`It gave no answer in ${WAIT_SECONDS} seconds.`);
    const timer = setTimeout(() => limit.abort(late), WAIT_SECONDS * 1000);
    try {
      return (await main.query<Rule[]>("rules", {}, { signal: limit.signal })) ?? [];
    } catch (error) {
      context.signal.throwIfAborted();
      context.notify(`The main chat cannot be read, so its rules apply as they were last seen. ${messageOf(error)}`);
      return main.backedUp<SavedRules>(RULES)?.rules ?? [];
    } finally {
      clearTimeout(timer);
    }
  });
}

export function changeProjectRules(context: PluginContext, change: Change): Promise<Changed> {
  const main = requireMainChat(context);
  return main.session === context.session ? applyChange(context, change) : main.mutate("rules", change);
}
