// Resolves a provider's endpoint and credential from a profile, the environment or a stored login.
import { type Account, failure, type Provider, quietly, type Registered } from "../../../core/index.ts";
import type { Profile } from "../config/layers.ts";
import type { Credentials } from "./credentials.ts";
import { plainUrl } from "./plain-url.ts";

const FROM_ENVIRONMENT = "env:";

const variable = (name: string | undefined): string | undefined => (name && process.env[name]?.trim()) || undefined;

const originOf = (url: string | undefined): string | undefined =>
  url && URL.canParse(url) ? new URL(url).origin : undefined;

/** The variable that a profile takes its key from, if it names one. */
export function variableOf({ credential }: Profile = {}): string | undefined {
  return credential?.startsWith(FROM_ENVIRONMENT) ? credential.slice(FROM_ENVIRONMENT.length) : undefined;
}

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
    if (credential) return variableOf(this.profile) ? this.name : credential;
    return endpoint ? this.name : this.provider.name;
  }

  get keyVariables(): string[] {
    const named = variableOf(this.profile);
    if (this.profile?.credential) return named ? [named] : [];
    return this.storedAs === this.provider.name ? (this.provider.access?.keyVariables ?? []) : [];
  }

  get keyVariable(): string | undefined {
    return this.keyVariables.find(variable);
  }

  get takesKey(): boolean {
    return this.provider.access?.keyVariables !== undefined;
  }

  /** A provider that needs a credential is taken to be someone else's service. */
  get isHosted(): boolean {
    return this.provider.login !== undefined || (this.takesKey && !this.provider.access!.keyOptional);
  }

  get hasOwnEndpoint(): boolean {
    const endpoint = quietly(() => this.endpoint());
    return endpoint !== (this.provider.access?.endpoint ?? "");
  }

  /** The server that a stored login may be sent to: the endpoint without its path. */
  get origin(): string | undefined {
    return originOf(quietly(() => this.endpoint()));
  }

  get isSignedIn(): boolean {
    return Object.keys(this.credentials.all().get(this.storedAs)?.secrets ?? {}).length > 0;
  }

  get hasCredential(): boolean {
    return this.keyVariable !== undefined || this.isSignedIn;
  }

  get isReady(): boolean {
    const { provider } = this;
    if (provider.ready && !(this.isHosted && this.isForAnotherServer))
      return quietly(() => provider.ready!(this.account())) === true;
    return this.hasCredential;
  }

  /** What the user would change to reach another server. */
  get endpointSetting(): string {
    const named = !this.profile?.endpoint && this.provider.access?.endpointVariable;
    return named || `the endpoint of the profile ${this.name}`;
  }

  /** Some APIs take `/v1` as part of the endpoint, and others add it. This advises if the endpoint has it wrong. */
  get pathAdvice(): string | undefined {
    const usual = this.provider.access?.usualPath ?? this.provider.access?.endpoint;
    const endpoint = quietly(() => this.endpoint());
    if (usual === undefined || !endpoint) return undefined;
    const { pathname } = new URL(endpoint);
    if (usual.endsWith("/v1")) {
      return /\/v\d/.test(pathname) ? undefined : `add /v1 to the end of ${this.endpointSetting}`;
    }
    return pathname.endsWith("/v1") ? `take /v1 off the end of ${this.endpointSetting}` : undefined;
  }

  /** Tells the user how to give this provider a credential. */
  get keyAdvice(): string {
    const inUse = this.keyVariable;
    if (inUse) return `set ${inUse} to a valid key`;
    const [first] = this.keyVariables;
    return `run \`annal login ${this.name}\`${first ? ` or set ${first}` : ""}`;
  }

  /** The account is read afresh at each use, so that a login in another terminal counts at once. */
  account(): Account {
    const { name, credentials, storedAs, keyVariable } = this;
    const stored: Account["stored"] = () =>
      this.isForAnotherServer ? undefined : structuredClone(credentials.all().get(storedAs));
    const key = variable(keyVariable) ?? (this.takesKey ? stored()?.secrets.key : undefined);
    const update: Account["update"] = (change) =>
      credentials.update(storedAs, async (current) => {
        const given = this.isForAnotherServer ? current && { secrets: {}, details: current.details } : current;
        return { ...(await change(given)), origin: (this.borrowsLogin && current?.origin) || this.origin };
      });
    return { name, endpoint: this.endpoint(), key, keyVariable, stored, update };
  }

  /** Throws unless the account can make a request. */
  checkKey({ key, keyVariable = "The stored key" }: Account): void {
    if (key === undefined && this.isHosted && this.isForAnotherServer) {
      const cause = `The stored login to ${this.title} was made for another server than ${this.endpointSetting} names`;
      throw failure("lasting", `${cause}, so it is not sent; change that back, or ${this.keyAdvice}.`);
    }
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

  /** Ties a login that names no server to the first server that it is sent to. */
  async bindLogin(): Promise<void> {
    const { origin, credentials, storedAs } = this;
    const isUnbound = !this.keyVariable && this.isSignedIn && credentials.all().get(storedAs)!.origin === undefined;
    if (!isUnbound || !origin || this.borrowsLogin || !this.hasOwnEndpoint || this.isForAnotherServer) return;
    await credentials.update(storedAs, (current) => current && { origin, ...current });
  }

  /** The profile names both an endpoint and another's login, so the user has chosen to send that login there. */
  private get borrowsLogin(): boolean {
    return this.profile?.endpoint !== undefined && this.storedAs !== this.name;
  }

  /** A stored login that names no server counts as made for the profile's or the provider's default endpoint. */
  private get isForAnotherServer(): boolean {
    if (!this.isSignedIn || this.borrowsLogin) return false;
    const usual = originOf(this.profile?.endpoint ?? this.provider.access?.endpoint);
    const storedFor = this.credentials.all().get(this.storedAs)!.origin ?? usual;
    return storedFor !== undefined && storedFor !== this.origin;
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
