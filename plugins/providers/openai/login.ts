// Sign in with ChatGPT: an authorization code with PKCE, for a client that is registered on the way.
import { randomUUID } from "node:crypto";
import * as oauth from "oauth4webapi";
import { abortable, type Account, failure, type LoginDialog } from "annal/plugin";
import { listen, pasted } from "../../lib/sign-in.ts";
import { chosenIssuer, exchange, expiryOf, optionsFor, plainCode, RESOURCE, serverOf } from "./issuer.ts";
import type { SignIn } from "./tokens.ts";

const PLAN_SCOPE = "chatgpt.tokens.use.direct";
const SCOPES = `openid profile email offline_access resource.invoke ${PLAN_SCOPE}`;
/** Asks for a new registration, whose id the callback brings. */
const REGISTER = "dynamic_agent_client";
/** What the user types to register again, in place of the saved client. */
const ANOTHER_ACCOUNT = "new";
const FAILED = "Signing in to ChatGPT failed";

interface Registration {
  issuer: string;
  hostId: string;
  /** The client is bound to one account and workspace. */
  clientId?: string;
}

/** An earlier sign-in stays as it is until this one has succeeded. */
export async function login(account: Account, dialog: LoginDialog): Promise<void> {
  const issuer = chosenIssuer();
  const { details } = await account.update((current = { secrets: {} }) => ({
    ...current,
    details: { hostId: `urn:uuid:${randomUUID()}`, ...current.details },
  }));
  const saved = details as unknown as Registration;
  const clientId = saved.issuer === issuer ? saved.clientId : undefined;
  const advice = `run \`annal login ${account.name}\` again`;

  const signIn = await authorize({ issuer, hostId: saved.hostId, clientId }, dialog, advice);
  await account.update(() => signIn);
  dialog.show("Annal now uses your ChatGPT plan. Its limits are under Usage in ChatGPT's settings.");
}

async function authorize(registration: Registration, dialog: LoginDialog, advice: string): Promise<SignIn> {
  const { issuer, hostId, clientId } = registration;
  const server = serverOf(issuer);
  const state = oauth.generateRandomState();
  const nonce = oauth.generateRandomNonce();
  const verifier = oauth.generateRandomCodeVerifier();
  const query = {
    response_type: "code",
    client_id: clientId ?? REGISTER,
    ...(clientId ? {} : { agent_name_hint: "Annal" }),
    ext_agent_host_id: hostId,
    scope: SCOPES,
    resource: RESOURCE,
    state,
    nonce,
    code_challenge: await oauth.calculatePKCECodeChallenge(verifier),
    code_challenge_method: "S256",
  };

  if (clientId) dialog.show(`To sign in to another account or workspace than last time, type ${ANOTHER_ACCOUNT}.`);
  const { answer, redirectUri } = await visit(server.authorization_endpoint, query, dialog);
  if (answer === ANOTHER_ACCOUNT) return authorize({ issuer, hostId }, dialog, advice);

  const parameters = checked(answer, server, state, advice);
  const issued = parameters.get("client_id") || clientId;
  if (!issued || issued === REGISTER) throw failure("lasting", `${FAILED} (no client id came back); ${advice}.`);

  // The ID token comes straight from the issuer, so TLS vouches for it and its signature is not checked.
  const client = { client_id: issued };
  const options = { ...optionsFor(issuer, dialog.signal), additionalParameters: { resource: RESOURCE } };
  const tokens = await exchange(
    { failed: FAILED, advice },
    oauth.authorizationCodeGrantRequest(server, client, oauth.None(), parameters, redirectUri, verifier, options),
    (response) => oauth.processAuthorizationCodeResponse(server, client, response, { expectedNonce: nonce }),
  ).finally(() => dialog.signal.throwIfAborted());

  const { access_token: access, refresh_token: refresh, scope = SCOPES } = tokens;
  if (!refresh || !scope.split(" ").includes(PLAN_SCOPE)) {
    throw failure("lasting", `Annal was not allowed to use your ChatGPT plan, which needs Plus or Pro; ${advice}.`);
  }
  const email = oauth.getValidatedIdTokenClaims(tokens)?.email;
  return {
    secrets: { access, refresh },
    details: { issuer, clientId: issued, hostId, expires: expiryOf(tokens) },
    label: typeof email === "string" ? email : undefined,
  };
}

/** Sends the user to the sign-in page, and waits for whichever answer comes first. */
async function visit(
  page: string,
  query: Record<string, string> & { state: string },
  dialog: LoginDialog,
): Promise<{ answer: URLSearchParams | typeof ANOTHER_ACCOUNT; redirectUri: string }> {
  const waiting = new AbortController();
  try {
    const expected = { state: query.state, path: "/auth/callback" };
    const { redirectUri, received } = await listen(expected, waiting.signal);
    dialog.signal.throwIfAborted();
    dialog.open(`${page}?${new URLSearchParams({ ...query, redirect_uri: redirectUri }).toString()}`);
    const answer = await abortable(
      Promise.race([received, pasted(expected, dialog, waiting.signal, [ANOTHER_ACCOUNT])]),
      dialog.signal,
    );
    return { answer, redirectUri };
  } finally {
    waiting.abort();
  }
}

function checked(
  answer: URLSearchParams,
  server: oauth.AuthorizationServer,
  state: string,
  advice: string,
): URLSearchParams {
  let cause = "the answer has no code";
  try {
    const parameters = oauth.validateAuthResponse(server, { client_id: REGISTER }, answer, state);
    if (parameters.get("code")) return parameters;
  } catch (error) {
    const refusal = error instanceof oauth.AuthorizationResponseError && plainCode(error.error);
    cause = refusal === "access_denied" ? "access was declined" : refusal || "the answer is not valid";
  }
  throw failure("lasting", `${FAILED} (${cause}); ${advice}.`);
}
