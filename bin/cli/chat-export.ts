import { existsSync, mkdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { AnnalError, plural, resolvePath, shortId, type SlashContext } from "../../core/index.ts";
import { parseArguments } from "../../plugins/lib/arguments.ts";
import { checkRange, chooseFormat, chunksOf, endingsOf, saveTo } from "../services/exporting.ts";
import type { Invocation } from "./invocation.ts";
import { tell } from "./output.ts";

const USAGE = "/export [FORMAT] [FILE] [--from ID] [--to ID] [--commits NAME] [--force] [--yes]";
const FLAGS = { from: "string", to: "string", commits: "string", force: "boolean", yes: "boolean" } as const;
const QUIET_MS = 1500;

const running = new Set<Promise<unknown>>();

/** Waits for running exports, so that they remove their unfinished files. Closing a session makes its exports fail. */
export async function exportsEnded(): Promise<void> {
  const outcomes = await Promise.allSettled(running);
  if (outcomes.some(({ status }) => status === "rejected")) {
    tell("The export was not finished, so no file was written; `annal export` does it outside the chat.");
  }
}

function unusedPath(folder: string, session: string, ending: string): string {
  const stem = `annal-${shortId(session)}-${new Date().toISOString().slice(0, 10)}`;
  for (let count = 1; ; count++) {
    const path = join(folder, `${stem}${count === 1 ? "" : `-${count}`}${ending}`);
    if (!existsSync(path)) return path;
  }
}

/** Unless the user names a path, the export goes to Annal's home and not to their project. */
function destinationOf(
  { home }: Invocation,
  cwd: string,
  file: string | undefined,
): { path: string; isFolder: boolean } {
  if (file === undefined) {
    const path = join(home.path, "exports");
    mkdirSync(path, { recursive: true, mode: 0o700 });
    return { path, isFolder: true };
  }
  const path = resolvePath(cwd, file);
  return { path, isFolder: file.endsWith("/") || statSync(path, { throwIfNoEntry: false })?.isDirectory() === true };
}

function messageId(flag: string, value: unknown): number | undefined {
  if (value === undefined) return undefined;
  if (typeof value === "string" && /^\d{1,15}$/.test(value)) return Number(value);
  throw new AnnalError("usage", `--${flag} takes the id of a message, as in --${flag} 12.`);
}

export async function exportFromChat(
  args: string,
  { client, cwd, note }: SlashContext,
  invocation: Invocation,
): Promise<string> {
  const { words, flags } = parseArguments("/export", args, FLAGS, USAGE);
  const { commits } = flags;
  if (typeof commits === "boolean") throw new AnnalError("usage", "--commits takes a commit, a branch or A..B.");
  const range = { from: messageId("from", flags.from), to: messageId("to", flags.to), commits };
  // A bare word is a format, so that a mistyped one never becomes a file in the project.
  const named = /^[^./~]+$/.test(words[0] ?? "") ? words.shift() : undefined;
  if (words.length > 1) throw new AnnalError("usage", `A file's name with spaces needs quotes; write it as ${USAGE}.`);
  const destination = destinationOf(invocation, cwd, words[0] || undefined);
  const file = destination.isFolder ? undefined : destination.path;
  const format = chooseFormat(await invocation.setup(), { format: named, file, commits }, "html");
  const options = await checkRange(client, range);
  const { checkExport } = await import("./borrowed-text.ts");
  if (!format.item.takesCommits)
    await checkExport(invocation, client, { isGiven: flags.yes === true }, format.item.name, options);
  const path = file ?? unusedPath(destination.path, client.session, endingsOf(format.item)[0]!);

  const saving = saveTo(path, chunksOf(format, client, options), { replace: flags.force === true });
  const notice = setTimeout(() => note(`Exporting to ${path}…`), QUIET_MS);
  running.add(saving);
  try {
    await saving;
  } finally {
    running.delete(saving);
    clearTimeout(notice);
  }
  if (format.item.takesCommits) return `Exported what led to ${commits ?? "this branch"} to ${path}`;
  const extent = options.whole ? plural(options.to + 1, "message") : `messages ${options.from} to ${options.to}`;
  return `Exported ${extent} as ${format.item.name} to ${path}`;
}
