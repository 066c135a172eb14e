// The instructions of the folders and files that a turn has touched, beyond those of the system prompt.
import { dirname, join, relative } from "node:path";
import {
  type Advice,
  byteLength,
  type InstructionFile,
  isInside,
  type PluginContext,
  projectRootOf,
  quietly,
  resolvePath,
  statOf,
} from "annal/plugin";
import { foldersDown } from "./reader.ts";
import { readInstructions } from "./standing.ts";
import { realPathOf } from "../../lib/system.ts";

/** What one turn is given word for word. Past that, files are only named. */
const MAX_BYTES = 40_000;
const MOST_COMMAND_WORDS = 100;
/** Instructions in these were written for someone else's project. */
const DEPENDENCIES =
  /(^|\/)(node_modules|bower_components|vendor|third[_-]party|site-packages|\.?venv|Pods|\.git|\.yarn|\.cache)(\/|$)/;

/** The paths that one turn's messages have touched so far, in order. */
export class Touched {
  readonly paths = new Set<string>();
  private next: number;

  constructor(readonly turn: number) {
    this.next = turn;
  }

  catchUp({ messages, cwd }: PluginContext): void {
    for (; this.next < messages.count(); this.next++) {
      const { result, mentions = [] } = messages.get(this.next);
      const {
        kind,
        subject = "",
        paths = [],
      } = (result?.outcome !== "denied" && result && messages.display(result.call)) || {};
      // Of a command's words, those count that name something.
      const words = kind === "execute" ? (subject.match(/[^\s"'`=;&|<>()]+/g) ?? []).slice(0, MOST_COMMAND_WORDS) : [];
      const named = [...words, ...mentions.map(({ name }) => name.replace(/[:#]L?\d[\dL-]*$/, ""))];
      const resolved = (written: string[]): string[] =>
        written.flatMap((each) => quietly(() => resolvePath(cwd, each)) ?? []);
      for (const path of [...resolved(paths), ...resolved(named).filter(statOf)]) this.paths.add(realPathOf(path));
    }
  }
}

function adviceOf(files: InstructionFile[]): Advice[] {
  let room = MAX_BYTES;
  return files.map(({ path, text }) => {
    const lead = `[Annal] Your work has reached files that ${JSON.stringify(path)} has instructions for.`;
    if (byteLength(text) > room) return { tell: `${lead} Read it before you go on with them.`, once: true };
    room -= byteLength(text);
    const tell = `${lead} Follow them there; they win a conflict with those from further up.`;
    return { tell: `${tell}\n<instructions path=${JSON.stringify(path)}>\n${text}\n</instructions>`, once: true };
  });
}

export async function nestedInstructions(
  context: PluginContext,
  paths: Set<string>,
): Promise<{ advice: Advice[]; problems: string[] }> {
  const root = projectRootOf(context.cwd);
  const reader = await readInstructions(context);
  const standing = reader.files.length;
  const done = new Set(foldersDown(root, context.cwd));
  let waiting = [...reader.conditional];
  for (const path of paths) {
    const top = context.folders.find((folder) => isInside(folder, path));
    if (top === undefined || DEPENDENCIES.test(relative(isInside(context.cwd, path) ? context.cwd : top, path)))
      continue;
    const project = isInside(root, path) ? root : top;
    for (const folder of foldersDown(project, statOf(path)?.isDirectory() ? path : dirname(path))) {
      // `.claude/CLAUDE.md` belongs to the folder above.
      if (!done.has(folder) && folder !== join(dirname(folder), ".claude")) await reader.addFolder(folder, project);
      done.add(folder);
    }
    const due = project === root && path !== root ? waiting.filter(({ applies }) => applies(relative(root, path))) : [];
    waiting = waiting.filter((rule) => !due.includes(rule));
    for (const rule of due) await reader.add(rule.path, rule.project, { rule: "always" });
  }
  return { advice: adviceOf(reader.files.slice(standing)), problems: reader.problems };
}
