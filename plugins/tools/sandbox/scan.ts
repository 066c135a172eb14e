// Finds the files below a folder that the sandbox guards. A later scan reads only the folders that have changed.
import { readdirSync } from "node:fs";
import { basename, join } from "node:path";
import { quietly, statOf } from "annal/plugin";
import { HOLDERS, isHead, protectedByName } from "../../lib/protected.ts";
import { mayHoldSecrets } from "../../lib/secret-names.ts";

/** These folders are large, and hold no files of the user's own. */
export const NOT_SEARCHED = /^(node_modules|\.hg|\.jj|\.yarn|\.cache|\.?venv|site-packages|__pycache__)$/;
const MAY_BE_PROTECTED = /^[^\w-]|^(annal\.)?config\.|^(skills|commands)$/i;
export const MAX_FOLDERS = 50_000;
/** Each gets a mount, and so does each folder above it. */
export const MAX_GUARDED = 5000;
/** The limit where mounts cannot be made in bulk. */
export const MAX_GUARDED_SINGLY = 1000;
/** Some file systems keep times this coarsely, so a second change within it may leave the time as it was. */
const CLOCK_STEP_MS = 2000;

interface Listing {
  secrets: string[];
  /** Git's folders, the HEAD of each bare one, Annal's configuration and skills. */
  guarded: string[];
  folders: string[];
}

export interface Found extends Omit<Listing, "folders"> {
  /** The scan stopped at `MAX_FOLDERS`, or found over `MAX_GUARDED` files. */
  isPartial: boolean;
}

function list(folder: string): Listing {
  const listing: Listing = { secrets: [], guarded: [], folders: [] };
  for (const entry of quietly(() => readdirSync(folder, { withFileTypes: true })) ?? []) {
    const { name } = entry;
    const inFolder = HOLDERS.includes(basename(folder)) ? `/${basename(folder)}/${name}` : `/${name}`;
    if (MAY_BE_PROTECTED.test(name) && protectedByName(inFolder)) listing.guarded.push(join(folder, name));
    else if (entry.isDirectory()) listing.folders.push(...(NOT_SEARCHED.test(name) ? [] : [join(folder, name)]));
    else if (isHead(name)) listing.guarded.push(join(folder, name));
    else if (mayHoldSecrets(name)) listing.secrets.push(join(folder, name));
  }
  return listing;
}

export class Scanner {
  private listings = new Map<string, Listing & { changed?: number }>();

  scan(roots: string[]): Found {
    const found: Found = { secrets: [], guarded: [], isPartial: false };
    const listings: typeof this.listings = new Map();
    // A set's loop also visits what is added during it.
    const folders = new Set(roots);
    for (const folder of folders) {
      found.isPartial = listings.size === MAX_FOLDERS;
      if (found.isPartial) break;
      const changed = statOf(folder)?.ctimeMs ?? 0;
      let listing = this.listings.get(folder);
      if (listing?.changed !== changed) {
        listing = { ...list(folder), changed: Math.abs(Date.now() - changed) < CLOCK_STEP_MS ? undefined : changed };
      }
      listings.set(folder, listing);
      found.secrets.push(...listing.secrets);
      found.guarded.push(...listing.guarded);
      for (const inner of listing.folders) folders.add(inner);
    }
    found.isPartial ||= found.secrets.length + found.guarded.length > MAX_GUARDED;
    this.listings = listings;
    return found;
  }
}
