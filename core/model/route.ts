// The way to a provider: its endpoint and its credential, as a profile, the environment or a login gives them.
import type { Profile } from "../plugin/config.ts";
import { quietly, type Registered } from "../plugin/registry.ts";
import type { Setup } from "../session/runtime.ts";
import type { Credentials } from "./credentials.ts";
import { failure } from "./faults.ts";
import type { Account, Provider } from "./provider.ts";

const FROM_ENVIRONMENT = "env:";

const variable = (name: string | undefined): string | undefined => (name && process.env[name]?.trim()) || undefined;

export class Route {
  readonly provider: Provider;
  readonly plugin: string;

  /** `name` is what stands before the slash of a model: a profile's name, or the provider's own. */
  constructor(
    readonly name: string,
    registered: Registered<Provider>,
    private readonly credentials: Credentials,
    readonly profile?: Profile,
  ) {
    ({ item: this.provider, plugin: this.plugin } = registered);
  }

  get title(): string {
    const title = this.provider.title ?? this.provider.name;
    return this.name === this.provider.name ? title : `${title} (profile ${this.name})`;
  }

  get defaults(): { agent?: string; compactor?: string } {
    const { defaults } = this.provider;
    return { agent: this.profile?.model ?? defaults?.agent, compactor: this.profile?.compactor ?? defaults?.compactor };
  }

  /** A profile with an endpoint of its own is never given its provider's key, unless it names that credential. */
  get storedAs(): string {
    const { credential, endpoint } = this.profile ?? {};
    if (credential) return credential.startsWith(FROM_ENVIRONMENT) ? this.name : credential;
    return endpoint ? this.name : this.provider.name;
  }

  get keyVariables(): string[] {
    const { credential } = this.profile ?? {};
    if (credential) return credential.startsWith(FROM_ENVIRONMENT) ? [credential.slice(FROM_ENVIRONMENT.length)] : [];
    return this.storedAs === this.provider.name ? (this.provider.access?.keyVariables ?? []) : [];
  }

  get keyVariable(): string | undefined {
    return this.keyVariables.find(variable);
  }

  get takesKey(): boolean {
    return this.provider.access?.keyVariables !== undefined;
  }

  get isSignedIn(): boolean {
    return Object.keys(this.credentials.all().get(this.storedAs)?.secrets ?? {}).length > 0;
  }

  get isReady(): boolean {
    const { provider } = this;
    if (provider.ready) return quietly(() => provider.ready!(this.account())) === true;
    return this.keyVariable !== undefined || this.isSignedIn;
  }

  /** What the user would change to reach another server. */
  get endpointSetting(): string {
    const named = !this.profile?.endpoint && this.provider.access?.endpointVariable;
    return named || `the endpoint of the profile ${this.name}`;
  }

  /** How the user gives it a credential. */
  get keyAdvice(): string {
    const inUse = this.keyVariable;
    if (inUse) return `set ${inUse} to a valid key`;
    const [first] = this.keyVariables;
    return `run \`annal login ${this.name}\`${first ? ` or set ${first}` : ""}`;
  }

  /** Read afresh at each use, so that a login in another terminal counts at once. */
  account(): Account {
    const { name, credentials, storedAs, keyVariable } = this;
    const stored: Account["stored"] = () => structuredClone(credentials.all().get(storedAs));
    const key = variable(keyVariable) ?? (this.takesKey ? stored()?.secrets.key : undefined);
    const update: Account["update"] = (change) => credentials.update(storedAs, change);
    return { name, endpoint: this.endpoint(), key, keyVariable, stored, update };
  }

  /** Throws unless the account can make a request. */
  checkKey({ key, keyVariable = "The stored key" }: Account): void {
    if (key === undefined && this.takesKey && !this.provider.access!.keyOptional) {
      throw failure("lasting", `${this.title} needs an API key; ${this.keyAdvice}.`);
    }
    if (/[^!-~]/.test(key ?? "")) {
      throw failure(
        "lasting",
        `${keyVariable} holds a space or another character that no key has; copy the key again.`,
      );
    }
  }

  private endpoint(): string {
    const { access } = this.provider;
    const written = this.profile?.endpoint ?? variable(access?.endpointVariable) ?? access?.endpoint;
    if (written === undefined && !access?.endpointVariable) return "";
    if (written === undefined) {
      throw failure("lasting", `${this.title} needs an endpoint; set ${this.endpointSetting}, or make a profile.`);
    }
    const endpoint = plainUrl(written, access?.endpoint);
    if (endpoint) return endpoint;
    throw failure(
      "lasting",
      `${this.endpointSetting} is not an http or https URL with only a host and a path; correct it.`,
    );
  }
}

/** Where the provider's own endpoint is plain http, `host`, `host:port` and `:port` stand for such a URL too. */
export function plainUrl(written: string, usual?: string): string | undefined {
  const isBareHost = usual?.startsWith("http:") && !written.includes("://");
  const whole = isBareHost ? `http://${written.replace(/^:/, "127.0.0.1:")}` : written;
  if (!URL.canParse(whole)) return undefined;
  const url = new URL(whole);
  if (isBareHost && !/:\d/.test(written)) url.port = new URL(usual!).port;
  const isPlain = /^https?:$/.test(url.protocol) && !url.username && !url.password && !url.search && !url.hash;
  return isPlain ? url.href.replace(/\/+$/, "") : undefined;
}

/** Every provider, and then every profile. A profile takes the place of a provider of its name. */
export function routesOf({ registry, config, credentials }: Omit<Setup, "reload">): Map<string, Route> {
  const routes = new Map<string, Route>();
  for (const each of registry.all("provider")) routes.set(each.item.name, new Route(each.item.name, each, credentials));
  for (const [name, profile] of Object.entries(config.profiles)) {
    const registered = registry.find("provider", profile.provider ?? name);
    if (registered) routes.set(name, new Route(name, registered, credentials, profile));
    else routes.delete(name);
  }
  return routes;
}

/** Every credential that is known at this moment, for masking. */
export function secretsOf(setup: Omit<Setup, "reload">): (string | undefined)[] {
  const { config, credentials } = setup;
  const named = Object.values(config.profiles).flatMap(({ credential }) =>
    credential?.startsWith(FROM_ENVIRONMENT) ? [credential.slice(FROM_ENVIRONMENT.length)] : [],
  );
  quietly(() => credentials.all());
  return [...named.map(variable), ...credentials.seen];
}
