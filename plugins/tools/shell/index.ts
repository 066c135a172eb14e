import { byteLength, formatCount, type Plugin } from "../../../core/index.ts";
import { Command } from "./command.ts";

const DEFAULT_SECONDS = 120;
const MAX_SECONDS = 3600;
/** Linux takes no argument of over 128 KiB. */
const MAX_COMMAND_BYTES = 100_000;

const shell: Plugin = (annal) => {
  /** Commands whose output is still open, each with its session. */
  const open = new Map<Command, string>();

  annal.on("close", async ({ session }) => {
    const own = [...open].filter(([, owner]) => owner === session);
    await Promise.all(own.map(([command]) => command.stop("The session was closed.")));
  });

  annal.tool<{ command: string; timeout?: number }>({
    name: "shell",
    description:
      "Run a bash command in the working directory. Each call is a new shell with no input and no terminal. " +
      "Returns stdout and stderr together; long output loses its middle.",
    input: {
      type: "object",
      properties: {
        command: { type: "string", minLength: 1, description: "The command line" },
        timeout: {
          type: "number",
          exclusiveMinimum: 0,
          maximum: MAX_SECONDS,
          description: `Seconds until it is stopped (default ${DEFAULT_SECONDS})`,
        },
      },
      required: ["command"],
      additionalProperties: false,
    },
    effect: "execute",
    preview: ({ command }) => ({ text: checked(command), format: "command" }),
    async run({ command: text, timeout = DEFAULT_SECONDS }, { cwd, session, signal }) {
      const command = await Command.start(checked(text), cwd, signal);
      open.set(command, session);
      void command.outputClosed.then(() => open.delete(command));
      return command.result(timeout, signal);
    },
  });
};

export default shell;

function checked(command: string): string {
  if (command.includes("\0")) throw new Error("A command cannot hold a NUL character; use printf to make one.");
  if (byteLength(command) > MAX_COMMAND_BYTES) {
    throw new Error(`The command is over ${formatCount(MAX_COMMAND_BYTES)} bytes; write it to a file and run that.`);
  }
  return command;
}
