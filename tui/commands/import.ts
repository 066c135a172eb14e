import { AnnalError, messageOf } from "../../core/index.ts";
import { parseArguments } from "../../plugins/lib/arguments.ts";
import type { ImportRequest } from "../workspace.ts";
import type { SlashCommand } from "./command.ts";

const USAGE = "/import PATH [--with-tools] [--all-projects] [--yes | --free]";

function parseRequest(args: string): ImportRequest {
  if (args === "") return {};
  const answer = (["yes", "free", "no"] as const).find((each) => each === args.toLowerCase());
  if (answer) return { answer };
  const { words, flags } = parseArguments(
    "/import",
    args,
    { "with-tools": "boolean", "all-projects": "boolean", yes: "boolean", free: "boolean" },
    USAGE,
  );
  const [path, ...more] = words;
  if (!path || more.length > 0)
    throw new AnnalError("usage", `Name one path, in quotes if it has spaces; write it as ${USAGE}.`);
  return {
    path,
    withTools: flags["with-tools"] === true,
    allProjects: flags["all-projects"] === true,
    answer: (["free", "yes"] as const).find((each) => flags[each]),
  };
}

export const IMPORT_COMMAND: SlashCommand = {
  name: "import",
  usage: "PATH",
  description: "Add history from another tool, or a file as a note",
  run(args, { client, workspace, note, mustReturn, screen }) {
    const next = workspace.import(client, parseRequest(args), { note, progress: screen?.showImport });
    if (!mustReturn) return next;
    void next.catch(messageOf).then((text) => text && note(text));
    return undefined;
  },
};
