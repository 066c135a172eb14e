import type { Plugin } from "annal/plugin";
import { edit } from "./edit.ts";
import { grep } from "./grep.ts";
import { list } from "./list.ts";
import { changesExistingFile, readsContent, writesWholeFile } from "./overlap.ts";
import { patch } from "./patch.ts";
import { read } from "./read.ts";
import { settle, takeNews } from "./recovery.ts";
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

  // Nothing waits for "open", so every request, call and closing waits here for what a crash left to be settled.
  annal.on("open", settle);
  annal.on("close", settle);
  annal.guard({ name: "settled-files", check: (_call, context) => settle(context).then(() => undefined) });
  annal.on("step", async (context) => {
    await settle(context);
    const tell = await takeNews(context);
    return tell === undefined ? undefined : { tell };
  });
};

export default files;
