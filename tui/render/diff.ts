import { type Row, span, wrap } from "../text/rows.ts";
import { PLAIN, type Style } from "../text/style.ts";
import type { Theme } from "../theme.ts";

function styleOfLine(line: string, theme: Theme): Style {
  if (line.startsWith("+")) return theme.added;
  if (line.startsWith("-")) return theme.removed;
  return line.startsWith(" ") ? PLAIN : theme.muted;
}

/** What stands before the first hunk names the file. */
function hunksStart(lines: string[]): number {
  return Math.max(
    0,
    lines.findIndex((line) => line.startsWith("@@")),
  );
}

export function hunksOf(diff: string): string {
  const lines = diff.trimEnd().split("\n");
  return lines.slice(hunksStart(lines)).join("\n");
}

export function renderDiff(diff: string, width: number, theme: Theme): Row[] {
  const lines = diff.trimEnd().split(/\r?\n/);
  const start = hunksStart(lines);
  return lines.flatMap((line, at) =>
    wrap([span(line, at < start ? theme.muted : styleOfLine(line, theme))], width, "anywhere"),
  );
}

export function countChanges(diff: string): { added: number; removed: number } {
  const hunks = hunksOf(diff);
  return { added: hunks.match(/^\+/gm)?.length ?? 0, removed: hunks.match(/^-/gm)?.length ?? 0 };
}
