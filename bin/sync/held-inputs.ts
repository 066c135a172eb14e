// What was typed during a pull. In the journal it would fork the session, so it waits beside it, sealed like a body.
import { rm } from "node:fs/promises";
import { join } from "node:path";
import { AnnalError, type Host, readJson, writeJson } from "../../core/index.ts";
import type { Bodies } from "../../core/session/events.ts";
import { syncFolderOf } from "./remotes.ts";

/** As the journal would have it, so that its sender's limits hold whoever delivers it. */
export type HeldInput = Bodies["input.queued"];

export class HeldInputs {
  private inputs: HeldInput[] = [];
  private loaded = false;
  private lastSave: Promise<void> = Promise.resolve();

  constructor(private readonly current: { host: Host }) {}

  /** Those that are not in the journal yet. */
  get waiting(): HeldInput[] {
    return this.inputs.filter(({ input }) => !this.current.host.session.hasInput(input));
  }

  has(id: string): boolean {
    return this.inputs.some(({ input }) => input === id);
  }

  /** Returns, once, what an earlier launch left. */
  restore(): HeldInput[] {
    if (this.loaded) return [];
    this.loaded = true;
    try {
      const saved = readJson<{ sealed: string }>(this.path);
      if (saved === undefined) return [];
      const clear = this.current.host.session.journal.sealer.open(Buffer.from(saved.sealed, "base64"));
      const earlier = (JSON.parse(clear.toString()) as HeldInput[]).filter(({ input }) => !this.has(input));
      this.inputs.unshift(...earlier);
      return earlier;
    } catch {
      throw new AnnalError("storage", `A message that waited in ${this.path} cannot be read; type it again.`);
    }
  }

  /** Durable once it resolves. */
  add(held: HeldInput): Promise<void> {
    if (!this.has(held.input)) this.inputs.push(this.current.host.session.clean(held));
    return this.save();
  }

  remove(id: string): Promise<void> {
    this.inputs = this.inputs.filter(({ input }) => input !== id);
    return this.save();
  }

  async saved(): Promise<void> {
    await this.lastSave.catch(() => {});
  }

  private get path(): string {
    const { home, session } = this.current.host;
    return join(syncFolderOf(home, session.id), "held.json");
  }

  private save(): Promise<void> {
    const write = (): Promise<void> => {
      if (this.inputs.length === 0) return rm(this.path, { force: true });
      const sealed = this.current.host.session.journal.sealer.seal(Buffer.from(JSON.stringify(this.inputs)));
      return writeJson(this.path, { sealed: sealed.toString("base64") });
    };
    this.lastSave = this.lastSave.then(write, write);
    return this.lastSave;
  }
}
