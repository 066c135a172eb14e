// Checks that an edit of the configuration leaves its model, compactor and reviewer valid.
import { checkChoices, findReviewer } from "../../../core/index.ts";
import { Models } from "../accounts/models.ts";
import type { LoadedSetup } from "../setup/load.ts";
import { valueAt, withValue } from "./edit.ts";
import type { Config } from "./layers.ts";

export const CHOICES = ["model", "compactor", "reviewer"];

/** The returned check throws if a configuration names a model, compactor, reviewer or profile that does not exist. */
export function checkingChoices(
  loadSetup: () => Promise<LoadedSetup>,
  profile?: string,
): (config: Config) => Promise<void> {
  return async (config) => {
    // The current configuration may be broken, and this edit may be the fix.
    const loaded = await loadSetup().catch(() => undefined);
    if (!loaded) return;
    const { registry, credentials } = loaded;
    const profiles = { ...loaded.configuration().config.profiles, ...config.profiles };
    const setup = { registry, models: new Models(registry, () => ({ ...config, profiles }), credentials) };
    checkChoices(setup, config.settings);
    if (config.reviewer !== undefined) findReviewer(setup, config.reviewer);
    if (profile !== undefined) setup.models.route(profile);
  };
}

/** Returns the settings that name a profile which removing `path` deletes. A name that is also a provider's stays valid. */
export function choicesLostWith(values: Record<string, unknown>, path: string[]): string[] {
  const after = withValue(values, path, undefined);
  return CHOICES.filter((key) => {
    const name = String(valueAt(values, [key])).split("/")[0]!;
    const provider = valueAt(values, ["profiles", name, "provider"]) ?? name;
    return provider !== name && valueAt(after, ["profiles", name, "provider"]) === undefined;
  });
}
