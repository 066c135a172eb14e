// Runs the agent's tool. It names lines by number only, so it shows nothing of a file that `read` would not.
import { clipMiddle, isInside, shortId, type ToolContext } from "annal/plugin";
import { type Blamed, linesOf, WHY_TOOL } from "../../lib/blame.ts";
import { groupBy } from "../../lib/collections.ts";
import { localTime } from "../../lib/format.ts";
import { blameFile } from "./blame.ts";
import { checkLine, readText, realPathOf } from "./read-file.ts";

const MOST_REQUESTS = 8;
/** A request and its reply together take up to this, and less in a small window. */
const MOST_CHARACTERS = 6000;

export interface WhyInput {
  path: string;
  line: number;
  end?: number;
}

function rangesOf(lines: number[]): string {
  const starts = lines.filter((line, at) => lines[at - 1] !== line - 1);
  const ends = lines.filter((line, at) => lines[at + 1] !== line + 1);
  const ranges = starts.map((start, at) => (start === ends[at] ? start : `${start}-${ends[at]}`));
  return `Line${lines.length > 1 ? "s" : ""} ${clipMiddle(ranges.join(", "), 300).replaceAll("\n", " ")}`;
}

function describe(
  { session, message, date, prompt, reply }: Blamed["origins"][number],
  context: ToolContext,
  room: number,
): string {
  const where = session === context.session ? "" : `${WHY_TOOL.otherSession}${shortId(session)}`;
  const zoom = where && session === context.mainChat()?.session ? ', which zoom opens with chat "main"' : "";
  const replied = reply ? `\nThe reply was:\n${clipMiddle(reply, room / 2)}` : "";
  return `message ${message}${where}${zoom}, ${localTime(date).slice(0, 10)}. The user asked:\n${clipMiddle(prompt, room / 2)}${replied}`;
}

export async function runTool({ path: name, line, end = line }: WhyInput, context: ToolContext): Promise<string> {
  const path = realPathOf(context.cwd, name);
  if (
    !context.folders.some((folder) => isInside(folder, path)) ||
    isInside(context.home, path) ||
    path === context.credentialsFile
  )
    throw new Error(`${name} is no file of the project.`);
  const text = readText(path, name);
  const count = linesOf(text).length;
  checkLine(line, count, name);
  const last = Math.min(count, Math.max(line, end));
  const { origins, lines } = await blameFile(context, { path, text, explain: [line, last] }, true);

  const originOf = (number: number): Blamed["origins"][number] | undefined => origins[lines[number - 1] ?? -1];
  const numbers = Array.from({ length: last - line + 1 }, (_, at) => line + at);
  const groups = [
    ...groupBy(numbers, (number) => `${originOf(number)?.session} ${originOf(number)?.message}`).values(),
  ];
  const shown = groups.slice(0, MOST_REQUESTS);
  const room = Math.min(MOST_CHARACTERS, context.resultBytes / 2 / shown.length);
  const parts = shown.map((group) => {
    const origin = originOf(group[0]!);
    return `${rangesOf(group)}: ${origin ? describe(origin, context, room) : "no request is known. A person may have written it; try git blame."}`;
  });
  const more =
    groups.length > shown.length ? [`There are more requests; ask again from line ${groups[shown.length]![0]}.`] : [];
  return [...parts, ...more].join("\n\n");
}
