// The hooks as the configuration gives them, and one run of a hook's command.
import { relative } from "node:path";
import { maskSpans, messageOf, oneLine, type PluginContext } from "annal/plugin";
import { ellipsized } from "../../lib/format.ts";
import { checked, Command } from "../../lib/shell-run.ts";

/** The configuration's schema sees to it that exactly one of the first three is set. */
export interface Hook {
  command?: string;
  format?: string;
  check?: string;
  tools?: string[];
  files?: string[];
  retries?: number;
  seconds?: number;
  outside?: boolean;
}

export type Hooks = Partial<Record<"beforeCall" | "afterEdit" | "turnEnd", Hook[]>>;

export interface Run {
  /** Undefined if it could not start, was stopped, or its program was not found. */
  status?: number;
  /** What it printed, with a note on how it ended if it failed. */
  output: string;
  /** What it changed, if it is a formatter. */
  diff?: string;
}

/** What a shell exits with when it cannot run, or cannot find, the program. */
const NOT_STARTED = [126, 127];

export const lineOf = ({ command, format, check }: Hook): string => (command ?? format ?? check)!;
export const nameOf = (hook: Hook): string => `\`${ellipsized(oneLine(lineOf(hook)), 80)}\``;
export const rootOf = ({ folders }: PluginContext): string => folders[0]!;

/** The user's own `!command` is the whole of its turn, and no hook is about it. */
export const isUsersOwn = ({ messages, turn }: PluginContext): boolean =>
  turn !== undefined && messages.get(messages.count() - 1).call?.byUser === true;

interface RunOptions {
  /** The limit, unless the hook has its own. */
  seconds: number;
  files?: string[];
  /** The files that it is meant to rewrite. */
  changes?: string[];
  input?: string;
  readOnly?: boolean;
}

/** Runs in the project's root. A file's name starts with `./`, so that no program takes it for an option. */
export async function runHook(
  hook: Hook,
  context: PluginContext,
  { seconds, files = [], changes, input, readOnly }: RunOptions,
): Promise<Run> {
  const [line, cwd] = [lineOf(hook), rootOf(context)];
  const args = files.map((path) => `./${relative(cwd, path)}`);
  const request = {
    line,
    title: `the hook ${nameOf(hook)}`,
    readOnly,
    needs: hook.outside ? { outside: true } : undefined,
    changes,
  };
  let status: number | undefined;
  // The output is cut and compared later, when a secret in it could no longer be recognised.
  let hide = (printed: string): string => printed;
  try {
    const { text, diff } = await context.runCommand(request, async (confined) => {
      const command = await Command.start(checked(line), { ...confined, cwd }, "command", { args, input });
      const { running, ...result } = await command.result(hook.seconds ?? seconds, context.signal);
      if (command.exitCode !== null && !NOT_STARTED.includes(command.exitCode)) status = command.exitCode;
      if (running) await command.stop("A hook leaves nothing running.");
      hide = (printed) => maskSpans(printed, confined.secrets.find(printed));
      return result;
    });
    context.signal.throwIfAborted();
    return { status, output: hide(text.trim()), diff: diff && hide(diff) };
  } catch (error) {
    context.signal.throwIfAborted();
    return { output: messageOf(error) };
  }
}
