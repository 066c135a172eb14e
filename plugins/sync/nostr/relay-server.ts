// The embedded relay: @nostr-relay/core over LevelDB, behind an HTTP server.
import { once } from "node:events";
import { createServer, type RequestListener } from "node:http";
import type { AddressInfo } from "node:net";
import { hostname, networkInterfaces } from "node:os";
import { NostrRelay } from "@nostr-relay/core";
import { WebSocketServer } from "ws";
import { AnnalError, codeOf, messageOf } from "annal/plugin";
import { TRY_LATER } from "../../lib/relay-connection.ts";
import { Peer } from "./relay-peer.ts";
import { LIMITS, Rules } from "./relay-rules.ts";
import { LevelRepository } from "./relay-store.ts";

export interface RelaySettings {
  /** Hosts are as a URL has them, with an IPv6 address in brackets. */
  host: string;
  names: string[];
  port: number;
  directory: string;
  /** The keys that may log in. Without it, no login is asked for. */
  allowed: Set<string> | undefined;
  rate: number;
  warn(text: string): void;
}

export interface RunningRelay {
  url: string;
  /** Rejects if its storage fails. */
  failed: Promise<never>;
  close(): Promise<void>;
}

const MAX_CLIENTS = 64;
/** The further ones are for telling a client that the relay is full. */
const MAX_CONNECTIONS = 4 * MAX_CLIENTS;
const WARNING_GAP_MS = 60_000;
const LOOPBACK = ["localhost", "127.0.0.1", "[::1]"];
const EVERY_ADDRESS = ["0.0.0.0", "[::]"];

function namesOf({ host, names }: RelaySettings): string[] {
  if (LOOPBACK.includes(host)) return [...LOOPBACK, ...names];
  const machine = hostname().toLowerCase();
  const addresses = Object.values(networkInterfaces())
    .flatMap((list) => list ?? [])
    .map(({ address, family }) => (family === "IPv6" ? `[${address}]` : address));
  return [...LOOPBACK, ...names, host, machine, `${machine}.local`, ...addresses];
}

function describe(needsLogin: boolean): RequestListener {
  const information = JSON.stringify({
    name: "Annal relay",
    description: "It carries the packs of Annal's sessions.",
    supported_nips: [1, 9, 11, 42, 77],
    limitation: { ...LIMITS, auth_required: needsLogin, restricted_writes: true },
  });
  const cors = Object.fromEntries(
    ["origin", "headers", "methods"].map((name) => [`access-control-allow-${name}`, "*"]),
  );
  return (request, response) => {
    const wantsJson = request.headers.accept?.includes("application/nostr+json");
    response.writeHead(200, { ...cors, "content-type": wantsJson ? "application/nostr+json" : "text/plain" });
    response.end(wantsJson ? information : "This is a Nostr relay. Give its URL to `annal sync push`.\n");
  };
}

export async function startRelay(settings: RelaySettings): Promise<RunningRelay> {
  const { host, port, allowed, rate } = settings;
  const repository = await LevelRepository.open(settings.directory, settings.warn);
  const rules = new Rules(allowed, (name) => namesOf(settings).includes(name), repository);
  const quiet = (): void => {};
  const engine = new NostrRelay(repository, {
    // With a name, it sends the NIP-42 challenge. The rules check the answer, as the library knows only one name.
    hostname: host,
    maxSubscriptionsPerClient: LIMITS.max_subscriptions,
    // The first cache would hide fresh events, and the second refuse a good event after a corrupt copy of it.
    filterResultCacheTtl: 0,
    eventHandlingResultCacheTtl: 0,
    logger: { setLogLevel: quiet, debug: quiet, info: quiet, warn: settings.warn, error: settings.warn },
  }).register(rules);

  const http = createServer({ headersTimeout: 10_000, connectionsCheckingInterval: 5000 }, describe(!!allowed));
  http.maxConnections = MAX_CONNECTIONS;
  try {
    await once(http.listen(port, host.replace(/^\[|\]$/g, "")), "listening");
  } catch (error) {
    await repository.destroy();
    const cause = codeOf(error) === "EADDRINUSE" ? "another program has that port" : messageOf(error);
    throw new AnnalError("remote", `The relay cannot listen on ${host}:${port} (${cause}); change --port or --host.`);
  }
  const sockets = new WebSocketServer({ server: http, maxPayload: LIMITS.max_message_length });
  let clients = 0;
  let warnedAt = -Infinity;
  const warnOfFull = (): void => {
    if (performance.now() - warnedAt < WARNING_GAP_MS) return;
    warnedAt = performance.now();
    settings.warn(`The relay is full, and turns clients away: it serves ${MAX_CLIENTS} at a time.`);
  };
  http.on("drop", warnOfFull);
  sockets.on("connection", (socket) => {
    if (clients >= MAX_CLIENTS) {
      warnOfFull();
      return socket.on("error", quiet).close(TRY_LATER, "the relay is full");
    }
    clients += 1;
    socket.on("close", () => (clients -= 1));
    new Peer(socket, { engine, rules, repository, rate }).serve();
  });
  sockets.on("error", (error) => settings.warn(`The relay could not take a connection: ${error.message}`));

  return {
    url: `ws://${EVERY_ADDRESS.includes(host) ? hostname().toLowerCase() : host}:${(http.address() as AddressInfo).port}`,
    failed: repository.failed,
    async close() {
      http.close().closeAllConnections();
      for (const socket of sockets.clients) socket.terminate();
      await engine.destroy();
      await repository.destroy();
    },
  };
}
