// Finds the copies that a crash left behind while a command of this session ran.
import { messageOf, type PluginContext } from "annal/plugin";
import { Copies } from "./copies.ts";

/** The open sessions that have been looked at. */
export const checkedSessions = new Set<string>();

/** Call it within `exclusively`. With nothing to recover, it lists a few folders once for each session. */
export async function recoverCommands(root: PluginContext): Promise<void> {
  if (checkedSessions.has(root.session)) return;
  checkedSessions.add(root.session);
  const copies = new Copies(root.home);
  for (const left of copies.leftBy(root.session)) {
    const { recoverCopy } = await import("./recover-copy.ts");
    const folder = copies.claim(left);
    if (!folder) continue;
    await recoverCopy(folder, root)
      .catch((error: unknown) =>
        root.notify(`What a command changed before a crash could not be recorded: ${messageOf(error)}`),
      )
      .finally(() => copies.release(folder));
  }
}
