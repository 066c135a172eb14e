// An HTTP proxy on loopback, and a second loopback address that Annal takes for another machine.
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer, type IncomingMessage, request as forward } from "node:http";
import { type AddressInfo, connect, createServer as createPlainServer, type Server } from "node:net";
import { join } from "node:path";
import { type Duplex, pipeline } from "node:stream";
import { createServer as createTlsServer } from "node:tls";
import { afterTest, scratch } from "./scratch.ts";

/** Linux has this address with no set-up. */
export const REMOTE = "127.0.0.2";

const splice = (near: Duplex, port: string, host: string) =>
  pipeline(near, connect(Number(port), host), near, () => {});

async function listen(server: Server, host: string) {
  const sockets: Duplex[] = [];
  server.on("connection", (socket) => sockets.push(socket.on("error", () => {})));
  await once(server.listen(0, host), "listening");
  const close = () => (server.close(), sockets.forEach((socket) => socket.destroy()));
  afterTest(close);
  return { port: (server.address() as AddressInfo).port, close };
}

/** Serves a test's own server at REMOTE too. With `tls`, `env` makes the program trust its certificate. */
export async function remotely(address: string, { tls = false } = {}) {
  const url = new URL(address);
  const { port, hostname } = url;
  const serve = (socket: Duplex) => splice(socket, port, hostname);
  const [key, cert] = ["key.pem", "cert.pem"].map((name) => join(scratch(), name)) as [string, string];
  if (tls) {
    const options = `req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:${REMOTE}`;
    execFileSync("openssl", [...options.split(" "), "-keyout", key, "-out", cert], { stdio: "ignore" });
    url.protocol = url.protocol.replace(":", "s:");
  }
  const front = tls
    ? createTlsServer({ key: readFileSync(key), cert: readFileSync(cert) }, serve)
    : createPlainServer(serve);
  url.host = `${REMOTE}:${(await listen(front, REMOTE)).port}`;
  const env: Record<string, string> = tls ? { NODE_EXTRA_CA_CERTS: cert } : {};
  return { url: url.href.replace(/\/$/, ""), env };
}

/** It forwards and tunnels to REMOTE only. `login` is `USER:PASSWORD`, and `status` is its answer to everything. */
export async function startProxy({ login = "", status = 0 } = {}) {
  /** The method and target of each request. */
  const seen: string[] = [];
  function refusalOf({ method, url, headers }: IncomingMessage, target: URL) {
    seen.push(`${method} ${url}`);
    if (login && headers["proxy-authorization"] !== `Basic ${Buffer.from(login).toString("base64")}`) return 407;
    return status || (target.hostname === REMOTE ? 0 : 403);
  }
  const server = createServer((request, response) => {
    const { method, headers, url } = request;
    const refusal = refusalOf(request, new URL(url!));
    if (refusal) return void response.writeHead(refusal).end();
    const onward = forward(url!, { method, headers }, (answer) =>
      answer.pipe(response.writeHead(answer.statusCode!, answer.headers)),
    );
    request.pipe(onward.on("error", () => response.destroy()));
  });
  server.on("connect", (request, socket) => {
    const target = new URL(`http://${request.url}`);
    const refusal = refusalOf(request, target);
    if (refusal) return void socket.end(`HTTP/1.1 ${refusal} Refused\r\n\r\n`);
    socket.write("HTTP/1.1 200 OK\r\n\r\n");
    splice(socket, target.port, REMOTE);
  });
  const { port, close } = await listen(server, "127.0.0.1");
  return { host: `127.0.0.1:${port}`, url: `http://127.0.0.1:${port}`, seen, close };
}
