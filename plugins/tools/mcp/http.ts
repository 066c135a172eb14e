// Sends one HTTP request to a server, with its headers and its token, and bounds what comes back.
import { computeScopeUnion, extractWWWAuthenticateParams, type FetchLike } from "@modelcontextprotocol/client";
import { codeOf } from "annal/plugin";
import type { Endpoint } from "./definition.ts";
import { NeedsLogin, NoAnswer, NotTaken } from "./failures.ts";
import type { StoredLogin } from "./logins.ts";
import { floodGuard, MAX_MESSAGE_BYTES, TOO_LONG } from "./output-limits.ts";
import { causeOf, Tokens } from "./tokens.ts";

/** Another process may replace the token again between a refusal and the next try. */
const MOST_TRIES = 4;
const NEVER_CONNECTED = /^(ECONNREFUSED|ENOTFOUND|EAI_AGAIN|E(HOST|NET)UNREACH|UND_ERR_CONNECT_TIMEOUT)$|CERT/;

function bounded(response: Response, onFault: (fault: string) => void): Response {
  if (!response.body) return response;
  const isStream = response.headers.get("content-type")?.includes("text/event-stream");
  const isFlood = floodGuard();
  let size = 0;
  const limit = new TransformStream<Uint8Array, Uint8Array>({
    transform(chunk, output) {
      const text = isStream ? Buffer.from(chunk).toString("latin1") : "";
      // In a stream of events, a blank line ends a message.
      size = (/\n\r?\n/.test(text) ? 0 : size) + chunk.length;
      const fault = size > MAX_MESSAGE_BYTES ? TOO_LONG : isFlood(text) && "it flooded the connection";
      if (!fault) return output.enqueue(chunk);
      onFault(fault);
      output.error(new NoAnswer(fault));
    },
  });
  return new Response(response.body.pipeThrough(limit), response);
}

/**
 * A `fetch` for one server. It follows no redirect, so that nothing of the user's goes elsewhere; the SDK follows those
 * that stay on the server. `onFault` hears that the server has passed a limit.
 */
export function fetchFor(endpoint: Endpoint, login: StoredLogin, onFault: (fault: string) => void): FetchLike {
  const tokens = new Tokens(login);
  const hasOwnAuthorization = new Headers(endpoint.headers).has("authorization");

  async function send(url: string | URL, init: RequestInit, token: string | undefined): Promise<Response> {
    const headers = new Headers(endpoint.headers);
    new Headers(init.headers).forEach((value, name) => headers.set(name, value));
    if (token) headers.set("authorization", `Bearer ${token}`);
    try {
      return await fetch(url, { ...init, headers, redirect: "manual" });
    } catch (error) {
      if (init.signal?.aborted) throw error;
      const { host } = new URL(url);
      if (NEVER_CONNECTED.test(codeOf((error as Error).cause) ?? ""))
        throw new NotTaken(`${host} cannot be reached (${causeOf(error)})`, { cause: error });
      throw new NoAnswer(`the connection to ${host} failed (${causeOf(error)})`, { cause: error });
    }
  }

  async function askForMoreAccess(scope: string | undefined): Promise<never> {
    await login.update(
      (saved) =>
        saved && { ...saved, details: { ...saved.details, scope: computeScopeUnion(saved.details.scope, scope) } },
    );
    throw new NeedsLogin(login.name, "it needs more access than you gave it");
  }

  return async (url, init = {}) => {
    // Annal does not wait for the answer to a goodbye, so that is no time to use up a refresh token.
    if (init.method === "DELETE")
      return send(url, init, hasOwnAuthorization ? undefined : login.read()?.secrets.access);
    let token = hasOwnAuthorization ? undefined : await tokens.current();
    for (let tries = 1; ; tries++) {
      const response = await send(url, init, token);
      const { error, scope } = extractWWWAuthenticateParams(response);
      const lacksScope = response.status === 403 && error === "insufficient_scope" && token;
      if (response.status !== 401 && !lacksScope) return bounded(response, onFault);
      await response.body?.cancel();
      if (lacksScope) return askForMoreAccess(scope);
      if (hasOwnAuthorization) throw new NotTaken("it does not accept its Authorization header (401)");
      token = token && tries < MOST_TRIES ? await tokens.after(token) : undefined;
      if (!token) throw new NeedsLogin(login.name);
    }
  };
}
