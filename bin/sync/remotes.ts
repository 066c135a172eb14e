// What this machine knows of a session's remotes. It is local state, and never in the journal.
import { homedir } from "node:os";
import { join, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { AnnalError, type Home, readJson, writeJson } from "../../core/index.ts";

/** A start of a chain: so many events, the last of which has the hash `head`. */
export interface Extent {
  events: number;
  head: string;
}

export interface Place {
  url: string;
  address: string;
}

export interface KnownRemote extends Place {
  /** It came from a link that anyone could have made, so it is sent nothing until the user pushes to it. */
  pullOnly?: boolean;
  /** What it has been seen to hold of our chain, with no gap. */
  holds?: Extent;
  synced?: string;
  problem?: string;
}

export const isExtent = ({ events, head }: Extent): boolean =>
  Number.isSafeInteger(events) && events > 0 && typeof head === "string" && /^[0-9a-f]{64}$/.test(head);

/** An address becomes part of a path, so it is only ever a plain name. */
export const isPlace = ({ url, address }: Place): boolean =>
  typeof url === "string" && URL.canParse(url) && typeof address === "string" && /^[\w-]{1,128}$/.test(address);

export const syncFolderOf = (home: Home, session: string): string => join(home.path, "sync", session);

/** One spelling for each remote. A path stands for its file: URL. */
export function urlOf(given: string, cwd: string): string {
  const isPath = /^(\/|\.\.?(\/|$)|~\/)/.test(given);
  const text = isPath ? pathToFileURL(resolve(cwd, given.replace(/^~/, homedir()))).href : given;
  if (!/^(file:|[a-z][\w+.-]*:\/\/)/i.test(text) || !URL.canParse(text)) {
    throw new AnnalError(
      "usage",
      "A remote is a URL such as wss://relay.example, or a folder such as /mnt/drive/annal.",
    );
  }
  const url = new URL(text);
  if (url.username || url.password) {
    throw new AnnalError("usage", "A remote's URL goes into links, so it may not hold a name or password.");
  }
  return url.href.replace(/(?<=[^/])\/$/, "");
}

export function isOnThisMachine(url: string): boolean {
  const { protocol, hostname } = new URL(url);
  return protocol === "file:" || /^(localhost|127(\.\d+){3}|\[::1\])$/.test(hostname);
}

function isKnownRemote(remote: KnownRemote | null): boolean {
  if (remote === null || !isPlace(remote) || (remote.holds && !isExtent(remote.holds))) return false;
  return [remote.synced, remote.problem].every((text) => text === undefined || typeof text === "string");
}

export class Remotes {
  all: KnownRemote[] = [];
  /** The longest chain that a link has named or a remote has shown. */
  seen: Extent | undefined;
  /** The most of our own chain that the remotes have ever held. */
  published: Extent | undefined;
  /** What a later version has added to the file. */
  private otherFields: object = {};
  private readonly path: string;
  private lastSave: Promise<void> = Promise.resolve();

  constructor(home: Home, session: string) {
    this.path = join(syncFolderOf(home, session), "remotes.json");
  }

  load(): this {
    const saved = readJson<{ remotes?: KnownRemote[]; seen?: Extent; published?: Extent } | null>(this.path);
    if (saved === undefined) return this;
    const { remotes, seen, published, ...otherFields } = saved ?? {};
    if (
      !Array.isArray(remotes) ||
      !remotes.every(isKnownRemote) ||
      [seen, published].some((extent) => extent && !isExtent(extent))
    ) {
      throw new AnnalError("storage", `${this.path} is no list of remotes; move it away, and push or pull again.`);
    }
    [this.all, this.seen, this.published, this.otherFields] = [remotes, seen, published, otherFields];
    return this;
  }

  find(url: string): KnownRemote | undefined {
    return this.all.find((remote) => remote.url === url);
  }

  add({ url, address }: Place): KnownRemote {
    const known = this.find(url);
    if (known?.address === address) return known;
    const remote = { url, address };
    this.all = [...this.all.filter((each) => each !== known), remote];
    return remote;
  }

  remove(url: string): void {
    this.all = this.all.filter((remote) => remote.url !== url);
    if (this.all.length === 0) this.seen = this.published = undefined;
  }

  see({ events, head }: Extent): void {
    if (events > (this.seen?.events ?? 0)) this.seen = { events, head };
  }

  save(): Promise<void> {
    const write = (): Promise<void> =>
      writeJson(this.path, { ...this.otherFields, remotes: this.all, seen: this.seen, published: this.published });
    this.lastSave = this.lastSave.then(write, write);
    return this.lastSave;
  }
}
