// Carries out /export.
import { existsSync, mkdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { type Client, resolvePath } from "../../core/index.ts";
import type { Exported, ExportRequest } from "../../tui/workspace.ts";
import { checkRange, chooseFormat, chunksOf, endingsOf, saveTo } from "../services/exporting.ts";
import type { Invocation } from "./invocation.ts";
import { tell } from "./output.ts";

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
  const stem = `annal-${session.slice(0, 8)}-${new Date().toISOString().slice(0, 10)}`;
  for (let count = 1; ; count++) {
    const path = join(folder, `${stem}${count === 1 ? "" : `-${count}`}${ending}`);
    if (!existsSync(path)) return path;
  }
}

/** Unless the user names a path, the export goes to Annal's home and not to their project. */
function destinationOf({ home, cwd }: Invocation, file: string | undefined): { path: string; isFolder: boolean } {
  if (file === undefined) {
    const path = join(home.path, "exports");
    mkdirSync(path, { recursive: true, mode: 0o700 });
    return { path, isFolder: true };
  }
  const path = resolvePath(cwd, file);
  return { path, isFolder: file.endsWith("/") || statSync(path, { throwIfNoEntry: false })?.isDirectory() === true };
}

export async function exportFromChat(
  invocation: Invocation,
  client: Client,
  request: ExportRequest,
): Promise<Exported> {
  const destination = destinationOf(invocation, request.file);
  const file = destination.isFolder ? undefined : destination.path;
  const format = chooseFormat(await invocation.setup(), { format: request.format, file }, "html");
  const options = await checkRange(client, request);
  const path = file ?? unusedPath(destination.path, client.session, endingsOf(format.item)[0]!);

  const saving = saveTo(path, chunksOf(format, client, options), { replace: request.force });
  const notice = setTimeout(() => tell(`Exporting to ${path}…`), QUIET_MS);
  running.add(saving);
  try {
    await saving;
  } finally {
    running.delete(saving);
    clearTimeout(notice);
  }
  return { path, format: format.item.name, ...options };
}
