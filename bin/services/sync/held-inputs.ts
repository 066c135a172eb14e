// Keeps messages typed during a pull in a sealed file. Appending them to the journal would fork the session.
import { rm } from "node:fs/promises";
import { join } from "node:path";
import {
  type AttachmentBody,
  type Bodies,
  changeFreeText,
  type Erasing,
  type Host,
  readJson,
  sealJson,
  writeJson,
} from "../../../core/index.ts";
import { syncFolderOf } from "./remotes.ts";
import pLimit from "p-limit";

/** It has the form of the journal's event, so that its sender's limits apply whoever delivers it. */
export type HeldInput = Bodies["input.queued"] & {
  /** What its attachments' events held, by seq, if it was queued on a branch that has been replaced. */
  contents?: Record<number, AttachmentBody>;
};

export class HeldInputs {
  private loaded: HeldInput[] | undefined;
  /** The ids of the inputs whose sender is gone. They wait for the next client that starts work. */
  private orphans: string[] = [];
  private readonly inOrder = pLimit(1);

  constructor(
    private readonly host: Host,
    private readonly warn: (text: string) => void,
  ) {}

  /** The inputs that are not in the journal yet. */
  get waiting(): HeldInput[] {
    return this.load().filter(({ input }) => !this.host.session.hasInput(input));
  }

  get(id: string): HeldInput | undefined {
    return this.load().find(({ input }) => input === id);
  }

  /** The input is on disk once this resolves. */
  add(held: HeldInput): Promise<void> {
    if (!this.get(held.input)) this.load().push(this.host.session.cleanBody("input.queued", held));
    return this.save();
  }

  /** Keeps the inputs that were queued on a losing branch. They go before any others that wait. */
  async addOrphans(queued: HeldInput[]): Promise<void> {
    for (const held of queued) await this.add(held);
    this.orphans.unshift(...queued.map(({ input }) => input));
  }

  takeOrphans(): string[] {
    this.load();
    return this.orphans.splice(0);
  }

  remove(id: string): Promise<void> {
    this.loaded = this.load().filter(({ input }) => input !== id);
    return this.save();
  }

  /** Takes an erased text out of the inputs. Returns the ids of the calls that had it, which must not run with a mark. */
  async erase({ erase, holds }: Erasing): Promise<string[]> {
    const calls = this.load().filter(({ call }) => call && holds(JSON.stringify(call.input)));
    this.loaded = this.load().map(({ contents, ...held }) => {
      const files = Object.entries(contents ?? {}).map(([seq, file]) => [
        seq,
        changeFreeText("attachment", file, erase),
      ]);
      // The ranges would no longer fit the text.
      const ranges = holds(held.text) && { typed: undefined, wordsEnd: undefined };
      return {
        ...changeFreeText("input.queued", held, erase),
        ...ranges,
        contents: contents && Object.fromEntries(files),
      };
    });
    await this.save();
    return calls.map(({ input }) => input);
  }

  saved(): Promise<void> {
    return this.inOrder(() => {});
  }

  private get path(): string {
    const { home, session } = this.host;
    return join(syncFolderOf(home, session.id), "held.json");
  }

  /** The first call reads what an earlier launch left. */
  private load(): HeldInput[] {
    if (this.loaded) return this.loaded;
    this.loaded = this.read();
    this.orphans = this.loaded.map(({ input }) => input);
    return this.loaded;
  }

  private read(): HeldInput[] {
    try {
      const saved = readJson<{ sealed: string }>(this.path);
      if (saved === undefined) return [];
      const clear = this.host.session.journal.sealer.open(Buffer.from(saved.sealed, "base64"));
      const inputs = JSON.parse(clear.toString()) as HeldInput[];
      if (inputs.every(({ input, text }) => typeof input === "string" && typeof text === "string")) return inputs;
    } catch {
      // Every kind of damage gets the same warning.
    }
    this.warn(`A message that waited in ${this.path} cannot be read; remove the file, and type it again.`);
    return [];
  }

  private save(): Promise<void> {
    return this.inOrder(() => {
      const inputs = this.load();
      if (inputs.length === 0) return rm(this.path, { force: true });
      const sealed = sealJson(this.host.session.journal.sealer, inputs);
      return writeJson(this.path, { sealed: sealed.toString("base64") });
    });
  }
}
