import type { Options, PositionalOptions } from "yargs";
import { VISIBILITIES } from "../../../core/index.ts";
import type { Invocation } from "../invocation.ts";

export interface CliCommand<Flags = never> {
  /** In yargs' notation, such as `zoom <id> <n>`. */
  usage: string;
  description: string;
  positionals?: Record<string, PositionalOptions>;
  /** The values of its first argument, for completion, if the command checks them itself. */
  actions?: string[];
  flags?: Record<string, Options>;
  /** A command line, and what it does. */
  example?: [string, string];
  /** Said in place of an error that would repeat an unknown argument. */
  unknownArgument?: string;
  action(invocation: Invocation, flags: Flags): Promise<void>;
}

export const textFlag = (describe: string) => ({ type: "string", requiresArg: true, describe }) as const;

export const NEW_SESSION_FLAGS = {
  visibility: { ...textFlag("Who can read a new session (default: private)"), choices: VISIBILITIES },
  title: textFlag("The title of a new session"),
};
