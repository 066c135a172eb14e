// Prints and parses links: `annal:1:<base64url of the JSON>:<first 8 hex digits of that base64url's SHA-256>`.
import { AnnalError, quietly, sha256 } from "../../../core/index.ts";
import { type Extent, isExtent, isLocation, type RemoteLocation } from "./remotes.ts";

export interface Link extends Extent {
  session: string;
  reader?: string;
  writer?: string;
  remotes: RemoteLocation[];
}

const VERSION = 1;
const MAX_REMOTES = 32;
export const MAX_LINK_BYTES = 100_000;

const checkOf = (payload: string): string => sha256(payload).slice(0, 8);
const isKey = (value: unknown): boolean => typeof value === "string" && /^[0-9a-f]{64}$/.test(value);

export function printLink(link: Link): string {
  const payload = Buffer.from(JSON.stringify(link)).toString("base64url");
  return `annal:${VERSION}:${payload}:${checkOf(payload)}`;
}

function isLink(link: Link): boolean {
  const keys = [link.session, ...[link.reader, link.writer].filter((key) => key !== undefined)];
  const { remotes } = link;
  return (
    keys.every(isKey) &&
    isExtent(link) &&
    remotes.length > 0 &&
    remotes.length <= MAX_REMOTES &&
    remotes.every(isLocation)
  );
}

function decode(payload: string): Link | undefined {
  const link = quietly(() => JSON.parse(Buffer.from(payload, "base64url").toString()) as Link);
  return quietly(() => isLink(link!)) ? link : undefined;
}

/** Accepts a link that is wrapped over lines or quoted. No error quotes the link, since it may hold keys. */
export function parseLink(text: string): Link {
  const bare = text.replace(/[\s"'`<>]/g, "");
  const [scheme, version = "", payload = "", check, ...rest] = bare.split(":");
  if (scheme !== "annal" || !/^\d+$/.test(version)) {
    throw new AnnalError("usage", "That is not a link; `annal sync link` prints one, which begins with annal:1:.");
  }
  if (Number(version) > VERSION)
    throw new AnnalError("newer-format", "This link is from a newer Annal; upgrade Annal.");
  const link = check === checkOf(payload) && rest.length === 0 ? decode(payload) : undefined;
  if (!link) throw new AnnalError("input", "The link is cut or altered; copy it again, whole.");
  const { session, reader, writer, events, head, remotes } = link;
  return { session, reader, writer, events, head, remotes: remotes.map(({ url, address }) => ({ url, address })) };
}
