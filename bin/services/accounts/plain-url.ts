/**
 * Normalises an endpoint, or returns undefined unless it is an http or https URL with only a host and a path.
 * If the provider's `usual` endpoint is plain http, then `host`, `host:port` and `:port` are accepted too.
 */
export function plainUrl(written: string, usual?: string): string | undefined {
  const isBareHost = usual?.startsWith("http:") && !written.includes("://");
  const whole = isBareHost ? `http://${written.replace(/^:/, "127.0.0.1:")}` : written;
  if (!URL.canParse(whole)) return undefined;
  const url = new URL(whole);
  if (isBareHost && !/:\d/.test(written)) url.port = new URL(usual!).port;
  const isPlain = /^https?:$/.test(url.protocol) && !url.username && !url.password && !url.search && !url.hash;
  return isPlain ? url.href.replace(/\/+$/, "") : undefined;
}
