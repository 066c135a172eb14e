import type { Dirent } from "node:fs";
import { readdir } from "node:fs/promises";
import { join } from "node:path";
import { formatCount, type Tool, type ToolContext } from "annal/plugin";
import { objectSchema } from "../../lib/tool-schema.ts";
import { withSearchPath } from "./glob.ts";
import { Page } from "../../lib/page.ts";
import { existing, nameIn, type ResolvedPath, printName } from "./resolve-path.ts";
import { Ripgrep } from "./ripgrep.ts";

export const list: Tool<{ path?: string; glob?: string }> = {
  name: "list",
  description:
    "List a folder's entries (folders end in /, links in @). With glob, find files at any depth, minding .gitignore.",
  input: objectSchema([], {
    path: { type: "string", description: "Folder (default: the working directory)" },
    glob: { type: "string", description: "Such as *.ts or src/**/*.{js,ts}, relative to path" },
  }),
  effect: "read",
  display: {
    kind: "search",
    output: "none",
    about: ({ path, glob }) => ({ subject: glob, paths: path ? [path] : [] }),
  },
  run: (input, context) =>
    withSearchPath(input, context, (target, glob) => {
      if (!existing(target).isDirectory()) throw new Error(`${target.name} is not a folder; use read for a file.`);
      return glob ? findFiles(target, glob, context) : listEntries(target, context);
    }),
};

export async function listEntries(
  { path, name, annalPaths }: ResolvedPath,
  context: Pick<ToolContext, "resultBytes">,
): Promise<string> {
  const entries = await readdir(path, { withFileTypes: true });
  const lines = entries.filter((entry) => !annalPaths.includes(join(path, entry.name))).map(printEntry);
  if (lines.length === 0) return `[${name} is empty.]`;
  const page = new Page(context);
  if (lines.sort().every((line) => page.add(line))) return page.print();
  const counts = `${formatCount(page.lines.length)} of ${formatCount(lines.length)}`;
  return page.print(`These are the first ${counts} entries; use a glob to find others.`);
}

function printEntry(entry: Dirent): string {
  if (entry.isDirectory()) return `${printName(entry.name)}/`;
  return printName(entry.name) + (entry.isSymbolicLink() ? "@" : "");
}

async function findFiles({ path, annalPaths }: ResolvedPath, glob: string, context: ToolContext): Promise<string> {
  const search = new Ripgrep({ folder: path, annalPaths, glob, context });
  const page = new Page(context);
  for await (const file of search.files()) {
    if (await search.isIgnored(file)) continue;
    if (!page.add(nameIn(context.cwd, join(path, file)))) {
      return page.print("More files match; narrow the path or the glob.");
    }
  }
  if (page.lines.length > 0) return page.print(...search.notes);
  const why = await search.whyNoFiles((file) => nameIn(context.cwd, join(path, file)));
  return page.print("No file matches. Ignored files and links are left out.", ...why, ...search.notes);
}
