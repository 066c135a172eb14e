import {
  type Address,
  AnnalError,
  byteLength,
  formatCount,
  type LocalCommand,
  printZoomed,
  type Zoomed,
} from "annal/plugin";
import { wholeNumber } from "../lib/arguments.ts";
import { kilobytes, localTime, table } from "../lib/format.ts";
import { MAIN_PREFIX } from "../lib/main-chat.ts";
import { describeContext, outlineContext, report } from "../lib/reports.ts";

function numbersIn(args: string, usage: string): number[] {
  if (/^\d{1,15}([ +,]+\d{1,15})?$/.test(args)) return args.split(/[ +,]+/).map(Number);
  throw new AnnalError("usage", `Write it as ${usage}.`);
}

function lineIn(args: string, inShell: boolean): Address {
  if (!inShell) {
    const [id, n = 1] = numbersIn(args, "/zoom 8 4, or /zoom 8 for one message");
    return { id: id!, n };
  }
  const [, id = args, n = "1"] = /^(.*)[+ ](.*)$/.exec(args) ?? [];
  return { id: wholeNumber("ID", id), n: wholeNumber("N", n) };
}

function describeBatch({ before, after }: { before: number; after: number }): string {
  if (before === after) return `The view is ${kilobytes(before)}, and has nothing to merge now.`;
  return `Merged the view from ${kilobytes(before)} to ${kilobytes(after)}. Every message is still there to zoom to.`;
}

function asksFull(command: string, args: string): boolean {
  if (args === "" || args === "full") return args === "full";
  throw new AnnalError("usage", `Write it as /${command}, or /${command} full.`);
}

export const MEMORY_COMMANDS: LocalCommand[] = [
  {
    name: "view",
    harmless: true,
    description: "Show the view: the whole chat in short",
    cli: {
      description: "Print the view: the whole chat in short, as the model gets it",
      example: ["annal view | tail", "The newest lines"],
    },
    async run(_, { client }) {
      const { text, lines } = await client.view();
      const { unsummarized } = await client.status();
      const remark = `Not in the view yet: the last ${formatCount(unsummarized)} of the messages. Opening the chat catches up.`;
      return { text, json: lines, remark: unsummarized > 0 ? remark : undefined };
    },
  },
  {
    name: "zoom",
    harmless: true,
    usage: "ID [N]",
    description: "Open line ID+N, or show message ID",
    cli: {
      usage: "<id> [n]",
      description: "Open line ID+N into its halves, or with N = 1 print the message",
      positionals: {
        id: { type: "string", describe: "Or ID+N, as the view prints it" },
        n: { type: "string", describe: "1 by default" },
      },
      example: ["annal zoom 0 1", "The first message, word for word"],
    },
    async run(args, { client, flags }) {
      const isOfMainChat = args.startsWith(MAIN_PREFIX);
      const line = lineIn(isOfMainChat ? args.slice(MAIN_PREFIX.length) : args, flags !== undefined);
      const zoomed = isOfMainChat
        ? ((await client.query({ name: "zoom", input: { ...line, chat: "main" } })).result as Zoomed)
        : await client.zoom(line);
      const json = "message" in zoomed ? zoomed.message : [...zoomed.lines, ...zoomed.rest];
      return { text: printZoomed(zoomed), json };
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
    description: "List the instruction files in use, or show them",
    choices: ["full"],
    async run(args, { client }) {
      const full = asksFull("instructions", args);
      const files = await client.instructions();
      if (files.length === 0)
        return "There is no AGENTS.md or CLAUDE.md between the project's root and the working directory.";
      if (full) return files.map(({ path, text }) => `── ${path} ──\n${text}`).join("\n\n");
      return table(files.map(({ path, text, digest }) => [path, kilobytes(byteLength(text)), digest.slice(0, 12)]));
    },
  },
  {
    name: "clear",
    description: "Start afresh in this chat; its history stays in the memory",
    async run(_, { client }) {
      await client.clear();
      // An unfinished plan would be put before the model again. Its plugin may be switched off.
      if ((await client.commands({ noPrompts: true })).some(({ name }) => name === "plan"))
        await client.command({ name: "plan", args: "drop" });
      return "The next message starts afresh. The rules hold, and all that was said is still in the memory.";
    },
  },
  {
    name: "compact",
    description: "Merge the view down to its smaller size",
    cli: { example: ["annal compact", "The next turns start from less, and the provider's cache is written anew"] },
    run: async (_, { client }) => report(await client.compact(), describeBatch),
  },
];
