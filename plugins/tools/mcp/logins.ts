// What is stored of a sign-in to a server. It belongs to one name at one URL, so no other server is sent its tokens.
import type { Credential, JsonObject, PluginApi } from "annal/plugin";

export interface Login {
  /** `access` is missing once the login has ended. */
  secrets: { access?: string; refresh?: string; clientSecret?: string };
  details: {
    /** Tells this sign-in from an earlier one. */
    id: string;
    /** The authorization server's, from the time of the sign-in. The refresh token goes back to it and no other. */
    metadata: JsonObject & { issuer: string };
    clientId: string;
    clientAuthentication?: string;
    resource: string;
    /** What the next sign-in asks for, besides what the server then names. */
    scope?: string;
    /** When to replace the access token, in milliseconds since 1970. */
    refreshAt?: number;
  };
}

const prefixOf = (name: string): string => `login:${name}:`;

export class StoredLogin {
  private readonly key: string;

  /** Every login that was made under a server's name, whatever its URL was then. */
  static allOf(credentials: PluginApi["credentials"], name: string): StoredLogin[] {
    const keys = [...credentials.all().keys()].filter((key) => key.startsWith(prefixOf(name)));
    return keys.map((key) => new StoredLogin(credentials, name, key.slice(prefixOf(name).length)));
  }

  constructor(
    private readonly credentials: PluginApi["credentials"],
    readonly name: string,
    url: string,
  ) {
    this.key = prefixOf(name) + url;
  }

  read(): Login | undefined {
    return this.credentials.all().get(this.key) as Login | undefined;
  }

  /** `change` runs while no other call or process can change the login. */
  async update(change: (current: Login | undefined) => Promise<Login | undefined> | Login | undefined): Promise<void> {
    await this.credentials.update(
      this.key,
      async (current) => (await change(current as Login | undefined)) as Credential | undefined,
    );
  }
}
