// Sends one `fetch` through its proxy, and names the proxy when the connection fails.
import { unescape } from "node:querystring";
import { type Dispatcher, getGlobalDispatcher, ProxyAgent } from "undici";
import { codeOf, failure, type HttpProxy, messageOf, proxyFor } from "../../../core/index.ts";

/** Keyed by the proxy's URL, so that connections are reused. */
const agents = new Map<string, ProxyAgent>();

function agentFor({ url }: HttpProxy): ProxyAgent {
  if (!agents.has(url.href)) {
    const login = Buffer.from(unescape(`${url.username}:${url.password}`)).toString("base64");
    const token = url.username || url.password ? `Basic ${login}` : undefined;
    // Many proxies tunnel only to port 443, so plain http is forwarded instead.
    agents.set(url.href, new ProxyAgent({ uri: url.origin, token, proxyTunnel: false }));
  }
  return agents.get(url.href)!;
}

export async function fetchThroughProxy(
  send: (dispatcher: Pick<Dispatcher, "dispatch">) => Promise<Response>,
  env: NodeJS.ProcessEnv,
): Promise<Response> {
  let proxy: HttpProxy | undefined;
  // This runs again after a redirect, whose target may need another route.
  const dispatch: Dispatcher["dispatch"] = (options, handler) => {
    proxy = undefined;
    proxy = proxyFor(options.origin!, env);
    return (proxy ? agentFor(proxy) : getGlobalDispatcher()).dispatch(options, handler);
  };
  try {
    return await send({ dispatch });
  } catch (error) {
    const cause = proxy && error instanceof TypeError && proxyFailure(proxy, error.cause);
    throw cause ? new TypeError("fetch failed", { cause }) : error;
  }
}

/** Returns undefined for a fault that is not the proxy's, such as a bad certificate or a forbidden redirect. */
function proxyFailure({ variable }: HttpProxy, cause: unknown): Error | undefined {
  const code = codeOf(cause) ?? "";
  // undici gives the proxy's status only in a message. For a refused tunnel, fetch wraps that in an abort.
  const { message = "", cause: inner = message } = (cause ?? {}) as Partial<Error>;
  const status = Number(/^Proxy .*\((\d{3})\)/.exec(messageOf(inner))?.[1]);
  const proxy = `The proxy in ${variable}`;
  const wayOut = `check ${variable}, or add the host to NO_PROXY`;
  if (status === 407)
    return failure("lasting", `${proxy} wants a valid user name and password (407); put them in its URL.`);
  if (status) {
    const fault = status >= 500 || status === 408 || status === 429 ? "passing" : "lasting";
    return failure(fault, `${proxy} did not connect to the server (${status}); ${wayOut}.`);
  }
  if (!/^(?:E(?!RR_)|UND_ERR|HPE_)/.test(code)) return undefined;
  // The SDKs discard an error whose message mentions a timeout.
  const reason = /TIMED?OUT/.test(code) ? "no answer" : code;
  return failure("passing", `The connection through the proxy in ${variable} failed (${reason}); ${wayOut}.`);
}
