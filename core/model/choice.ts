// Which model answers, and which writes the summaries.
import { AnnalError } from "../errors.ts";
import type { Compactor, Reviewer } from "../plugin/api.ts";
import { quietly, type Registered } from "../plugin/registry.ts";
import type { Runtime, Setup } from "../session/runtime.ts";
import type { Settings } from "../session/settings.ts";
import { explain } from "./faults.ts";
import type { ModelInfo } from "./provider.ts";
import { type Route, routesOf } from "./route.ts";

export const EXTRACTIVE = "extractive";

export interface Model {
  /** `PROVIDER/MODEL`, and the part after the provider. */
  name: string;
  id: string;
  route: Route;
  describe(): Promise<ModelInfo>;
}

/** Without a session, the choice is that of a new chat. */
type Chooser = Setup & Partial<Pick<Runtime, "session">>;

function cannotChoose(message: string): AnnalError {
  return Object.assign(new AnnalError("usage", message), { fault: "lasting" });
}

/** `choice` is a provider's or profile's name, or a model of one. */
export function findRoute(setup: Setup, choice: string): Route {
  const name = choice.split("/")[0]!;
  const routes = routesOf(setup);
  const route = routes.get(name);
  if (route) return route;
  const names = [...routes.keys()].join(", ");
  const profile = Object.hasOwn(setup.config.profiles, name) && setup.config.profiles[name]!;
  if (profile)
    throw cannotChoose(`The profile ${name} needs a provider from ${names}, not "${profile.provider ?? name}".`);
  if (name === choice) throw cannotChoose(`Unknown provider "${name}": write one of ${names}, or PROVIDER/MODEL.`);
  throw cannotChoose(`Unknown model "${choice}": write PROVIDER/MODEL, with a provider from ${names}.`);
}

/** A provider's or profile's name alone means its default model. */
export function findModel(setup: Setup, choice: string): Model {
  const route = findRoute(setup, choice);
  const id = choice.slice(route.name.length + 1) || route.defaults.agent;
  if (!id) throw cannotChoose(`${route.title} has no default model; write ${route.name}/MODEL.`);
  const describe = async (): Promise<ModelInfo> => {
    try {
      const info = corrected(setup, route, id, await route.provider.describe(id, route.account()));
      if (info.window > 0) return info;
      throw new Error("describe() must return the model's `window`, in tokens");
    } catch (error) {
      throw explain(error, route, id);
    }
  };
  return { name: `${route.name}/${id}`, id, route, describe };
}

/** With what the configuration says of the model, under its provider's name and then its profile's. */
export function corrected<Info extends Partial<ModelInfo>>(
  { config }: Setup,
  route: Route,
  id: string,
  info: Info,
): Info {
  const layers = [info, config.models[`${route.provider.name}/${id}`], config.models[`${route.name}/${id}`]];
  const options = Object.assign({}, ...layers.map((layer) => layer?.options)) as ModelInfo["options"];
  return Object.assign({}, ...layers, { options }) as Info;
}

/**
 * With no model named, a chat stays with a provider that it has used: a key that merely appears in the environment
 * never draws it to another. A new chat takes the only provider with a credential, or else the only one signed in to.
 */
export function chosenModel(runtime: Chooser, settings: Settings): Model {
  if (settings.model) return findModel(runtime, settings.model);
  const routes = routesOf(runtime);
  const candidates = [...routes.values()].filter(({ name, provider }) => name === provider.name && provider.defaults);
  const ready = candidates.filter((route) => route.isReady);
  const real = ready.filter(({ provider }) => !provider.standIn);
  const used = (runtime.session?.choices.providers ?? []).filter((name) => !routes.get(name)?.provider.standIn);
  const usedAndReady = used.map((name) => real.find((route) => route.name === name)).find(Boolean);
  const signedIn = real.length > 1 ? real.filter((route) => route.isSignedIn) : real;
  const route = real.length === 0 ? ready[0] : used.length > 0 ? usedAndReady : signedIn.length === 1 && signedIn[0];
  if (route) return findModel(runtime, route.name);

  const found = real.map(({ name }) => name).join(" and ") || "no provider";
  const history = used.length > 0 ? `This chat has used ${used.join(" and ")}, and there` : "There";
  const wayOut = "choose with /model, --model or `annal config set model`";
  throw cannotChoose(`${history} is a credential for ${found}; ${wayOut}.`);
}

/** Unless one is chosen, summaries stay with the agent's own provider. */
export function chosenCompactor(runtime: Chooser, settings: Settings): string {
  if (settings.compactor) return settings.compactor;
  const route = quietly(() => chosenModel(runtime, settings).route);
  const id = route?.defaults.compactor;
  return id && id !== EXTRACTIVE ? `${route.name}/${id}` : EXTRACTIVE;
}

/** `PROVIDER/MODEL` means the compactor named `model`, with that model. */
export function findCompactor(setup: Setup, choice: string): Registered<Compactor> {
  const { registry } = setup;
  if (choice.includes("/")) findModel(setup, choice);
  const found = choice === "model" ? undefined : registry.find("compactor", choice.includes("/") ? "model" : choice);
  if (found) return found;
  const names = registry.items("compactor").flatMap(({ name }) => (name === "model" ? [] : [name]));
  throw cannotChoose(`Unknown compactor "${choice}": write PROVIDER/MODEL, or ${names.join(" or ")}.`);
}

/** `PROVIDER/MODEL` means the reviewer named `model`, with that model. */
export function findReviewer(setup: Setup, choice: string): Registered<Reviewer> {
  if (choice.includes("/")) findModel(setup, choice);
  const found = choice !== "model" && setup.registry.find("reviewer", choice.includes("/") ? "model" : choice);
  if (found) return found;
  throw cannotChoose(`Unknown reviewer "${choice}": write PROVIDER/MODEL, or the name of a plugin's reviewer.`);
}

/** Throws if the settings name a provider or compactor that does not exist. */
export function checkChoices(setup: Setup, choices: { model?: string | null; compactor?: string | null }): void {
  if (typeof choices.model === "string") findModel(setup, choices.model);
  if (typeof choices.compactor === "string") findCompactor(setup, choices.compactor);
}
