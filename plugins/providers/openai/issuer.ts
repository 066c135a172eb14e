// OpenAI's sign-in server: its addresses, and the requests that issue, refresh and revoke tokens.
import * as oauth from "oauth4webapi";
import { type Account, codeOf, failure, faultOf, messageOf } from "annal/plugin";
import { isSignIn, type SignIn } from "./tokens.ts";

export const RESOURCE = "https://api.openai.com/v1";
const ISSUER = "https://auth.openai.com";
const ISSUER_VARIABLE = "ANNAL_CHATGPT_ISSUER";
const TIMEOUT_MS = 30_000;
const USUAL_LIFE_SECONDS = 3600;

export function chosenIssuer(): string {
  const written = process.env[ISSUER_VARIABLE]?.trim() || ISSUER;
  const url = URL.canParse(written) ? new URL(written) : undefined;
  const isSafe = url?.protocol === "https:" || (url?.protocol === "http:" && url.hostname === "127.0.0.1");
  if (isSafe && url.href === `${url.origin}/`) return url.origin;
  throw failure("lasting", `${ISSUER_VARIABLE} must be https://HOST or http://127.0.0.1:PORT; correct or unset it.`);
}

export function serverOf(issuer: string): oauth.AuthorizationServer & { authorization_endpoint: string } {
  return {
    issuer,
    authorization_endpoint: `${issuer}/api/accounts/authorize`,
    token_endpoint: `${issuer}/api/accounts/oauth/token`,
    revocation_endpoint: `${issuer}/api/accounts/oauth/revoke`,
  };
}

export function optionsFor(issuer: string, signal?: AbortSignal): oauth.TokenEndpointRequestOptions {
  const timeout = AbortSignal.timeout(TIMEOUT_MS);
  return {
    signal: signal ? AbortSignal.any([signal, timeout]) : timeout,
    [oauth.allowInsecureRequests]: issuer.startsWith("http://127.0.0.1"),
  };
}

export function expiryOf({ expires_in: seconds = USUAL_LIFE_SECONDS }: oauth.TokenEndpointResponse): number {
  return Date.now() + seconds * 1000;
}

/** A server's name for an error, cut down to what is safe to show and to journal. */
export function plainCode(code: unknown): string {
  return typeof code === "string" && /^[a-z_]{1,60}$/.test(code) ? code : "";
}

interface Wording {
  failed: string;
  advice: string;
  /** The advice for a temporary fault, where trying again would not help. */
  ifPassing?: string;
}

/** Runs one request. Any failure becomes `<failed> (<cause>); <advice>.`, with no token or address in it. */
export async function exchange<Result>(
  { failed, advice, ifPassing = "try again later" }: Wording,
  sent: Promise<Response>,
  read: (response: Response) => Promise<Result>,
): Promise<Result> {
  const passing = (cause: string): Error => failure("passing", `${failed} (${cause}); ${ifPassing}.`);
  const response = await sent.catch((error: Error) => {
    // A proxy's failure is already explained.
    if (faultOf(error.cause)) throw failure(faultOf(error.cause)!, `${failed}. ${messageOf(error.cause)}`);
    const code = error.name === "TimeoutError" ? "no answer" : (codeOf(error.cause) ?? "no connection");
    throw passing(`the sign-in server cannot be reached: ${code}`);
  });
  const { ok, status } = response;
  if (!ok) {
    // The server's errors do not all have OAuth's form.
    const { error } = ((await response.json().catch(() => null)) ?? {}) as { error?: { code?: unknown } };
    const cause = `${status} ${plainCode(error?.code ?? error)}`.trim();
    throw status === 429 || status >= 500 ? passing(cause) : failure("lasting", `${failed} (${cause}); ${advice}.`);
  }
  return read(response).catch((error: unknown) => {
    const reason = error instanceof oauth.OperationProcessingError ? messageOf(error) : "it cannot be read";
    const isClock = codeOf(error) === oauth.JWT_TIMESTAMP_CHECK;
    const next = isClock ? "check this machine's clock" : advice;
    throw failure("lasting", `${failed} (the sign-in server's answer is not valid: ${reason}); ${next}.`);
  });
}

/** Cannot be aborted: the response holds the only valid refresh token, so dropping it would sign the user out. */
export async function refresh(signIn: SignIn, name: string): Promise<SignIn> {
  const { secrets, details } = signIn;
  const server = serverOf(details.issuer);
  const client = { client_id: details.clientId };
  const options = { ...optionsFor(details.issuer), additionalParameters: { resource: RESOURCE } };
  const tokens = await exchange(
    { failed: "The ChatGPT sign-in could not be renewed", advice: `run \`annal login ${name}\`` },
    oauth.refreshTokenGrantRequest(server, client, oauth.None(), secrets.refresh, options),
    async (response) => {
      // The ID token is of no use here, and refusing it (on a wrong clock, say) would lose the new refresh token.
      const answer = { ...((await response.json()) as object), id_token: undefined };
      return oauth.processRefreshTokenResponse(server, client, Response.json(answer));
    },
  );
  return {
    ...signIn,
    secrets: { access: tokens.access_token, refresh: tokens.refresh_token ?? secrets.refresh },
    details: { ...details, expires: expiryOf(tokens) },
  };
}

/** Revokes under the credential's lock, so that the token is the latest and no refresh follows. */
export async function revoke(account: Account): Promise<void> {
  if (!isSignIn(account.stored())) return;
  await account.update(async (current) => {
    if (!isSignIn(current)) return current ?? { secrets: {} };
    const { secrets, details } = current;
    const client = { client_id: details.clientId };
    const options = { ...optionsFor(details.issuer), additionalParameters: { token_type_hint: "refresh_token" } };
    const advice = "disconnect Annal in ChatGPT's settings";
    await exchange(
      { failed: "The request failed", advice, ifPassing: advice },
      oauth.revocationRequest(serverOf(details.issuer), client, oauth.None(), secrets.refresh, options),
      oauth.processRevocationResponse,
    );
    return { secrets: {}, details };
  });
}
