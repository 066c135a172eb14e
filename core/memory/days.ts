// Marks where the day changes among lines. Imported history has its days in its own mark.
interface Dated {
  date?: string;
  imported?: true;
}

const dateOf = ({ date, imported }: Dated): string | undefined => (imported ? undefined : date);

/** This machine's minutes ahead of UTC when the last of the lines began. A context records it. */
export function utcOffsetOf(lines: readonly Dated[]): number {
  return 0 - new Date(lines.findLast(dateOf)?.date ?? Date.now()).getTimezoneOffset();
}

/** What goes before each line: a row with its day if it begins on another than the line before it, or else nothing. */
export function dayRows(lines: readonly Dated[], utcOffset = utcOffsetOf(lines)): string[] {
  const local = lines.map((line) => Date.parse(dateOf(line) ?? "") + utcOffset * 60_000);
  const days = local.map((time) => Math.floor(time / 86_400_000));
  return days.map((day, at) =>
    Number.isNaN(day) || day === days[at - 1] ? "" : `[${new Date(local[at]!).toISOString().slice(0, 10)}]\n`,
  );
}
