// Every command, in the order of the help, and the flags that they share.
import { MODES, REASONING_LEVELS } from "../../../core/index.ts";
import { COMMANDS as LOCAL_COMMANDS } from "../../../plugins/commands/index.ts";
import { chat } from "./chat.ts";
import type { CliCommand } from "./command.ts";
import { config } from "./config.ts";
import { doctor } from "./doctor.ts";
import { exportSession } from "./export.ts";
import { importHistory, memory } from "./import.ts";
import { inspect, verify } from "./journal.ts";
import { subcommandOf } from "./local.ts";
import { plugins, tools, trust } from "./plugins.ts";
import { recall } from "./recall.ts";
import { repair } from "./repair.ts";
import { resolve, run } from "./run.ts";
import { cancel, pending, submit } from "./scripts.ts";
import { serve, stop } from "./serve.ts";
import { deleteCommand, list, newSession, set, use } from "./sessions.ts";
import { backup, fork, share } from "./sharing.ts";
import { sync } from "./sync.ts";

const local = (name: string): CliCommand => subcommandOf(LOCAL_COMMANDS.find((each) => each.name === name)!);

export const COMMANDS: CliCommand[] = [
  chat,
  run,
  newSession,
  use,
  fork,
  list,
  local("rename"),
  deleteCommand,
  set,
  resolve,
  local("status"),
  local("view"),
  local("zoom"),
  recall,
  memory,
  inspect,
  verify,
  repair,
  exportSession,
  importHistory,
  share,
  backup,
  sync,
  serve,
  stop,
  submit,
  pending,
  local("approve"),
  local("deny"),
  local("answer"),
  cancel,
  local("compact"),
  local("usage"),
  config,
  local("models"),
  local("login"),
  local("logout"),
  local("auth"),
  doctor,
  trust,
  plugins,
  tools,
];

const text = (describe: string) => ({ type: "string", requiresArg: true, describe, group: "Common flags:" }) as const;
const toggle = (describe: string) => ({ type: "boolean", describe, group: "Common flags:" }) as const;

export const COMMON_FLAGS = {
  session: text("An id's start or an exact title (default: the project's session)"),
  cwd: text("The directory to work in"),
  model: text("PROVIDER/MODEL for the agent"),
  compactor: text("PROVIDER/MODEL for summaries, or extractive"),
  reasoning: text(REASONING_LEVELS.join(", ")),
  "compactor-reasoning": text("The same, for the compactor"),
  mode: text(MODES.join(", ")),
  "max-turns": text("The most tool steps in a turn (default: 1000)"),
  home: text("Annal's folder (default: $ANNAL_HOME or ~/.annal)"),
  yes: toggle("Skip confirmations. It never approves a tool call"),
  json: toggle("Print the result as JSON"),
};
