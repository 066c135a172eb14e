import type { Status } from "../../core/index.ts";
import { duration, titleOf } from "../reports.ts";
import { fit, type Row, separate, span, spread, widthOfRow } from "../text/rows.ts";
import { PLAIN } from "../text/style.ts";
import type { Theme } from "../theme.ts";

function tokens(count: number): string {
  if (count >= 1_000_000) return `${Number((count / 1_000_000).toFixed(2))}M`;
  return count >= 1000 ? `${Number((count / 1000).toFixed(count < 10_000 ? 1 : 0))}k` : String(count);
}

function usageFacts({ usage, contextTokens, contextWindow }: Status): {
  context?: string;
  cache?: string;
  cost?: string;
} {
  const { input, cacheRead, cacheWrite } = usage.agent;
  const read = input + cacheRead + cacheWrite;
  const totals = Object.values(usage);
  const cost = totals.reduce((sum, total) => sum + total.cost, 0);
  const unpriced = totals.some((total) => total.unpriced > 0);
  const dollars = `${unpriced ? "over " : "~"}$${cost.toFixed(cost < 0.1 ? 3 : 2)}`;
  return {
    context: contextTokens > 0 && contextWindow ? `${tokens(contextTokens)}/${tokens(contextWindow)}` : undefined,
    cache: read > 0 ? `${Math.floor((100 * cacheRead) / read)}% cached` : undefined,
    cost: cost > 0 ? dollars : unpriced ? "cost unknown" : undefined,
  };
}

/** `alert` is what needs the user elsewhere. On a narrow terminal the title and the provider's name give way first. */
export function statusRow(status: Status, alert: string | undefined, width: number, theme: Theme): Row {
  const { settings, standIn, turn, lastTurn, visibility } = status;
  const { context, cache, cost } = usageFacts(status);
  const started = (turn ?? lastTurn)?.started;
  const elapsedMs =
    started === undefined ? undefined : (turn ? Date.now() : Date.parse(lastTurn!.ended)) - Date.parse(started);
  const dot = span(" · ", theme.faint);
  const facts = [elapsedMs === undefined ? undefined : duration(elapsedMs), context, cache, cost];
  const right = alert
    ? [span(alert, theme.accent)]
    : separate(
        facts.flatMap((fact) => (fact ? [[span(fact, theme.muted)]] : [])),
        dot,
      );

  const left = (titleWidth: number, model: string): Row =>
    separate(
      [
        fit([span(titleOf(status))], titleWidth),
        ...(visibility === "public" ? [[span("public", theme.bad)]] : []),
        [standIn ? span("offline demo", theme.accent) : span(model, theme.muted)],
        [span(settings.mode, settings.mode === "auto" ? theme.bad : PLAIN)],
      ],
      dot,
    );
  const roomy = left(32, settings.model);
  const fits = widthOfRow(roomy) + widthOfRow(right) < width;
  return spread(fits ? roomy : left(10, settings.model.slice(settings.model.indexOf("/") + 1)), right, width);
}
