// Hooks the snapshots into the calls. What they need is loaded with the first command.
import type { PluginApi, PluginContext } from "annal/plugin";
import { checkedSessions } from "./crashed-commands.ts";

let snapshots: typeof import("./snapshots.ts") | undefined;

const loaded = async (): Promise<NonNullable<typeof snapshots>> => (snapshots ??= await import("./snapshots.ts"));

/** What the user's own `!command` changes is the user's own edit. Such a call is the whole of its turn. */
const isUsersOwn = ({ messages }: PluginContext): boolean => messages.get(messages.count() - 1).call?.byUser === true;

export function addSnapshots(annal: PluginApi): void {
  annal.guard({
    name: "snapshots",
    async check(call, context) {
      // Only in the other modes does a sandbox let a command write.
      if (!call.command || context.mode === "auto" || context.mode === "plan" || isUsersOwn(context)) return undefined;
      return (await loaded()).limitsOfUndo(context);
    },
  });
  annal.callWrapper({
    name: "snapshots",
    async wrap(call, run, context) {
      const mayWrite = call.effect === "execute" && !context.sandbox?.readOnly;
      if (mayWrite && !isUsersOwn(context)) return (await loaded()).aroundCommand(annal, call, run, context);
      const result = await run();
      return result.running && snapshots ? snapshots.withBackgroundDiff(result) : result;
    },
  });
  annal.on("step", (context) => snapshots?.noteTurn(context));
  annal.on("close", async (context) => {
    await snapshots?.closeSession(context);
    checkedSessions.delete(context.session);
  });
}
