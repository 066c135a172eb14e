// Builds the report that the user sees after an import.
import { formatCount, plural, shortId } from "../../../core/index.ts";
import type { StagedHistory } from "./staged.ts";

const KINDS_SHOWN = 6;

const sum = (counts: Map<string, number>): number => [...counts.values()].reduce((total, count) => total + count, 0);

export interface Outcome {
  imported: number;
  /** Messages that the session had already. */
  known: number;
  toolsLeftOut: number;
  /** The source's ids and summaries were kept. */
  keptIds: boolean;
  /** Only the lines that were added to a note's file were imported. */
  partOfNote: boolean;
}

export interface Report {
  session: string;
  imported: number;
  known: number;
  /** How many files each importer read. */
  formats: Record<string, number>;
  /** How many records of each kind were skipped. */
  passedOver: Record<string, number>;
  filesPassedOver: number;
  toolsLeftOut: number;
  /** Conversations that were left out, since they are not this project's. */
  otherProjects: number;
}

export function reportOf(session: string, staged: StagedHistory, { imported, known, toolsLeftOut }: Outcome): Report {
  const { otherProjects } = staged;
  const [formats, passedOver] = [Object.fromEntries(staged.formats), Object.fromEntries(staged.passedOver)];
  const filesPassedOver = staged.filesPassedOver + staged.packed.length;
  return { session, imported, known, formats, passedOver, filesPassedOver, toolsLeftOut, otherProjects };
}

export function headlineOf({ session, imported, known }: Report): string {
  const target = `session ${shortId(session)}`;
  if (imported === 0)
    return `Imported 0 messages: ${target} has ${known === 1 ? "that one" : `all ${formatCount(known)}`} already.`;
  const rest = known > 0 ? `; it had the other ${formatCount(known)} already` : "";
  return `Imported ${plural(imported, "message")} into ${target}${rest}.`;
}

export function describePacked([first, ...others]: string[]): string {
  return others.length === 0
    ? `${first} is compressed and was not opened; unpack it, and import what it holds.`
    : `${first} and ${plural(others.length, "other file")} are compressed and were not opened; unpack them, and import what they hold.`;
}

export function describeOtherProjects(count: number): string {
  return `Left out ${plural(count, "conversation")} from outside this project; --all-projects takes ${count === 1 ? "it" : "them"} too.`;
}

export function remarksOn(path: string, staged: StagedHistory, outcome: Outcome): string[] {
  const { formats, passedOver, filesPassedOver, packed, summaryCount } = staged;
  const kinds = [...passedOver].sort((a, b) => b[1] - a[1]).map(([sort, count]) => `${sort} ${formatCount(count)}`);
  const shown = [...kinds.slice(0, KINDS_SHOWN), ...(kinds.length > KINDS_SHOWN ? ["…"] : [])].join(", ");
  const part = outcome.partOfNote ? "the lines added to it since its last import" : "it";
  const isNew = outcome.imported > 0;
  const remarks = [
    staged.isNote && isNew && `${path} is in no format of chat history that Annal knows, so ${part} became one note.`,
    sum(formats) > 1 && `Read ${[...formats].map(([name, files]) => plural(files, `${name} file`)).join(" and ")}.`,
    staged.otherProjects > 0 && describeOtherProjects(staged.otherProjects),
    filesPassedOver > 0 && `Passed over ${plural(filesPassedOver, "file")} with no history that Annal knows.`,
    packed.length > 0 && describePacked(packed),
    passedOver.size > 0 && `Passed over ${plural(sum(passedOver), "record")}: ${shown}.`,
    outcome.toolsLeftOut > 0 &&
      `Left out ${formatCount(outcome.toolsLeftOut)} of the tool calls and results; --with-tools takes them.`,
    summaryCount > 0 && isNew && outcome.keptIds && "The ids and the summaries were kept.",
    summaryCount > 0 &&
      isNew &&
      !outcome.keptIds &&
      "The summaries were not kept: that takes an empty session (`annal new`), that folder alone, and ids with no gap.",
  ];
  return remarks.filter((remark) => remark !== false);
}
