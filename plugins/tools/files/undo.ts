// /undo and /redo. Each reverses the latest entry of one stack, and puts what it did on the other.
import { AnnalError, clipMiddle, type Command, type CommandContext } from "annal/plugin";
import type { Content, FileChange } from "./content.ts";
import { diffOfChanges } from "./diff.ts";
import { refreshDiff } from "./diff-command.ts";
import { isInFolders, listNames } from "./resolve-path.ts";
import { commit } from "./commit.ts";
import { exclusively } from "./locks.ts";
import { type LaterEdit, laterEdit } from "./project-edits.ts";
import { recoverBatches } from "./recovery.ts";
import { History } from "./history.ts";
import { planReversal, type Reversal } from "./reversal.ts";
import { type Entry, followMove, whyNoEdits } from "./stacks.ts";

type Direction = "undo" | "redo";

const CHOICES = {
  cancel: "Cancel",
  leave: "Leave these files, and do the rest",
  overwrite: "Overwrite the changes",
  earlier: "Undo this chat's turn",
};
const SHOWN_DIFF_CHARACTERS = 20_000;
const NOT_COVERED = "What shell commands did is not covered.";

/** What the user must decide. Their choice holds only for as long as `about` stays the same. */
interface Confirmation {
  about: string;
  question: Parameters<CommandContext["ask"]>[0];
  /** The error, if the question gets no answer. */
  unanswered: string;
}

/** The user's choices, by what each was about. */
type Decisions = Map<string, string>;

export const undoCommand = commandFor("undo", "Take back the file edits of the last turn that made any");
export const redoCommand = commandFor("redo", "Make the edits that /undo took back again");

function commandFor(direction: Direction, description: string): Command {
  return {
    name: direction,
    description,
    async run(args, context) {
      if (args) throw new AnnalError("usage", `Write /${direction} alone, once for each turn.`);
      await recoverBatches(context);
      const decided: Decisions = new Map();
      for (;;) {
        const result = await exclusively(() => reverseLatest(direction, context, decided));
        if (typeof result === "string") {
          await refreshDiff(context);
          return result;
        }
        const answer = (await isTurnOpen(context)) ? undefined : await context.ask(result.question);
        if (!answer) {
          if (await isTurnOpen(context))
            return `A turn began, so /${direction} changed no file; run it again afterwards.`;
          throw new AnnalError("usage", result.unanswered);
        }
        if (answer.choice === CHOICES.cancel) return "No file was changed.";
        decided.set(result.about, answer.choice);
      }
    },
  };
}

async function isTurnOpen({ client }: CommandContext): Promise<boolean> {
  return (await client.status()).turn !== undefined;
}

async function reverseLatest(
  direction: Direction,
  context: CommandContext,
  decided: Decisions,
): Promise<string | Confirmation> {
  if (await isTurnOpen(context)) {
    throw new AnnalError("locked", `A turn is open; wait for its end or /cancel it, and then /${direction}.`);
  }
  const history = new History(context.store);
  const stacks = await history.stacks();
  const latest = (direction === "undo" ? stacks.done : stacks.undone).at(-1);
  const entry = latest && followMove(latest, context);
  if (latest && !entry) {
    const cause = `Those edits were made in a repository that is no longer at ${latest.directory}`;
    throw new AnnalError("usage", `${cause}; start Annal where it is now to ${direction} them.`);
  }
  const later = direction === "undo" ? laterEdit(context, stacks.done) : undefined;
  if (!entry && later) return `No file was changed. ${later.description}`;
  if (!entry) return direction === "undo" ? whyNoEdits(stacks, "undo") : "There is nothing to redo.";
  if (later && !decided.has(later.id)) return confirmOrder(entry, later, context);
  if (!entry.files.every(({ path }) => isInFolders(context.folders, path))) {
    throw new AnnalError(
      "usage",
      `Those edits were made in ${entry.directory}; start Annal there, with the same --add-dir, to ${direction} them.`,
    );
  }

  const reversal = await planReversal(entry, history);
  const confirmation = await confirmConflicts(entry, reversal, direction, context);
  if (confirmation && !decided.has(confirmation.about)) return confirmation;
  const { safe, lossy, blocked, merged } = reversal;
  const overwrites = confirmation !== undefined && decided.get(confirmation.about) === CHOICES.overwrite;
  const changes = overwrites ? [...safe, ...lossy] : safe;
  const left = overwrites ? blocked : [...lossy, ...blocked];

  const account = describe(changes, merged, left, context.cwd);
  const { turn, title } = entry;
  const subject = `the file edits of the turn "${title}"`;
  const report = `The user ran /${direction} on ${subject}. ${account}`;
  const removableFolders = entry.made.filter((folder) => context.folders.some((each) => folder.startsWith(`${each}/`)));
  await commit(context, { kind: direction, turn, title, report }, changes, removableFolders);
  await tellModel(context, history);
  return `${direction === "undo" ? "Undid" : "Redid"} ${subject}. ${account}`;
}

function confirmOrder({ title, files }: Entry, later: LaterEdit, { cwd }: CommandContext): Confirmation {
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

async function confirmConflicts(
  { turn }: Entry,
  { lossy, blocked }: Reversal,
  direction: Direction,
  { cwd }: CommandContext,
): Promise<Confirmation | undefined> {
  if (lossy.length + blocked.length === 0) return undefined;
  const names = listNames(cwd, [...lossy, ...blocked]);
  const detail: string[] = [];
  if (blocked.length > 0) {
    detail.push(`Never overwritten, being a link, a folder, read-only or too large: ${listNames(cwd, blocked)}`);
  }
  if (lossy.length > 0) {
    detail.push("Overwriting would do this:", clipMiddle(await diffOfChanges(lossy, cwd), SHOWN_DIFF_CHARACTERS));
  }
  return {
    about: JSON.stringify([turn, lossy.map(({ path, before }) => [path, before?.digest]), blocked]),
    unanswered: `No file was changed, since ${names} changed meanwhile; run /${direction} again, and answer its question.`,
    question: {
      title: `/${direction} would lose other changes to ${names}. What should it do?`,
      detail: { text: detail.join("\n"), format: "diff" },
      choices: [CHOICES.cancel, CHOICES.leave, ...(lossy.length > 0 ? [CHOICES.overwrite] : [])],
    },
  };
}

function describe(
  changes: FileChange<Content>[],
  merged: string[],
  left: (string | FileChange)[],
  cwd: string,
): string {
  const groups = {
    Restored: changes.filter(({ after }) => after),
    Removed: changes.filter(({ after }) => !after),
    "Other changes were kept in": merged,
    "Left alone": left,
  };
  const named = Object.entries(groups).filter(([, paths]) => paths.length > 0);
  const sentences = named.map(([what, paths]) => `${what} ${listNames(cwd, paths)}.`);
  return [...(sentences.length > 0 ? sentences : ["No file needed a change."]), NOT_COVERED].join(" ");
}

/** If a turn has begun meanwhile, the notices are kept, and reach the model before that turn's next request. */
async function tellModel({ messages, client }: CommandContext, history: History): Promise<void> {
  const notices = await history.notices();
  try {
    await messages.add(notices.join("\n"));
  } catch (error) {
    if ((await client.status()).turn) return;
    throw error;
  }
  await history.dropNotices(notices);
}
