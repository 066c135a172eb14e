// Finds the request behind each line of a file: first among the edits under its name, and then wherever the rest came from.
import { setImmediate as yieldToEventLoop } from "node:timers/promises";
import type { PluginContext } from "annal/plugin";
import { type Blamed, type BlameInput, linesOf } from "../../lib/blame.ts";
import { Attribution } from "./attribution.ts";
import { type Change, changesOf } from "./changes.ts";
import type { FileDiff } from "./diffs.ts";
import type { Edit } from "./edit.ts";
import { FileNames } from "./file-names.ts";
import { bareName, keyOf, keyOfName, shinglesAfter } from "./keys.ts";
import { idOf, ProjectEdits } from "./project-edits.ts";
import { type Line, lineOf, shinglesOf, streamOf, weightOf } from "./tokens.ts";

const MOST_SOURCES = 12;
const MOST_SOUGHT_SHINGLES = 100_000;
/** A file that is gone was this one if it has this share of this one's text, or this one has that share of its. */
const RENAMED = { ofThis: 1 / 3, ofThat: 1 / 2 };
/** With this share of some text still in its old file, the text was copied and not moved. */
const COPIED = 0.8;
const DISTINCT_LINE_WEIGHT = 10;
const SLICE_MS = 20;

const distinctLines = (lines: Line[]): Set<string> =>
  new Set(lines.flatMap(({ tokens }) => (weightOf(tokens) < DISTINCT_LINE_WEIGHT ? [] : tokens.join())));

function areAlike<Part>(own: Set<Part>, theirs: Set<Part>): boolean {
  const shared = [...theirs].filter((part) => own.has(part)).length;
  return shared > 0 && (shared >= RENAMED.ofThis * own.size || shared >= RENAMED.ofThat * theirs.size);
}

class Blame {
  private readonly lines: Line[];
  private readonly names: FileNames;
  private readonly edits = new Map<string, Edit>();
  private readonly sought = new Set<number>();
  /** The names that the file had before somebody renamed it, and other files that some of its lines may be from. */
  private readonly earlierNames = new Set<string>();
  private readonly sources = new Set<string>();
  private readonly changes = new Map<FileDiff, Change[]>();
  /** The newest edit that removed each line, by its tokens. */
  private readonly removers = new Map<string, Edit>();

  constructor(
    private readonly context: PluginContext,
    private readonly project: ProjectEdits,
    private readonly input: BlameInput,
  ) {
    this.lines = linesOf(input.text).map(lineOf);
    this.names = new FileNames(input.path, context.cwd);
  }

  async authors(): Promise<(Edit | undefined)[]> {
    await this.gather([this.names.name]);
    const first = await this.attribute();
    const { tokens, lines } = streamOf(this.lines);
    const shingles = shinglesOf(tokens).map(keyOf);
    const span = tokens.length - shingles.length;
    const open = shingles.filter((_, at) => !first.isSettled(lines[at]!) || !first.isSettled(lines[at + span]!));
    if (open.length === 0) return first.authors;
    const similar = await this.project.find({ similar: [...new Set(open)].slice(0, MOST_SOUGHT_SHINGLES) });
    const sources = this.sourcesAmong(similar, new Set(open));
    if (sources.length === 0) return first.authors;
    await this.gather(sources);
    for (const name of sources) (this.wasRenamed(name, new Set(shingles)) ? this.earlierNames : this.sources).add(name);
    return (await this.attribute()).authors;
  }

  removerOf(text: string): Edit | undefined {
    const { tokens } = lineOf(text);
    return weightOf(tokens) < DISTINCT_LINE_WEIGHT ? undefined : this.removers.get(tokens.join());
  }

  /** Fetches the edits under some names, and under those that the agent renamed them from. */
  private async gather(names: string[]): Promise<void> {
    const keys = [...new Set(names.flatMap((name) => this.names.spellingsOf(name)).map(keyOfName))].filter(
      (key) => !this.sought.has(key),
    );
    if (keys.length === 0) return;
    for (const key of keys) this.sought.add(key);
    const found = await this.project.find({ keys });
    for (const edit of found) if (!this.edits.has(idOf(edit))) this.edits.set(idOf(edit), edit);
    const isSought = ({ to }: FileDiff): boolean => to !== undefined && this.sought.has(keyOfName(to));
    await this.gather(
      found.flatMap((edit) =>
        edit.files.filter(isSought).flatMap(({ from }) => (from === undefined ? [] : this.names.fromRoot(from, edit))),
      ),
    );
  }

  private nameOf(file: FileDiff, edit: Edit): string {
    return this.names.fromRoot(file.to ?? file.from ?? "", edit);
  }

  /** The other files that have most of the open text. */
  private sourcesAmong(edits: Edit[], open: Set<number>): string[] {
    const found = new Map<string, Set<number>>();
    for (const edit of edits) {
      for (const file of edit.files) {
        const name = this.nameOf(file, edit);
        if (name === this.names.name || file.to === undefined) continue;
        const shared = found.get(name) ?? new Set<number>();
        for (const key of file.hunks.flatMap(shinglesAfter))
          if (open.has(key) && !this.names.shinglesIn(name)?.has(key)) shared.add(key);
        found.set(name, shared);
      }
    }
    const best = [...found].filter(([, shared]) => shared.size > 0).sort((a, b) => b[1].size - a[1].size);
    return best.slice(0, MOST_SOURCES).map(([name]) => name);
  }

  private wasRenamed(name: string, own: Set<number>): boolean {
    if (this.names.shinglesIn(name)) return false;
    const files = [...this.edits.values()].flatMap((edit) =>
      edit.files.filter((file) => this.nameOf(file, edit) === name),
    );
    const hunks = files.flatMap((file) => file.hunks);
    const rows = hunks.flatMap((hunk) => hunk.rows.flatMap((row) => (row.startsWith("-") ? [] : lineOf(row.slice(1)))));
    // Shingles outlast a formatter, and lines outlast what is put between them.
    return (
      areAlike(own, new Set(hunks.flatMap(shinglesAfter))) || areAlike(distinctLines(this.lines), distinctLines(rows))
    );
  }

  private inOrder(): Edit[] {
    const { until } = this.input;
    const isLate = ({ date }: Edit): number => Number(until !== undefined && date > until);
    return [...this.edits.values()].sort(
      (a, b) => isLate(a) - isLate(b) || Date.parse(b.date) - Date.parse(a.date) || b.call - a.call,
    );
  }

  private async attribute(): Promise<Attribution<Edit>> {
    const attribution = new Attribution<Edit>(this.lines);
    const ownNames = new Set([this.names.name, ...this.earlierNames]);
    let pausedAt = performance.now();
    for (const edit of this.inOrder()) {
      const dropped = new Set(edit.dropped.map(bareName));
      for (const file of edit.files) {
        const name = this.nameOf(file, edit);
        const isOwn = ownNames.has(name);
        if (isOwn && file.from !== undefined) ownNames.add(this.names.fromRoot(file.from, edit));
        if ((!isOwn && !this.sources.has(name)) || dropped.has(bareName(file.to ?? file.from ?? ""))) continue;
        if (!this.changes.has(file)) this.changes.set(file, changesOf(file, edit));
        const changes = this.changes.get(file)!;
        attribution.goBack(edit, changes, isOwn ? undefined : (tokens) => this.isStillIn(name, tokens));
        if (isOwn && this.input.removed) this.noteRemoved(edit, changes);
      }
      if (performance.now() - pausedAt < SLICE_MS) continue;
      await yieldToEventLoop();
      this.context.signal.throwIfAborted();
      pausedAt = performance.now();
    }
    attribution.finish();
    return attribution;
  }

  private isStillIn(name: string, tokens: Int32Array): boolean {
    const shingles = shinglesOf(tokens).map(keyOf);
    return shingles.filter((key) => this.names.shinglesIn(name)?.has(key)).length >= COPIED * shingles.length;
  }

  private noteRemoved(edit: Edit, changes: Change[]): void {
    if (edit.date > (this.input.until ?? edit.date)) return;
    for (const { sign, isChanged, tokens } of changes.flatMap(({ rows }) => rows))
      if (sign === "-" && isChanged && !this.removers.has(tokens.join())) this.removers.set(tokens.join(), edit);
  }
}

export async function blameFile(context: PluginContext, input: BlameInput, forModel: boolean): Promise<Blamed> {
  const project = new ProjectEdits(context, context.otherSessions({ forModel }));
  const blame = new Blame(context, project, input);
  // A child whose parent is not here has no request to show.
  const known = (edit: Edit | undefined): Edit | undefined => (edit?.request ? edit : undefined);
  const authors = (await blame.authors()).map(known);
  const removers = (input.removed ?? []).map((text) => known(blame.removerOf(text)));
  const distinct = (edits: (Edit | undefined)[]): Edit[] => [...new Set(edits)].filter((edit) => edit !== undefined);

  const explained = input.explain
    ? distinct([...authors.slice(input.explain[0] - 1, input.explain[1]), ...removers])
    : [];
  const details = await project.detailsOf(explained);
  const edits = distinct([...authors, ...removers]);
  const indexes = new Map<Edit | undefined, number>(edits.map((edit, at) => [edit, at]));
  return {
    origins: edits.map((edit) => ({ ...edit.request!, ...details.get(edit) })),
    lines: authors.map((edit) => indexes.get(edit) ?? null),
    removed: removers.map((edit) => indexes.get(edit) ?? null),
    unread: [...project.unread],
  };
}
