// Keeps a login's access token fresh, and revokes it.
import {
  type AuthorizationServerMetadata,
  type FetchLike,
  OAuthError,
  type OAuthClientInformationMixed,
  type OAuthTokens,
  refreshAuthorization,
} from "@modelcontextprotocol/client";
import { codeOf, messageOf } from "annal/plugin";
import { quote } from "../../lib/format.ts";
import { NotTaken } from "./failures.ts";
import type { Login, StoredLogin } from "./logins.ts";

/** A token is replaced this long before it expires, or halfway if it lasts less than twice as long. */
const MARGIN_MS = 60_000;
const REQUEST_MS = 20_000;
const REVOKE_MS = 5000;
/** With these codes the authorization server says that the login is over. Any other failure may pass. */
const ENDED = ["invalid_grant", "invalid_client", "unauthorized_client", "invalid_token", "invalid_request"];

export const fetchInTime: FetchLike = (url, init) => fetch(url, { ...init, signal: AbortSignal.timeout(REQUEST_MS) });

/** Why a request failed. An authorization server's own words are left out, since they may repeat a token. */
export function causeOf(error: unknown): string {
  if (error instanceof OAuthError) return quote(error.code);
  if (error instanceof Error && error.name === "TimeoutError") return "no answer in time";
  const cause = error instanceof TypeError && error.cause ? error.cause : error;
  return (cause === error ? undefined : codeOf(cause)) ?? messageOf(cause).replace(/\.$/, "");
}

export function clientOf({ secrets, details }: Login): OAuthClientInformationMixed {
  const { clientId, clientAuthentication } = details;
  return { client_id: clientId, client_secret: secrets.clientSecret, token_endpoint_auth_method: clientAuthentication };
}

export function withTokens({ secrets, details }: Login, tokens: OAuthTokens): Login {
  const lifetime = (tokens.expires_in ?? 0) * 1000;
  const refreshAt = lifetime > 0 ? Date.now() + Math.max(lifetime - MARGIN_MS, lifetime / 2) : undefined;
  return {
    secrets: {
      ...secrets,
      access: tokens.access_token,
      ...(tokens.refresh_token && { refresh: tokens.refresh_token }),
    },
    details: { ...details, refreshAt },
  };
}

async function refreshed(login: Login): Promise<Login> {
  const { secrets, details } = login;
  const ended = { secrets: {}, details };
  if (!secrets.refresh) return ended;
  try {
    // No cancel stops this request: once it is sent, its response may hold the only valid refresh token.
    const tokens = await refreshAuthorization(details.metadata.issuer, {
      metadata: details.metadata as AuthorizationServerMetadata,
      clientInformation: clientOf(login),
      refreshToken: secrets.refresh,
      resource: details.resource,
      fetchFn: fetchInTime,
    });
    return withTokens(login, tokens);
  } catch (error) {
    if (error instanceof OAuthError && ENDED.includes(error.code)) return ended;
    throw new NotTaken(`its sign-in could not be renewed (${causeOf(error)})`, { cause: error });
  }
}

/** The access token of one connection. */
export class Tokens {
  private renewal: Promise<void> | undefined;

  constructor(private readonly stored: StoredLogin) {}

  /** Undefined if there is no login. */
  async current(): Promise<string | undefined> {
    const { secrets: { access, refresh } = {}, details: { refreshAt = Infinity } = {} } = this.stored.read() ?? {};
    if (!access || !refresh || refreshAt > Date.now()) return access;
    // If the authorization server is away, the old token may still be good.
    return this.after(access).catch(() => access);
  }

  /**
   * The token to use in place of `stale`. A refresh token may work only once, so whoever gets the lock first refreshes,
   * and the others take what that one saved.
   */
  async after(stale: string): Promise<string | undefined> {
    const isStale = (login: Login | undefined): login is Login => login?.secrets.access === stale;
    while (this.renewal) await this.renewal;
    if (isStale(this.stored.read())) {
      const saved = this.stored.update((login) => (isStale(login) ? refreshed(login) : login));
      await (this.renewal = saved.finally(() => (this.renewal = undefined)));
    }
    return this.stored.read()?.secrets.access;
  }
}

/** Removes the login, and asks its authorization server to revoke it. Returns a sentence for the user. */
export async function signOut(stored: StoredLogin): Promise<string> {
  let login: Login | undefined;
  await stored.update((current) => void (login = current));
  const { access, refresh = access, clientSecret } = login?.secrets ?? {};
  if (!login || !refresh) return `You are not signed in to ${stored.name}.`;
  const { metadata, clientId, clientAuthentication } = login.details;
  const inBody = clientSecret && clientAuthentication === "client_secret_post";
  const basic = clientSecret && !inBody && Buffer.from(`${clientId}:${clientSecret}`).toString("base64");
  const response =
    typeof metadata.revocation_endpoint === "string" &&
    (await fetch(metadata.revocation_endpoint, {
      method: "POST",
      headers: basic ? { authorization: `Basic ${basic}` } : {},
      body: new URLSearchParams({
        token: refresh,
        client_id: clientId,
        ...(inBody && { client_secret: clientSecret }),
      }),
      redirect: "error",
      signal: AbortSignal.timeout(REVOKE_MS),
    }).catch(() => undefined));
  if (response && response.ok) return `You are signed out of ${stored.name}.`;
  return `The login to ${stored.name} is removed here. Its server did not revoke it, so do that in your account there.`;
}
