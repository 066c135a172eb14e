// The models that this installation can reach, through its providers, profiles and credentials.
import {
  cannotChoose,
  type Model,
  type ModelInfo,
  type ModelSource,
  type Provider,
  quietly,
  type Registry,
  sha256,
} from "../../../core/index.ts";
import type { Config } from "../config/layers.ts";
import type { Credentials } from "./credentials.ts";
import { explain } from "./explain.ts";
import { Route, variableOf } from "./route.ts";

const CHOOSE = "choose with /model, --model or `annal config set model`";

const preloads = new WeakMap<Provider, Promise<unknown>>();

/**
 * Runs a provider's `preload` once. Requests wait for it, since jiti gives a second importer of a module that is still
 * loading its unfinished exports. A request meets any fault itself, and reports it.
 */
function preload(provider: Provider): Promise<unknown> {
  if (!preloads.has(provider))
    preloads.set(
      provider,
      (async () => provider.preload?.())().catch(() => {}),
    );
  return preloads.get(provider)!;
}

export class Models implements ModelSource {
  constructor(
    private readonly registry: Registry,
    private readonly config: () => Config,
    private readonly credentials: Credentials,
  ) {}

  /** Every provider, and then every profile. A profile takes the place of a provider of its name. */
  routes(): Map<string, Route> {
    const { registry, credentials } = this;
    const routes = new Map<string, Route>();
    for (const each of registry.all("provider"))
      routes.set(each.item.name, new Route(each.item.name, each, credentials));
    for (const [name, profile] of Object.entries(this.config().profiles)) {
      const registered = registry.find("provider", profile.provider ?? name);
      if (registered) routes.set(name, new Route(name, registered, credentials, profile));
      else routes.delete(name);
    }
    return routes;
  }

  /** `choice` is a provider's or profile's name, or a model of one. */
  route(choice: string): Route {
    const name = choice.split("/")[0]!;
    const routes = this.routes();
    const route = routes.get(name);
    if (route) return route;
    const names = [...routes.keys()].join(", ");
    if (Object.hasOwn(this.config().profiles, name)) {
      const { provider = name } = this.config().profiles[name]!;
      throw cannotChoose(`The profile ${name} needs a provider from ${names}, not "${provider}".`);
    }
    if (name === choice) throw cannotChoose(`Unknown provider "${name}": write one of ${names}, or PROVIDER/MODEL.`);
    throw cannotChoose(`Unknown model "${choice}": write PROVIDER/MODEL, with a provider from ${names}.`);
  }

  find(choice: string): Model {
    const route = this.route(choice);
    const { provider, defaults } = route;
    const id = choice.slice(route.name.length + 1) || defaults.agent;
    if (!id) throw cannotChoose(`${route.title} has no default model; write ${route.name}/MODEL.`);
    return {
      name: `${route.name}/${id}`,
      id,
      standIn: provider.standIn === true,
      hosted: route.isHosted,
      webSearch: provider.webSearch,
      ownEndpoint: route.isHosted && route.hasOwnEndpoint,
      compactor:
        defaults.compactor && defaults.compactor !== "extractive" ? `${route.name}/${defaults.compactor}` : undefined,
      account() {
        const account = quietly(() => route.account());
        return sha256(JSON.stringify([account?.endpoint, account?.key, account?.stored()?.label]));
      },
      describe: () => this.describe(route, id),
      preload: provider.preload && (() => preload(provider)),
      async respond(request, stream) {
        const account = route.account();
        route.checkKey(account);
        await route.bindLogin();
        await preload(provider);
        return provider.respond(request, stream, account);
      },
      explain: (error) => explain(error, route, id),
    };
  }

  /**
   * A chat stays with a provider that it has used: a key that appears in the environment, or goes missing, never draws
   * it to another.
   */
  automatic(providers: string[] = [], last?: string): Model {
    const routes = this.routes();
    const used = providers.filter((name) => !routes.get(name)?.provider.standIn);
    if (used.length > 0) {
      const known = used.flatMap((name) => routes.get(name) ?? []).filter(({ defaults }) => defaults.agent);
      const usable = known.find((route) => route.isReady);
      if (usable) return this.find(usable.name);
      const lastRoute = last === undefined ? undefined : routes.get(last.split("/")[0]!);
      if (lastRoute && (lastRoute.isReady || !lastRoute.isHosted)) return this.find(last!);
      const lack = known[0] ? `its credential is missing; ${known[0].keyAdvice}, or` : "no model is named;";
      throw cannotChoose(`This chat has used ${used.join(" and ")}, and ${lack} ${CHOOSE}.`);
    }
    return this.find(firstChoice([...routes.values()]).name);
  }

  /** Applies the configuration's corrections for the model: its provider's first, and then its profile's. */
  corrected<Info extends Partial<ModelInfo>>(route: Route, id: string, info: Info): Info {
    const { models } = this.config();
    const layers = [info, models[`${route.provider.name}/${id}`], models[`${route.name}/${id}`]];
    const options = Object.assign({}, ...layers.map((layer) => layer?.options)) as ModelInfo["options"];
    const hasWindow = layers.slice(1).some((layer) => layer?.window);
    return Object.assign({}, ...layers, { options }, hasWindow && { windowIsGuess: false }) as Info;
  }

  /** Every credential that is known at this moment, for masking. */
  secrets(): unknown[] {
    const { values, keyVariables } = this.registry.secrets;
    const { profiles } = this.config();
    const variables = [...keyVariables, ...Object.values(profiles).flatMap((profile) => variableOf(profile) ?? [])];
    quietly(() => this.credentials.all());
    const known = [...values, ...variables.flatMap((name) => process.env[name] ?? []), ...this.credentials.seen];
    // A local server's placeholder key, such as lm-studio, is often its profile's name too.
    return known.filter((secret) => !Object.hasOwn(profiles, secret) && !this.registry.find("provider", secret));
  }

  private async describe(route: Route, id: string): Promise<ModelInfo> {
    try {
      const info = this.corrected(route, id, await route.provider.describe(id, route.account()));
      if ([info.window, info.bytesPerToken ?? 1].every((size) => size > 0 && size < 1e15)) return info;
      throw new Error("describe() must return the model's `window`, as a finite number of tokens");
    } catch (error) {
      throw explain(error, route, id);
    }
  }
}

/** The only provider or profile with a credential and a model, or else the only one signed in to, or else a stand-in. */
function firstChoice(routes: Route[]): Route {
  const namesOf = (some: Route[]): string => some.map(({ name }) => name).join(" and ");
  const hasOwnDefaults = ({ name, provider }: Route): boolean => name === provider.name && Boolean(provider.defaults);
  const ready = routes.filter((route) => hasOwnDefaults(route) && route.isReady);
  const providers = ready.filter(({ provider }) => !provider.standIn);
  // A profile that borrows a provider's login or variable does not count as a second choice.
  const borrows = ({ storedAs, keyVariable }: Route): boolean =>
    providers.some((each) => each.storedAs === storedAs || (keyVariable && each.keyVariable === keyVariable));
  const others = routes.filter((route) => !hasOwnDefaults(route) && route.hasCredential && !borrows(route));
  const real = [...providers, ...others.filter((route) => route.defaults.agent && route.isReady)];
  if (real.length === 0 && others[0]) {
    const wayOut = `choose ${others[0].name}/MODEL with /model, --model or \`annal config set model\``;
    throw cannotChoose(`There is a credential for ${namesOf(others)}, but no model is named; ${wayOut}.`);
  }
  const route = real.length > 0 ? onlyChoice(real) : ready[0];
  if (route) return route;
  throw cannotChoose(`There is a credential for ${namesOf(real) || "no provider"}; ${CHOOSE}.`);
}

function onlyChoice(routes: Route[]): Route | undefined {
  const narrowed = routes.length > 1 ? routes.filter((route) => route.isSignedIn) : routes;
  return narrowed.length === 1 ? narrowed[0] : undefined;
}
