// Reads and checks everything that is to be imported, before anything is written.
import { normalize } from "node:path";
import {
  AnnalError,
  blame,
  byteLength,
  clipMiddle,
  formatCount,
  KINDS,
  MAX_MESSAGE_BYTES,
  RESULT_CHARACTERS,
  statOf,
} from "../../../core/index.ts";
import type { HistoryMessage, ImportContext, Importer, ImportFile, ImportSource, Setup } from "../../../core/index.ts";
import { blamed } from "../blamed.ts";
import { requireFile } from "../require-file.ts";
import { uncompressed } from "./compressed.ts";
import { originOf } from "./origin.ts";
import { projectTest } from "./project-folders.ts";
import { describeOtherProjects, describePacked } from "./report.ts";
import { entriesOf, fileAt, filesUnder, isPacked, isZip, MAX_FILE_BYTES, startOf } from "./sources.ts";
import { StagedHistory, type StagedMessage } from "./staged.ts";

const MAX_MESSAGES = 10_000_000;
const MAX_SKIPPED_KINDS = 100;

export interface CheckOptions {
  withTools?: boolean;
  /** These are read in place of the path, which then only names them. */
  files?: ImportFile[];
  /** Only this project's conversations are taken from a folder or zip. Without it, all are. */
  project?: string;
  signal: AbortSignal;
  progress(text: () => string): void;
}

type Found = { plugin: string; item: Importer };

/** The caller closes the result. */
export async function checkHistory(setup: Setup, path: string, options: CheckOptions): Promise<StagedHistory> {
  const isFolder = statOf(path)?.isDirectory();
  if (!isFolder && !options.files) requireFile(path);
  const staged = new StagedHistory(setup.home.path);
  try {
    const check = new HistoryReader(setup, staged, options);
    const root = normalize(path).replace(/(?<=.)\/$/, "");
    if (options.files) await check.root("", options.files, true);
    else if (isFolder) await check.root(root, await filesUnder(root), true);
    else await check.file(uncompressed(fileAt(path, statOf(path)!.size)), { named: true, onDisk: true });
    if (staged.count === 0) throw nothingIn(path, staged);
    return staged;
  } catch (error) {
    staged.close();
    throw error;
  }
}

function nothingIn(path: string, staged: StagedHistory): AnnalError {
  const { formats, toolsLeftOut, passedOver, filesPassedOver, packed, otherProjects } = staged;
  if (otherProjects > 0) {
    return new AnnalError(
      "input",
      `${path} holds no conversation of this project. ${describeOtherProjects(otherProjects)}`,
    );
  }
  if (packed.length > 0) return new AnnalError("input", describePacked(packed));
  const refusal = (cause: string): AnnalError => new AnnalError("input", `${path} ${cause}.`);
  if (toolsLeftOut > 0) return refusal("holds only tool calls and their results; --with-tools takes those");
  if (formats.size === 0 && filesPassedOver > 0) {
    return refusal("holds no history in a format that Annal knows; to add a text file as a note, name the file");
  }
  return refusal(`${passedOver.size > 0 ? "holds no messages" : "is empty"}, so there is nothing to import`);
}

async function ask<Result>({ plugin, item }: Found, question: () => Result | Promise<Result>): Promise<Result> {
  try {
    return await question();
  } catch (error) {
    throw error instanceof AnnalError ? error : blame(plugin, `importer ${item.name}`, error);
  }
}

class HistoryReader {
  /** Users' importers are asked before the built-in ones. */
  private readonly importers: Found[];
  private readonly isInProject: ((directory: string) => boolean) | undefined;
  /** Files that name no working directory, although their format usually does. */
  private readonly withoutDirectory: { file: ImportFile; found: Found }[] = [];

  constructor(
    { registry }: Setup,
    private readonly staged: StagedHistory,
    private readonly options: CheckOptions,
  ) {
    const rank = ({ item }: Found): number => Number(item.fallback ?? false);
    this.importers = registry
      .all("importer")
      .toReversed()
      .sort((a, b) => rank(a) - rank(b));
    this.isInProject = options.project === undefined ? undefined : projectTest(options.project);
  }

  /** Reads a folder or zip. If it has other projects' conversations, those that name no directory are left out. */
  async root(name: string, files: ImportFile[], onDisk: boolean): Promise<void> {
    const [othersBefore, pendingBefore] = [this.staged.otherProjects, this.withoutDirectory.length];
    await this.folder(name, files.map(uncompressed), onDisk);
    const isMixed = this.staged.otherProjects > othersBefore;
    for (const { file, found } of this.withoutDirectory.splice(pendingBefore)) {
      const source = { ...file, start: await startOf(file), named: false, files: [] };
      await (isMixed ? this.leaveOut(source, found) : this.read(source, found));
    }
  }

  private async folder(name: string, files: ImportFile[], onDisk: boolean): Promise<void> {
    const source: ImportSource = { name, size: 0, start: "", named: false, files, async *bytes() {} };
    const found = await this.importerOf(source);
    if (found) return this.read(source, found);
    for (const [entry, inside] of entriesOf(name, files)) {
      if (inside[0]!.name !== entry) await this.folder(entry, inside, onDisk);
      else for (const file of inside) await this.file(file, { named: false, onDisk });
    }
  }

  async file(file: ImportFile, { named, onDisk }: { named: boolean; onDisk: boolean }): Promise<void> {
    this.options.signal.throwIfAborted();
    const start = await startOf(file);
    if (onDisk && isZip(start)) {
      const { withZip } = await import("./zip.ts");
      return withZip(file, (files) => this.root(file.name, files, false));
    }
    const source = { ...file, start, named, files: [] };
    const found = await this.importerOf(source);
    if (!found) {
      if (isPacked(file.name)) this.staged.packed.push(file.name);
      else this.staged.filesPassedOver += 1;
      return;
    }
    if (named || !this.isInProject || !found.item.directoryOf) return this.read(source, found);
    const directory = await ask(found, () => found.item.directoryOf!(source));
    if (directory === undefined) this.withoutDirectory.push({ file, found });
    else await (this.isInProject(directory) ? this.read(source, found) : this.leaveOut(source, found));
  }

  /** Counts a file as another project's if it holds a message. Errors are ignored, since it is not imported. */
  private async leaveOut(source: ImportSource, { item: importer }: Found): Promise<void> {
    const items = (async function* () {
      yield* importer.read(source, { passOver() {} });
    })();
    const { done } = await items.next().catch(() => ({ done: false }));
    await items.return();
    if (!done) this.staged.otherProjects += 1;
  }

  private async importerOf(source: ImportSource): Promise<Found | undefined> {
    const mayFallBack = source.named && !isPacked(source.name);
    for (const found of this.importers.filter(({ item }) => mayFallBack || !item.fallback)) {
      if (await ask(found, () => found.item.accepts(source))) return found;
    }
    return undefined;
  }

  private async read(source: ImportSource, { plugin, item: importer }: Found): Promise<void> {
    const { staged, options } = this;
    if (source.size > MAX_FILE_BYTES) {
      throw new AnnalError("input", `${source.name} is over ${formatCount(MAX_FILE_BYTES)} bytes; split it.`);
    }
    staged.formats.set(importer.name, (staged.formats.get(importer.name) ?? 0) + 1);

    const items = blamed(plugin, `importer ${importer.name}`, () => importer.read(source, this.context));
    let number = 0;
    let origin = "";
    let lastTaken: Pick<HistoryMessage, "conversation"> | undefined;
    for await (const item of items) {
      options.signal.throwIfAborted();
      options.progress(() => `Checking ${source.name}: ${formatCount(staged.count)} messages so far.`);
      if (!("kind" in item) && "n" in item) {
        if (!staged.addSummary(item)) this.passOver("summary of missing messages");
        continue;
      }
      const refusal = (cause: string): AnnalError =>
        new AnnalError("input", `Message ${number} of ${source.name} cannot be imported: ${cause}.`);
      number += 1;
      if (!KINDS.includes(item.kind) || typeof item.text !== "string")
        throw refusal("it lacks a known kind, or a text");
      const aliases = item.aliases?.map((alias) => originOf(importer.name, { ...item, ...alias }, origin));
      origin = originOf(importer.name, item, origin);
      const message = this.toStaged(item, origin, importer, refusal);
      if (!message) continue;
      if (item.key === undefined) message.chained = true;
      if (aliases?.length) message.otherOrigins = aliases;
      staged.add(message, !lastTaken || item.conversation !== lastTaken.conversation);
      lastTaken = { conversation: item.conversation };
    }
    staged.isNote = importer.fallback === true && staged.count === 1;
  }

  /** Returns undefined for a message that is left out. */
  private toStaged(
    { kind, text: whole, date, position }: HistoryMessage,
    origin: string,
    importer: Importer,
    refusal: (cause: string) => AnnalError,
  ): StagedMessage | undefined {
    const isUnasked = (kind === "tool" || kind === "echo") && !this.options.withTools && !importer.whole;
    if (isUnasked && position === undefined) {
      this.staged.toolsLeftOut += 1;
      return undefined;
    }
    const text =
      kind === "echo" && !importer.whole && position === undefined ? clipMiddle(whole, RESULT_CHARACTERS) : whole;
    if (byteLength(text) > MAX_MESSAGE_BYTES) throw refusal(`its text is over ${formatCount(MAX_MESSAGE_BYTES)} bytes`);
    if (date !== undefined && !(/^\d{4}-\d\d-\d\d/.test(date) && Date.parse(date) < 8e15))
      throw refusal(`its date, "${date}", is not in ISO 8601`);
    if (this.staged.count >= MAX_MESSAGES)
      throw refusal(`one import takes up to ${formatCount(MAX_MESSAGES)} messages`);
    const inUtc = date && new Date(date).toISOString();
    return { kind, text, date: inUtc, origin, position, filler: isUnasked || undefined };
  }

  private readonly passOver = (what: string): void => {
    const { passedOver } = this.staged;
    const named = String(what).slice(0, 40) || "unknown";
    const sort = passedOver.has(named) || passedOver.size < MAX_SKIPPED_KINDS ? named : "other";
    passedOver.set(sort, (passedOver.get(sort) ?? 0) + 1);
  };

  /** All files share one context, so that an importer can remember its earlier files. */
  private readonly context: ImportContext = { passOver: this.passOver };
}
