// Reads a web address, and tells a public one from one on this machine or a private network.
import ipaddr from "ipaddr.js";
import { MASKED } from "annal/plugin";
import { normalHost } from "../../lib/sandbox-grants.ts";

const MAX_URL_CHARACTERS = 4000;
/** A name with no dot is looked up in the local network's domains. */
const PRIVATE_NAME = /^[^.]+$|\.(localhost|local|localdomain|internal|intranet|corp|home|lan|home\.arpa)$/;
const GLOBAL_IPV6 = ipaddr.IPv6.parseCIDR("2000::/3");
const NAT64 = ipaddr.IPv6.parseCIDR("64:ff9b::/96");

/** With no brackets, and no dot at its end. */
export const nameOf = ({ hostname }: URL): string => hostname.replace(/^\[|[\].]$/g, "");

/** As rules name it: with its port, unless that is 80 or 443. */
export const hostOf = ({ host }: URL): string => normalHost(host);

/** Whatever is not an ordinary public address counts, so a range that is unknown here is never taken for public. */
export function isPrivateIp(written: string): boolean {
  if (!ipaddr.isValid(written)) return true;
  const address = ipaddr.process(written);
  if (address instanceof ipaddr.IPv6) {
    // A network with only IPv6 reaches every IPv4 host through this prefix.
    if (address.match(NAT64)) return isPrivateIp(address.toByteArray().slice(12).join("."));
    if (!address.match(GLOBAL_IPV6)) return true;
  }
  return address.range() !== "unicast";
}

/** Whether the address itself shows that it is private. Any other name may still lead to a private address. */
export function looksPrivate(url: URL): boolean {
  const name = nameOf(url);
  return ipaddr.isValid(name) ? isPrivateIp(name) : PRIVATE_NAME.test(name);
}

/** The parser gives every spelling of an IP address one form. With no `base`, the scheme may be left out. */
export function parseAddress(written: string, base?: URL): URL {
  const text = written.trim();
  const hasScheme = base !== undefined || /^[a-z][a-z\d+.-]*:(?!\d+(\/|$))/i.test(text);
  const url = URL.parse(hasScheme ? text : `https://${text}`, base?.href);
  if (!url || !/^https?:$/.test(url.protocol)) throw new Error("Only an http or https address can be fetched.");
  if (url.username || url.password) throw new Error("An address with a user name or password cannot be fetched.");
  if (text.includes(MASKED))
    throw new Error(`"${MASKED}" only stands for a secret, so this address cannot be fetched.`);
  if (url.href.length > MAX_URL_CHARACTERS) throw new Error(`The address is over ${MAX_URL_CHARACTERS} characters.`);
  if (!hasScheme && looksPrivate(url)) return parseAddress(`http://${text}`);
  url.hash = "";
  return url;
}
