// Works out how to reverse an entry on the files as they are now.
import { groupBy } from "../../lib/collections.ts";
import { changesSomething, type Content, contentOf, type FileChange } from "./content.ts";
import { inspect } from "./resolve-path.ts";
import type { History } from "./history.ts";
import { merge } from "./merge.ts";
import type { Entry } from "./stacks.ts";

export interface Reversal {
  /** The changes that overwrite nobody else's change. */
  safe: FileChange<Content>[];
  /** The paths in `safe` that were merged with somebody else's change. */
  merged: string[];
  /** The changes that would overwrite somebody else's change. */
  lossy: FileChange<Content>[];
  /** Paths that now hold something that is never overwritten, such as a link or a read-only file. */
  blocked: string[];
}

const CONFLICT = Symbol("conflict");

export async function planReversal(entry: Entry, history: History): Promise<Reversal> {
  const reversal: Reversal = { safe: [], merged: [], lossy: [], blocked: [] };

  for (const [path, recorded] of groupBy(entry.files, (change) => change.path)) {
    const changes = await Promise.all(recorded.map((change) => history.withBytes(change)));
    const original = changes[0]!.before;
    const found = await inspect(path);
    if (found === "other" || (found === "folder" && !entry.made.includes(path)) || isReadOnly(found)) {
      reversal.blocked.push(path);
      continue;
    }
    const now = found === "folder" ? undefined : found;
    const reversed = await reverseAll(changes, now);
    const after = reversed === CONFLICT ? restored(changes[0]!, now) : reversed;
    const change = { path, before: now, after, from: entry.files.find(({ from }) => from === path)?.path };
    if (!changesSomething(change)) continue;
    reversal[reversed === CONFLICT ? "lossy" : "safe"].push(change);
    if (after?.digest !== original?.digest) reversal.merged.push(path);
  }
  return reversal;
}

const isReadOnly = (found: Content | "folder" | undefined): boolean =>
  typeof found === "object" && (found.mode! & 0o222) === 0;

async function reverseAll(
  changes: FileChange<Content>[],
  now: Content | undefined,
): Promise<Content | undefined | typeof CONFLICT> {
  let content = now;
  for (const change of changes.toReversed()) {
    const { before, after } = change;
    if (content?.digest === after?.digest) content = restored(change, content);
    else if (content?.digest !== before?.digest) {
      const bytes = content && before && after && (await merge(after.bytes, before.bytes, content.bytes));
      if (!bytes) return CONFLICT;
      content = contentOf(bytes, content);
    }
  }
  return content;
}

/** The mode stays as it is now, unless the change itself set it. */
function restored({ before, after }: FileChange<Content>, now: Content | undefined): Content | undefined {
  return before && now && before.mode === after?.mode ? { ...before, mode: now.mode, owner: now.owner } : before;
}
