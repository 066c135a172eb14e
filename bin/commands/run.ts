import { createReadStream, fstatSync } from "node:fs";
import type { Readable } from "node:stream";
import { AnnalError, decodeText, formatCount, MAX_MESSAGE_BYTES, RESOLUTIONS, toMessage } from "../../core/index.ts";
import type { Client, Notification, Resolution, Status } from "../../core/index.ts";
import { askOnTerminal } from "../../tui/line/questions.ts";
import { DEMO_NOTICE, Printer } from "../../tui/line/printer.ts";
import { excerpt } from "../../tui/reports.ts";
import { type Stopped, whenStopped } from "../exit.ts";
import type { Invocation, NewSession } from "../invocation.ts";
import { print, printResult, tell, write } from "../output.ts";
import { type CliCommand, NEW_SESSION_FLAGS, textFlag } from "./command.ts";
import { requireFile } from "./files.ts";

const TITLE_LENGTH = 50;

interface RunFlags extends NewSession {
  _: string[];
  prompt?: string[];
  "prompt-file"?: string;
  continue?: boolean;
  format?: "text" | "json" | "jsonl";
}

async function readText(source: Readable, name: string): Promise<string> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of source as AsyncIterable<Buffer>) {
    size += chunk.length;
    if (size > MAX_MESSAGE_BYTES) {
      const limit = formatCount(MAX_MESSAGE_BYTES);
      throw new AnnalError("input", `${name} is over ${limit} bytes; ask Annal to read the text from a file instead.`);
    }
    chunks.push(chunk);
  }
  return decodeText(Buffer.concat(chunks), name).replaceAll("\r\n", "\n").replace(/\n+$/, "");
}

async function readPrompt(flags: RunFlags): Promise<string> {
  const words = [...(flags.prompt ?? []), ...flags._.slice(1)].join(" ");
  const file = flags["prompt-file"];
  if (file === undefined && words) {
    // Reading it unasked would hang under a parent that leaves it open, and eat the input of a shell loop.
    if (fstatSync(0).isFIFO()) tell("Standard input is not read beside a prompt; --prompt-file - adds it.");
    return words;
  }
  if (file === undefined && process.stdin.isTTY) return "";
  const isStandard = file === undefined || file === "-";
  const source = isStandard ? process.stdin : createReadStream(requireFile(file, { pipes: true }));
  const text = await readText(source, isStandard ? "Standard input" : file);
  return [words, text].filter(Boolean).join("\n\n");
}

async function openSession(
  invocation: Invocation,
  flags: RunFlags,
  continues: boolean,
  prompt: string,
): Promise<[Client, Status]> {
  const title = flags.title ?? excerpt((await invocation.mask())(prompt).trim(), TITLE_LENGTH);
  const client = await (continues ? invocation.openCurrent(flags.visibility) : invocation.create({ ...flags, title }));
  const status = await client.status();
  if (flags.visibility && flags.visibility !== status.visibility) {
    throw new AnnalError("usage", `This session is ${status.visibility} for good; make another with \`annal new\`.`);
  }
  return [client, status];
}

const printJson = (value: object): Promise<void> => print(JSON.stringify(value));

function printAsJsonLine(notification: Notification): void {
  if (notification.type === "delta" && notification.of === "text")
    void printJson({ type: "delta", text: notification.text });
  if (notification.type === "notice") void printJson(notification);
  if (notification.type === "event" && !notification.received && notification.event.type === "message") {
    const { id, kind, text, date } = toMessage(notification.event);
    void printJson({ type: "message", id, kind, text, date });
  }
}

function noPrompt(): AnnalError {
  return new AnnalError(
    "usage",
    "There is no prompt; give it as an argument, with --prompt-file, or on standard input.",
  );
}

/** With no prompt, it finishes what an earlier launch left open. */
async function answer(client: Client, status: Status, prompt: string): Promise<string> {
  const pending = status.queue.at(-1)?.id ?? status.turn?.inputs[0];
  if (!prompt && pending === undefined) throw noPrompt();
  if (process.stdin.isTTY && !status.turn?.calls.some(({ phase }) => phase === "outcome-unknown"))
    await askOnTerminal(client);
  const stopped = whenStopped();
  stopped.catch(({ signal }: Stopped): unknown => signal === "SIGINT" && client.cancel());

  if (!prompt) await client.start({ summaries: "needed" });
  const input = prompt ? await client.submit({ text: prompt }) : { id: pending! };
  const { outcome, text, error } = await Promise.race([stopped, client.result(input)]);
  if (outcome !== "answered") throw new AnnalError("turn-failed", error ?? `The turn was ${outcome}.`);
  return text;
}

export const run: CliCommand<RunFlags> = {
  usage: "run [prompt..]",
  description: "Get one answer, in a new session unless you say otherwise",
  positionals: { prompt: { type: "string", describe: "Without it, standard input is read" } },
  flags: {
    "prompt-file": { ...textFlag("A file, or - for standard input, that is the prompt or follows it"), nargs: 1 },
    continue: { type: "boolean", alias: "c", describe: "Use this project's chat" },
    format: { ...textFlag("What to print (default: text)"), choices: ["text", "json", "jsonl"] },
    ...NEW_SESSION_FLAGS,
  },
  example: ['annal run -c --mode auto "fix the failing test"', "Work in the project's chat, without questions"],
  async action(invocation, flags) {
    const format = flags.format ?? (invocation.flags.json ? "json" : "text");
    const continues = flags.continue === true || invocation.flags.session !== undefined;
    const read = await readPrompt(flags);
    const prompt = read.trim() ? read : "";
    if (!prompt && !continues) throw noPrompt();
    await invocation.warnOfSetup();
    const [client, status] = await openSession(invocation, flags, continues, prompt);
    const { session } = client;
    if (status.standIn) tell(DEMO_NOTICE);

    // A pipe gets the final answer alone, and a terminal sees each reply as it is written.
    const streams = format === "text" && process.stdout.isTTY;
    client.subscribe(new Printer({ progress: tell, reply: streams ? (text) => void write(text) : undefined }).take);
    if (format === "jsonl") {
      await printJson({ type: "session", session });
      client.subscribe(printAsJsonLine);
    }
    try {
      const text = await answer(client, status, prompt);
      await client.close();
      if (format === "jsonl") await printJson({ type: "answer", text });
      else if (!streams) await printResult(format === "json", { session, text }, () => text);
    } catch (error) {
      await client.close();
      if (format === "jsonl") await printJson({ type: "error", message: (error as Error).message });
      throw error;
    }
  },
};

export const resolve: CliCommand<{ choice: Resolution }> = {
  usage: "resolve <choice>",
  description: "Settle a call that a crash left with an unknown outcome",
  positionals: { choice: { choices: RESOLUTIONS, describe: "Run it again now, or say how it ended" } },
  example: ["annal resolve done", "The command had finished, so it must not run again"],
  async action(invocation, { choice }) {
    await invocation.warnOfSetup();
    const client = await invocation.openExisting();
    client.subscribe((notification) => notification.type === "notice" && tell(notification.text));
    const stopped = whenStopped();
    const result = await Promise.race([stopped, client.resolve({ choice })]);
    await printResult(invocation.flags.json, result, ({ text }) => text);
    tell(`The turn goes on when you open the chat, or with \`annal run --session ${client.session.slice(0, 8)}\`.`);
  },
};
