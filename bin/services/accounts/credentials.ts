// Reads and writes the credentials file, which every running Annal shares.
import {
  AnnalError,
  behindLink,
  type Credential,
  isObject,
  readJson,
  statOf,
  withFileLock,
  writeJson,
} from "../../../core/index.ts";

const VERSION = 1;

/** `origin` is the server that the credential was stored for. */
type Stored = Credential & { origin?: string };
type ByName = Map<string, Stored>;

function isCredential(value: unknown): value is Credential {
  const secrets = isObject(value) && value.secrets;
  return isObject(secrets) && Object.values(secrets).every((secret) => typeof secret === "string");
}

export class Credentials {
  /** Every secret that this process has seen, so that one which was replaced stays masked. */
  readonly seen = new Set<string>();
  private cached: { stamp: string; byName: ByName } | undefined;
  /** Settles when the update that holds the lock, or held it last, has ended. */
  private finished: Promise<unknown> = Promise.resolve();

  constructor(private readonly pathOf: () => string) {}

  get path(): string {
    return this.pathOf();
  }

  /** Throws if the file is corrupt. */
  all(): ByName {
    const stats = statOf(this.path);
    const stamp = `${stats?.ino} ${stats?.ctimeMs} ${stats?.size}`;
    if (this.cached?.stamp !== stamp) this.cached = { stamp, byName: this.read() };
    return this.cached.byName;
  }

  /** `change` sees what the file holds once the lock is ours. Returning undefined removes the entry. */
  async update<Changed extends Stored | undefined>(
    name: string,
    change: (current: Stored | undefined) => Changed | Promise<Changed>,
  ): Promise<Changed> {
    const path = behindLink(this.path);
    const updated: Promise<Changed> = withFileLock(path, async () => {
      this.finished = updated.catch(() => {});
      const changed = await change(this.read().get(name));
      if (changed && !isCredential(changed)) throw new Error("a credential needs `secrets` that are all strings");
      const byName = this.read();
      if (changed) byName.set(name, changed);
      else byName.delete(name);
      await writeJson(path, { version: VERSION, credentials: Object.fromEntries(byName) });
      this.cached = undefined;
      return changed;
    });
    return updated;
  }

  /** Await this before the process ends: a running update may be fetching the only valid refresh token. */
  async settled(): Promise<void> {
    await this.finished;
  }

  private read(): ByName {
    const file = readJson<{ version?: number; credentials?: unknown } | null>(this.path);
    if (file === undefined) return new Map();
    if (Number(file?.version) > VERSION) {
      throw new AnnalError("newer-format", `${this.path} was written by a newer Annal; update this one.`);
    }
    const entries = isObject(file?.credentials) ? Object.entries(file.credentials) : undefined;
    if (!entries?.every(([, credential]) => isCredential(credential))) {
      throw new AnnalError("storage", `${this.path} is not a file of Annal's credentials; restore it or move it away.`);
    }
    const byName = new Map(entries) as unknown as ByName;
    for (const { secrets } of byName.values()) for (const secret of Object.values(secrets)) this.seen.add(secret);
    return byName;
  }
}
