// The order in which the sessions of one working tree edited it, so that /undo knows whose edit is the latest.
// Each session has its own record in Annal's home, which is sealed like its store and deleted with it.
import { existsSync, readdirSync } from "node:fs";
import { rm } from "node:fs/promises";
import { join, relative } from "node:path";
import {
  type Erasing,
  messageOf,
  type PluginContext,
  projectRootOf,
  quietly,
  readJson,
  sha256,
  statOf,
  worktreeKeyOf,
  writeJson,
} from "annal/plugin";
import { touchesFile } from "./content.ts";
import { listNames } from "./resolve-path.ts";
import { type Entry, KEPT, type Stacks } from "./stacks.ts";

const MOST_PATHS = 20;
/** Some disks keep times to two seconds. */
const CLOCK_SLACK_MS = 2000;

/** One turn's edits, with paths from the project's root. It has none if they were undone. */
interface Edit {
  id?: string;
  /** The id of the edit that this one replaces. After a fork, that may be in another session's record. */
  replaces?: string;
  session: string;
  time: number;
  paths: string[];
}

export interface LaterEdit {
  id: string;
  /** A sentence that names its files, and says where it can be undone. */
  description: string;
}

class Records {
  readonly root: string;
  private readonly sealerOf: PluginContext["sealerOf"];
  private readonly folder: string;
  /** How the names of this working tree's records end. The second is from before it had a repository. */
  private readonly endings: string[];

  constructor({ home, cwd, projects, sealerOf }: PluginContext) {
    this.root = projectRootOf(cwd);
    this.sealerOf = sealerOf;
    this.folder = join(home, "edits");
    const key = worktreeKeyOf(this.root);
    this.endings = [key, projects.find(key)?.was ?? key].map((each) => `.${sha256(each).slice(0, 32)}.json`);
  }

  /** A record that is damaged counts as empty. */
  of(session: string, ending = this.endings[0]!): Edit[] {
    const open = (): Edit[] => {
      const { sealed } = readJson<{ sealed: string }>(join(this.folder, session + ending))!;
      return JSON.parse(this.sealerOf(session).open(Buffer.from(sealed, "base64")).toString()) as Edit[];
    };
    return quietly(open) ?? [];
  }

  save(session: string, edits: Edit[]): Promise<void> {
    const sealed = this.sealerOf(session).seal(Buffer.from(JSON.stringify(edits)));
    return writeJson(join(this.folder, session + this.endings[0]!), { sealed: sealed.toString("base64") });
  }

  /** The edits of every session, oldest first. With `since`, records that were last written before it are skipped. */
  all(since = 0): Edit[] {
    const edits = (existsSync(this.folder) ? readdirSync(this.folder) : []).flatMap((name) => {
      const ending = this.endings.find((each) => name.endsWith(each));
      const isWanted = ending && (statOf(join(this.folder, name))?.mtimeMs ?? 0) >= since;
      return isWanted ? this.of(name.slice(0, -ending.length), ending) : [];
    });
    return edits.sort((a, b) => a.time - b.time);
  }
}

/** Updates the record from a session's stacks after a batch for `turn`. A failure here does not fail the batch. */
export async function recordEdits(context: PluginContext, turn: number, before: Stacks, after: Stacks): Promise<void> {
  const [earlier, made] = [before, after].map(({ done }) => done.find((entry) => entry.turn === turn));
  const { session } = context;
  try {
    const records = new Records(context);
    const own = records.of(session);
    const others = own.filter(({ id }) => id === undefined || id !== earlier?.id);
    const replaces = others.length === own.length ? earlier?.id : undefined;
    const paths = [...new Set(made?.files.filter(touchesFile).map(({ path }) => path))]
      .slice(0, MOST_PATHS)
      .map((path) => relative(records.root, path));
    const edit = { id: made?.id, replaces, session, time: Date.now(), paths };
    await records.save(session, [...others, ...((edit.id ?? replaces) ? [edit] : [])].slice(-KEPT.turns));
  } catch (error) {
    context.notify(`The change is made, but /undo in other sessions will not know of it: ${messageOf(error)}`);
  }
}

/** Removes the session's records that name a file with the erased text in its path. */
export async function eraseInRecords(context: PluginContext, { holds }: Erasing): Promise<void> {
  const { home, session } = context;
  const folder = join(home, "edits");
  for (const name of (existsSync(folder) ? readdirSync(folder) : []).filter((each) => each.startsWith(session))) {
    const edits = new Records(context).of(session, name.slice(session.length));
    if (edits.some(({ paths }) => paths.some(holds))) await rm(join(folder, name), { force: true });
  }
}

/** What other sessions have changed in this working tree after that time, oldest first. A child's edits are its root's. */
export function editsOfOthers(context: PluginContext, after: number): Edit[] {
  // It is asked before each request, and the folder's own time tells whether any record is new.
  if ((statOf(join(context.home, "edits"))?.mtimeMs ?? 0) < after - CLOCK_SLACK_MS) return [];
  const records = quietly(() => new Records(context));
  return (records?.all(after - CLOCK_SLACK_MS) ?? [])
    .filter(({ session, time, paths }) => session !== context.root && time > after && paths.length > 0)
    .map((edit) => ({ ...edit, paths: edit.paths.map((path) => join(records!.root, path)) }));
}

/** Returns a test of whether another session may have changed a file since that time. */
export function editedByOthers(context: PluginContext, since: number): (path: string) => boolean {
  const records = quietly(() => new Records(context));
  const edits = records
    ?.all(since - CLOCK_SLACK_MS)
    .filter(({ session, time }) => session !== context.session && time >= since);
  if (edits?.some(({ paths }) => paths.length >= MOST_PATHS)) return () => true;
  const named = new Set(edits?.flatMap(({ paths }) => paths.map((path) => join(records!.root, path))));
  return (path) => named.has(path);
}

/** Names the project's latest edit, if another session made it after the last of `done`. */
export function laterEdit(context: PluginContext, done: Entry[]): LaterEdit | undefined {
  const records = new Records(context);
  const all = records.all();
  const replaced = new Set(all.map(({ replaces }) => replaces));
  const edits = all.filter(({ id }) => id !== undefined);
  const since = edits.slice(edits.findIndex(({ id }) => id === done.at(-1)?.id) + 1);
  const edit = since.findLast(
    ({ id, session }) => session !== context.session && !replaced.has(id) && !done.some((own) => own.id === id),
  );
  if (!edit) return undefined;
  const paths = edit.paths.map((path) => join(records.root, path));
  const description =
    `The project's latest edit, to ${listNames(context.cwd, paths)}, was made in another session; ` +
    `/undo in \`annal --session ${edit.session.slice(0, 12)}\` takes it back.`;
  return { id: edit.id!, description };
}
