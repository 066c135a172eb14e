import { AnnalError, messageOf } from "../../core/index.ts";
import { wordsOf } from "./export.ts";
import type { SlashCommand } from "./registry.ts";

type Answer = "yes" | "free" | "no";

/** Without a path, it answers the import that is under way, or asks how far that is. */
export type ImportRequest = { path: string; withTools: boolean; answer?: Answer } | { answer?: Answer };

const FLAGS = ["--with-tools", "--yes", "--free"];
const WAY = "write it as /import PATH [--with-tools] [--yes | --free]";

function parseRequest(args: string): ImportRequest {
  if (args === "") return {};
  const answer = (["yes", "free", "no"] as const).find((each) => each === args.toLowerCase());
  if (answer) return { answer };
  const words = wordsOf(args);
  const unknown = words.find((word) => /^-./.test(word) && !FLAGS.includes(word));
  if (unknown) throw new AnnalError("usage", `/import has no ${unknown}; ${WAY}.`);
  const [path, ...more] = words.filter((word) => !FLAGS.includes(word));
  if (!path || more.length > 0) throw new AnnalError("usage", `Name one path, in quotes if it has spaces; ${WAY}.`);
  const agreed = words.includes("--free") ? "free" : words.includes("--yes") ? "yes" : undefined;
  return { path, withTools: words.includes("--with-tools"), answer: agreed };
}

export const IMPORT_COMMAND: SlashCommand = {
  name: "import",
  usage: "PATH",
  description: "Add history from another tool, or a file as a note",
  run(args, { client, workspace, note, mustReturn }) {
    const next = workspace.import(client, parseRequest(args), note);
    if (!mustReturn) return next;
    void next.catch(messageOf).then((text) => text && note(text));
    return undefined;
  },
};
