// The WebSocket to a Nostr relay, for the sync transport and the Buzz bridge.
import { HttpsProxyAgent } from "https-proxy-agent";
import { WebSocket } from "ws";
import { proxyFor, quietly } from "annal/plugin";

/** A type, and then an id or a text. */
export type RelayMessage = [type: unknown, subject: string, ...rest: unknown[]];

/**
 * Connects through the proxy that the environment names, if any, and drops malformed messages.
 * `route` is "" or " through the proxy in VARIABLE", for a message about a failed connection.
 */
export function openRelaySocket(
  url: string,
  maxPayload: number,
  receive: (message: RelayMessage) => void,
): { socket: WebSocket; route: string } {
  const proxy = proxyFor(url);
  const agent = proxy && new HttpsProxyAgent(proxy.url);
  const socket = new WebSocket(url, { maxPayload, perMessageDeflate: false, agent });
  socket.on("message", (data: Buffer) => {
    const message = quietly((): unknown => JSON.parse(data.toString()));
    if (Array.isArray(message) && typeof message[1] === "string") receive(message as RelayMessage);
  });
  return { socket, route: proxy ? ` through the proxy in ${proxy.variable}` : "" };
}
