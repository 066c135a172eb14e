// Runs the commands that the configuration's `hooks` name. With none, it registers nothing and loads nothing.
import type { Plugin } from "annal/plugin";
import type { Hooks } from "./hook.ts";

const hooks: Plugin<Hooks> = (annal, configured) => {
  const { beforeCall = [], afterEdit = [], turnEnd = [] } = configured;
  if (beforeCall.length + afterEdit.length + turnEnd.length === 0) return;
  annal.guard({
    name: "hook-scripts",
    check: async (call, context) => (await import("./scripts.ts")).guardScripts(configured, call, context),
  });
  if (beforeCall.length > 0) {
    annal.guard({
      name: "before-call",
      check: async (call, context) => (await import("./before-call.ts")).checkCall(beforeCall, call, context),
    });
  }
  if (afterEdit.length + turnEnd.length === 0) return;

  let checks: Promise<import("./checks.ts").Checks> | undefined;
  const loaded = (): NonNullable<typeof checks> =>
    (checks ??= import("./checks.ts").then(({ Checks }) => new Checks(afterEdit, turnEnd)));
  annal.callWrapper({
    name: "hooks",
    wrap: async (call, run, context) => (call.effect === "read" ? run() : (await loaded()).around(call, run, context)),
  });
  annal.on("step", async (context) => (await checks)?.afterStep(context));
  if (turnEnd.length > 0) annal.on("answer", async (context) => (await loaded()).afterAnswer(context));
  annal.on("close", async ({ session }) => (await checks)?.forget(session));
};

export default hooks;
