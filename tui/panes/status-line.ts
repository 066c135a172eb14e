import type { Status } from "../../core/index.ts";
import { since } from "../clock.ts";
import { summarizeSync } from "../../plugins/lib/sync-reports.ts";
import { duration, titleOf } from "../../plugins/lib/format.ts";
import { fit, type Row, separate, span, spread, widthOfRow } from "../text/rows.ts";
import { PLAIN } from "../text/style.ts";
import type { Theme } from "../theme.ts";
import { costOf, percent, sumOf, tokens } from "../../plugins/lib/usage.ts";

/** Each level of detail leaves out more than the one before. `full` has token counts, and the compactor's cost apart. */
const DETAILS = ["full", "brief", "no cache", "no time", "cost"] as const;
type Detail = (typeof DETAILS)[number];

const reaches = (detail: Detail, least: Detail): boolean => DETAILS.indexOf(detail) <= DETAILS.indexOf(least);

function usageFacts({ usage, contextTokens, contextWindow }: Status, detail: Detail): (string | false)[] {
  const full = detail === "full";
  const agent = sumOf([usage.agent]);
  const apart = full && usage.compactor.requests > 0;
  const paid = sumOf(Object.values(usage).filter((total) => !apart || total !== usage.compactor));
  const cost = paid.cost > 0 ? costOf(paid) : paid.unpriced > 0 && "cost unknown";
  const isCounted = agent.input + agent.output + agent.cacheRead + agent.cacheWrite > 0;
  const counts = full && isCounted;
  return [
    reaches(detail, "no time") &&
      contextTokens > 0 &&
      contextWindow !== undefined &&
      `${full ? "context " : ""}${tokens(contextTokens)}/${tokens(contextWindow)}`,
    counts && `${tokens(agent.input)} in, ${tokens(agent.output)} out`,
    counts && `cache ${tokens(agent.cacheRead)} read, ${tokens(agent.cacheWrite)} written`,
    reaches(detail, "brief") && isCounted && `${percent(agent.cacheShare)} cached`,
    cost,
    apart && `summaries ${costOf(usage.compactor)}`,
  ];
}

function whoDecides({ activity, questions }: Status): string | undefined {
  if (activity.doing === "reviewing") return "the reviewer decides";
  return questions[0]?.kind === "approval" ? "you decide" : undefined;
}

/**
 * `elsewhere` is an alert from another pane. A narrow terminal drops the title and the provider's name first, and the
 * cost last.
 */
export function statusRow(status: Status, elsewhere: string | undefined, width: number, theme: Theme): Row {
  const { settings, standIn, noModel, turn, lastTurn, visibility } = status;
  const alert = [whoDecides(status), elsewhere].filter(Boolean).join(" · ");
  const alerts = alert ? [[span(alert, theme.accent)]] : [];
  const started = (turn ?? lastTurn)?.started;
  const elapsedMs =
    started === undefined
      ? undefined
      : Math.max(0, turn ? since(started) : Date.parse(lastTurn!.ended) - Date.parse(started));
  const dot = span(" · ", theme.faint);
  const right = (detail: Detail): Row => {
    const facts = [
      reaches(detail, "no cache") && elapsedMs !== undefined && duration(elapsedMs),
      ...usageFacts(status, detail),
    ];
    return separate([...facts.flatMap((fact) => (fact ? [[span(fact, theme.muted)]] : [])), ...alerts], dot);
  };

  const sync = status.sync && summarizeSync(status.sync);
  const sandbox = status.sandbox
    ? [
        [
          span(
            status.sandbox === "on" ? "sandbox" : "no sandbox",
            status.sandbox === "unavailable" ? theme.accent : theme.muted,
          ),
        ],
      ]
    : [];
  const left = (titleWidth: number, model: string): Row =>
    separate(
      [
        fit([span(titleOf(status))], titleWidth),
        ...(visibility === "public" ? [[span("public", theme.bad)]] : []),
        ...(status.readOnly ? [[span("read-only", theme.accent)]] : []),
        ...(sync ? [[span(sync.text, sync.bad ? theme.bad : theme.muted)]] : []),
        [standIn || noModel ? span(standIn ? "offline demo" : "no model", theme.accent) : span(model, theme.muted)],
        [span(settings.mode, settings.mode === "auto" ? theme.bad : PLAIN)],
        ...sandbox,
      ],
      dot,
    );
  const roomy = left(32, [settings.model, settings.reasoning].filter(Boolean).join(" "));
  const tight = left(10, settings.model.slice(settings.model.indexOf("/") + 1));
  for (const detail of DETAILS) {
    const facts = right(detail);
    const fitting = (detail === "full" ? [roomy] : [roomy, tight]).find(
      (row) => widthOfRow(row) + widthOfRow(facts) < width,
    );
    if (fitting) return spread(fitting, facts, width);
  }
  if (alerts[0]) return spread(tight, alerts[0], width);
  // The mode and the sandbox matter most and come last in the row, so the row is cut from its start.
  return widthOfRow(tight) <= width ? tight : fit(tight.slice(status.sandbox ? -3 : -1), width);
}
