// The models that this installation can reach, through its providers, profiles and credentials.
import {
  cannotChoose,
  type Model,
  type ModelInfo,
  type ModelSource,
  quietly,
  type Registry,
} from "../../core/index.ts";
import type { Config } from "../config/layers.ts";
import type { Credentials } from "./credentials.ts";
import { explain } from "./explain.ts";
import { Route, variableOf } from "./route.ts";

export class Models implements ModelSource {
  constructor(
    private readonly registry: Registry,
    private readonly config: Config,
    private readonly credentials: Credentials,
  ) {}

  /** Every provider, and then every profile. A profile takes the place of a provider of its name. */
  routes(): Map<string, Route> {
    const { registry, credentials } = this;
    const routes = new Map<string, Route>();
    for (const each of registry.all("provider"))
      routes.set(each.item.name, new Route(each.item.name, each, credentials));
    for (const [name, profile] of Object.entries(this.config.profiles)) {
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
    if (Object.hasOwn(this.config.profiles, name)) {
      const { provider = name } = this.config.profiles[name]!;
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
      compactor:
        defaults.compactor && defaults.compactor !== "extractive" ? `${route.name}/${defaults.compactor}` : undefined,
      describe: () => this.describe(route, id),
      async respond(request, stream) {
        const account = route.account();
        route.checkKey(account);
        return provider.respond(request, stream, account);
      },
      explain: (error) => explain(error, route, id),
    };
  }

  /**
   * A chat stays with a provider that it has used: a key that appears in the environment, or goes missing, never draws
   * it to another. A new chat takes the only provider with a credential, or else the only one signed in to.
   */
  automatic(providers: string[] = []): Model {
    const routes = this.routes();
    const candidates = [...routes.values()].filter(({ name, provider }) => name === provider.name && provider.defaults);
    const ready = candidates.filter((route) => route.isReady);
    const real = ready.filter(({ provider }) => !provider.standIn);
    const used = providers.filter((name) => !routes.get(name)?.provider.standIn);
    const route =
      used.length > 0
        ? used.map((name) => real.find((each) => each.name === name)).find(Boolean)
        : onlyChoice(real.length > 0 ? real : ready.slice(0, 1));
    if (route) return this.find(route.name);

    const found = real.map(({ name }) => name).join(" and ") || "no provider";
    const history = used.length > 0 ? `This chat has used ${used.join(" and ")}, and there` : "There";
    const lost = used.map((name) => candidates.find((each) => each.name === name)).find(Boolean);
    const choose = "choose with /model, --model or `annal config set model`";
    throw cannotChoose(`${history} is a credential for ${found}; ${lost ? `${lost.keyAdvice}, or ` : ""}${choose}.`);
  }

  /** With what the configuration says of the model, under its provider's name and then its profile's. */
  corrected<Info extends Partial<ModelInfo>>(route: Route, id: string, info: Info): Info {
    const { models } = this.config;
    const layers = [info, models[`${route.provider.name}/${id}`], models[`${route.name}/${id}`]];
    const options = Object.assign({}, ...layers.map((layer) => layer?.options)) as ModelInfo["options"];
    return Object.assign({}, ...layers, { options }) as Info;
  }

  /** Every credential that is known at this moment, for masking. */
  secrets(): unknown[] {
    const variables = [
      ...this.registry.everyProvider().flatMap(({ access }) => access?.keyVariables ?? []),
      ...Object.values(this.config.profiles).flatMap((profile) => variableOf(profile) ?? []),
    ];
    quietly(() => this.credentials.all());
    return [...variables.map((name) => process.env[name]), ...this.credentials.seen];
  }

  private async describe(route: Route, id: string): Promise<ModelInfo> {
    try {
      const info = this.corrected(route, id, await route.provider.describe(id, route.account()));
      if (info.window > 0) return info;
      throw new Error("describe() must return the model's `window`, in tokens");
    } catch (error) {
      throw explain(error, route, id);
    }
  }
}

function onlyChoice(routes: Route[]): Route | undefined {
  const narrowed = routes.length > 1 ? routes.filter((route) => route.isSignedIn) : routes;
  return narrowed.length === 1 ? narrowed[0] : undefined;
}
