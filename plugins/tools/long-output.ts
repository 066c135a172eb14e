// Keeps a result that is too long for the chat, so that the agent can search and page it instead of running it again.
import { randomBytes } from "node:crypto";
import { mkdir, readdir, readFile, rm } from "node:fs/promises";
import { join } from "node:path";
import { promisify } from "node:util";
import { runInNewContext } from "node:vm";
import { deflate, inflate } from "node:zlib";
import {
  clipMiddle,
  codeOf,
  type Erasing,
  formatCount,
  maskSpans,
  messageOf,
  type Plugin,
  type PluginContext,
  quietly,
  statOf,
  writeAtomically,
} from "annal/plugin";
import { numbered, Page } from "../lib/page.ts";
import { undefinedIfMissing } from "../lib/system.ts";
import { objectSchema } from "../lib/tool-schema.ts";

const MAX_CHARACTERS = 8_100_000;
/** These two limits are for all sessions together. The oldest output goes first. */
const MAX_FOLDER_BYTES = 100_000_000;
const KEPT_MS = 7 * 24 * 3600 * 1000;
/** A longer line counts as several, so that all of it can be paged. */
const LINES = /[^\n]{1,500}\n?|\n/gu;
const SEARCH_MS = 2000;
const MOST_MATCHES = 2000;

interface Input {
  id: string;
  pattern?: string;
  offset?: number;
  limit?: number;
}

const folderOf = ({ home }: PluginContext): string => join(home, "outputs");

/** Deleting a session removes each file of the home whose name begins with its id. */
const fileOf = (context: PluginContext, id: string): string => join(folderOf(context), `${context.session}.${id}`);

async function removeOld(context: PluginContext): Promise<void> {
  const paths = ((await readdir(folderOf(context)).catch(undefinedIfMissing)) ?? []).map((name) =>
    join(folderOf(context), name),
  );
  const files = paths.flatMap((path) => {
    const stats = statOf(path);
    return stats ? [{ path, size: stats.size, mtimeMs: stats.mtimeMs }] : [];
  });
  let room = MAX_FOLDER_BYTES;
  for (const { path, size, mtimeMs } of files.sort((a, b) => b.mtimeMs - a.mtimeMs)) {
    if ((room -= size) < 0 || mtimeMs < Date.now() - KEPT_MS) await rm(path, { force: true });
  }
}

async function keep(text: string, context: PluginContext): Promise<string> {
  const id = randomBytes(3).toString("hex");
  const packed = await promisify(deflate)(clipMiddle(text, MAX_CHARACTERS), { level: 1 });
  await mkdir(folderOf(context), { recursive: true, mode: 0o700 });
  await writeAtomically(fileOf(context, id), context.sealerOf(context.session).seal(packed), { mode: 0o600 });
  await removeOld(context);
  return id;
}

/** A child can read what its parent names in its task. */
async function load(id: string, context: PluginContext): Promise<string> {
  const sealed = await readFile(fileOf(context, id)).catch(undefinedIfMissing);
  if (sealed) return (await promisify(inflate)(context.sealerOf(context.session).open(sealed))).toString();
  if (context.parent) return load(id, context.parent);
  throw new Error(`No output ${id} is kept here; run the call again.`);
}

/** An output is not tied to its message, so all of the session's go when one of its messages goes whole. */
async function removeErased({ erasing, ...context }: PluginContext & { erasing: Erasing }): Promise<void> {
  const names = (await readdir(folderOf(context)).catch(undefinedIfMissing)) ?? [];
  for (const [session, id] of names.map((name) => name.split("."))) {
    if (session !== context.session) continue;
    const isGone =
      (erasing.changed && erasing.messages.length > 0) || (await load(id!, context).then(erasing.holds, () => true));
    if (isGone) await rm(fileOf(context, id!), { force: true });
  }
}

/** The indexes of the lines, from `first` on, in which a match begins. */
function matchingLines(text: string, starts: number[], pattern: string, first: number): number[] {
  // An invalid expression, such as `foo(`, is meant as plain text.
  const regex = quietly(() => new RegExp(pattern, "gim")) ?? new RegExp(pattern.replace(/\W/g, "\\$&"), "gi");
  const found: number[] = [];
  function search(): void {
    for (let line = first; line < starts.length && found.length < MOST_MATCHES; line++) {
      regex.lastIndex = starts[line]!;
      const at = regex.exec(text)?.index;
      if (at === undefined) return;
      while (starts[line + 1]! <= at) line++;
      found.push(line);
    }
  }
  try {
    // Only a script's time limit can interrupt a regular expression.
    runInNewContext("search()", { search }, { timeout: SEARCH_MS });
  } catch (error) {
    if (codeOf(error) !== "ERR_SCRIPT_EXECUTION_TIMEOUT") throw error;
    throw new Error("The pattern takes too long; use a simpler one.", { cause: error });
  }
  return found;
}

const longOutput: Plugin = (annal) => {
  annal.on("open", removeOld);
  annal.on("erase", removeErased);
  annal.on("long-result", (context) =>
    keep(context.text, context).then(
      (id) => `[The middle is left out below. Search or page it with output, id ${id}.]`,
      (error: unknown) => `[The middle is left out below, and could not be kept: ${messageOf(error)}]`,
    ),
  );

  annal.tool<Input>({
    name: "output",
    description: "Search or page a long result whose middle was left out.",
    input: objectSchema(["id"], {
      id: { type: "string", pattern: "^[0-9a-f]{6}$" },
      pattern: { type: "string", maxLength: 1000, description: "Only lines that match this regex, in either case" },
      offset: { type: "integer", minimum: 1, description: "First line" },
      limit: { type: "integer", minimum: 1 },
    }),
    effect: "read",
    display: { kind: "search", output: "none", about: ({ id, pattern }) => ({ subject: pattern ?? id }) },
    async run({ id, pattern, offset = 1, limit = Infinity }, context) {
      const kept = await load(id, context);
      // A secret that has become known since is masked before a line is cut, or half of it would not be recognised.
      const text = maskSpans(kept, context.secrets.find(kept));
      const starts = Array.from(text.matchAll(LINES), ({ index }) => index);
      const size = `It has ${formatCount(starts.length)} lines`;
      if (offset > starts.length) throw new Error(`${size}; give an offset of at most that.`);
      const matches = pattern ? matchingLines(text, starts, pattern, offset - 1) : undefined;
      const page = new Page(context);
      for (let at = 0; at < (matches?.length ?? starts.length - offset + 1); at++) {
        const line = matches?.[at] ?? offset - 1 + at;
        const shown = numbered(line + 1, text.slice(starts[line], starts[line + 1]).replace(/\r?\n$/, ""));
        const isFull = at === limit || (matches && at === MOST_MATCHES - 1) || !page.add(shown);
        if (isFull) return page.print(`${size}; go on with offset ${line + 1}.`);
      }
      return page.lines.length > 0 ? page.print() : page.print(`No match. ${size}.`);
    },
  });
};

export default longOutput;
