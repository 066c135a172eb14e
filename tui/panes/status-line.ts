import type { Status } from "../../core/index.ts";
import { summarizeSync } from "../commands/sync.ts";
import { duration, titleOf } from "../format.ts";
import { fit, type Row, separate, span, spread, widthOfRow } from "../text/rows.ts";
import { PLAIN } from "../text/style.ts";
import type { Theme } from "../theme.ts";
import { costOf, percent, sumOf, tokens } from "../usage.ts";

/** `full` adds the counts of tokens, and keeps the compactor's cost apart. */
function usageFacts({ usage, contextTokens, contextWindow }: Status, full: boolean): (string | false)[] {
  const agent = sumOf([usage.agent]);
  const apart = full && usage.compactor.requests > 0;
  const paid = sumOf(Object.values(usage).filter((total) => !apart || total !== usage.compactor));
  const cost = paid.cost > 0 ? costOf(paid) : paid.unpriced > 0 && "cost unknown";
  const isCounted = agent.input + agent.output + agent.cacheRead + agent.cacheWrite > 0;
  const counts = full && isCounted;
  return [
    contextTokens > 0 &&
      contextWindow !== undefined &&
      `${full ? "context " : ""}${tokens(contextTokens)}/${tokens(contextWindow)}`,
    counts && `${tokens(agent.input)} in, ${tokens(agent.output)} out`,
    counts && `cache ${tokens(agent.cacheRead)} read, ${tokens(agent.cacheWrite)} written`,
    isCounted && `${percent(agent.cacheShare)} cached`,
    cost,
    apart && `summaries ${costOf(usage.compactor)}`,
  ];
}

function whoDecides({ activity, questions }: Status): string | undefined {
  if (activity.doing === "reviewing") return "the reviewer decides";
  return questions[0]?.kind === "approval" ? "you decide" : undefined;
}

/** `elsewhere` is what needs the user in another pane. On a narrow terminal the title and the provider's name give way first. */
export function statusRow(status: Status, elsewhere: string | undefined, width: number, theme: Theme): Row {
  const { settings, standIn, noModel, turn, lastTurn, visibility } = status;
  const alert = [whoDecides(status), elsewhere].filter(Boolean).join(" · ");
  const alerts = alert ? [[span(alert, theme.accent)]] : [];
  const started = (turn ?? lastTurn)?.started;
  const elapsedMs =
    started === undefined ? undefined : (turn ? Date.now() : Date.parse(lastTurn!.ended)) - Date.parse(started);
  const dot = span(" · ", theme.faint);
  const right = (full: boolean): Row => {
    const facts = [elapsedMs !== undefined && duration(elapsedMs), ...usageFacts(status, full)];
    return separate([...facts.flatMap((fact) => (fact ? [[span(fact, theme.muted)]] : [])), ...alerts], dot);
  };

  const sync = status.sync && summarizeSync(status.sync);
  const left = (titleWidth: number, model: string): Row =>
    separate(
      [
        fit([span(titleOf(status))], titleWidth),
        ...(visibility === "public" ? [[span("public", theme.bad)]] : []),
        ...(status.readOnly ? [[span("read-only", theme.accent)]] : []),
        ...(sync ? [[span(sync.text, sync.bad ? theme.bad : theme.muted)]] : []),
        [standIn || noModel ? span(standIn ? "offline demo" : "no model", theme.accent) : span(model, theme.muted)],
        [span(settings.mode, settings.mode === "auto" ? theme.bad : PLAIN)],
      ],
      dot,
    );
  const roomy = left(32, [settings.model, settings.reasoning].filter(Boolean).join(" "));
  const fitting = [right(true), right(false), ...alerts].find((row) => widthOfRow(roomy) + widthOfRow(row) < width);
  if (fitting) return spread(roomy, fitting, width);
  const tight = left(10, settings.model.slice(settings.model.indexOf("/") + 1));
  if (alerts[0]) return spread(tight, alerts[0], width);
  if (widthOfRow(tight) + widthOfRow(right(false)) < width) return spread(tight, right(false), width);
  // What runs unasked matters most, and it stands last.
  return widthOfRow(tight) <= width ? tight : fit(tight.slice(-1), width);
}
