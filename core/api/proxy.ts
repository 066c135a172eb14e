// Chooses a request's proxy from the usual environment variables.
import { BlockList, isIP } from "node:net";
import { failure } from "./faults.ts";

export interface HttpProxy {
  /** The variable that names it. Messages give this, since the URL may hold a password. */
  variable: string;
  url: URL;
}

const SECURE_VARIABLES = ["https_proxy", "HTTPS_PROXY"];
const PLAIN_VARIABLES = ["http_proxy", "HTTP_PROXY"];
const FALLBACK_VARIABLES = ["all_proxy", "ALL_PROXY"];
export const PROXY_VARIABLES = [...SECURE_VARIABLES, ...PLAIN_VARIABLES, ...FALLBACK_VARIABLES];

const THIS_MACHINE = /^(?:(?:.+\.)?localhost|127\.0\.0\.1|0\.0\.0\.0|::1?)$/;
const OTHER_SCHEME = /^(?!https?:)\w+:\/\//i;

/** Undefined means a direct connection. Throws if the variable is unusable, so that no request goes round the proxy. */
export function proxyFor(address: string | URL, env: NodeJS.ProcessEnv = process.env): HttpProxy | undefined {
  const target = new URL(address);
  const isSecure = target.protocol === "https:" || target.protocol === "wss:";
  const valueOf = (name: string): string => env[name]?.trim() ?? "";
  const variable = [
    ...(isSecure ? SECURE_VARIABLES : []),
    ...PLAIN_VARIABLES,
    ...FALLBACK_VARIABLES.filter((name) => !OTHER_SCHEME.test(valueOf(name))),
  ].find(valueOf);
  if (!variable) return undefined;

  const host = target.hostname.replace(/^\[|[\].]$/g, "");
  const port = target.port || (isSecure ? "443" : "80");
  const exceptions = `${valueOf("no_proxy")},${valueOf("NO_PROXY")}`.toLowerCase().split(/[\s,;]+/);
  if (THIS_MACHINE.test(host) || exceptions.some((entry) => entry && namesHost(entry, host, port))) return undefined;
  return { variable, url: parseProxy(variable, valueOf(variable)) };
}

/** Matches a NO_PROXY entry: `*`, a domain with its subdomains, an address or a CIDR range, with any port. */
function namesHost(entry: string, host: string, port: string): boolean {
  if (entry === "*") return true;
  const [, name = entry, onlyPort = port] = isIP(entry) ? [] : (/^\[?(.+?)\]?(?::(\d+))?$/.exec(entry) ?? []);
  if (onlyPort !== port) return false;
  if (isIP(host)) return isInRange(host, name);
  return `.${host}`.endsWith(`.${name.replace(/^\*?\.?|\.$/g, "")}`);
}

function isInRange(address: string, range: string): boolean {
  const [base = "", written] = range.split("/");
  const [family, length] = isIP(address) === 6 ? (["ipv6", 128] as const) : (["ipv4", 32] as const);
  const bits = written === undefined ? length : /^\d+$/.test(written) ? Number(written) : Infinity;
  if (isIP(base) !== isIP(address) || bits > length) return false;
  const list = new BlockList();
  list.addSubnet(base, bits, family);
  return list.check(address, family);
}

function parseProxy(variable: string, written: string): URL {
  const url = URL.parse(written.includes("://") ? written : `http://${written}`);
  if (!url || !/^https?:$/.test(url.protocol) || url.href !== new URL("/", url).href) {
    const form = "http://HOST:PORT or http://USER:PASSWORD@HOST:PORT, with the password percent-encoded";
    throw failure("lasting", `${variable} does not name an HTTP proxy; write it as ${form}.`);
  }
  // A percent sign that starts no escape stands for itself.
  url.username = url.username.replace(/%(?![\da-f]{2})/gi, "%25");
  url.password = url.password.replace(/%(?![\da-f]{2})/gi, "%25");
  return url;
}
