import { AnnalError, type LocalCommand, type Mode, MODES, parseSetting, plural, shortId } from "annal/plugin";
import { describePlugins, describeStatus, describeToolList, report } from "../lib/reports.ts";
import { describeUsage, usageReport } from "../lib/usage.ts";

export const SESSION_COMMANDS: LocalCommand[] = [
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
    name: "max-cost",
    harmless: "bare",
    usage: "[DOLLARS]",
    description: "Show or set what this session may spend before it asks",
    async run(args, { client }) {
      if (args) await client.set(parseSetting("max-cost", args));
      const { maxCost } = (await client.status()).settings;
      if (maxCost === undefined) return "There is no spending cap. /max-cost 5 asks you each time that $5 is spent.";
      return `The work stops and asks each time that it has cost $${maxCost}${args ? ", counted from now" : ""}.`;
    },
  },
  {
    name: "status",
    harmless: true,
    description: "Show the session's size, head and settings",
    cli: {
      description: "Show the session's size, head, settings and pending work",
      example: ["annal status --json", "The same, for a script"],
    },
    run: async (_, { client }) => report(await client.status(), describeStatus),
  },
  {
    name: "usage",
    harmless: true,
    description: "Show tokens and cost, by model and by day",
    cli: {
      description: "Show the session's tokens and cost, by model and by day",
      example: ["annal usage --json", "The same, with exact counts"],
    },
    run: async (_, { client }) => report(await usageReport(client), describeUsage),
  },
  {
    name: "tools",
    harmless: true,
    description: "List the tools, and what this mode does with each",
    cli: {
      description: "List the tools, and what a mode does with each",
      example: ["annal tools --mode approve", "See what would ask in that mode"],
    },
    async run(_, { client, flags }) {
      const mode = (flags?.mode as Mode | undefined) ?? (await client.status()).settings.mode;
      return report(await client.tools(), (tools) => describeToolList(tools, mode));
    },
  },
  {
    name: "plugins",
    harmless: true,
    description: "List the plugins",
    cli: {
      usage: "[action] [name]",
      description: "List the plugins and what each provides, or write the start of a new one",
      positionals: {
        action: { choices: ["new"] },
        name: { type: "string", describe: "Of the plugin and its first tool" },
      },
      flags: { project: { type: "boolean", describe: "Put it in this project's .annal/plugins, not in your own" } },
      example: ["annal plugins new word-count", "Write ~/.annal/plugins/word-count.mjs, with a tool that works"],
    },
    run: async (_, { client }) => report(await client.plugins(), describePlugins),
  },
  {
    name: "reload",
    description: "Load the plugins again",
    async run(_, { client }) {
      const { notices } = await client.reload();
      const loaded = (await client.plugins()).filter(({ origin, problem }) => origin !== "built-in" && !problem);
      const names = loaded.map(({ name }) => name).join(", ");
      return [
        `Loaded ${plural(loaded.length, "plugin")} beside the built-in ones${names ? `: ${names}` : ""}.`,
        ...notices,
      ].join("\n");
    },
  },
  {
    name: "report",
    description: "Send this side session's last reply and changed files to the main chat",
    run: async (_, { client }) =>
      (await client.report()).reported
        ? "The main chat has the report."
        : "Nothing was sent. Only a side session reports, and only what is new.",
  },
  {
    name: "rename",
    usage: "TITLE",
    description: "Give this session a title",
    cli: {
      usage: "<title>",
      description: "Give the session a title",
      positionals: { title: { type: "string" } },
      example: ['annal rename "Parser rewrite"', "--session then finds it by that title"],
    },
    async run(args, { client, flags }) {
      const title = args.trim();
      if (!title && flags) throw new AnnalError("usage", "The title is empty; write one after `annal rename`.");
      if (!title) return "Write it as /rename A new title.";
      await client.rename({ title });
      const { session } = await client.status();
      const name = flags ? `Session ${shortId(session)}` : "This session";
      return { text: `${name} is now "${title}".`, json: { session, title } };
    },
  },
];
