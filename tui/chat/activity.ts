// Draws the rows between the transcript and the composer, and the greeting of an empty chat.
import type { Status } from "../../core/index.ts";
import { since } from "../clock.ts";
import { duration, excerpt } from "../../plugins/lib/format.ts";
import { plural } from "../../core/index.ts";
import type { Ui } from "../panes/pane.ts";
import { shownLines } from "../render/messages.ts";
import { fit, indent, type Row, span, wrap } from "../text/rows.ts";
import { BOLD } from "../text/style.ts";
import type { Theme } from "../theme.ts";
import type { Feed } from "./feed.ts";

export const SPINNER_MS = 120;
const SPINNER = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏";
const SHOWN_QUEUED = 3;
const SHOWN_OUTPUT = 3;

function describeActivity({ activity, unsummarized }: Status): string | undefined {
  switch (activity.doing) {
    case "waiting-for-model":
      return "Waiting for the model";
    case "thinking":
      return "Thinking";
    case "writing":
      return "Writing";
    case "tool":
      return `Running ${activity.name}`;
    case "reviewing":
      return `Asking the reviewer, ${activity.by}`;
    case "waiting-for-summaries":
      return `Waiting for summaries, ${plural(unsummarized, "message")} behind`;
    case "retrying":
      return `Attempt ${activity.attempt} in ${duration(999 - since(activity.at))}`;
    default:
      return undefined;
  }
}

function workRow(doing: string, remark: string, width: number, theme: Theme): Row {
  const spinner = SPINNER[Math.floor(performance.now() / SPINNER_MS) % SPINNER.length]!;
  return fit([span(`${spinner} `, theme.user), span(doing, theme.muted), span(`  ${remark}`, theme.comment)], width);
}

function queuedRows(lines: string[], width: number, theme: Theme): Row[] {
  const rows = lines
    .slice(-SHOWN_QUEUED)
    .map((text) => fit([span("┊ queued  ", theme.user), span(excerpt(text, width))], width));
  const more = lines.length - rows.length;
  return more > 0 ? [[span(`┊ ${more} more queued`, theme.muted)], ...rows] : rows;
}

export function activityRows(
  { status, thought, progress, importing }: Feed,
  width: number,
  { look: { theme } }: Ui,
): Row[] {
  const { activity, queue } = status;
  const doing = describeActivity(status);
  const lastThought =
    activity.doing === "thinking"
      ? (thought
          .trim()
          .split(/\n+|(?<=[.?!]) /)
          .at(-1) ?? "")
      : "";
  const cause =
    activity.doing === "retrying"
      ? indent(wrap([span(activity.error, theme.bad)], width - 2).slice(0, 2), span("  "))
      : [];
  const printed = activity.doing === "tool" && progress ? shownLines(progress).slice(-SHOWN_OUTPUT) : [];
  const output = printed.map((text) => fit([span(`  ${text}`, theme.muted)], width));
  const queued = queuedRows(
    queue.map(({ text }) => text),
    width,
    theme,
  );
  const imports = importing ? [workRow(importing, "/import no stops it", width, theme)] : [];
  return [doing ? workRow(doing, lastThought, width, theme) : [], ...cause, ...output, ...queued, ...imports];
}

export interface Forking {
  since: number;
  /** The lines that were entered while the chat was being copied. */
  waiting: string[];
  stop(): void;
  /** Resolves when the fork ends, even if it fails. */
  ended: Promise<void>;
}

export function forkingRows(forking: Forking | undefined, width: number, { look: { theme } }: Ui): Row[] {
  if (!forking) return [];
  const row = workRow("Forking the chat", duration(performance.now() - forking.since), width, theme);
  return [row, ...queuedRows(forking.waiting, width, theme)];
}

export function greetingRows(
  { standIn, noModel, settings, cwd }: Status,
  width: number,
  { look: { theme }, keymap }: Ui,
): Row[] {
  const tip = (key: string, text: string): Row[] =>
    indent(wrap([span(text, theme.muted)], width - 10), span(key.padEnd(10)), span(" ".repeat(10)));
  const demo = [
    span("No model is connected", theme.accent),
    span(", so an offline demo answers. It is no language model: it knows a few commands, such as "),
    span("list", theme.code),
    span(", "),
    span("read README.md", theme.code),
    span(" or "),
    span("run git status", theme.code),
    span(". For a real one, type "),
    span("/login", theme.code),
    span(", or set a key such as ANTHROPIC_API_KEY."),
  ];
  const ready = [
    noModel ? span(noModel, theme.accent) : span(`Say what you want done, and ${settings.model} works on it here.`),
  ];
  return [
    [],
    fit([span("Annal  ", BOLD), span(cwd.split("/").slice(-2).join("/"), theme.muted)], width),
    ...wrap(
      [
        span(
          standIn
            ? "A demo. No model is ever shown what you say to it."
            : "One chat for this project, which never forgets.",
          theme.muted,
        ),
      ],
      width,
    ),
    [],
    ...wrap(standIn ? demo : ready, width),
    [],
    ...tip("/  @  !", "commands, files, the shell"),
    ...tip(keymap.label("memory"), "walk through the memory"),
    ...tip(keymap.label("palette"), "everything else, with its key"),
  ];
}
