// Signs in to a server with OAuth: discovery, registration, and an authorization code with PKCE.
import { randomUUID } from "node:crypto";
import {
  assertSecureTokenEndpoint,
  type AuthorizationServerMetadata,
  checkResourceAllowed,
  computeScopeUnion,
  discoverOAuthServerInfo,
  exchangeAuthorization,
  extractWWWAuthenticateParams,
  type FetchLike,
  type OAuthClientInformationMixed,
  registerClient,
  resourceUrlFromServerUrl,
  selectClientAuthMethod,
  startAuthorization,
} from "@modelcontextprotocol/client";
import { abortable, AnnalError, type Dialog, type LoginDialog, withController } from "annal/plugin";
import { withBrowser } from "../../lib/browser.ts";
import { quote } from "../../lib/format.ts";
import { listen, pasted } from "../../lib/sign-in.ts";
import type { Endpoint } from "./definition.ts";
import type { Login, StoredLogin } from "./logins.ts";
import { causeOf, fetchInTime, withTokens } from "./tokens.ts";

type Challenge = ReturnType<typeof extractWWWAuthenticateParams>;

interface Discovered {
  metadata: AuthorizationServerMetadata;
  /** The server's name for itself, which the token is asked for. */
  resource: string;
  scope: string | undefined;
}

/** Sends a request with no token. Returns what the server asks for, or undefined if it did not refuse. */
export async function challengeOf(
  { url, type, headers }: Endpoint,
  signal: AbortSignal,
): Promise<Challenge | undefined> {
  const response = await fetch(url, {
    ...(type === "http" && { method: "POST", body: JSON.stringify({ jsonrpc: "2.0", id: 0, method: "ping" }) }),
    headers: { ...headers, accept: "application/json, text/event-stream", "content-type": "application/json" },
    redirect: "manual",
    signal,
  });
  await response.body?.cancel();
  return response.status === 401 ? extractWWWAuthenticateParams(response) : undefined;
}

/** Everything goes over HTTPS. Only a server on this machine may name plain addresses, and only on this machine. */
export function checkAddress(address: string | URL, server: string): void {
  const { protocol } = new URL(address);
  try {
    assertSecureTokenEndpoint(address);
    if (protocol === "https:" || (protocol === "http:" && new URL(server).protocol === "http:")) return;
  } catch {}
  throw new Error(`${quote(`${protocol}//${new URL(address).host}`)} does not use HTTPS`);
}

async function discover(endpoint: Endpoint, fetchFn: FetchLike): Promise<Discovered> {
  const challenge = await challengeOf(endpoint, AbortSignal.timeout(20_000));
  // The query may hold a key, which is no business of the authorization server.
  const own = resourceUrlFromServerUrl(endpoint.url.split("?")[0]!);
  const { authorizationServerMetadata: metadata, resourceMetadata } = await discoverOAuthServerInfo(own, {
    resourceMetadataUrl: challenge?.resourceMetadataUrl,
    fetchFn,
  });
  if (!metadata) throw new Error(`it offers no OAuth${challenge ? ", so it needs a header with your key" : ""}`);
  const resource = resourceMetadata?.resource ?? own.href;
  if (!checkResourceAllowed({ requestedResource: own, configuredResource: resource }))
    throw new Error(`it asks for a token that is meant for another server, ${quote(resource)}`);
  const { authorization_endpoint: page, token_endpoint: token } = metadata;
  const revocation = (metadata as { revocation_endpoint?: string }).revocation_endpoint;
  for (const address of [page, token, revocation ?? token]) checkAddress(address, endpoint.url);
  return { metadata, resource, scope: challenge?.scope ?? resourceMetadata?.scopes_supported?.join(" ") };
}

async function clientFor(
  { oauth }: Endpoint,
  { metadata, scope }: Discovered,
  redirectUri: string,
  fetchFn: FetchLike,
): Promise<OAuthClientInformationMixed> {
  if (oauth.clientId) return { client_id: oauth.clientId, client_secret: oauth.clientSecret };
  if (!metadata.registration_endpoint)
    throw new Error("it lets no client register itself, so add it with --client-id, or with a header");
  const clientMetadata = {
    client_name: "Annal",
    application_type: "native",
    redirect_uris: [redirectUri],
    grant_types: ["authorization_code", "refresh_token"],
    response_types: ["code"],
    token_endpoint_auth_method: "none",
  };
  return registerClient(metadata.issuer, { metadata, clientMetadata, scope, fetchFn });
}

async function authorize(
  endpoint: Endpoint,
  earlierScope: string | undefined,
  dialog: LoginDialog,
  signal: AbortSignal,
): Promise<Login> {
  checkAddress(endpoint.url, endpoint.url);
  const fetchFn: FetchLike = (url, init) => (checkAddress(url, endpoint.url), fetchInTime(url, init));
  const discovered = await discover(endpoint, fetchFn);
  const { metadata, resource } = discovered;
  const asked = endpoint.oauth.scopes ?? computeScopeUnion(discovered.scope, earlierScope);
  // Some servers give a refresh token only for this scope.
  const offline = asked && metadata.scopes_supported?.includes("offline_access") ? "offline_access" : undefined;
  const scope = computeScopeUnion(asked, offline);

  const expected = { state: randomUUID(), path: "/callback", port: endpoint.oauth.callbackPort };
  const callback = await listen(expected, signal);
  // A client that a team has registered for other agents has its redirect under this name.
  const redirectUri = expected.port ? callback.redirectUri.replace("127.0.0.1", "localhost") : callback.redirectUri;
  const clientInformation = await clientFor(endpoint, { ...discovered, scope }, redirectUri, fetchFn);
  const common = { metadata, clientInformation, resource };
  const { authorizationUrl, codeVerifier } = await startAuthorization(metadata.issuer, {
    ...common,
    redirectUrl: redirectUri,
    scope,
    state: expected.state,
  });
  signal.throwIfAborted();
  dialog.open(authorizationUrl.href);
  const answer = await abortable(Promise.race([callback.received, pasted(expected, dialog, signal)]), signal);
  const [authorizationCode, error] = [answer.get("code"), answer.get("error")];
  if (!authorizationCode) throw new Error(error === "access_denied" ? "access was declined" : quote(error));
  const exchange = { authorizationCode, iss: answer.get("iss") ?? undefined, codeVerifier, redirectUri, fetchFn };
  const tokens = await exchangeAuthorization(metadata.issuer, { ...common, ...exchange });

  const { client_id: clientId, client_secret: clientSecret } = clientInformation;
  const methods = metadata.token_endpoint_auth_methods_supported ?? [];
  const details = {
    id: randomUUID(),
    metadata: metadata as Login["details"]["metadata"],
    clientId,
    clientAuthentication: selectClientAuthMethod(clientInformation, methods),
    resource,
    scope,
  };
  return withTokens({ secrets: clientSecret ? { clientSecret } : {}, details }, tokens);
}

/** An earlier login stays as it is until this one has succeeded. Returns a sentence for the user. */
export async function signIn(endpoint: Endpoint, stored: StoredLogin, dialog: Dialog): Promise<string> {
  const earlierScope = stored.read()?.details.scope;
  const login = await withController(dialog.signal, (waiting) =>
    authorize(endpoint, earlierScope, withBrowser(dialog), waiting.signal).finally(() => waiting.abort()),
  ).catch((error: unknown) => {
    dialog.signal.throwIfAborted();
    throw new AnnalError("input", `Signing in to ${stored.name} failed: ${causeOf(error)}.`, { cause: error });
  });
  await stored.update(() => login);
  return `You are signed in to ${stored.name}.`;
}
