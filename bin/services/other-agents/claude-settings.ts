// Finds the guards in Claude Code's settings, which a user might think hold in Annal too.
import { join, resolve } from "node:path";
import { isObject, quietly } from "../../../core/index.ts";
import { type Bounds, claudeHome, shownPath } from "../../../plugins/lib/prompt-files.ts";
import { readSettings } from "./server-files.ts";

export interface UnusedSettings {
  shown: string;
  kinds: string[];
}

const hasEntries = (value: unknown): boolean => typeof value === "object" && Object.keys(value ?? {}).length > 0;

/** A rule that only allows is passed over, since nothing is at risk without it. */
export function findUnusedSettings(bounds: Required<Bounds>): UnusedSettings[] {
  const paths = [join(claudeHome(), "settings.json"), ".claude/settings.json", ".claude/settings.local.json"];
  return paths.flatMap((path) => {
    const { hooks, permissions } = quietly(() => readSettings(path, bounds)) ?? {};
    const restricts = isObject(permissions) && [permissions.deny, permissions.ask].some(hasEntries);
    const kinds = [...(hasEntries(hooks) ? ["hooks"] : []), ...(restricts ? ["permission rules"] : [])];
    return kinds.length > 0 ? [{ shown: shownPath(resolve(bounds.project, path), bounds.project), kinds }] : [];
  });
}
