// What `annal export` and /export share: choosing the format, checking the range, and saving the file.
import { statSync } from "node:fs";
import { dirname, extname } from "node:path";
import { AnnalError, codeOf, messageOf, sharedController, writeAtomically } from "../../core/index.ts";
import type { Client, Exporter, ExportOptions, Registered, Setup } from "../../core/index.ts";
import { blamed } from "./blamed.ts";
import { untilAborted, whenStopped } from "./signals.ts";

export type Format = Registered<Exporter>;
export type Chunks = AsyncIterable<string | Uint8Array>;

export const endingsOf = ({ name, endings }: Exporter): string[] => (endings?.length ? endings : [`.${name}`]);

function formatForCommits(formats: Format[], name: string | undefined): Format {
  const fitting = formats.filter(({ item }) => item.takesCommits);
  const isNamed = ({ item }: Format): boolean => name === undefined || name === item.name;
  const found = fitting.findLast(isNamed);
  if (found) return found;
  const names = fitting.map(({ item }) => item.name).join(", ");
  throw new AnnalError(
    "usage",
    names ? `--commits goes only with the format ${names}.` : "No export format takes --commits.",
  );
}

/** Chooses by name, else by the file's ending, else `usual`. An ending also serves as a name, as in `md`. */
export function chooseFormat(
  { registry }: Setup,
  asked: { format?: string; file?: string; commits?: string },
  usual: string,
): Format {
  const formats = registry.all("exporter");
  if (asked.commits !== undefined) return formatForCommits(formats, asked.format);
  const byEnding = (ending: string): Format | undefined =>
    formats.findLast(({ item }) => endingsOf(item).includes(ending.toLowerCase()));
  const byName = (name: string): Format | undefined =>
    registry.find("exporter", name) ?? registry.find("exporter", name.toLowerCase()) ?? byEnding(`.${name}`);

  const ending = asked.format === undefined ? extname(asked.file ?? "") : "";
  const found = ending ? byEnding(ending) : byName(asked.format ?? usual);
  if (found) return found;
  const cause = ending ? `No export format has the ending ${ending}` : `There is no export format "${asked.format}"`;
  const names = new Set(formats.map(({ item }) => item.name));
  throw new AnnalError("usage", `${cause}; name one of ${[...names].join(", ")}.`);
}

export async function checkRange(client: Client, asked: Partial<ExportOptions>): Promise<ExportOptions> {
  const { messages } = await client.status();
  const missing = [asked.from, asked.to].find((id) => id !== undefined && id >= messages);
  if (missing !== undefined) {
    const held = messages === 0 ? "is empty" : `has messages 0 to ${messages - 1}`;
    throw new AnnalError("not-found", `There is no message ${missing}; this chat ${held}.`);
  }
  const { from = 0, to = messages - 1 } = asked;
  const whole = asked.from === undefined && asked.to === undefined;
  if (!whole && from > to) throw new AnnalError("usage", `--from ${from} lies after --to ${to}; swap them.`);
  return { from, to, whole, ...(asked.commits !== undefined && { commits: asked.commits }) };
}

export function chunksOf({ plugin, item }: Format, client: Client, options: ExportOptions): Chunks {
  return blamed(plugin, `exporter ${item.name}`, () => item.export(client, options));
}

let stop: AbortController | undefined;

/** The file appears whole or not at all. */
export async function saveTo(path: string, chunks: Chunks, { replace }: { replace: boolean }): Promise<void> {
  if (!statSync(dirname(path), { throwIfNoEntry: false })?.isDirectory()) {
    throw new AnnalError("not-found", `There is no folder ${dirname(path)} to write into.`);
  }
  const existing = statSync(path, { throwIfNoEntry: false });
  if (existing?.isFile() === false) throw new AnnalError("input", `${path} is not a regular file; name another.`);
  const taken = new AnnalError("input", `${path} exists already; name another file, or add --force to replace it.`);
  if (existing && !replace) throw taken;
  // A signal fails the export instead of ending the process, so that the unfinished file is removed.
  if (!stop) whenStopped().catch((error: unknown) => stop!.abort(error));
  stop ??= sharedController();
  try {
    // An export is not encrypted, whatever the session's visibility, so only its owner may read it.
    await writeAtomically(path, untilAborted(chunks, stop.signal), { mode: 0o600, exclusive: !replace });
  } catch (error) {
    if (codeOf(error) === "EEXIST") throw taken;
    if (!(error instanceof Error && "syscall" in error)) throw error;
    const [cause] = messageOf(error).split(",");
    throw new AnnalError("storage", `${path} cannot be written (${cause}); name another place.`);
  }
}
