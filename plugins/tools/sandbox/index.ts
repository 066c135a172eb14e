// Runs commands in the operating system's sandbox, so that `review` and `plan` mode need not ask about each.
import type { Plugin, PluginContext } from "annal/plugin";
import type { SandboxSession } from "./session.ts";

const IS_MAC = process.platform === "darwin";

function describe({ mode }: PluginContext): string {
  const scratch = IS_MAC ? "$TMPDIR" : "their own /tmp";
  return [
    `Sandbox: commands run unasked, and write only ${mode === "plan" ? "" : "the project and "}${scratch}.`,
    "Secrets are hidden.",
    IS_MAC
      ? "Localhost is closed."
      : "Localhost is their own, and `&` jobs end with them: use shell_start for a server.",
    "Git, docker and downloads ask by themselves. Set `needs` only for other paths or the user's servers, or when told to.",
  ].join(" ");
}

const sandbox: Plugin = (annal) => {
  const sessions = new Map<string, SandboxSession>();

  async function sessionOf({ root }: PluginContext): Promise<SandboxSession> {
    const { SandboxSession } = await import("./session.ts");
    if (!sessions.has(root)) sessions.set(root, new SandboxSession());
    return sessions.get(root)!;
  }

  annal.sandbox({
    name: IS_MAC ? "seatbelt" : "bubblewrap",
    problem: async (folders) => (await import("./this-system.ts")).system.problem(folders),
    decide: async (command, context) => (await sessionOf(context)).decide(command, context),
    wrap: async (process, context) => (await sessionOf(context)).wrap(process, context),
    describe,
  });

  annal.on("close", async ({ session }) => {
    const closing = sessions.get(session)?.close();
    sessions.delete(session);
    await closing;
  });
};

export default sandbox;
