// Declares `annal erase` and `/erase`. Their code is in bin/cli/erase, and is loaded when they run.
import { AnnalError } from "../../../core/index.ts";
import type { EraseContext } from "../erase/chat.ts";
import type { EraseFlags } from "../erase/shell.ts";
import { type CliCommand, textFlag } from "./command.ts";
import type { LaunchCommand } from "./local.ts";

const NO_TEXT =
  "`annal erase` takes only --message ID or --scan, and never the text: other programs can read a command's " +
  "arguments. Nothing was erased. If you typed a secret, delete that line from your shell's history. " +
  "Then run `annal erase` alone, which asks for the text, or pipe the text in.";

export const erase: CliCommand<EraseFlags & { afterDashes: string[] }> = {
  usage: "erase",
  description: "Erase a text, read from a hidden prompt or standard input, from the whole project",
  flags: {
    message: { ...textFlag("Erase the whole message with this id"), conflicts: "scan" },
    scan: { type: "boolean", describe: "Look for likely secrets, and choose which go" },
  },
  example: ["annal erase < leaked.txt", "It shows where the text occurs, and asks unless --yes is given"],
  unknownArgument: NO_TEXT,
  async action(invocation, flags) {
    if (flags.afterDashes.length > 0 || !/^\d{1,15}$/.test(flags.message ?? "0"))
      throw new AnnalError("usage", NO_TEXT);
    await (await import("../erase/shell.ts")).eraseFromShell(invocation, flags);
  },
};

export const slashErase: LaunchCommand<EraseContext> = {
  name: "erase",
  usage: "[--scan|--message ID]",
  description: "Erase a secret or a message from the whole project",
  choices: ["--scan", "--message"],
  // It does nothing until a person agrees. A pasted line that is not run would be sent to the model, with its text.
  harmless: true,
  run: async (args, context, invocation) => (await import("../erase/chat.ts")).eraseFromChat(args, context, invocation),
};
