// What this machine knows of a session's remotes. It is local state, and never in the journal.
import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import pLimit from "p-limit";
import {
  AnnalError,
  type Home,
  readIfIntact,
  readSpareCopy,
  type RemoteErased,
  resolvePath,
  writeJson,
  writeSpareCopy,
} from "../../../core/index.ts";

/** A prefix of a chain: its length, and the hash of its last event. */
export interface Extent {
  events: number;
  head: string;
}

export interface RemoteLocation {
  url: string;
  address: string;
}

export interface PendingChild {
  session: string;
  parent: string;
  /** The remote lacked all or the end of the child, and this machine has nothing to send. */
  awaited?: true;
  /** An erasure has made the child this long, so a shorter copy is out of date. */
  events?: number;
  /** Why the remote still has the child's packs from before an erasure. */
  old?: Exclude<Cleaning, "clean">;
}

/** What came of taking a remote's old packs away. */
export type Cleaning = Exclude<RemoteErased["outcome"], "unreachable">;

export interface KnownRemote extends RemoteLocation {
  /** The remote came from a link that anyone could have made, so it gets nothing until the user pushes to it. */
  pullOnly?: boolean;
  /** The prefix of our chain that the remote was seen to hold. */
  holds?: Extent;
  synced?: string;
  problem?: string;
  /** A digest of the recent packs of losing branches, which the chat has copied from. */
  rivals?: string;
  /** How far the chat has been searched for children, and the children that are not fully synced yet. */
  children?: {
    scanned?: Extent;
    pending: PendingChild[];
    /** An erasure may have changed children that were synced already. */
    mayBeErased?: true;
  };
  /** How many erasures the session had when this machine last cleaned the remote, and what came of that. */
  cleaned?: { erasures: number; outcome: Cleaning };
  /** The chat has taken in a branch that did not know of an erasure, so the old packs must show the text once more. */
  merged?: true;
}

export const isExtent = ({ events, head }: Extent): boolean =>
  Number.isSafeInteger(events) && events > 0 && typeof head === "string" && /^[0-9a-f]{64}$/.test(head);

/** An address becomes part of a path, so only letters, digits, `_` and `-` are accepted. */
export const isLocation = ({ url, address }: RemoteLocation): boolean =>
  typeof url === "string" && URL.canParse(url) && typeof address === "string" && /^[\w-]{1,128}$/.test(address);

export const syncFolderOf = (home: Home, session: string): string => join(home.path, "sync", session);

/** Normalises a remote as the user wrote it. A path becomes a file: URL. */
export function urlOf(given: string, cwd: string): string {
  const isPath = /^(\/|(\.\.?|~|\$HOME|\$\{HOME\})(\/|$))/.test(given);
  const text = isPath ? pathToFileURL(resolvePath(cwd, given)).href : given;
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
  if (remote === null || !isLocation(remote) || (remote.holds && !isExtent(remote.holds))) return false;
  const { pending = [] } = remote.children ?? {};
  if (!Array.isArray(pending) || !pending.every((child) => /^[0-9a-f]{64}$/.test(child?.session))) return false;
  return [remote.synced, remote.problem].every((text) => text === undefined || typeof text === "string");
}

type Saved = Partial<Pick<Remotes, "seen" | "published" | "missing" | "skipped">> & { remotes?: KnownRemote[] };

function isSaved(saved: Saved | undefined): saved is Saved {
  const { remotes, seen, published, missing, skipped } = saved ?? {};
  return (
    Array.isArray(remotes) &&
    remotes.every(isKnownRemote) &&
    [seen, published].every((extent) => !extent || isExtent(extent)) &&
    [missing, skipped].every((events) => events === undefined || Number.isSafeInteger(events))
  );
}

/** Only the process that has the session open may save it. Before the session exists, `join` holds a lock. */
export class Remotes {
  all: KnownRemote[] = [];
  /** The longest chain that a link has named or a remote has shown. */
  seen: Extent | undefined;
  /** The most of our own chain that the remotes have ever held. */
  published: Extent | undefined;
  /** Set while another machine's events are known to be missing: the length of the chain that they belong to. */
  missing: number | undefined;
  /** The user chose to go on without what was missing from a chain of this length. */
  skipped: number | undefined;
  /** Fields that a later version has added to the file. They are written back unchanged. */
  private otherFields: object = {};
  /** The JSON that was last written to the spare copy. */
  private copied: string | undefined;
  private readonly path: string;
  private readonly inOrder = pLimit(1);

  constructor(home: Home, session: string) {
    this.path = join(syncFolderOf(home, session), "remotes.json");
  }

  load(): this {
    const [file, copy] = [readIfIntact(this.path) as Saved | undefined, readSpareCopy<Saved>(this.path)];
    const saved = [file, copy].find(isSaved);
    if (!saved && !existsSync(this.path)) return this;
    if (!saved) {
      throw new AnnalError("storage", `${this.path} is no list of remotes; move it away, and push or pull again.`);
    }
    const { remotes, seen, published, missing, skipped, ...otherFields } = saved;
    this.copied = JSON.stringify(copy);
    this.otherFields = otherFields;
    return Object.assign(this, { all: remotes, seen, published, missing, skipped });
  }

  find(url: string): KnownRemote | undefined {
    return this.all.find((remote) => remote.url === url);
  }

  add({ url, address }: RemoteLocation): KnownRemote {
    const known = this.find(url);
    if (known?.address === address) return known;
    const remote = { url, address };
    this.all = [...this.all.filter((each) => each !== known), remote];
    return remote;
  }

  /** Only a link with the writer key makes its remotes targets of a push. */
  addFrom(link: Extent & { writer?: string; remotes: RemoteLocation[] }): void {
    for (const location of link.remotes) {
      const known = this.find(location.url);
      if (link.writer) this.add(location).pullOnly = undefined;
      else if (!known || known.pullOnly) this.add(location).pullOnly = true;
    }
    this.see(link);
  }

  remove(url: string): void {
    this.all = this.all.filter((remote) => remote.url !== url);
    if (this.all.length === 0) this.seen = this.published = this.missing = this.skipped = undefined;
  }

  see({ events, head }: Extent): void {
    if (events > (this.seen?.events ?? 0)) this.seen = { events, head };
  }

  skipMissing(): void {
    [this.skipped, this.missing, this.seen] = [this.missing, undefined, this.published];
  }

  save(): Promise<void> {
    return this.inOrder(async () => {
      const { all: remotes, seen, published, missing, skipped } = this;
      // The spare copy keeps only the locations. The rest changes at every sync, which can learn it again.
      const locations = { remotes: remotes.map(({ url, address, pullOnly }) => ({ url, address, pullOnly })) };
      if (JSON.stringify(locations) !== this.copied) await writeSpareCopy(this.path, locations);
      this.copied = JSON.stringify(locations);
      await writeJson(this.path, { ...this.otherFields, remotes, seen, published, missing, skipped });
    });
  }
}

/** The URLs at which the home's other sessions have been seen. */
export function urlsOfOthers(home: Home, session: string): string[] {
  const folder = join(home.path, "sync");
  const others = existsSync(folder) ? readdirSync(folder).filter((id) => id !== session && home.has(id)) : [];
  return others.flatMap((id) => {
    const saved = readIfIntact(join(folder, id, "remotes.json")) as Saved | undefined;
    return isSaved(saved) ? saved.remotes!.filter(({ holds }) => holds).map(({ url }) => url) : [];
  });
}
