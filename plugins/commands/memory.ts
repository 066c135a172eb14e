import { AnnalError, byteLength, formatCount, printZoomed } from "../../core/index.ts";
import { kilobytes, localTime, table } from "../../plugins/lib/format.ts";
import { describeBatch, describeContext, outlineContext } from "../../plugins/lib/reports.ts";
import type { SlashCommand } from "./registry.ts";

function numbersIn(args: string, usage: string): number[] {
  if (/^\d{1,15}([ +,]+\d{1,15})?$/.test(args)) return args.split(/[ +,]+/).map(Number);
  throw new AnnalError("usage", `Write it as ${usage}.`);
}

function asksFull(command: string, args: string): boolean {
  if (args === "" || args === "full") return args === "full";
  throw new AnnalError("usage", `Write it as /${command}, or /${command} full.`);
}

export const MEMORY_COMMANDS: SlashCommand[] = [
  {
    name: "view",
    harmless: true,
    description: "Show the view: the whole chat in short",
    run: async (_, { client }) => (await client.view()).text,
  },
  {
    name: "zoom",
    harmless: true,
    usage: "ID [N]",
    description: "Open line ID+N, or show message ID",
    async run(args, { client }) {
      const [id, n = 1] = numbersIn(args, "/zoom 8 4, or /zoom 8 for one message");
      return printZoomed(await client.zoom({ id: id!, n }));
    },
  },
  {
    name: "date",
    harmless: true,
    usage: "ID",
    description: "Say when a message was written",
    async run(args, { client }) {
      const [id, more] = numbersIn(args, "/date 8");
      if (more !== undefined) throw new AnnalError("usage", "Write it as /date 8, with one message's id.");
      const [message] = await client.messages({ from: id!, limit: 1 });
      if (!message) throw new AnnalError("not-found", `There is no message ${id}.`);
      return `Message ${id} is from ${localTime(message.date)} (${message.date}).`;
    },
  },
  {
    name: "context",
    harmless: true,
    usage: "[full]",
    description: "Show what the next turn will see",
    choices: ["full"],
    async run(args, { client }) {
      const full = asksFull("context", args);
      const context = await client.context();
      const text = describeContext(context);
      const size = `${kilobytes(byteLength(text))}, for a window of ${formatCount(context.window)} tokens`;
      return `The next turn opens with this (${size}), and then your message.\n\n${full ? text : outlineContext(context)}`;
    },
  },
  {
    name: "instructions",
    harmless: true,
    usage: "[full]",
    description: "List the AGENTS.md files in use, or show them",
    choices: ["full"],
    async run(args, { client }) {
      const full = asksFull("instructions", args);
      const files = await client.instructions();
      if (files.length === 0) return "There is no AGENTS.md between the project's root and the working directory.";
      if (full) return files.map(({ path, text }) => `── ${path} ──\n${text}`).join("\n\n");
      return table(files.map(({ path, text, digest }) => [path, kilobytes(byteLength(text)), digest.slice(0, 12)]));
    },
  },
  {
    name: "compact",
    description: "Merge the view down to its smaller size",
    run: async (_, { client }) => describeBatch(await client.compact()),
  },
];
