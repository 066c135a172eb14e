// Works out one client's settings in one chat. A default never moves a chat to a new provider or a freer mode.
import { providerOf } from "../session/model.ts";
import { applySettings, type Settings, stricter } from "../session/settings.ts";
import { quietly } from "../util/errors.ts";
import { chosenModel } from "./choice.ts";
import type { Launch, Runtime } from "./runtime.ts";

/** What was set for this chat in particular: by its project, in its session, or with a flag. */
export function ownSettingsOf({ config, session }: Runtime, launch: Launch): Partial<Settings> {
  return applySettings(
    applySettings<Partial<Settings>>(applySettings({}, config.projectChoices), session.choices.settings),
    launch.flags,
  );
}

export function settingsOf(runtime: Runtime, launch: Launch): Settings {
  const own = ownSettingsOf(runtime, launch);
  const settings = applySettings(runtime.config.settings, own);
  settings.mode = own.mode ?? stricter(settings.mode, runtime.session.choices.modeLimit);
  if (!own.model && settings.model) settings.model = modelToStayOn(runtime, settings.model) ?? settings.model;
  if (!own.compactor && settings.compactor && leavesOwnServer(runtime, settings, settings.compactor))
    delete settings.compactor;
  return settings;
}

/** The chat's last model, if that was chosen for it and the user's default would take it to a new provider. */
function modelToStayOn({ session, registry }: Runtime, byDefault: string): string | undefined {
  const { providers, lastModel } = session.choices;
  if (providers.includes(providerOf(byDefault)) || lastModel?.chosen === false) return undefined;
  const isReal = (model: string | undefined): model is string =>
    model !== undefined && !registry.find("provider", providerOf(model))?.item.standIn;
  return isReal(byDefault)
    ? [lastModel?.name, session.state.lastResponse?.model, ...providers].find(isReal)
    : undefined;
}

/**
 * Whether the user's default compactor or reviewer would be the first to send a chat from their own server to a hosted
 * one. That is allowed if the same defaults also name the chat's provider.
 */
export function leavesOwnServer(runtime: Runtime, settings: Settings, helper: string): boolean {
  const { session, models, config } = runtime;
  if (!helper.includes("/") || session.choices.providers.includes(providerOf(helper))) return false;
  const agent = quietly(() => chosenModel(runtime, settings));
  if (!agent) return session.choices.providers.length > 0;
  const isPaired = providerOf(agent.name) === providerOf(config.settings.model ?? "") && !config.projectChoices.model;
  return !agent.hosted && !agent.standIn && !isPaired && quietly(() => models.find(helper).hosted) === true;
}
