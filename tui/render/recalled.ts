// Renders the older talk that was brought up for a message.
import { plural, type Recalled } from "../../core/index.ts";
import { describeRecalled, labelOf } from "../../plugins/lib/recall.ts";
import { fit, indent, type Row, span, wrap } from "../text/rows.ts";
import type { Look } from "./look.ts";

const FOLDED_PIECES = 3;

export function renderRecalled(pieces: Recalled[], width: number, { theme, expanded }: Look, expandKey: string): Row[] {
  const shown = expanded ? pieces : pieces.slice(0, FOLDED_PIECES);
  const more = shown.length < pieces.length ? `, ${expandKey} shows all` : "";
  const heading = `recalled ${plural(pieces.length, "older message")}; /zoom ${labelOf(pieces[0]!)} opens one${more}`;
  const rows = [heading, ...shown.map((piece) => describeRecalled(piece))].flatMap((text) => {
    const row = [span(text, theme.muted)];
    return expanded ? wrap(row, width - 2) : [fit(row, width - 2)];
  });
  return indent(rows, span("┆ ", theme.muted));
}
