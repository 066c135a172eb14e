// The files as a call would leave them, worked out in memory.
import { access, constants } from "node:fs/promises";
import { dirname, relative } from "node:path";
import { formatCount, MASKED, type ToolContext } from "annal/plugin";
import { changesSomething, type Content, contentOf, type FileChange, MAX_FILE_BYTES, readContent } from "./content.ts";
import { escaped, withLookalikes } from "./lookalike.ts";
import { MaskedText, maskError } from "./masks.ts";
import { withResolvedPath, nearestFolder, type ResolvedPath, regularFile } from "./resolve-path.ts";
import { lastSeen } from "./seen.ts";

const MAX_DRAFT_BYTES = 25_000_000;

export interface DraftFile extends FileChange<Content> {
  name: string;
  /** The file's digest when the agent last read or changed it, if it ever did. */
  seen?: string;
  /** `after` holds changes that were made since then, by anything but the agent's file tools. */
  stale: boolean;
  /** It has other hard links, which keep the old content. */
  isLinked: boolean;
}

export class Draft {
  private readonly byPath = new Map<string, DraftFile>();

  constructor(private readonly context: ToolContext) {}

  /** Whether an error may tell the model what a file holds. */
  get mayQuote(): boolean {
    return this.context.runsUnasked("read");
  }

  get files(): DraftFile[] {
    return [...this.byPath.values()];
  }

  get changes(): FileChange<Content>[] {
    return this.files.filter(changesSomething).map(({ path, before, after, from }) => ({ path, before, after, from }));
  }

  /** Two paths that lead to one file give the same object. Its `after` is what the draft has made of it so far. */
  open(given: string, { followLink } = { followLink: true }): Promise<DraftFile> {
    const openResolved = async (target: ResolvedPath): Promise<DraftFile> => {
      const { path, name } = target;
      if (given.endsWith("/")) throw new Error(`${name}/ names a folder; give the path of a file.`);
      if (target.isLink && !followLink) throw new Error(`${given} is a symbolic link; move or delete it with shell.`);
      if (this.byPath.has(path)) return this.byPath.get(path)!;
      if (!target.stats) await this.refuseLookalike(target);
      const before = await readWritable(target);
      const seen = before && (await lastSeen(this.context, path));
      const stale = seen !== undefined && seen !== before?.digest;
      const file = { path, name, before, after: before, seen, stale, isLinked: (target.stats?.nlink ?? 1) > 1 };
      // The diff may show any part of the file, so the masker must know all of its secrets.
      if (before) this.context.secrets.learn(path, before.bytes.toString());
      this.byPath.set(path, file);
      this.checkTotal();
      return file;
    };
    return withResolvedPath(given, this.context, openResolved, { exact: true });
  }

  /** Guards judge a change by the path as it was given, so a change never goes to a name that only looks the same. */
  private async refuseLookalike({ path, name }: ResolvedPath): Promise<void> {
    const alike = await withLookalikes(path);
    if (alike === path || this.byPath.has(alike)) return;
    throw new Error(`${name} is spelled ${escaped(relative(this.context.cwd, alike))} on disk; give that path.`);
  }

  /** The file must exist in the draft. */
  masked({ name, after }: DraftFile): MaskedText {
    return new MaskedText(name, after!.bytes, this.context);
  }

  /** The file keeps its mode and owner. */
  setBytes(file: DraftFile, bytes: Buffer): void {
    checkSize(file.name, bytes.length);
    if (bytes.includes(MASKED) && !file.after?.bytes.includes(MASKED)) throw maskError();
    this.setContent(file, contentOf(bytes, file.after ?? file.before));
  }

  setContent(file: DraftFile, content: Content): void {
    const nested = ({ path, after }: DraftFile): unknown =>
      after && (path.startsWith(`${file.path}/`) || file.path.startsWith(`${path}/`));
    const other = this.files.find(nested);
    if (other) throw new Error(`${file.name} and ${other.name} cannot both be files; one is the other's folder.`);
    file.after = content;
    this.checkTotal();
  }

  private checkTotal(): void {
    const sizes = this.files.map(({ before, after }) => Math.max(before?.size ?? 0, after?.size ?? 0));
    if (sizes.reduce((sum, size) => sum + size, 0) <= MAX_DRAFT_BYTES) return;
    throw new Error(`The files of one patch may come to ${formatCount(MAX_DRAFT_BYTES)} bytes; split it.`);
  }
}

export function checkSize(name: string, bytes: number): void {
  if (bytes <= MAX_FILE_BYTES) return;
  throw new Error(
    `The file tools change files of up to ${formatCount(MAX_FILE_BYTES)} bytes, and ${name} comes to ` +
      `${formatCount(bytes)}; change it with shell.`,
  );
}

/** Call this before a change that would discard the whole file. */
export function refuseIfStale({ name, stale }: DraftFile): void {
  if (!stale) return;
  throw new Error(
    `${name} has changed since you last read it, and that change would be lost; read it again, and keep what is new.`,
  );
}

async function readWritable(target: ResolvedPath): Promise<Content | undefined> {
  if (!target.stats) return access(await nearestFolder(target.path), constants.W_OK).then(() => undefined);
  const stats = regularFile(target);
  // A rename would replace it whatever its mode, and `access` lets root do anything.
  if ((stats.mode & 0o222) === 0)
    throw new Error(`${target.name} is read-only; ask the user before making it writable.`);
  await Promise.all([access(target.path, constants.W_OK), access(dirname(target.path), constants.W_OK)]);
  checkSize(target.name, stats.size);
  return readContent(target.path, stats);
}
