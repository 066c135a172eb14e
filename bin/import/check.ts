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
} from "../../core/index.ts";
import type { HistoryMessage, Importer, ImportFile, ImportSource, Setup } from "../../core/index.ts";
import { blamed } from "../commands/blamed.ts";
import { requireFile } from "../commands/files.ts";
import { originOf } from "./origin.ts";
import { describePacked } from "./report.ts";
import { entriesOf, fileAt, filesUnder, isPacked, isZip, MAX_FILE_BYTES, startOf } from "./sources.ts";
import { Staged, type StagedMessage } from "./staged.ts";

const MAX_MESSAGES = 10_000_000;
const MOST_SORTS = 100;

export interface CheckOptions {
  withTools?: boolean;
  signal: AbortSignal;
  progress(text: () => string): void;
}

type Found = { plugin: string; item: Importer };

/** The caller closes the result. */
export async function checkHistory(setup: Setup, path: string, options: CheckOptions): Promise<Staged> {
  const isFolder = statOf(path)?.isDirectory();
  if (!isFolder) requireFile(path);
  const staged = new Staged(setup.home.path);
  try {
    const check = new Check(setup, staged, options);
    const root = normalize(path).replace(/(?<=.)\/$/, "");
    if (isFolder) await check.folder(root, await filesUnder(root), true);
    else await check.file(fileAt(path, statOf(path)!.size), { named: true, onDisk: true });
    if (staged.count === 0) throw nothingIn(path, staged);
    return staged;
  } catch (error) {
    staged.close();
    throw error;
  }
}

function nothingIn(path: string, { formats, toolsLeftOut, passedOver, filesPassedOver, packed }: Staged): AnnalError {
  if (packed.length > 0) return new AnnalError("input", describePacked(packed));
  const refusal = (cause: string): AnnalError => new AnnalError("input", `${path} ${cause}.`);
  if (toolsLeftOut > 0) return refusal("holds only tool calls and their results; --with-tools takes those");
  if (formats.size === 0 && filesPassedOver > 0) {
    return refusal("holds no history in a format that Annal knows; to add a text file as a note, name the file");
  }
  return refusal(`${passedOver.size > 0 ? "holds no messages" : "is empty"}, so there is nothing to import`);
}

class Check {
  /** Users' importers are asked before the built-in ones. */
  private readonly importers: Found[];

  constructor(
    { registry }: Setup,
    private readonly staged: Staged,
    private readonly options: CheckOptions,
  ) {
    const rank = ({ item }: Found): number => Number(item.fallback ?? false);
    this.importers = registry
      .all("importer")
      .toReversed()
      .sort((a, b) => rank(a) - rank(b));
  }

  async folder(name: string, files: ImportFile[], onDisk: boolean): Promise<void> {
    const source: ImportSource = { name, size: 0, start: "", named: false, files, async *bytes() {} };
    if (await this.read(source)) return;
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
      return withZip(file, (files) => this.folder(file.name, files, false));
    }
    if (await this.read({ ...file, start, named, files: [] })) return;
    if (isPacked(file.name)) this.staged.packed.push(file.name);
    else this.staged.filesPassedOver += 1;
  }

  private async importerOf(source: ImportSource): Promise<Found | undefined> {
    const mayFallBack = source.named && !isPacked(source.name);
    for (const found of this.importers.filter(({ item }) => mayFallBack || !item.fallback)) {
      try {
        if (await found.item.accepts(source)) return found;
      } catch (error) {
        throw error instanceof AnnalError ? error : blame(found.plugin, `importer ${found.item.name}`, error);
      }
    }
    return undefined;
  }

  /** Says whether an importer took it. */
  private async read(source: ImportSource): Promise<boolean> {
    const { staged, options } = this;
    const { plugin, item: importer } = (await this.importerOf(source)) ?? {};
    if (!importer) return false;
    if (source.size > MAX_FILE_BYTES) {
      throw new AnnalError("input", `${source.name} is over ${formatCount(MAX_FILE_BYTES)} bytes; split it.`);
    }
    staged.formats.set(importer.name, (staged.formats.get(importer.name) ?? 0) + 1);

    const items = blamed(plugin!, `importer ${importer.name}`, () =>
      importer.read(source, { passOver: this.passOver }),
    );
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
      origin = originOf(importer.name, item, origin);
      const message = this.toStaged(item, origin, importer, refusal);
      if (!message) continue;
      staged.add(message, !lastTaken || item.conversation !== lastTaken.conversation);
      lastTaken = { conversation: item.conversation };
    }
    staged.isNote = importer.fallback === true && staged.count === 1;
    return true;
  }

  /** Undefined for a message that is not wanted. */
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
    const sort = passedOver.has(named) || passedOver.size < MOST_SORTS ? named : "other";
    passedOver.set(sort, (passedOver.get(sort) ?? 0) + 1);
  };
}
