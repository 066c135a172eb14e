// Runs commands in the operating system's sandbox, so that `review` and `plan` mode need not ask about each.
import type { Plugin, PluginContext } from "annal/plugin";
import type { SandboxSession } from "./session.ts";

const IS_MAC = process.platform === "darwin";

function describe({ mode }: PluginContext): string {
  const scratch = IS_MAC ? "$TMPDIR" : "a private /tmp that the file tools cannot see";
  const writes =
    mode === "plan"
      ? `The project is read-only; they can write only ${scratch}`
      : `They can write the project (not .git, env files or Annal's settings) and ${scratch}`;
  return [
    `Sandbox: commands run in one, with no approval. ${writes}. Secrets in env files and variables are hidden.`,
    "HTTP goes through a proxy that asks the user about each host.",
    IS_MAC
      ? "Localhost is closed, except for ports named in `hosts`."
      : "Localhost and the list of processes are the sandbox's own. What a command leaves running ends with it, so use " +
        "shell_start for a server: later commands and the user's browser can reach that.",
    "Annal asks the user by itself for git's writing commands, docker, gh and the like. For anything else, set `needs`.",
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
