import type { Needs, Plugin, ToolContext } from "annal/plugin";
import { objectSchema } from "../../lib/tool-schema.ts";
import { addBackgroundTools } from "./background.ts";
import { checked, Command, type Purpose } from "../../lib/shell-run.ts";
import { needsSchema } from "./needs.ts";
import { coverCommand } from "./rules.ts";

const DEFAULT_SECONDS = 120;
const MAX_SECONDS = 3600;

const shell: Plugin = (annal) => {
  /** Commands whose output is still open, each with its session. */
  const open = new Map<Command, string>();

  async function start(text: string, context: ToolContext, purpose: Purpose): Promise<Command> {
    const command = await Command.start(checked(text), context, purpose);
    open.set(command, context.session);
    void command.finished.then(() => open.delete(command));
    return command;
  }

  annal.on("close", async ({ session }) => {
    const own = [...open].filter(([, owner]) => owner === session);
    await Promise.all(own.map(([command]) => command.stop("The session was closed.")));
  });

  annal.tool<{ command: string; timeout?: number; needs?: Needs }>({
    name: "shell",
    description:
      "Run a bash command in the working directory. Each call is a new shell with no input and no terminal. " +
      "Returns stdout and stderr together. Long output is kept, so do not cut it with head or tail.",
    input: objectSchema(["command"], {
      command: { type: "string", minLength: 1, description: "The command line" },
      timeout: {
        type: "number",
        exclusiveMinimum: 0,
        maximum: MAX_SECONDS,
        description: `Seconds until it is stopped (default ${DEFAULT_SECONDS})`,
      },
      needs: needsSchema(
        "Asks the user for what the sandbox stops: hosts (example.org, localhost:5432), paths to write, " +
          "git's index and history or, as a last resort, to run outside it",
      ),
    }),
    effect: "execute",
    command: ({ command, needs }) => ({ line: command, needs }),
    display: { kind: "execute", output: "end", about: ({ command }) => ({ subject: command }) },
    cover: ({ command }, rules, context) => coverCommand(command, rules, context),
    preview: ({ command }) => ({ text: checked(command), format: "command" }),
    async run({ command: text, timeout = DEFAULT_SECONDS }, context) {
      const command = await start(text, context, "command");
      return command.showing(command.result(timeout, context.signal), context);
    },
  });
  addBackgroundTools(annal, (text, context) => start(text, context, "background"));
};

export default shell;
