// The built-in commands that need no screen.
import type { LocalCommand, Plugin } from "annal/plugin";
import { ACCOUNT_COMMANDS } from "./accounts.ts";
import { CANCEL_COMMAND } from "./cancel.ts";
import { ADD_DIR_COMMAND } from "./folders.ts";
import { INIT_COMMAND } from "./init.ts";
import { MEMORY_COMMANDS } from "./memory.ts";
import { MODEL_COMMANDS } from "./models.ts";
import { QUESTION_COMMANDS } from "./questions.ts";
import { RULE_COMMANDS } from "./rules.ts";
import { SESSION_COMMANDS } from "./session.ts";
import { SYNC_COMMAND } from "./sync.ts";

/** In the order of /help. */
export const COMMANDS: LocalCommand[] = [
  ...MEMORY_COMMANDS,
  ...RULE_COMMANDS,
  ...SESSION_COMMANDS,
  ADD_DIR_COMMAND,
  ...QUESTION_COMMANDS,
  ...MODEL_COMMANDS,
  ...ACCOUNT_COMMANDS,
  SYNC_COMMAND,
  CANCEL_COMMAND,
];

const commands: Plugin = (annal) => {
  COMMANDS.forEach(annal.localCommand);
  // This plugin loads after the skills, so a user's own /init keeps the name.
  annal.on("commands", () => [INIT_COMMAND]);
};

export default commands;
