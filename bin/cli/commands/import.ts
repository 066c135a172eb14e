import { AnnalError, statOf } from "../../../core/index.ts";
import { sessionFileKind } from "../../services/store/recognise.ts";
import type { CliCommand } from "./command.ts";
import { requireFile } from "../../services/require-file.ts";
import { importSession } from "./sharing.ts";

export const importHistory: CliCommand<{
  file: string;
  fork?: boolean;
  "with-tools"?: boolean;
  "all-projects"?: boolean;
}> = {
  usage: "import <file>",
  description: "Add history from a file, folder or zip to the chat, or bring in the session of a bundle or events file",
  positionals: { file: { type: "string" } },
  flags: {
    "with-tools": { type: "boolean", describe: "Take the tool calls and their results too" },
    "all-projects": { type: "boolean", describe: "Of a folder or zip, take other projects' conversations too" },
    fork: { type: "boolean", describe: "Make a fork of the file's session, and leave the one here alone" },
  },
  example: ["annal import ~/.codex/sessions --compactor extractive", "Add this project's Codex sessions, at no cost"],
  async action(invocation, { file, fork, "with-tools": withTools, "all-projects": allProjects }) {
    const isFolder = statOf(file)?.isDirectory();
    if (!isFolder && (await sessionFileKind(requireFile(file)))) return importSession(invocation, file, fork);
    if (fork) throw new AnnalError("usage", `--fork is for a bundle or an events file, and ${file} is neither.`);
    const command = await import("../import-history.ts");
    await command.importHistory(invocation, file, { withTools, allProjects });
  },
};

export const memory: CliCommand<{ action: "rebuild" }> = {
  usage: "memory <action>",
  description: "rebuild: have a model write the extractive lines of the memory again",
  positionals: { action: { type: "string", choices: ["rebuild"] } },
  example: ["annal memory rebuild", "Show the estimated cost, ask, and rewrite"],
  action: async (invocation) => (await import("../import-history.ts")).rebuildMemory(invocation),
};
