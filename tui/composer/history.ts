import { join } from "node:path";
import { messageOf, readJson, writeJson } from "../../core/index.ts";
import type { Workspace } from "../workspace.ts";

const MAX_ENTRIES = 1000;
/** Longer messages stay in the journal, and would only slow this file down. */
const MAX_CHARACTERS = 10_000;

interface Entry {
  project: string;
  text: string;
}

/** What the user has sent in this project, oldest first. */
export class History {
  private known: string[] | undefined;
  private lastWrite: Promise<void> = Promise.resolve();
  private readonly path: string;

  constructor(
    private readonly workspace: Pick<Workspace, "home" | "project" | "mask">,
    private readonly warn: (text: string) => void,
  ) {
    this.path = join(workspace.home, "history.json");
  }

  get entries(): readonly string[] {
    try {
      this.known ??= this.read().flatMap(({ project, text }) => (project === this.workspace.project ? [text] : []));
    } catch (error) {
      this.known = [];
      this.warn(messageOf(error));
    }
    return this.known;
  }

  add(text: string): void {
    this.known = [...this.entries.filter((each) => each !== text), text].slice(-MAX_ENTRIES);
    // A key that was typed after /login is not known yet, so it cannot be masked.
    if (text.length > MAX_CHARACTERS || /^\/login\b/i.test(text)) return;
    // A file that cannot be read was reported above, and is left as it is.
    this.lastWrite = this.lastWrite
      .then(() => this.save({ project: this.workspace.project, text: this.workspace.mask(text) }))
      .catch(() => {});
  }

  saved(): Promise<void> {
    return this.lastWrite;
  }

  /** Reads the file afresh, since another Annal may have added to it. */
  private async save(entry: Entry): Promise<void> {
    const others = this.read().filter(({ project, text }) => project !== entry.project || text !== entry.text);
    await writeJson(this.path, { entries: [...others, entry].slice(-MAX_ENTRIES) });
  }

  private read(): Entry[] {
    const { entries } = readJson<{ entries?: Entry[] } | null>(this.path) ?? { entries: [] };
    if (Array.isArray(entries) && entries.every((entry) => typeof entry?.text === "string")) return entries;
    throw new Error(`${this.path} is not a history that Annal wrote; move it away.`);
  }
}
