// What a sign-in stores, and how its access token is kept fresh.
import { type Account, type Credential, failure } from "annal/plugin";

/** A token is replaced this long before it expires. */
const MARGIN_MS = 60_000;

export interface SignIn extends Credential {
  secrets: { access: string; refresh: string };
  details: {
    /** The refresh token goes back to this server and no other. */
    issuer: string;
    clientId: string;
    hostId: string;
    /** When the access token expires, in milliseconds since 1970. */
    expires: number;
  };
}

export function isSignIn(credential: Credential | undefined): credential is SignIn {
  const { secrets, details } = credential ?? {};
  const needed = [secrets?.access, secrets?.refresh, details?.issuer, details?.clientId];
  return needed.every((value) => typeof value === "string" && value !== "");
}

function signInOf({ name }: Account, credential: Credential | undefined): SignIn {
  if (isSignIn(credential)) return credential;
  throw failure("lasting", `You are not signed in to ChatGPT; run \`annal login ${name}\`.`);
}

const isFresh = ({ details }: SignIn): boolean => details.expires - MARGIN_MS > Date.now();

export async function accessToken(account: Account, signal: AbortSignal): Promise<string> {
  const signIn = signInOf(account, account.stored());
  return isFresh(signIn) ? signIn.secrets.access : renewedToken(account, signIn.secrets.access, signal);
}

/** A refresh token works once. So whoever gets the lock first refreshes, and the others take what that one saved. */
export async function renewedToken(account: Account, stale: string, signal: AbortSignal): Promise<string> {
  const { refresh } = await import("./issuer.ts");
  const saved = await account.update((current) => {
    const signIn = signInOf(account, current);
    if (signIn.secrets.access !== stale && isFresh(signIn)) return signIn;
    // This is the last chance to abort: once the request is sent, its response holds the only valid refresh token.
    signal.throwIfAborted();
    return refresh(signIn, account.name);
  });
  return signInOf(account, saved).secrets.access;
}
