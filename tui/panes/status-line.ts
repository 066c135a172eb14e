import { basename } from "node:path";
import type { Mode, Status } from "../../core/index.ts";
import { duration, excerpt } from "../../plugins/lib/format.ts";
import { summarizeSync } from "../../plugins/lib/sync-reports.ts";
import { costOf, sumOf, tokens } from "../../plugins/lib/usage.ts";
import { since } from "../clock.ts";
import { branchOf, withTilde } from "../place.ts";
import { fit, type Row, separate, span, spread, widthOfRow } from "../text/rows.ts";
import { BOLD, combine, type Style } from "../text/style.ts";
import type { Theme } from "../theme.ts";

/** What a narrower terminal gives up, in this order. */
const CUTS = ["nothing", "path", "provider", "time", "long names", "context", "folder", "title", "branch"] as const;
type Has = (detail: (typeof CUTS)[number]) => boolean;

const MODE_COLOURS: Record<Mode, keyof Theme> = {
  chat: "muted",
  plan: "user",
  approve: "number",
  review: "good",
  auto: "bad",
};

/** What the screen's other chats are doing. */
export interface Elsewhere {
  /** The title of one that needs the user, and the key that goes there. */
  waiting?: { title: string; key: string };
  working?: number;
}

const fact = (text: string | false | undefined, style: Style): Row[] => (text ? [[span(text, style)]] : []);

function whoDecides({ activity, questions }: Status): string | undefined {
  if (activity.doing === "reviewing") return "the reviewer decides";
  return questions[0]?.kind === "approval" ? "you decide" : undefined;
}

function placeOf({ cwd }: Status, has: Has, theme: Theme): Row[] {
  const most = has("path") ? 48 : has("long names") ? 28 : 14;
  const branch = has("branch") && branchOf(cwd);
  const folder = has("folder") && (has("path") && withTilde(cwd).length <= most ? withTilde(cwd) : basename(cwd));
  const parts = [...fact(folder, theme.muted), ...fact(branch, theme.name)].map((row) => fit(row, most));
  return parts.length > 0 ? [separate(parts, span(":", theme.faint))] : [];
}

function aboutSession(status: Status, has: Has, theme: Theme): Row[] {
  const { settings, standIn, noModel, sandbox } = status;
  const sync = status.sync && summarizeSync(status.sync);
  const model = has("provider")
    ? [settings.model, settings.reasoning].filter(Boolean).join(" ")
    : settings.model.slice(settings.model.indexOf("/") + 1);
  return [
    ...placeOf(status, has, theme),
    ...(status.title && has("title") ? [fit([span(status.title)], has("long names") ? 32 : 10)] : []),
    ...fact(status.visibility === "public" && "public", theme.bad),
    ...fact(status.readOnly && "read-only", theme.accent),
    ...fact(sync?.text, sync?.bad ? theme.bad : theme.muted),
    [standIn || noModel ? span(standIn ? "offline demo" : "no model", theme.accent) : span(model, theme.muted)],
    [span(settings.mode, combine(theme[MODE_COLOURS[settings.mode]], BOLD))],
    ...fact(
      sandbox && (sandbox === "on" ? "sandbox" : "no sandbox"),
      sandbox === "unavailable" ? theme.accent : theme.muted,
    ),
  ];
}

/** Counts of tokens and the cache's figures are left to /usage. */
function aboutWork(status: Status, working: number, has: Has, theme: Theme): Row[] {
  const { turn, lastTurn, contextTokens, contextWindow, settings } = status;
  const started = (turn ?? lastTurn)?.started;
  const elapsedMs = started && (turn ? since(started) : Date.parse(lastTurn!.ended) - Date.parse(started));
  const paid = sumOf(Object.values(status.usage));
  const context =
    contextTokens > 0 && contextWindow !== undefined && `${tokens(contextTokens)}/${tokens(contextWindow)}`;
  const facts = [
    has("time") && typeof elapsedMs === "number" && duration(elapsedMs),
    has("context") && context && `${has("path") ? "context " : ""}${context}`,
    paid.cost > 0 ? costOf(paid) : paid.unpriced > 0 && "cost unknown",
    has("context") && settings.maxCost !== undefined && `cap $${settings.maxCost}`,
  ];
  return [
    ...fact(has("context") && working > 0 && `${working} more working`, theme.user),
    ...facts.flatMap((each) => fact(each, theme.muted)),
  ];
}

function alertsOf(status: Status, waiting: Elsewhere["waiting"], has: Has, theme: Theme): Row[] {
  const title = waiting && excerpt(waiting.title, has("long names") ? 28 : 12);
  const call = waiting && `${title} needs you${waiting.key && ` (${waiting.key})`}`;
  return fact([whoDecides(status), call].filter(Boolean).join(" · "), theme.accent);
}

export function statusRow(status: Status, { waiting, working = 0 }: Elsewhere, width: number, theme: Theme): Row {
  let alerts: Row[] = [];
  const dot = span(" · ", theme.faint);
  let left: Row = [];
  for (const cuts of CUTS.keys()) {
    const has: Has = (detail) => CUTS.indexOf(detail) > cuts;
    alerts = alertsOf(status, waiting, has, theme);
    left = separate(aboutSession(status, has, theme), dot);
    const right = separate([...aboutWork(status, working, has, theme), ...alerts], dot);
    if (widthOfRow(left) + widthOfRow(right) + 1 < width) return spread(left, right, width);
  }
  // The mode and the sandbox matter most and come last in the row, so the row is cut from its start.
  const room = width - (alerts[0] ? widthOfRow(alerts[0]) + 1 : 0);
  return spread(widthOfRow(left) <= room ? left : left.slice(status.sandbox ? -3 : -1), alerts[0] ?? [], width);
}
