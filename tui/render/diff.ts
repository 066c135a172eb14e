import { type Row, span, wrap, wrapIndented } from "../text/rows.ts";
import { PLAIN, type Style } from "../text/style.ts";
import type { Theme } from "../theme.ts";
import { markWrapped } from "./code.ts";

function styleOfLine(line: string, theme: Theme): Style {
  if (line.startsWith("+")) return theme.added;
  return line.startsWith("-") ? theme.removed : PLAIN;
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
  return lines.flatMap((line, at) => {
    if (at < start || !/^[-+ ]/.test(line)) return wrap([span(line, theme.muted)], width, "anywhere");
    const style = styleOfLine(line, theme);
    return markWrapped(wrapIndented([span(line.slice(1), style)], width - 1), span(line[0]!, style), theme);
  });
}

export function countChanges(diff: string): { added: number; removed: number } {
  const hunks = hunksOf(diff);
  return { added: hunks.match(/^\+/gm)?.length ?? 0, removed: hunks.match(/^-/gm)?.length ?? 0 };
}
