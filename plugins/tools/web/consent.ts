// Decides what the user is asked before an address is fetched. Nothing here looks up a name, since that sends data too.
import { unescape } from "node:querystring";
import { type Consent, quietly, type ToolContext } from "annal/plugin";
import { coversHost, normalHost, readGrants } from "../../lib/sandbox-grants.ts";
import { hostOf, looksPrivate, parseAddress } from "./address.ts";

export type ConsentContext = Pick<ToolContext, "mode" | "rulesOf" | "permissionOf" | "ownWords"> & {
  secrets: Pick<ToolContext["secrets"], "find">;
};

const PRIVATE = "private ";
const PLACE = "on this machine or a private network";
/** An address with no scheme needs a path or `www.`, so that a file's name such as notes.md is not taken for one. */
const ADDRESS =
  /https?:\/\/[^\s<>"`]+|(?<![\w@/.:=-])(?:www\.[\w-][^\s<>"`]*|[\w-]{1,63}(?:\.[\w-]{1,63}){1,8}\/[^\s<>"`]*)/gi;
const CLOSING = /[.,;:!?'*)\]}\u2019\u201d\u3001\u3002\uff09\uff0c]$/;

/** Only that very address counts: any other on its host could carry data that the user never wrote. */
export function isNamedIn(words: string[], { href }: URL): boolean {
  const found = words.flatMap((text) => text.replaceAll("](", " ").match(ADDRESS) ?? []);
  return found.some((written) => {
    // The punctuation at its end may belong to the address or to the sentence.
    for (let text = written, cut = 0; cut < 5; text = text.slice(0, -1), cut++) {
      if (quietly(() => parseAddress(text).href) === href) return true;
      if (!CLOSING.test(text)) break;
    }
    return false;
  });
}

const isAmong = (hosts: string[], url: URL): boolean =>
  hosts.some((allowed) => coversHost(quietly(() => normalHost(allowed)) ?? "", hostOf(url)));

/** A host that commands may reach may be fetched. The reverse would let a command upload to it, so it does not hold. */
function isAllowed(url: URL, { rulesOf }: ConsentContext): boolean {
  const own = rulesOf("fetch").map((rule) => rule.replace(PRIVATE, ""));
  return isAmong([...own, ...readGrants(rulesOf("sandbox")).hosts], url);
}

export function consentToAddress(url: URL, context: ConsentContext): Consent | undefined {
  if (context.mode === "auto") return undefined;
  const host = hostOf(url);
  const isNamed = isNamedIn(context.ownWords(), url);
  const isNewPrivate = looksPrivate(url) && !isAllowed(url, context);
  if (!isNamed && context.secrets.find(unescape(url.href)).length > 0) {
    return {
      ask: `The address holds what looks like a secret, which ${host} would get.${isNewPrivate ? ` It is ${PLACE}.` : ""}`,
    };
  }
  if (isNewPrivate) return { ask: `${host} is ${PLACE}.`, rule: host };
  if (isNamed || isAllowed(url, context) || context.permissionOf("fetch") === "runs") return undefined;
  return { ask: `It would reach ${host}.`, rule: host, isOrdinary: true };
}

/** For a name that looks public, but has turned out to have this private address. */
export function consentToPrivate(url: URL, address: string, context: ConsentContext): Consent | undefined {
  const allowed = context
    .rulesOf("fetch")
    .flatMap((rule) => (rule.startsWith(PRIVATE) ? rule.slice(PRIVATE.length) : []));
  if (context.mode === "auto" || looksPrivate(url) || isAmong(allowed, url)) return undefined;
  return { ask: `${hostOf(url)} leads to ${address}, which is ${PLACE}.`, rule: PRIVATE + hostOf(url) };
}

/** The address, and what a yes to `consent` allows. */
export function describeFetch({ href }: URL, consent: Consent | undefined): string {
  const turn = consent?.isOrdinary ? ' "Yes for this turn" holds for every public host.' : "";
  return consent?.rule ? `${href}\n\nA yes holds for this host until Annal exits.${turn}` : href;
}
