// The real server-everything over HTTP, behind a loopback gateway that can demand a header or an OAuth token.
import { spawn } from "node:child_process";
import { createHash, randomBytes } from "node:crypto";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { createServer, type IncomingMessage, request as forward, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { pipeline } from "node:stream";
import { text as textOf } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { ROOT } from "./cli.ts";
import { afterTest, scratch, until } from "./scratch.ts";

export interface Seen {
  method: string;
  path: string;
  headers: IncomingMessage["headers"];
  body: string;
}

type Handler = (request: Seen, response: ServerResponse) => unknown;

const json = (response: ServerResponse, status: number, body: object) =>
  response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(body));
const random = (start: string) => `${start}-${randomBytes(12).toString("hex")}`;

/** A loopback server that records what it is sent. */
export async function serve(handle: Handler = (_, response) => response.writeHead(404).end()) {
  const seen: Seen[] = [];
  const take = async (request: IncomingMessage, response: ServerResponse) => {
    const body = await textOf(request).catch(() => "");
    seen.push({ method: request.method!, path: request.url!, headers: request.headers, body });
    await handle(seen.at(-1)!, response);
  };
  const server = createServer((request, response) => void take(request, response));
  await once(server.listen(0, "127.0.0.1"), "listening");
  afterTest(() => server.close().closeAllConnections());
  return { seen, server, origin: `http://127.0.0.1:${(server.address() as AddressInfo).port}` };
}

/** It would listen on every interface, so it is given a Unix socket in place of a port. */
async function startEverything(transport: string) {
  const socketPath = join(scratch(), "socket");
  const program = join(ROOT, "node_modules", "@modelcontextprotocol", "server-everything", "dist", "index.js");
  const child = spawn(process.execPath, [program, transport], { env: { PORT: socketPath }, stdio: "ignore" });
  afterTest(() => child.kill("SIGKILL"));
  await until(() => existsSync(socketPath));
  return socketPath;
}

/** An authorization server whose refresh tokens work once. A second use ends the login, as the strictest servers do. */
export async function startIssuer() {
  const clients = new Map<string, { redirect: string; secret?: string }>();
  const codes = new Map<string, URLSearchParams>();
  const issuer = {
    /** The live access tokens, each with its request for authorization. */
    access: new Map<string, URLSearchParams>(),
    refresh: new Map<string, { access: string; grant: URLSearchParams; used?: true }>(),
    clients,
    issued: [] as string[],
    refreshes: 0,
    reuses: 0,
    lifetime: 3600,
    isDown: false,
    /** Overrides of its metadata. */
    metadata: {} as Record<string, unknown>,
    /** Does what the user's browser would, and returns the address that it ends on. */
    async approve(text: string, { follow = true } = {}) {
      const page = await fetch(/http:\S+\/authorize\S+/.exec(text)![0], { redirect: "manual" });
      const address = page.headers.get("location")!;
      if (follow) await fetch(address.replace("localhost", "127.0.0.1"));
      return address;
    },
  };

  function issue(grant: URLSearchParams, response: ServerResponse) {
    const [access, refresh] = [random("access"), random("refresh")];
    issuer.access.set(access, grant);
    issuer.refresh.set(refresh, { access, grant });
    issuer.issued.push(access, refresh);
    json(response, 200, {
      token_type: "Bearer",
      access_token: access,
      refresh_token: refresh,
      expires_in: issuer.lifetime,
    });
  }

  async function token(form: URLSearchParams, { headers }: Seen, response: ServerResponse) {
    const basic = Buffer.from(headers.authorization?.slice(6) ?? "", "base64")
      .toString()
      .split(":");
    const [id, secret] = headers.authorization ? basic : [form.get("client_id")!, undefined];
    if (!clients.has(id!) || clients.get(id!)!.secret !== secret)
      return json(response, 401, { error: "invalid_client" });
    if (form.get("grant_type") === "authorization_code") {
      const grant = codes.get(form.get("code")!);
      codes.delete(form.get("code")!);
      const challenge = createHash("sha256").update(form.get("code_verifier")!).digest("base64url");
      const isSame = ["redirect_uri", "resource"].every((name) => grant?.get(name) === form.get(name));
      const isValid = isSame && grant!.get("code_challenge") === challenge;
      return isValid ? issue(grant!, response) : json(response, 400, { error: "invalid_grant" });
    }
    const old = issuer.refresh.get(form.get("refresh_token")!);
    if (old?.used) (issuer.reuses++, issuer.access.clear(), issuer.refresh.clear());
    if (!old || old.used) return json(response, 400, { error: "invalid_grant" });
    old.used = true;
    issuer.access.delete(old.access);
    issuer.refreshes++;
    // The pause gives other requests the time to race this one.
    await sleep(50);
    return issue(old.grant, response);
  }

  const { origin, seen } = await serve((request, response): unknown => {
    const { pathname, searchParams: query } = new URL(request.path, origin);
    const form = new URLSearchParams(request.body);
    if (issuer.isDown) return response.writeHead(503).end();
    if (pathname === "/token") return token(form, request, response);
    if (pathname === "/revoke") return (issuer.refresh.delete(form.get("token")!), response.end());
    if (pathname === "/register") {
      const asked = JSON.parse(request.body);
      const id = random("client");
      clients.set(id, { redirect: asked.redirect_uris[0] });
      return json(response, 201, { ...asked, client_id: id });
    }
    if (pathname === "/authorize") {
      const redirect = query.get("redirect_uri")!;
      if (clients.get(query.get("client_id")!)?.redirect !== redirect) return response.writeHead(400).end();
      const code = random("code");
      codes.set(code, query);
      const answer = new URLSearchParams({ code, state: query.get("state")!, iss: origin });
      return response.writeHead(302, { location: `${redirect}?${answer}` }).end();
    }
    return json(response, 200, {
      issuer: origin,
      authorization_endpoint: `${origin}/authorize`,
      token_endpoint: `${origin}/token`,
      registration_endpoint: `${origin}/register`,
      revocation_endpoint: `${origin}/revoke`,
      response_types_supported: ["code"],
      code_challenge_methods_supported: ["S256"],
      authorization_response_iss_parameter_supported: true,
      ...issuer.metadata,
    });
  });
  return Object.assign(issuer, { origin, seen });
}

export type Issuer = Awaited<ReturnType<typeof startIssuer>>;

/** With `issuer`, every request needs one of its live tokens, which must have been asked for this server. */
export async function everythingOverHttp({
  issuer = undefined as Issuer | undefined,
  transport = "streamableHttp",
} = {}) {
  const socketPath = await startEverything(transport);
  const gateway = {
    /** Runs first. It has answered if it returns something truthy. */
    intercept: undefined as Handler | undefined,
    /** What it calls itself in its metadata, if not its URL. */
    resource: undefined as string | undefined,
    scope: "read",
  };
  const { origin, seen, server } = await serve(async (request, response): Promise<unknown> => {
    const { method, path, headers, body } = request;
    if (await gateway.intercept?.(request, response)) return undefined;
    if (issuer && path === "/about")
      return json(response, 200, { resource: gateway.resource ?? url, authorization_servers: [issuer.origin] });
    const grant = issuer?.access.get(headers.authorization?.replace("Bearer ", "") ?? "");
    const challenge = `Bearer resource_metadata="${origin}/about", scope="${gateway.scope}"`;
    if (issuer && grant?.get("resource") !== url)
      return response.writeHead(401, { "www-authenticate": challenge }).end();
    if (grant && !grant.get("scope")!.split(" ").includes(gateway.scope))
      return response.writeHead(403, { "www-authenticate": `${challenge}, error="insufficient_scope"` }).end();
    const onward = forward({ socketPath, method, path, headers }, (answer) => {
      response.writeHead(answer.statusCode!, answer.headers).flushHeaders();
      pipeline(answer, response, () => {});
    });
    return onward.on("error", () => response.destroy()).end(body);
  });
  const url: string = `${origin}/${transport === "sse" ? "sse" : "mcp"}`;
  const count = (method: string) => seen.filter(({ body }) => body.includes(`"method":"${method}"`)).length;
  return Object.assign(gateway, { url, seen, server, count });
}
