import {
  AnnalError,
  type Answer,
  type Client,
  MODES,
  parseSetting,
  plural,
  type Question,
  RESOLUTIONS,
} from "../../core/index.ts";
import { describePlugins, describeStatus, describeToolList } from "../../plugins/lib/reports.ts";
import type { SlashCommand } from "./registry.ts";

async function answerOpen(client: Client, kind: Question["kind"], answer: Answer): Promise<void> {
  const question = (await client.status()).questions.find((each) => each.kind === kind);
  if (question) return client.answer({ question: question.id, ...answer });
  throw new AnnalError(
    "not-found",
    kind === "approval" ? "No call is waiting for approval." : "No call has an unknown outcome.",
  );
}

export const TURN_COMMANDS: SlashCommand[] = [
  {
    name: "mode",
    harmless: "bare",
    usage: "[MODE]",
    description: "Show or set what runs without asking",
    choices: MODES,
    async run(args, { client }) {
      if (args) await client.set(parseSetting("mode", args));
      const { mode } = (await client.status()).settings;
      return `The mode is ${mode}.${args ? "" : ` The modes are ${MODES.join(", ")}.`}`;
    },
  },
  {
    name: "max-turns",
    harmless: "bare",
    usage: "[N]",
    description: "Show or set the most tool steps in a turn",
    async run(args, { client }) {
      if (args) await client.set(parseSetting("max-turns", args));
      return `A turn takes ${plural((await client.status()).settings.maxTurns, "tool step")} at most.`;
    },
  },
  {
    name: "approve",
    usage: "[SCOPE]",
    description: "Allow the waiting call; SCOPE is turn or always",
    choices: ["turn", "always"],
    run: (args, { client }) => answerOpen(client, "approval", { choice: args || "yes" }),
  },
  {
    name: "deny",
    harmless: true,
    usage: "[REASON]",
    description: "Refuse the waiting call",
    run: (text, { client }) => answerOpen(client, "approval", { choice: "no", text }),
  },
  {
    name: "resolve",
    usage: "CHOICE",
    description: "Settle a call after a crash: retry, done or failed",
    choices: RESOLUTIONS,
    run: (choice, { client }) => answerOpen(client, "recovery", { choice }),
  },
  {
    name: "cancel",
    harmless: true,
    description: "Cancel the turn, and take back the queued messages",
    action: "cancel",
    run: async (_, { stopWork }) => ((await stopWork()) ? undefined : "No turn is running."),
  },
  {
    name: "status",
    harmless: true,
    description: "Show the session's size, head and settings",
    run: async (_, { client }) => describeStatus(await client.status()),
  },
  {
    name: "tools",
    harmless: true,
    description: "List the tools, and what this mode does with each",
    run: async (_, { client }) => describeToolList(await client.tools(), (await client.status()).settings.mode),
  },
  {
    name: "plugins",
    harmless: true,
    description: "List the plugins",
    run: async (_, { client }) => describePlugins(await client.plugins()),
  },
  {
    name: "reload",
    description: "Load the plugins again",
    async run(_, { client, commands }) {
      const { notices } = await client.reload();
      await commands.loadFromPlugins(client);
      const loaded = (await client.plugins()).filter(({ origin, problem }) => origin !== "built-in" && !problem);
      const names = loaded.map(({ name }) => name).join(", ");
      return [
        `Loaded ${plural(loaded.length, "plugin")} beside the built-in ones${names ? `: ${names}` : ""}.`,
        ...notices,
      ].join("\n");
    },
  },
];
