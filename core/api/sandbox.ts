// What tools, guards and a sandbox tell each other about a command.
import type { Confinement } from "../session/events.ts";

/** What a command asks for beyond the sandbox's usual limits. */
export interface Needs {
  /** Each is a name, perhaps with a port. */
  hosts?: string[];
  /** Paths to write, absolute or from the working directory. */
  write?: string[];
  /** It changes git's index, refs or objects. */
  git?: boolean;
  /** It cannot work in a sandbox at all. */
  outside?: boolean;
}

export interface CommandRequest {
  /** A line for bash. */
  line: string;
  needs?: Needs;
  /** It has no need to write the project, so a sandbox does not let it. */
  readOnly?: boolean;
  /** The line is input for a command that is running already, confined like this. */
  running?: Confinement;
}

/** What a guard may ask of the sandbox for one command. Where no sandbox applies, it has no effect. */
export interface SandboxLimits {
  /** Absolute paths that the command may not change, unless the user grants them. */
  readOnly?: string[];
  /** Why the user must be asked before the command writes the project. */
  askToWrite?: string;
}

export interface SandboxDecision {
  /** Without it, the command runs outside the sandbox, and only if it is approved. */
  confinement?: Omit<Confinement, "name">;
  /** What the user must first agree to. */
  ask?: string;
  /** The grants that "always" would add. */
  grants?: string[];
}
