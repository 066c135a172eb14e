import type { Plugin } from "annal/plugin";
import { edit } from "./edit.ts";
import { grep } from "./grep.ts";
import { list } from "./list.ts";
import { changesExistingFile, readsContent, writesWholeFile } from "./overlap.ts";
import { patch } from "./patch.ts";
import { read } from "./read.ts";
import { recoverBatches, takeNotices } from "./recovery.ts";
import { redoCommand, undoCommand } from "./undo.ts";
import { diffCommand } from "./diff-command.ts";
import { write } from "./write.ts";

const files: Plugin = (annal) => {
  annal.tool({ ...read, overlaps: readsContent });
  annal.tool(list);
  annal.tool(grep);
  annal.tool({ ...write, overlaps: writesWholeFile });
  annal.tool({ ...edit, overlaps: changesExistingFile });
  annal.tool(patch);
  annal.command(diffCommand);
  annal.command(undoCommand);
  annal.command(redoCommand);

  // Nothing waits for an "open" listener, so each request, call and close waits for the crash recovery itself.
  annal.on("open", recoverBatches);
  annal.on("close", recoverBatches);
  annal.guard({ name: "settled-files", check: (_call, context) => recoverBatches(context).then(() => undefined) });
  annal.on("step", async (context) => {
    await recoverBatches(context);
    const tell = await takeNotices(context);
    return tell === undefined ? undefined : { tell };
  });
};

export default files;
