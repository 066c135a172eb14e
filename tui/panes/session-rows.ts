// Draws one session in the sessions pane.
import type { Overview, SessionInfo } from "../../core/index.ts";
import { age } from "../../plugins/lib/format.ts";
import { costOf } from "../../plugins/lib/usage.ts";
import { spinner } from "../chat/activity.ts";
import { fit, type Row, separate, span, spread } from "../text/rows.ts";
import { BOLD, PLAIN } from "../text/style.ts";
import type { Theme } from "../theme.ts";

/** In a narrower pane, the figures take a row of their own. */
const TWO_ROW_COLUMNS = 50;

export const rowsPerSession = (width: number): number => (width < TWO_ROW_COLUMNS ? 3 : 2);

export interface ListedSession extends SessionInfo {
  name: string;
  isOpen: boolean;
  /** The name of its project, if that is not this one. */
  otherProject?: string;
}

function stateOf({ state }: Overview, theme: Theme): Row | undefined {
  if (state === "waiting") return [span("! needs you", theme.accent)];
  if (state === "working") return [span(`${spinner()} working`, theme.user)];
  if (state === "answered") return [span("✓ done", theme.good)];
  if (state === "failed") return [span("✗ failed", theme.bad)];
  return state && [span(state === "cancelled" ? "○ stopped" : "○ suspended", theme.muted)];
}

export function sessionRows(session: ListedSession, width: number, theme: Theme): Row[] {
  const { name, isOpen, updated, overview = {}, parent, otherProject, problem, messages = 0 } = session;
  const { added = 0, removed = 0, spent, branch } = overview;
  const muted = (text: string | undefined): Row[] => (text ? [[span(text, theme.muted)]] : []);
  const line = (parts: Row[]): Row => separate(parts, span(" · ", theme.faint));
  const about = line([
    stateOf(overview, theme) ?? [span(messages === 0 ? "new" : "idle", theme.muted)],
    ...(branch ? [[span(branch, theme.name)]] : []),
    ...muted(otherProject),
    ...muted(parent?.relation),
  ]);
  const figures = line([
    ...(added + removed > 0 ? [[span(`+${added} `, theme.added), span(`-${removed}`, theme.removed)]] : []),
    ...muted(spent && spent.cost + spent.unpriced > 0 ? costOf(spent).replace("unknown", "cost unknown") : undefined),
  ]);
  const facts = [span("  "), ...(problem ? [span(problem, theme.bad)] : about)];
  const heading = [span(isOpen ? "● " : "  ", theme.user), span(name, isOpen ? BOLD : PLAIN)];
  return [
    spread(heading, muted(updated && age(updated)).flat(), width),
    ...(rowsPerSession(width) === 2
      ? [spread(facts, figures, width)]
      : [fit(facts, width), fit([span("  "), ...figures], width)]),
  ];
}
