// Opens a WebSocket through the proxy that the environment names for its address, if any.
import { HttpsProxyAgent } from "https-proxy-agent";
import { type ClientOptions, WebSocket } from "ws";
import { proxyFor } from "annal/plugin";

/** `route` is "" or " through the proxy in VARIABLE", for a message about a failed connection. */
export function openWebSocket(url: string, options: ClientOptions): { socket: WebSocket; route: string } {
  const proxy = proxyFor(url);
  const socket = new WebSocket(url, { ...options, agent: proxy && new HttpsProxyAgent(proxy.url) });
  return { socket, route: proxy ? ` through the proxy in ${proxy.variable}` : "" };
}
