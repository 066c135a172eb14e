// A project's configuration and plugins are evaluated only while they are byte for byte what the user trusted.
import { readFileSync, realpathSync } from "node:fs";
import { join, relative } from "node:path";
import {
  AnnalError,
  decodeText,
  type Home,
  projectKeyOf,
  quietly,
  readJson,
  sha256,
  statOf,
  updateJson,
  worktreeKeyOf,
} from "../../../core/index.ts";
import { configFilesIn, packageSection, PROJECT_FILE_NAMES } from "../config/files.ts";
import { filesAt, modulesAt, withImports } from "../../../plugins/lib/imports.ts";

/** The digest of each trusted file or package, by its path from the project's root. */
type Digests = Record<string, string>;
/** Keyed by worktree. `null` means that the user chose to work without the project's files. */
type TrustFile = Record<string, Digests | null | undefined>;

export type TrustState = "trusted" | "untrusted" | "declined" | "changed";

const MAX_TRUSTED_BYTES = 50_000_000;
const MAX_OPTIONAL_BYTES = 1_000_000;

/**
 * Files in the project's root that can add to what Annal does, and set no limit. So while one is new or changed, it alone
 * is not used, and the project's other files stay trusted.
 */
export const OPTIONAL_FILES = [".mcp.json"];

function digestOf(path: string, root: string): string | undefined {
  const stats = statOf(path);
  if (stats?.isDirectory()) {
    return sha256(JSON.stringify(modulesAt(path).map((file) => [relative(path, file), sha256(readFileSync(file))])));
  }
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
  readonly path: string;

  constructor(
    private readonly home: Home,
    readonly root: string,
  ) {
    this.path = join(home.path, "trust.json");
    this.configFiles = configFilesIn(root, PROJECT_FILE_NAMES);
    const folder = join(root, ".annal", "plugins");
    const exists = statOf(join(root, ".annal"))?.isDirectory();
    this.pluginFolder = exists && realpathSync(join(root, ".annal")) !== home.path ? folder : undefined;
  }

  /**
   * `files` are those that trust covers, and `changed` those of them that are new, gone or different.
   * `removed` names those that are gone, by their path from the root.
   */
  check(): { state: TrustState; files: string[]; changed: string[]; removed: string[] } {
    const trusted = this.recorded();
    if (!trusted) return { state: trusted === null ? "declined" : "untrusted", files: [], changed: [], removed: [] };
    const required = Object.keys(trusted).filter((path) => !OPTIONAL_FILES.includes(path));
    if (required.length === 0) return { state: "untrusted", files: [], changed: [], removed: [] };
    const recorded = required.map((path) => join(this.root, path));
    const files = withImports([...this.ownFiles(), ...recorded], this.root);
    const changed = files.filter((path) => !this.matches(trusted, path));
    const removed = changed.filter((path) => !statOf(path)).map((path) => relative(this.root, path));
    return { state: changed.length > 0 ? "changed" : "trusted", files, changed, removed };
  }

  /** The optional files that the project has. */
  checkOptional(): { path: string; state: TrustState }[] {
    return this.optionalFiles().map((path) => {
      const trusted = this.recorded();
      if (trusted === null) return { path, state: "declined" };
      if (!trusted?.[relative(this.root, path)]) return { path, state: "untrusted" };
      return { path, state: quietly(() => this.matches(trusted, path)) ? "trusted" : "changed" };
    });
  }

  /** Reads an optional file once, so that the text which is used is the text which was compared. */
  read(name: string): { text: string; trusted: boolean } | undefined {
    const path = join(this.root, name);
    if (!this.optionalFiles().includes(path)) return undefined;
    if (statOf(path)!.size > MAX_OPTIONAL_BYTES) throw new AnnalError("config", `${path} is over 1 MB.`);
    const bytes = readFileSync(path);
    return { text: decodeText(bytes, path), trusted: this.recorded()?.[name] === sha256(bytes) };
  }

  /** Throws unless the file is trusted. Call this right before evaluating it. */
  require(path: string): void {
    if (!this.matches(this.recorded() ?? {}, path)) throw new Error(`${path} is not trusted; run \`annal trust\``);
  }

  /** Trusts the project's own files as they are now, those that its configuration names, and all that they import. */
  async grant(named: string[]): Promise<string[]> {
    const paths = withImports([...this.ownFiles(), ...named.flatMap((path) => filesAt(path))], this.root);
    const digests = [...new Set([...paths, ...this.optionalFiles()])].flatMap((path) => {
      const digest = digestOf(path, this.root);
      return digest === undefined ? [] : [[relative(this.root, path), digest] as const];
    });
    await this.record(digests.length > 0 ? Object.fromEntries(digests) : undefined);
    return digests.map(([path]) => path);
  }

  revoke(): Promise<void> {
    return this.record(null);
  }

  /** Moves the trust that is kept under the project's path to its repository. */
  moveFromPath(): Promise<void> {
    return updateJson<TrustFile>(this.path, ({ [this.root]: byPath, ...file } = {}) => ({
      [worktreeKeyOf(this.root)]: byPath,
      ...file,
    }));
  }

  private async record(digests: TrustFile[string]): Promise<void> {
    await this.home.projects.register(this.root);
    await updateJson<TrustFile>(this.path, (file) => ({ ...file, [worktreeKeyOf(this.root)]: digests }));
  }

  private optionalFiles(): string[] {
    return OPTIONAL_FILES.map((name) => join(this.root, name)).filter((path) => statOf(path)?.isFile());
  }

  private ownFiles(): string[] {
    return [...this.configFiles, ...(this.pluginFolder ? filesAt(this.pluginFolder) : [])];
  }

  /** A linked worktree has the main one's trust until it is given its own. */
  private recorded(): TrustFile[string] {
    const file = readJson<TrustFile>(this.path);
    if (!file) return undefined;
    const own = file[worktreeKeyOf(this.root)];
    return own === undefined ? file[projectKeyOf(this.root)] : own;
  }

  private matches(trusted: Digests, path: string): boolean {
    const digest = trusted[relative(this.root, path)];
    return digest !== undefined && digest === digestOf(path, this.root);
  }
}
