// /undo and /redo. Each reverses the latest entry of one stack, and puts what it did on the other.
import { AnnalError, type Command, type CommandContext } from "annal/plugin";
import { commit } from "./commit.ts";
import { touchesFile, unlessFolder } from "./content.ts";
import { History } from "./history.ts";
import { exclusively } from "./locks.ts";
import { laterEdit } from "./project-edits.ts";
import { updateHistory } from "./recovery.ts";
import { isInFolders, listNames } from "./resolve-path.ts";
import { type Entry, followMove, whyNoEdits } from "./stacks.ts";
import { CHOICES, type Confirmation, confirmOrder, decide, type Plan, type Request } from "./undo-questions.ts";

export const NOT_COVERED = "What shell commands did to git's history, to build folders or elsewhere stays.";

export const undoCommand = commandFor("undo", "Take back what the last turn changed in your files");
export const redoCommand = commandFor("redo", "Make the edits that /undo took back again");

function commandFor(name: "undo" | "redo", description: string): Command {
  return {
    name,
    description,
    run(args, context) {
      if (args) throw new AnnalError("usage", `Write /${name} alone, once for each turn.`);
      return askingUntilDone(name, context, reverseLatest);
    },
  };
}

/** Runs `attempt` again after each question that it returns, until it returns what to tell the user. */
export async function askingUntilDone(
  name: Request["name"],
  context: CommandContext,
  attempt: (request: Request) => Promise<string | Confirmation>,
): Promise<string> {
  const request: Request = { name, context, decided: new Map() };
  for (;;) {
    await updateHistory(context);
    const result = await exclusively(async () => {
      if (!(await isTurnOpen(context))) return attempt(request);
      throw new AnnalError("locked", `A turn is open; wait for its end or /cancel it, and then /${name}.`);
    });
    if (typeof result === "string") return result;
    const answer = (await isTurnOpen(context)) ? undefined : await context.ask(result.question);
    if (!answer) {
      if (await isTurnOpen(context)) return `A turn began, so /${name} changed no file; run it again afterwards.`;
      throw new AnnalError("usage", result.unanswered);
    }
    if (answer.choice === CHOICES.cancel) return "No file was changed.";
    request.decided.set(result.about, answer.choice);
  }
}

export async function isTurnOpen({ client }: CommandContext): Promise<boolean> {
  return (await client.status()).turn !== undefined;
}

async function reverseLatest(request: Request): Promise<string | Confirmation> {
  const { name, context, decided } = request;
  const stacks = await new History(context).stacks();
  const latest = (name === "undo" ? stacks.done : stacks.undone).at(-1);
  const entry = latest && located(latest, request);
  const later = name === "undo" ? laterEdit(context, stacks.done) : undefined;
  if (!entry && later) return `No file was changed. ${later.description}`;
  if (!entry) return name === "undo" ? whyNoEdits(stacks, "undo") : "There is nothing to redo.";
  if (later && !decided.has(later.id)) return confirmOrder(entry, later, context);

  const plan = await decide(entry, request);
  if ("question" in plan) return plan;
  const account = await reverse(entry, plan, request);
  await tellModel(context);
  return `${name === "undo" ? "Undid" : "Redid"} ${withLimits(account, entry)}`;
}

/** No command has a part in a hunk that the user took back. */
const withLimits = (account: string, { byUser }: Entry): string => (byUser ? account : `${account} ${NOT_COVERED}`);

/** The entry with the paths that its files have now. Throws if they are out of this session's reach. */
export function located(recorded: Entry, { name, context }: Request): Entry {
  const entry = followMove(recorded, context);
  if (!entry) {
    const cause = `Those edits were made in a repository that is no longer at ${recorded.directory}`;
    throw new AnnalError("usage", `${cause}; start Annal where it is now to ${name} them.`);
  }
  if (entry.files.every(({ path }) => isInFolders(context.folders, path))) return entry;
  const advice = `start Annal there, with the same --add-dir, to ${name} them`;
  throw new AnnalError("usage", `Those edits were made in ${entry.directory}; ${advice}.`);
}

/** Carries out the plan, leaves a notice for the model, and returns which turn was reversed and how. */
export async function reverse(entry: Entry, plan: Plan, { name, context }: Request): Promise<string> {
  const { turn, title, time } = entry;
  const what = entry.byUser ? `the step "${title}" of /diff` : `the file edits of the turn "${title}"`;
  const account = `${what}. ${describe(entry, plan, context.cwd)}`;
  const report = `The user ran /${name} on ${withLimits(account, entry)}`;
  const removableFolders = entry.made.filter((folder) => context.folders.some((each) => folder.startsWith(`${each}/`)));
  const kind = name === "redo" ? "redo" : "undo";
  await commit(context, { kind, turn, title, time, report }, plan.changes, removableFolders);
  return account;
}

function describe({ uncovered = [], erased = [] }: Entry, { changes, merged, left }: Plan, cwd: string): string {
  const shown = changes.some(touchesFile) ? changes.filter(touchesFile) : changes;
  const isRestored = (change: Plan["changes"][number]): unknown =>
    touchesFile(change) ? unlessFolder(change.after) : change.after;
  const byCommand = shown.filter((change) => change.byCommand);
  const areAllByCommand = shown.length > 0 && byCommand.length === shown.length;
  const listing = (what: string, paths: Parameters<typeof listNames>[1]): string[] =>
    paths.length > 0 ? [`${what} ${listNames(cwd, paths)}.`] : [];
  const sentences = [
    ...listing("Restored", shown.filter(isRestored)),
    ...listing(
      "Removed",
      shown.filter((change) => !isRestored(change)),
    ),
    ...(areAllByCommand
      ? ["That had changed while a command ran."]
      : listing("Changed while a command ran:", byCommand)),
    ...listing("Other changes were kept in", merged),
    ...listing("Left alone", left),
    ...listing("Too large to take back:", uncovered),
    ...listing("Left as they are, since their copies were erased:", erased),
  ];
  return sentences.join(" ") || "No file needed a change.";
}

/** If a turn has begun meanwhile, the notices are kept, and reach the model before that turn's next request. */
export async function tellModel(context: CommandContext): Promise<void> {
  const history = new History(context);
  const notices = await history.notices();
  try {
    await context.messages.add(notices.join("\n"));
  } catch (error) {
    if (await isTurnOpen(context)) return;
    throw error;
  }
  await history.dropNotices(notices);
}
