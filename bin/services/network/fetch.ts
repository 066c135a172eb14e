// Makes the global `fetch` obey the proxy variables, for Annal, the SDKs and plugins alike.
import { PROXY_VARIABLES } from "../../../core/index.ts";

/** The variables are read at each request, and the proxy library is loaded only once one of them is set. */
export function routeFetchThroughProxies(): void {
  const direct = globalThis.fetch;
  globalThis.fetch = async (input, init) => {
    const hasOwnRoute = init && "dispatcher" in init;
    if (hasOwnRoute || !PROXY_VARIABLES.some((name) => process.env[name])) return direct(input, init);
    const env = { ...process.env };
    const { fetchThroughProxy } = await import("./proxied-fetch.ts");
    return fetchThroughProxy((dispatcher) => direct(input, { ...init, dispatcher } as RequestInit), env);
  };
}
