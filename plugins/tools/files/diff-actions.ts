// What the user can do from the pane of /diff: take back a hunk, undo that, and remark on a line.
import {
  AnnalError,
  type Command,
  type CommandContext,
  isObject,
  type PaneAction,
  type PaneTarget,
  quietly,
} from "annal/plugin";
import { ellipsized } from "../../lib/format.ts";
import { commit, titleOf, turnOf } from "./commit.ts";
import { type Content, type FileChange, isFolder } from "./content.ts";
import { pairMoves } from "./diff.ts";
import { inspect } from "./disk.ts";
import { exclusively } from "./locks.ts";
import { updateHistory } from "./recovery.ts";
import { isInFolders, nameIn } from "./resolve-path.ts";
import type { Stacks } from "./stacks.ts";
import { StandingEdits } from "./standing-edits.ts";
import { isTurnOpen, tellModel, undoCommand } from "./undo.ts";
import { withoutHunk } from "./without-hunk.ts";

const QUOTED_BYTES = 1000;

function actionCommand(
  name: string,
  run: (target: PaneTarget, context: CommandContext) => Promise<string | void>,
): Command {
  return {
    name,
    description: "An action of the pane of /diff",
    hidden: true,
    run(args, context) {
      const target = quietly((): unknown => JSON.parse(args));
      if (!isObject(target)) throw new AnnalError("usage", "Choose this action in the pane of /diff.");
      return run(target, context);
    },
  };
}

const remark = actionCommand("diff-remark", async ({ file, line, text }, { client }) => {
  if (!file || !line || !text) throw new AnnalError("usage", "A remark needs a line of a file, and some words.");
  const place = line.number === undefined ? `a line of ${file}` : `line ${line.number} of ${file}`;
  const state = { added: "which was added", removed: "as it was before it was removed", same: "which is unchanged" };
  const quote = `About ${place}, ${state[line.kind]}:\n> ${ellipsized(line.text, QUOTED_BYTES)}`;
  // The line is the file's text and not the user's, so it comes after their words, where an `@` names no file.
  await client.submit({ text: `${text}\n\n${quote}`, wordsEnd: text.length, steer: true });
  return `Sent your remark on ${place}.`;
});

const takeBack = actionCommand("diff-take-back", async ({ file, hunk = "", input }, context) => {
  await updateHistory(context);
  const what = await exclusively(async () => {
    if (await isTurnOpen(context))
      throw new AnnalError(
        "locked",
        "The agent is at work; take the hunk back when the turn has ended, or send a remark.",
      );
    const { changes } = await (await StandingEdits.read(context, input?.since)).changes();
    const shown = pairMoves(changes).find(({ path }) => nameIn(context.cwd, path) === file);
    const reversal = shown && (await withoutHunk(shown, hunk));
    if (!reversal)
      throw new AnnalError("usage", `${file} has changed since that hunk was shown, so nothing was taken back.`);
    const change = { path: shown.path, before: shown.after, after: reversal.content };
    await checkWritable(change, context);

    const place = `${reversal.place} ${file}`;
    const outcome = change.after ? "That part is as it was before your edit" : "The file is removed";
    const report = `The user took back ${place} in /diff. ${outcome}, and your other edits stay. Do not make that change again unless asked.`;
    // Half a step sets it apart from what a slash command changed at the same point of the chat.
    const turn = turnOf(context).turn + 0.5;
    await commit(context, { kind: "diff", turn, title: titleOf(`Take back ${place}`), time: Date.now(), report }, [
      change,
    ]);
    return place;
  });
  await tellModel(context);
  return `Took back ${what}, and told the model.`;
});

async function checkWritable({ path, before }: FileChange<Content>, { cwd, folders }: CommandContext): Promise<void> {
  const found = await inspect(path);
  const refuse = (why: string): AnnalError =>
    new AnnalError("usage", `${nameIn(cwd, path)} ${why}, so nothing was taken back.`);
  if (!isInFolders(folders, path)) throw refuse("is outside this session's folders");
  if (found === "other" || isFolder(found)) throw refuse("is now a folder, or lies behind a link");
  if (before && !before.kind && (before.mode! & 0o222) === 0) throw refuse("is read-only");
}

const putBack = actionCommand("diff-put-back", async (_target, context) => {
  await updateHistory(context);
  const { stacks } = await StandingEdits.read(context, undefined);
  if (!endsInTakeBack(stacks)) throw new AnnalError("usage", "The last change was not a hunk that you took back.");
  const output = await undoCommand.run("", context);
  return output?.startsWith("Undid") ? "Put the hunk back, and told the model." : output;
});

const endsInTakeBack = ({ done }: Stacks): boolean => done.at(-1)?.byUser === true;

export const diffActions = [remark, takeBack, putBack];

export function actionsOn(stacks: Stacks): PaneAction[] {
  return [
    { key: "r", label: "remark", command: remark.name, on: "line", prompt: "Tell the agent about this line" },
    // It is a capital, so that words meant for the chat and their Enter take nothing back.
    { key: "X", label: "take back", command: takeBack.name, on: "hunk", confirm: "Take back the marked hunk?" },
    ...(endsInTakeBack(stacks) ? [{ key: "U", label: "put back", command: putBack.name }] : []),
  ];
}
