// Signs in to a defined server, and out of it, for `annal mcp` and `/mcp` alike.
import { AnnalError, type Dialog, type PluginApi } from "annal/plugin";
import { checkUrl, type Definition, type Endpoint } from "./definition.ts";
import { launchOf, whyUnset } from "./launch.ts";
import { StoredLogin } from "./logins.ts";
import { NOT_TRUSTED } from "./sources.ts";

const PROBE_MS = 3000;

export class Account {
  private readonly endpoint: Endpoint;
  private readonly stored: StoredLogin;

  /** Throws unless the server is one that can be reached over HTTP now. */
  constructor(credentials: PluginApi["credentials"], definition: Definition, cwd: string) {
    const { name, untrusted } = definition;
    if (untrusted) throw new AnnalError("input", `${name} is ${NOT_TRUSTED}.`);
    const launch = launchOf(definition, cwd);
    if (!("url" in launch)) throw new AnnalError("input", `${name} is a command, and only a URL has a sign-in.`);
    if (launch.unset.length > 0) throw new AnnalError("input", `${name} cannot be reached: ${whyUnset(launch.unset)}.`);
    checkUrl(launch.url);
    this.endpoint = launch;
    this.stored = new StoredLogin(credentials, name, launch.url);
  }

  get isSignedIn(): boolean {
    return this.stored.read()?.secrets.access !== undefined;
  }

  private get hasOwnAuthorization(): boolean {
    return Object.keys(this.endpoint.headers).some((header) => header.toLowerCase() === "authorization");
  }

  /** Asks the server. One that is slow or away counts as not. */
  async needsSignIn(): Promise<boolean> {
    if (this.hasOwnAuthorization) return false;
    const { challengeOf } = await import("./sign-in.ts");
    return challengeOf(this.endpoint, AbortSignal.timeout(PROBE_MS)).then(Boolean, () => false);
  }

  async signIn(dialog: Dialog): Promise<string> {
    if (this.hasOwnAuthorization)
      throw new AnnalError("input", `${this.stored.name} is sent an Authorization header; take that out to sign in.`);
    const { signIn } = await import("./sign-in.ts");
    return signIn(this.endpoint, this.stored, dialog);
  }

  async signOut(): Promise<string> {
    const { signOut } = await import("./tokens.ts");
    return signOut(this.stored);
  }
}
