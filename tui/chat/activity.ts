// Draws the rows between the transcript and the composer, and the greeting of an empty chat.
import { plural, type Status } from "../../core/index.ts";
import { since } from "../clock.ts";
import { duration, excerpt } from "../../plugins/lib/format.ts";
import type { Ui } from "../panes/pane.ts";
import { shownLines } from "../render/messages.ts";
import { fit, indent, type Row, span, wrap } from "../text/rows.ts";
import { BOLD, PLAIN } from "../text/style.ts";
import type { Theme } from "../theme.ts";
import type { Feed } from "./feed.ts";

export const SPINNER_MS = 120;
const SPINNER = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏";
const SHOWN_QUEUED = 3;
const SHOWN_OUTPUT = 3;
const DEMO =
  ", so an offline demo answers. It is no language model: it knows a few commands, such as `list`, `read README.md` or `run git status`. For a real one, type `/login`, or set a key such as ANTHROPIC_API_KEY.";

const DOING: Record<string, string> = {
  "waiting-for-model": "Waiting for the model",
  thinking: "Thinking",
  writing: "Writing",
};

function describeActivity({ activity, unsummarized }: Status): string | undefined {
  const { doing } = activity;
  if (doing === "tool") return `Running ${activity.name}`;
  if (doing === "reviewing") return `Asking the reviewer, ${activity.by}`;
  if (doing === "waiting-for-summaries") return `Waiting for summaries, ${plural(unsummarized, "message")} behind`;
  if (doing === "retrying") return `Attempt ${activity.attempt} in ${duration(999 - since(activity.at))}`;
  return DOING[doing];
}

export const spinner = (): string => SPINNER[Math.floor(performance.now() / SPINNER_MS) % SPINNER.length]!;

function workRow(doing: string, remark: string, width: number, theme: Theme): Row {
  return fit([span(`${spinner()} `, theme.user), span(doing, theme.muted), span(`  ${remark}`, theme.comment)], width);
}

function queuedRows(lines: string[], width: number, theme: Theme): Row[] {
  const rows = lines
    .slice(-SHOWN_QUEUED)
    .map((text) => fit([span("┊ queued  ", theme.user), span(excerpt(text, width))], width));
  const more = lines.length - rows.length;
  return more > 0 ? [[span(`┊ ${more} more queued`, theme.muted)], ...rows] : rows;
}

export function activityRows(feed: Feed, forking: Forking | undefined, width: number, theme: Theme): Row[] {
  const { status, thought, progress, importing } = feed;
  const { activity } = status;
  const doing = describeActivity(status);
  const sentences = activity.doing === "thinking" ? thought.trim().split(/\n+|(?<=[.?!]) /) : [];
  const cause = activity.doing === "retrying" ? wrap([span(activity.error, theme.bad)], width - 2).slice(0, 2) : [];
  const printed = activity.doing === "tool" && progress ? shownLines(progress).slice(-SHOWN_OUTPUT) : [];
  const queued = status.queue.map(({ text }) => text);
  return [
    doing ? workRow(doing, sentences.at(-1) ?? "", width, theme) : [],
    ...indent(cause, span("  ")),
    ...printed.map((text) => fit([span(`  ${text}`, theme.muted)], width)),
    ...(feed.plan && status.questions.length === 0
      ? [fit([span("◇ ", theme.user), span(feed.plan, theme.muted)], width)]
      : []),
    ...queuedRows(queued, width, theme),
    ...(importing ? [workRow(importing, "/import no stops it", width, theme)] : []),
    ...(forking ? [workRow("Forking the chat", duration(performance.now() - forking.since), width, theme)] : []),
    ...queuedRows(forking?.waiting ?? [], width, theme),
  ];
}

export interface Forking {
  since: number;
  /** The lines that were entered while the chat was being copied. */
  waiting: string[];
  stop(): void;
  /** Resolves when the fork ends, even if it fails. */
  ended: Promise<void>;
}

export function greetingRows(
  { standIn, noModel, settings, cwd, side }: Status,
  width: number,
  { look: { theme }, keymap }: Ui,
): Row[] {
  const tip = (key: string, text: string): Row[] =>
    indent(wrap([span(text, theme.muted)], width - 10), span(key.padEnd(10)), span(" ".repeat(10)));
  const demo = [
    span("No model is connected", theme.accent),
    ...DEMO.split("`").map((text, at) => span(text, at % 2 ? theme.code : PLAIN)),
  ];
  const ready = noModel
    ? span(noModel, theme.accent)
    : span(`Say what you want done, and ${settings.model} works on it here.`);
  const about = standIn
    ? "A demo. No model is ever shown what you say to it."
    : side
      ? "A side session. It knows the main chat, and reports to it."
      : "One chat for this project, which never forgets.";
  return [
    [],
    fit([span("Annal  ", BOLD), span(cwd.split("/").slice(-2).join("/"), theme.muted)], width),
    ...wrap([span(about, theme.muted)], width),
    [],
    ...wrap(standIn ? demo : [ready], width),
    [],
    ...tip("/  @  !", "commands, files, the shell"),
    ...tip(keymap.label("memory"), "walk through the memory"),
    ...tip(keymap.label("palette"), "everything else, with its key"),
  ];
}
