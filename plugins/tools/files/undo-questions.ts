// What /undo, /redo and /rewind ask before they change files, and what the answers make of a turn's reversal.
import { clipMiddle, type CommandContext, plural } from "annal/plugin";
import { type Content, type FileChange, touchesFile } from "./content.ts";
import { diffOfChanges } from "./diff.ts";
import { History } from "./history.ts";
import type { LaterEdit } from "./project-edits.ts";
import { listNames } from "./resolve-path.ts";
import { type Assumed, planReversal, type Reversal } from "./reversal.ts";
import type { Entry } from "./stacks.ts";

export const CHOICES = {
  cancel: "Cancel",
  leave: "Leave these files, and do the rest",
  overwrite: "Overwrite the changes",
  earlier: "Undo this chat's turn",
  include: "Undo these too",
  each: "Ask about each file",
  leaveOne: "Leave it",
  includeOne: "Undo it",
};
const SHOWN_DIFF_CHARACTERS = 20_000;
const MOST_SHOWN_FILES = 200;
const MOST_ASKED_SINGLY = 20;

/** What the user must decide. Their choice holds only for as long as `about` stays the same. */
export interface Confirmation {
  about: string;
  question: Parameters<CommandContext["ask"]>[0];
  /** The error, if the question gets no answer. */
  unanswered: string;
}

/** One run of a command. */
export interface Request {
  name: "undo" | "redo" | "rewind";
  context: CommandContext;
  /** The user's choices so far, by what each was about. */
  decided: Map<string, string>;
}

export interface Plan {
  changes: FileChange<Content>[];
  /** The paths in which somebody else's change is kept. */
  merged: string[];
  left: string[];
}

/** Returns the next question, or the plan once there is none left. */
export async function decide(entry: Entry, request: Request, assumed?: Assumed): Promise<Plan | Confirmation> {
  const { context, decided } = request;
  const spared = await spareUnsure(entry, request);
  if ("question" in spared) return spared;
  const files = entry.files.filter(({ path, unsure }) => !unsure || !spared.has(path));
  const reversal = await planReversal({ ...entry, files }, new History(context), assumed);
  const confirmation = await confirmConflicts(entry, reversal, request);
  if (confirmation && !decided.has(confirmation.about)) return confirmation;
  const { safe, lossy, blocked, merged } = reversal;
  const overwrites = confirmation !== undefined && decided.get(confirmation.about) === CHOICES.overwrite;
  const changes = overwrites ? [...safe, ...lossy] : safe;
  const changed = new Set(changes.map(({ path }) => path));
  const left = [...lossy.map(({ path }) => path), ...blocked, ...spared].filter((path) => !changed.has(path));
  return { changes, merged, left: [...new Set(left)] };
}

export function confirmOrder({ title, files }: Entry, later: LaterEdit, { cwd }: CommandContext): Confirmation {
  const names = listNames(cwd, [...new Set(files.map(({ path }) => path))]);
  return {
    about: later.id,
    unanswered: `No file was changed. ${later.description}`,
    question: {
      title: `${later.description} Undo this chat's earlier turn "${title}" (${names}) instead?`,
      choices: [CHOICES.cancel, CHOICES.earlier],
    },
  };
}

/** Returns the paths whose unsure changes the user wants to keep. */
async function spareUnsure(entry: Entry, { name, context, decided }: Request): Promise<Set<string> | Confirmation> {
  const all = entry.files.filter(({ unsure }) => unsure);
  const unsure = all.some(touchesFile) ? all.filter(touchesFile) : all;
  const paths = [...new Set(unsure.map(({ path }) => path))];
  const aboutOf = (asked: string[]): string => JSON.stringify([entry.turn, asked]);

  async function confirm(asked: string[]): Promise<Confirmation> {
    const history = new History(context);
    const shown = unsure.filter(({ path }) => asked.length > 1 || path === asked[0]).slice(0, MOST_SHOWN_FILES);
    const diff = await diffOfChanges(await Promise.all(shown.map((change) => history.withBytes(change))), context.cwd);
    const names = listNames(context.cwd, asked);
    const subject = asked.length > 1 ? plural(asked.length, "file") : names;
    const several = [CHOICES.leave, CHOICES.include, ...(asked.length <= MOST_ASKED_SINGLY ? [CHOICES.each] : [])];
    return {
      about: aboutOf(asked),
      unanswered: `No file was changed, since the changes to ${names} may be yours; run /${name} again, and answer its question.`,
      question: {
        title: `${subject} changed while a command of the turn "${entry.title}" ran, which may be your work or another session's. What should /${name} do?`,
        detail: {
          text: `${asked.length > 1 ? `${names}\n` : ""}${clipMiddle(diff, SHOWN_DIFF_CHARACTERS)}`,
          format: "diff",
        },
        choices: [CHOICES.cancel, ...(asked.length > 1 ? several : [CHOICES.leaveOne, CHOICES.includeOne])],
      },
    };
  }

  if (paths.length === 0) return new Set();
  const choice = decided.get(aboutOf(paths));
  if (!choice) return confirm(paths);
  if (choice === CHOICES.leave || choice === CHOICES.leaveOne) return new Set(all.map(({ path }) => path));
  if (choice !== CHOICES.each) return new Set();
  const open = paths.find((path) => !decided.has(aboutOf([path])));
  return open ? confirm([open]) : new Set(paths.filter((path) => decided.get(aboutOf([path])) === CHOICES.leaveOne));
}

async function confirmConflicts(
  { turn }: Entry,
  { lossy, blocked }: Reversal,
  { name, context: { cwd } }: Request,
): Promise<Confirmation | undefined> {
  if (lossy.length + blocked.length === 0) return undefined;
  const names = listNames(cwd, [...lossy, ...blocked]);
  const unread = lossy.filter(({ before }) => before?.kind === "unread");
  const detail: string[] = [];
  if (blocked.length > 0) {
    const reasons = "a link, a folder, a repository's history, read-only or too large";
    detail.push(`Never overwritten, being ${reasons}: ${listNames(cwd, blocked)}`);
  }
  if (unread.length > 0) detail.push(`Too large to keep, so /redo cannot bring them back: ${listNames(cwd, unread)}`);
  if (lossy.length > 0) {
    const diff = await diffOfChanges(lossy.slice(0, MOST_SHOWN_FILES), cwd);
    detail.push("Overwriting would do this:", clipMiddle(diff, SHOWN_DIFF_CHARACTERS));
  }
  return {
    about: JSON.stringify([turn, lossy.map(({ path, before }) => [path, before?.digest]), blocked]),
    unanswered: `No file was changed, since ${names} changed meanwhile; run /${name} again, and answer its question.`,
    question: {
      title: `/${name} would lose ${unread.length === lossy.length + blocked.length ? "the content of" : "other changes to"} ${names}. What should it do?`,
      detail: { text: detail.join("\n"), format: "diff" },
      choices: [CHOICES.cancel, CHOICES.leave, ...(lossy.length > 0 ? [CHOICES.overwrite] : [])],
    },
  };
}
