// The HTTP proxy through which sandboxed commands reach the hosts that the user allows.
import { randomBytes } from "node:crypto";
import { lookup } from "node:dns/promises";
import { once } from "node:events";
import { type ClientRequest, createServer, type IncomingMessage, request, type ServerResponse } from "node:http";
import { request as secureRequest } from "node:https";
import { connect, isIP, type Socket } from "node:net";
import type { Duplex } from "node:stream";
import { messageOf, proxyFor } from "annal/plugin";
import { normalHost } from "../../lib/sandbox-grants.ts";
import { splice } from "./splice.ts";

/** One command's use of the proxy. */
interface Client {
  mayReach(host: string): Promise<boolean>;
  /** Its sender's variables, which may name a further proxy. */
  env: NodeJS.ProcessEnv;
}

/** An allowed name must not lead to this machine, or to a cloud's metadata service. */
const LOCAL_ADDRESS = /^(::ffff:)?(127\.|0\.|169\.254\.)|^(::1?|fe[89ab].:.*|fd00:ec2:.*)$/i;
const CHALLENGE = { "proxy-authenticate": 'Basic realm="annal"' };

class Refusal extends Error {
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}

const statusOf = (error: unknown): number => (error instanceof Refusal ? error.status : 502);

const headersFor = ({ username, password }: URL): Record<string, string> =>
  username
    ? {
        "proxy-authorization": `Basic ${Buffer.from(decodeURIComponent(`${username}:${password}`)).toString("base64")}`,
      }
    : {};

const requestTo = (proxy: URL, options: { method?: string; path: string; headers?: object }): ClientRequest =>
  (proxy.protocol === "https:" ? secureRequest : request)(proxy.origin, {
    ...options,
    headers: { ...options.headers, ...headersFor(proxy) },
    agent: false,
  });

/** The name is looked up only once it is allowed, since a lookup can carry data too. */
async function connectTo(url: URL): Promise<Socket> {
  const name = url.hostname.replace(/^\[|\]$/g, "");
  const addresses = await lookup(name, { all: true });
  if (!isIP(name) && name !== "localhost" && addresses.some(({ address }) => LOCAL_ADDRESS.test(address))) {
    throw new Refusal(403, `${name} leads to this machine, which Annal's sandbox keeps out of reach.`);
  }
  const port = Number(url.port) || (url.protocol === "https:" ? 443 : 80);
  const socket = connect({ host: name, port, autoSelectFamily: true, lookup: (_, __, done) => done(null, addresses) });
  await once(socket, "connect");
  return socket;
}

export class Proxy {
  private readonly clients = new Map<string, Client & { sockets: Set<Duplex> }>();
  private readonly server = createServer({ requestTimeout: 0 })
    .on("request", (asked, reply) => {
      this.forward(asked, reply).catch((error: unknown) => {
        if (reply.headersSent) reply.destroy();
        else reply.writeHead(statusOf(error), CHALLENGE).end(`${messageOf(error)}\n`);
      });
    })
    .on("connect", (asked, socket: Duplex, head: Buffer) => {
      socket.on("error", () => {});
      this.tunnel(asked, socket, head).catch((error: unknown) => {
        const headers = `proxy-authenticate: ${CHALLENGE["proxy-authenticate"]}\r\nconnection: close\r\ncontent-length: 0`;
        socket.end(`HTTP/1.1 ${statusOf(error)} Stopped in Annal's sandbox\r\n${headers}\r\n\r\n`);
      });
    });

  accept(socket: Socket): void {
    this.server.emit("connection", socket);
  }

  /** Commands share the proxy, so each has a password of its own. Its connections end when `signal` aborts. */
  admit(client: Client, port: number, signal: AbortSignal): Record<string, string> {
    const login = `annal:${randomBytes(12).toString("hex")}`;
    const key = `Basic ${btoa(login)}`;
    const sockets = new Set<Duplex>();
    this.clients.set(key, { ...client, sockets });
    signal.addEventListener("abort", () => {
      this.clients.delete(key);
      for (const socket of sockets) socket.destroy();
    });
    const url = `http://${login}@127.0.0.1:${port}`;
    const variables = {
      http_proxy: url,
      https_proxy: url,
      all_proxy: url,
      no_proxy: "localhost,127.0.0.1,::1,0.0.0.0",
    };
    return Object.fromEntries(
      Object.entries(variables).flatMap(([name, value]) => [
        [name, value],
        [name.toUpperCase(), value],
      ]),
    );
  }

  /** Throws unless the command may reach the URL's host. Returns the user's own proxy for it, if they have one. */
  private async check({ headers, socket }: IncomingMessage, url: URL): Promise<URL | undefined> {
    const client = this.clients.get(headers["proxy-authorization"] ?? "");
    if (!client) throw new Refusal(407, "Use the proxy's URL from the variable http_proxy, with its password.");
    if (!client.sockets.has(socket)) client.sockets.add(socket.on("close", () => client.sockets.delete(socket)));
    const host = normalHost(url.host);
    if (!(await client.mayReach(host))) throw new Refusal(403, `Annal's sandbox does not allow ${host}.`);
    return proxyFor(url, client.env)?.url;
  }

  private async tunnel(asked: IncomingMessage, socket: Duplex, head: Buffer): Promise<void> {
    const url = new URL(`https://${asked.url}`);
    const proxy = await this.check(asked, url);
    let far: Socket;
    if (proxy) {
      const sent = requestTo(proxy, { method: "CONNECT", path: `${url.hostname}:${url.port || 443}` }).end();
      const [answer, opened, rest] = (await once(sent, "connect")) as [IncomingMessage, Socket, Buffer];
      if (answer.statusCode !== 200) throw (opened.destroy(), new Error("The user's proxy refused it."));
      (far = opened).unshift(rest);
    } else far = await connectTo(url);
    if (socket.destroyed) return void far.destroy();
    socket.on("close", () => far.destroy()).write("HTTP/1.1 200 Connected\r\n\r\n");
    far.write(head);
    splice(socket, far);
  }

  private async forward(asked: IncomingMessage, reply: ServerResponse): Promise<void> {
    const url = new URL(asked.url!);
    if (url.protocol !== "http:") throw new Refusal(400, "Use CONNECT for anything but plain HTTP.");
    const proxy = await this.check(asked, url);
    const { "proxy-authorization": _login, "proxy-connection": _kept, ...given } = asked.headers;
    const options = { method: asked.method, headers: { ...given, host: url.host, connection: "close" } };
    const far = proxy ? undefined : await connectTo(url);
    const sent = proxy
      ? requestTo(proxy, { ...options, path: url.href })
      : request({ ...options, path: url.pathname + url.search, createConnection: () => far });
    reply.on("close", () => sent.destroy());
    asked.pipe(sent.on("error", () => {}));
    const [answer] = (await once(sent, "response")) as [IncomingMessage];
    answer.on("error", () => reply.destroy()).pipe(reply.writeHead(answer.statusCode!, answer.rawHeaders));
  }
}
