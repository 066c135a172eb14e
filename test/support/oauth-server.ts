// A strict Sign in with ChatGPT on loopback, in this process. Its sign-in page agrees at once, and redirects.
import { createHash, randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { text as readText } from "node:stream/consumers";
import { afterTest } from "./scratch.ts";

const SCOPES = "openid profile email offline_access resource.invoke chatgpt.tokens.use.direct";
const RESOURCE = "https://api.openai.com/v1";
const REGISTER = "dynamic_agent_client";

type Form = Record<string, string | undefined>;

/** What one sign-in led to. */
interface Grant {
  clientId: string;
  access: Set<string>;
  /** The current one is the last. */
  refresh: string[];
  revoked?: boolean;
}

class OAuthError extends Error {
  constructor(
    readonly code: string,
    description: string,
    readonly status = 400,
  ) {
    super(description);
  }
}

function must(holds: unknown, description: string, code = "invalid_request"): asserts holds {
  if (!holds) throw new OAuthError(code, description);
}

const base64 = (value: object) => Buffer.from(JSON.stringify(value)).toString("base64url");

export class OAuthServer {
  email = "user@example.com";
  /** How long the next access token is said to last. */
  expiresIn = 3600;
  grantedScope = SCOPES;
  /** Replaces claims of the ID token. */
  claims: object = {};
  /** The user presses Cancel on the sign-in page. */
  declines = false;
  /** The token and revocation endpoints answer with this. */
  outage: number | undefined;
  /** Awaited when a refresh token has been spent, before the answer leaves. */
  beforeRefreshAnswer: () => unknown = () => {};
  readonly authorizations: Form[] = [];
  readonly grants: Grant[] = [];
  /** Every attempt, refused or not. */
  refreshes = 0;
  readonly refused: string[] = [];
  url = "";

  private readonly clients = new Set<string>();
  private readonly codes = new Map<string, Form>();
  private readonly http = createServer((request, response) => void this.serve(request, response));

  /** It closes after the current test. */
  static async start() {
    const server = new OAuthServer();
    await once(server.http.listen(0, "127.0.0.1"), "listening");
    server.url = `http://127.0.0.1:${(server.http.address() as AddressInfo).port}`;
    afterTest(() => server.close());
    return server;
  }

  close() {
    this.http.close().closeAllConnections();
  }

  accepts(token: string) {
    return this.grants.some(({ access, revoked }) => access.has(token) && !revoked);
  }

  /** Before the time that was announced for them. */
  expireAccessTokens() {
    for (const { access } of this.grants) access.clear();
  }

  /** What a browser on another machine does: it gives the address that it was sent on to, and cannot load it. */
  async approve(address: string) {
    must(address.startsWith(`${this.url}/`), `${address} is not on this server`);
    const response = await fetch(address, { redirect: "manual" });
    must(response.status === 302, await response.text());
    return response.headers.get("location")!;
  }

  private async serve(request: IncomingMessage, response: ServerResponse) {
    const { pathname, searchParams } = new URL(request.url!, this.url);
    const route = `${request.method} ${pathname.replace("/api/accounts/", "")}`;
    const send = (status: number, body: object) =>
      response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(body));
    try {
      const form = Object.fromEntries(new URLSearchParams(await readText(request)));
      if (route === "GET authorize") {
        return response.writeHead(302, { location: this.authorize(Object.fromEntries(searchParams)) }).end();
      }
      if (form.grant_type === "refresh_token") this.refreshes++;
      if (this.outage) throw new OAuthError("server_error", "A scripted outage.", this.outage);
      must(request.headers["content-type"]?.startsWith("application/x-www-form-urlencoded"), "Not a form.");
      must(!request.headers.authorization && !form.client_secret, "This client has no secret.", "invalid_client");
      if (route === "POST oauth/revoke") return send(200, this.revoke(form));
      if (route !== "POST oauth/token") throw new OAuthError("not_found", route, 404);
      must(form.resource === RESOURCE, "Unknown resource.", "invalid_target");
      return send(200, form.grant_type === "refresh_token" ? await this.refresh(form) : this.redeem(form));
    } catch (error) {
      const { code = "server_error", message, status = 500 } = error as Error & Partial<OAuthError>;
      this.refused.push(message);
      return send(status, { error: code, error_description: message });
    }
  }

  private authorize(query: Form) {
    const registers = query.client_id === REGISTER;
    must(registers || this.clients.has(query.client_id!), "Unknown client.", "invalid_client");
    must(registers === Boolean(query.agent_name_hint), "agent_name_hint goes with a registration, and only then.");
    must(/^urn:uuid:[\da-f-]{36}$/.test(query.ext_agent_host_id ?? ""), "Invalid ext_agent_host_id.");
    must(/^http:\/\/127\.0\.0\.1:\d+\/auth\/callback$/.test(query.redirect_uri ?? ""), "Invalid redirect_uri.");
    must(query.response_type === "code" && query.state && query.nonce, "A code, state and nonce are required.");
    must(query.code_challenge_method === "S256" && query.code_challenge?.length === 43, "PKCE is required.");
    must(query.scope === SCOPES && query.resource === RESOURCE, "Invalid scope or resource.", "invalid_scope");
    this.authorizations.push(query);

    const answer = new URLSearchParams({ state: query.state });
    if (this.declines) answer.set("error", "access_denied");
    else {
      const clientId = registers ? `oaiapp_${randomUUID()}` : query.client_id!;
      const code = randomUUID();
      this.clients.add(clientId);
      this.codes.set(code, { ...query, client_id: clientId });
      answer.set("code", code);
      if (registers) answer.set("client_id", clientId);
    }
    return `${query.redirect_uri}?${answer.toString()}`;
  }

  private redeem({ grant_type: type, code = "", code_verifier: verifier = "", ...form }: Form) {
    must(type === "authorization_code", "Unknown grant.", "unsupported_grant_type");
    const asked = this.codes.get(code);
    must(asked && this.codes.delete(code), "The code is unknown or used.", "invalid_grant");
    must(form.client_id === asked.client_id, "Not the issued client id.", "invalid_client");
    must(form.redirect_uri === asked.redirect_uri, "Another redirect_uri.", "invalid_grant");
    const challenge = createHash("sha256").update(verifier).digest("base64url");
    must(challenge === asked.code_challenge, "The verifier does not match.", "invalid_grant");
    const grant: Grant = { clientId: asked.client_id!, access: new Set(), refresh: [] };
    this.grants.push(grant);
    return this.issue(grant, asked.nonce);
  }

  /** A refresh token that is used twice ends the whole sign-in. */
  private async refresh({ refresh_token: token = "", client_id: clientId }: Form) {
    const grant = this.grants.find(({ refresh }) => refresh.includes(token));
    must(grant && !grant.revoked, "The refresh token is unknown or revoked.", "invalid_grant");
    must(grant.clientId === clientId, "Another client's token.", "invalid_client");
    grant.revoked = token !== grant.refresh.at(-1);
    must(!grant.revoked, "The refresh token was already used.", "invalid_grant");
    const tokens = this.issue(grant);
    await this.beforeRefreshAnswer();
    return tokens;
  }

  private revoke({ token, client_id: clientId }: Form) {
    must(this.clients.has(clientId!), "Unknown client.", "invalid_client");
    const grant = this.grants.find((each) => each.refresh.at(-1) === token && each.clientId === clientId);
    if (grant) grant.revoked = true;
    return {};
  }

  private issue(grant: Grant, nonce?: string) {
    const [access, refresh] = [`access-${randomUUID()}`, `refresh-${randomUUID()}`];
    grant.access.add(access);
    grant.refresh.push(refresh);
    const iat = Math.floor(Date.now() / 1000);
    const claims = {
      iss: this.url,
      aud: grant.clientId,
      sub: "user-1",
      email: this.email,
      iat,
      exp: iat + 3600,
      nonce,
    };
    return {
      token_type: "Bearer",
      access_token: access,
      refresh_token: refresh,
      id_token: `${base64({ alg: "RS256" })}.${base64({ ...claims, ...this.claims })}.bm90IHNpZ25lZA`,
      expires_in: this.expiresIn,
      scope: this.grantedScope,
    };
  }
}
