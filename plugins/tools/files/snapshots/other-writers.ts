// Collects the signs that somebody other than a command is writing a file.
import { basename, dirname } from "node:path";
import type { FileChange } from "../content.ts";
import type { Difference } from "./nodes.ts";

/** A program writes files with smaller gaps than this, and ends within it of its last one. */
export const GAP_MS = 400;
/** Whoever saved a file this recently may well save it again. */
const IN_USE_MS = 60_000;
/** More files than this change in a checkout or a build, and not by hand. */
const MOST_SAVED = 10;
const MOST_HEARD = 20_000;
/** The swap, lock, backup and temporary files of Vim, nano, Kate, Emacs, LibreOffice, JetBrains, VS Code and Chromium. */
const EDITORS_FILE =
  /^(?:\.(.+)\.(?:sw[m-p]|kate-swp)|\.#(.+)|\.~lock\.(.+)#|#(.+)#|(.+)(?:~|___jb_(?:tmp|old)___|\.vsctmp|\.crswap))$/s;

export class OtherWriters {
  /** When each path last raised an event, and when it last did before a pause. */
  private readonly writes = new Map<string, { last: number; beforePause: number }>();
  /** When an editor's own file for each path last raised one. */
  private readonly edited = new Map<string, number>();
  /** When the user last saved each file, while no command ran. */
  private readonly saved = new Map<string, number>();
  /** The digests that the file tools have left since the last look. */
  private readonly agents = new Map<string, string | undefined>();

  /** Takes an event of the folder watch. */
  hear(path: string): void {
    const now = Date.now();
    const { last = now, beforePause = 0 } = this.writes.get(path) ?? {};
    if (this.writes.size >= MOST_HEARD && !this.writes.has(path)) return;
    this.writes.set(path, { last: now, beforePause: now - last > GAP_MS ? last : beforePause });
    const name = EDITORS_FILE.exec(basename(path))?.slice(1).find(Boolean);
    // Vim adds no second dot to the name of a dot file.
    if (name) for (const each of [name, `.${name}`]) this.edited.set(`${dirname(path)}/${each}`, now);
  }

  forgetEvents(): void {
    this.writes.clear();
    this.edited.clear();
  }

  noteAgentsEdits(files: FileChange[]): void {
    for (const { path, after } of files) this.agents.set(path, after?.digest);
  }

  /** Takes what has changed while no command ran. */
  noteIdleChanges(changed: Difference[]): void {
    const saves = changed.filter(
      ({ path, before, after }) =>
        after?.kind === "file" && after.digest !== before?.digest && after.digest !== this.agents.get(path),
    );
    for (const { path } of changed) this.agents.delete(path);
    for (const [path, at] of this.saved) if (Date.now() - at > IN_USE_MS) this.saved.delete(path);
    if (saves.length <= MOST_SAVED) for (const { path, after } of saves) this.saved.set(path, after!.ctimeMs);
  }

  hasEditor(path: string, since: number): boolean {
    return (this.edited.get(path) ?? 0) >= since;
  }

  wasWrittenTwice(path: string, since: number): boolean {
    return (this.writes.get(path)?.beforePause ?? 0) > since;
  }

  isInUse(path: string, at: number): boolean {
    return at - (this.saved.get(path) ?? 0) < IN_USE_MS;
  }
}
