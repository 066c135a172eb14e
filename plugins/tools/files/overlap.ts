// Which calls of other tools do the job of read, write or edit, so that an override of that tool holds for them too.
import type { CheckedCall, PluginContext } from "annal/plugin";
import { withResolvedPath } from "./resolve-path.ts";

export const readsContent = ({ name }: CheckedCall): boolean => name === "grep";

/** It creates, replaces, moves or deletes a file. A plugin's tool that declares its changes may do any of these. */
export function writesWholeFile({ name, input, changes = [] }: CheckedCall): boolean {
  if (name === "patch") return (input.changes as { action: string }[]).some(({ action }) => action !== "edit");
  return name !== "edit" && changes.length > 0;
}

/** It changes, replaces, moves or deletes a file that is already there. */
export async function changesExistingFile({ changes = [] }: CheckedCall, context: PluginContext): Promise<boolean> {
  // A path that the file tools cannot look at may hold a file.
  const exists = (path: string): Promise<boolean> =>
    withResolvedPath(path, context, async ({ stats }) => stats !== undefined).catch(() => true);
  return (await Promise.all(changes.map(exists))).includes(true);
}
