// Every command, in the order of the help, and the flags that they share.
import { MODES, REASONING_LEVELS } from "../../../core/index.ts";
import { BLAME_COMMANDS } from "../../../plugins/tools/blame/index.ts";
import { type CliCommand, textFlag } from "./command.ts";
import { config } from "./config.ts";
import { doctor } from "./doctor.ts";
import { erase } from "./erase.ts";
import { exportSession } from "./export.ts";
import { importHistory, memory } from "./import.ts";
import { inspect, verify } from "./journal.ts";
import { builtIn, pluginSubcommand, subcommandOf } from "./local.ts";
import { plugins, tools, trust } from "./plugins.ts";
import { recall } from "./recall.ts";
import { repair } from "./repair.ts";
import { forget, remember } from "./rules.ts";
import { resolve, run } from "./run.ts";
import { pending, submit } from "./scripts.ts";
import { serve, stop } from "./serve.ts";
import { deleteCommand, list, set, use } from "./sessions.ts";
import { bringIn, fork, newSession } from "./slash.ts";
import { backup, share } from "./sharing.ts";
import { sync } from "./sync.ts";
import { finish, WORKTREE_FLAG, worktrees } from "./worktrees.ts";

const chat: CliCommand<{ plain?: boolean; worktree?: string }> = {
  usage: "$0",
  description: "Open this project's chat",
  flags: { plain: { type: "boolean", describe: "Read and print lines, with no full screen" }, ...WORKTREE_FLAG },
  example: ["annal --mode approve", "Chat, and approve every edit and command"],
  action: async (invocation, flags) => (await import("../chat.ts")).openChat(invocation, flags),
};

export const COMMANDS: CliCommand[] = [
  chat,
  run,
  subcommandOf(newSession),
  use,
  subcommandOf(fork),
  list,
  subcommandOf(worktrees),
  subcommandOf(finish),
  builtIn("rename"),
  deleteCommand,
  erase,
  set,
  resolve,
  builtIn("status"),
  builtIn("view"),
  builtIn("zoom"),
  recall,
  ...BLAME_COMMANDS.map((command) => pluginSubcommand(command)),
  remember,
  forget,
  memory,
  inspect,
  verify,
  repair,
  exportSession,
  importHistory,
  subcommandOf(bringIn),
  share,
  backup,
  sync,
  serve,
  stop,
  submit,
  pending,
  builtIn("approve"),
  builtIn("deny"),
  builtIn("answer"),
  builtIn("cancel"),
  builtIn("compact"),
  builtIn("usage"),
  config,
  builtIn("models"),
  builtIn("login"),
  builtIn("logout"),
  builtIn("auth"),
  doctor,
  trust,
  plugins,
  tools,
];

const text = (describe: string) => ({ ...textFlag(describe), group: "Common flags:" }) as const;
const toggle = (describe: string) => ({ type: "boolean", describe, group: "Common flags:" }) as const;

export const COMMON_FLAGS = {
  session: text("An id's start or an exact title (default: the project's session)"),
  cwd: text("The directory to work in"),
  "add-dir": text("Another folder to work in. It may be repeated"),
  model: text("PROVIDER/MODEL for the agent"),
  compactor: text("PROVIDER/MODEL for summaries, or extractive"),
  reasoning: text(REASONING_LEVELS.join(", ")),
  "compactor-reasoning": text("The same, for the compactor"),
  mode: text(MODES.join(", ")),
  "max-turns": text("The most tool steps in a turn (default: 1000)"),
  "max-cost": text("The dollars that the work may cost before it stops and asks"),
  home: text("Annal's folder (default: $ANNAL_HOME or ~/.annal)"),
  yes: toggle("Skip confirmations. It never approves a tool call"),
  json: toggle("Print the result as JSON"),
};
