// Downloads an address within limits, and checks each step of a redirect before anything is sent there.
import dns, { type LookupAddress } from "node:dns";
import { isIP } from "node:net";
import { Agent } from "undici";
import {
  abortable,
  afterRunningFor,
  type Consent,
  MAX_ATTACHED_BYTES,
  messageOf,
  proxyFor,
  type ToolContext,
} from "annal/plugin";
import { mediaKindOf } from "../../lib/media.ts";
import { hostOf, isPrivateIp, nameOf, parseAddress } from "./address.ts";
import { consentToAddress, consentToPrivate, describeFetch } from "./consent.ts";

export const LIMITS = { seconds: 30, textBytes: 10_000_000, redirects: 10 };
const HEADERS = {
  accept: "text/markdown, text/html;q=0.9, */*;q=0.8",
  "user-agent": "Mozilla/5.0 (compatible; Annal)",
};

export interface Download {
  /** Where the last redirect led. */
  url: URL;
  status: number;
  contentType: string;
  bytes: Buffer;
}

/** The time that the user takes to answer a question is outside the limit. */
async function inTime<Result>(
  url: URL,
  turn: AbortSignal,
  work: (signal: AbortSignal) => Promise<Result>,
): Promise<Result> {
  const late = new AbortController();
  const stopTimer = afterRunningFor(LIMITS.seconds * 1000, () =>
    late.abort(new Error(`it took over ${LIMITS.seconds} seconds`)),
  );
  const signal = AbortSignal.any([turn, late.signal]);
  try {
    return await abortable(work(signal), signal);
  } catch (error) {
    turn.throwIfAborted();
    const cause = (error instanceof TypeError && error.cause) || error;
    const why = messageOf(cause instanceof AggregateError ? cause.errors[0] : cause).replace(/\.$/, "");
    throw new Error(`${hostOf(url)} could not be fetched: ${why}.`, { cause: error });
  } finally {
    stopTimer();
    late.abort();
  }
}

/** A name that only the proxy can look up has none. */
async function addressesOf(url: URL): Promise<LookupAddress[]> {
  const name = nameOf(url);
  if (isIP(name)) return [{ address: name, family: isIP(name) }];
  const found = dns.promises.lookup(url.hostname, { all: true });
  return proxyFor(url) ? found.catch(() => []) : found;
}

/** The bytes are counted as they come out of decompression. */
async function bodyOf({ body }: Response): Promise<Buffer> {
  const chunks: Uint8Array[] = [];
  let [size, limit] = [0, LIMITS.textBytes];
  for await (const chunk of body ?? []) {
    chunks.push(chunk);
    size += chunk.length;
    if (size > limit && mediaKindOf(Buffer.concat(chunks, 1024))) limit = MAX_ATTACHED_BYTES;
    if (size > limit) throw new Error(`it is over ${limit / 1e6} MB`);
  }
  return Buffer.concat(chunks);
}

/** Connects only to `addresses`, so a second lookup cannot give another answer. A proxy does its own lookup. */
async function get(url: URL, addresses: LookupAddress[], signal: AbortSignal): Promise<Download | string> {
  const dispatcher = proxyFor(url)
    ? undefined
    : new Agent({ connect: { autoSelectFamily: true, lookup: (_name, _options, done) => done(null, addresses) } });
  try {
    const init = { headers: HEADERS, redirect: "manual", signal, ...(dispatcher && { dispatcher }) };
    const response = await fetch(url, init as RequestInit);
    const { status, headers } = response;
    const location = [301, 302, 303, 307, 308].includes(status) ? headers.get("location") : null;
    // A header arrives as Latin-1, and servers write an address in UTF-8.
    if (location !== null) return Buffer.from(location, "latin1").toString();
    return { url, status, contentType: headers.get("content-type") ?? "", bytes: await bodyOf(response) };
  } finally {
    void dispatcher?.destroy().catch(() => {});
  }
}

/** The user has agreed to `start`, as far as its text shows where it leads. */
export async function download(start: URL, context: ToolContext): Promise<Download> {
  const { signal } = context;
  async function require(consent: Consent | undefined, url: URL, lead = ""): Promise<void> {
    if (!consent) return;
    if (await context.request({ ...consent, ask: `Allow fetch? ${lead}${consent.ask}` }, describeFetch(url, consent)))
      return;
    const answer = context.attended ? "The user refused" : "Nobody is there to allow";
    throw new Error(`${lead}${consent.ask} ${answer} that, so ${url.href} was not fetched.`);
  }

  let url = start;
  for (let redirects = 0; redirects <= LIMITS.redirects; redirects++) {
    const addresses = await inTime(url, signal, () => addressesOf(url));
    const inside = addresses.find(({ address }) => isPrivateIp(address));
    await require(inside && consentToPrivate(url, inside.address, context), url);
    const answer = await inTime(url, signal, (limited) => get(url, addresses, limited));
    if (typeof answer !== "string") return answer;
    const next = redirectOf(answer, url);
    // The server wrote the new address, so a token in it, as in a signed link, is none of the user's secrets.
    const asServers = { ...context, secrets: { find: () => [] } };
    if (hostOf(next) !== hostOf(url))
      await require(consentToAddress(next, asServers), next, `${hostOf(url)} redirects to another host. `);
    url = next;
  }
  throw new Error(`${hostOf(start)} redirects more than ${LIMITS.redirects} times.`);
}

function redirectOf(location: string, from: URL): URL {
  try {
    return parseAddress(location, from);
  } catch (error) {
    throw new Error(`${hostOf(from)} redirects to an address that is not followed. ${messageOf(error)}`, {
      cause: error,
    });
  }
}
