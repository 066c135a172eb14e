// Tells the model which files it has lately read or changed, and which of those have changed on disk since.
import { relative } from "node:path";
import { type Briefing, type BriefingContext, isInside, oneLine, statOf } from "annal/plugin";
import { MAX_FILE_BYTES, readContent } from "./content.ts";
import { lastSeen, type LatelySeen, latelySeen } from "./seen.ts";

/** Some file systems keep times only to two seconds. */
const CLOCK_SLACK_MS = 2000;

export async function fileNotes(context: BriefingContext): Promise<Briefing> {
  const { cwd, fresh, mode } = context;
  const files = mode === "chat" ? [] : [...(await latelySeen(context))];
  const nameOf = (path: string): string => oneLine(isInside(cwd, path) ? relative(cwd, path) : path);
  const changes = await Promise.all(files.map((file) => changeOf(file, context)));
  const changed = files.flatMap(({ path }, at) => (changes[at] ? [`${nameOf(path)} (${changes[at]})`] : []));
  const unchanged = fresh ? files.filter((_, at) => !changes[at]).map(({ path }) => nameOf(path)) : [];
  const list = (lead: string, names: string[]): string => (names.length > 0 ? `${lead}: ${names.join(", ")}` : "");
  return {
    status: [
      list("Files that you lately read or changed, newest first", unchanged),
      list("Changed on disk since you saw them, so out of date until you read them again", changed),
    ],
  };
}

/** It gives the time of the change, so that a warm context is told of a second change too. */
async function changeOf({ path, time }: LatelySeen, context: BriefingContext): Promise<string | undefined> {
  const stats = statOf(path);
  if (!stats?.isFile()) return "gone";
  if (stats.ctimeMs < time - CLOCK_SLACK_MS) return undefined;
  const content = stats.size <= MAX_FILE_BYTES ? await readContent(path, stats).catch(() => undefined) : undefined;
  const isSame = content ? content.digest === (await lastSeen(context, path)) : stats.ctimeMs <= time;
  return isSame ? undefined : `at ${stats.ctime.toTimeString().slice(0, 8)}`;
}
