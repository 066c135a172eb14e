import type { Plugin, Tool } from "annal/plugin";
import { edit } from "./edit.ts";
import { readingElsewhere } from "./elsewhere.ts";
import { grep } from "./grep.ts";
import { list } from "./list.ts";
import { patch } from "./patch.ts";
import { read } from "./read.ts";
import { recoverBatches, takeNotices } from "./recovery.ts";
import { addFileMentions } from "./mention.ts";
import { addNeighbours } from "./neighbours.ts";
import { rewindCommand, rewindInHost, rewindPoints } from "./rewind.ts";
import { addSnapshots } from "./snapshots/index.ts";
import { redoCommand, undoCommand } from "./undo.ts";
import { diffActions } from "./diff-actions.ts";
import { currentDiff, diffCommand } from "./diff-command.ts";
import { write } from "./write.ts";
import { fileNotes } from "./file-notes.ts";
import { releaseLatelySeen, seeingRewrites } from "./seen.ts";

const files: Plugin = (annal) => {
  const reading = readingElsewhere([read, list, grep]);
  annal.guard(reading.guard);
  for (const tool of [...reading.tools, write, edit, patch] as Tool<never>[]) annal.tool(tool);
  for (const command of [diffCommand, ...diffActions, undoCommand, redoCommand, rewindInHost]) annal.command(command);
  annal.localCommand(rewindCommand);
  annal.query(rewindPoints);
  annal.query(currentDiff);
  addFileMentions(annal);
  addNeighbours(annal);

  annal.callWrapper(seeingRewrites);
  annal.on("context", fileNotes);
  annal.on("close", releaseLatelySeen);
  annal.on("erase", async (context) => (await import("./erase.ts")).eraseInCopies(context));

  // Nothing waits for an "open" listener, so each request, call and close waits for the crash recovery itself.
  annal.on("open", recoverBatches);
  annal.on("close", recoverBatches);
  annal.guard({ name: "settled-files", check: (_call, context) => recoverBatches(context).then(() => undefined) });
  annal.on("step", async (context) => {
    await recoverBatches(context);
    const tell = await takeNotices(context);
    return tell === undefined ? undefined : { tell };
  });
  // A crash is recovered from before the next snapshot is taken, so this comes last.
  addSnapshots(annal);
};

export default files;
