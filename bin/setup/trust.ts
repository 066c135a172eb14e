// A project's configuration and plugins are evaluated only while they are byte for byte what the user trusted.
import { readdirSync, readFileSync, realpathSync } from "node:fs";
import { join, relative } from "node:path";
import { AnnalError, readJson, sha256, statOf, writeJson } from "../../core/index.ts";
import { configFilesIn, packageSection, PROJECT_PLACES } from "../config/files.ts";

/** For each project's root, the digest of each trusted file by its path from there. */
type TrustFile = Record<string, Record<string, string>>;

const MAX_TRUSTED_BYTES = 50_000_000;

/** The file itself, or every file below a folder. */
function filesAt(path: string, seen = new Set<string>()): string[] {
  const stats = statOf(path);
  if (stats?.isFile()) return [path];
  if (!stats?.isDirectory() || seen.has(realpathSync(path))) return [];
  seen.add(realpathSync(path));
  return readdirSync(path).flatMap((name) => (name === ".DS_Store" ? [] : filesAt(join(path, name), seen)));
}

function digestOf(path: string, root: string): string | undefined {
  const stats = statOf(path);
  if (!stats?.isFile()) return undefined;
  if (stats.size > MAX_TRUSTED_BYTES) throw new AnnalError("config", `${path} is over 50 MB, too big for a plugin.`);
  // A new dependency in package.json is no change to Annal's configuration.
  const isManifest = path === join(root, "package.json");
  return sha256(isManifest ? JSON.stringify(packageSection(path) ?? null) : readFileSync(path));
}

export class Trust {
  readonly configFiles: string[];
  /** Undefined when the project is the folder that holds Annal's home, whose plugins are the user's own. */
  readonly pluginFolder: string | undefined;
  private readonly path: string;

  constructor(
    home: string,
    readonly root: string,
  ) {
    this.path = join(home, "trust.json");
    this.configFiles = configFilesIn(root, PROJECT_PLACES);
    const folder = join(root, ".annal", "plugins");
    const exists = statOf(join(root, ".annal"))?.isDirectory();
    this.pluginFolder = exists && realpathSync(join(root, ".annal")) !== home ? folder : undefined;
  }

  state(): "trusted" | "untrusted" | "changed" {
    const trusted = this.recorded();
    if (!trusted) return "untrusted";
    const paths = [...this.ownFiles(), ...Object.keys(trusted).map((path) => join(this.root, path))];
    return paths.every((path) => this.matches(trusted, path)) ? "trusted" : "changed";
  }

  /** Call it right before evaluating a file. */
  require(path: string): void {
    if (!this.matches(this.recorded() ?? {}, path)) throw new Error(`${path} is not trusted; run \`annal trust\``);
  }

  /** Trusts the project's own files as they are now, and the files and folders that its configuration names. */
  async grant(named: string[]): Promise<string[]> {
    const digests = [...this.ownFiles(), ...named.flatMap((path) => filesAt(path))].flatMap((path) => {
      const digest = digestOf(path, this.root);
      return digest === undefined ? [] : [[relative(this.root, path), digest] as const];
    });
    const files = Object.fromEntries(digests);
    await writeJson(this.path, { ...readJson<TrustFile>(this.path), [this.root]: files });
    return Object.keys(files);
  }

  async revoke(): Promise<void> {
    await writeJson(this.path, { ...readJson<TrustFile>(this.path), [this.root]: undefined });
  }

  private ownFiles(): string[] {
    return [...this.configFiles, ...(this.pluginFolder ? filesAt(this.pluginFolder) : [])];
  }

  private recorded(): Record<string, string> | undefined {
    return readJson<TrustFile>(this.path)?.[this.root];
  }

  private matches(trusted: Record<string, string>, path: string): boolean {
    const digest = trusted[relative(this.root, path)];
    return digest !== undefined && digest === digestOf(path, this.root);
  }
}
