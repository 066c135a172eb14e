// Attaches the picture or PDF that a message names with `@`.
import { realpath } from "node:fs/promises";
import { isInside, type Mention, type PluginContext, resolvePath, statOf } from "annal/plugin";
import { readMediaFile } from "../../lib/media.ts";

export const expand: Mention<PluginContext>["expand"] = async (word, context) => {
  const written = resolvePath(context.cwd, word);
  if (!statOf(written)?.isFile()) {
    context.notify(`Only the name of @${word} is sent, since there is no such file.`);
    return undefined;
  }
  const path = await realpath(written);
  if (isInside(context.home, path)) throw new Error("It is in Annal's own home.");
  // `chat` mode keeps the model from files, and not the user.
  const objection = await context.objectionTo("read", { path: word });
  if (objection?.blocks && context.mode !== "chat") throw new Error(objection.reason);
  // Screenshots mostly lie outside the project. But neither a pasted document nor a link may choose a private file.
  const isInFolders = (each: string): boolean => context.folders.some((folder) => isInside(folder, each));
  const isChosen = (context.typed || context.isOneLine) && isInFolders(written) === isInFolders(path);
  if (objection && !isChosen) {
    context.notify(`Only the name of @${word} is sent. ${objection.reason}`);
    return { text: "" };
  }
  return { text: "", attachments: [await readMediaFile(path, word)] };
};
