// Reads a prompt from the command line, a file or standard input.
import { createReadStream, fstatSync } from "node:fs";
import { setTimeout as delay } from "node:timers/promises";
import {
  AnnalError,
  decodeText,
  formatCount,
  type Input,
  MAX_MESSAGE_BYTES,
  parseSlashLine,
} from "../../../core/index.ts";
import { tell } from "../output.ts";
import { textFlag } from "./command.ts";
import { requireFile } from "../../services/require-file.ts";

export interface PromptFlags {
  afterDashes: string[];
  prompt?: string[];
  "prompt-file"?: string;
}

export const PROMPT_FILE_FLAG = {
  "prompt-file": { ...textFlag("A file, or - for standard input, that is the prompt or follows it"), nargs: 1 },
};

/** How long standard input may be silent before Annal concludes that nobody is going to write to it. */
const SILENCE_SECONDS = 3;

async function readText(source: AsyncIterable<Buffer>, name: string): Promise<string> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of source) {
    size += chunk.length;
    if (size > MAX_MESSAGE_BYTES) {
      const limit = formatCount(MAX_MESSAGE_BYTES);
      throw new AnnalError("input", `${name} is over ${limit} bytes; ask Annal to read the text from a file instead.`);
    }
    chunks.push(chunk);
  }
  return decodeText(Buffer.concat(chunks), name)
    .replaceAll("\r\n", "\n")
    .replace(/(?<!\n)\n+$/, "");
}

/**
 * Standard input beside a prompt. A parent may leave it open and never write, so silence ends it. A shell's pipe that
 * has begun is read to its end, however slow its writer.
 */
async function* untilSilent(): AsyncGenerator<Buffer> {
  const chunks = (process.stdin as AsyncIterable<Buffer>)[Symbol.asyncIterator]();
  for (let hasBegun = false; ; hasBegun = true) {
    const next = chunks.next();
    const silence = delay(SILENCE_SECONDS * 1000, undefined, { ref: false });
    let read = await Promise.race([next, silence]);
    if (!read && hasBegun && !fstatSync(0).isSocket()) {
      tell("Waiting for the end of standard input.");
      read = await next;
    }
    if (!read) return leaveUnread(next, hasBegun);
    if (read.done) return;
    yield read.value;
  }
}

function leaveUnread(next: Promise<IteratorResult<Buffer>>, hasBegun: boolean): void {
  const hint = "--prompt-file - waits for its end";
  if (!hasBegun)
    tell(`Nothing came on standard input in ${SILENCE_SECONDS} seconds; ${hint}, and < /dev/null skips it.`);
  const failIfLate = ({ done }: IteratorResult<Buffer>): void => {
    if (done) return;
    tell(`Text came on standard input after the prompt was sent, so the model did not get it; ${hint}.`);
    process.exitCode = 1;
  };
  next.then(failIfLate, () => {});
}

/** Joins the arguments, the prompt file and standard input, in that order. What follows the first of them is data. */
export async function readPrompt(flags: PromptFlags): Promise<Pick<Input, "text" | "wordsEnd">> {
  const parts = [[...(flags.prompt ?? []), ...flags.afterDashes].join(" ")];
  const file = flags["prompt-file"];
  if (file !== undefined && file !== "-")
    parts.push(await readText(createReadStream(requireFile(file, { pipes: true })), file));
  const isThePrompt = file === "-" || (file === undefined && !parts[0]);
  const isReadAlready = file === "/dev/stdin";
  if (file === "-" || (!process.stdin.isTTY && !isReadAlready)) {
    parts.push(await readText(isThePrompt ? process.stdin : untilSilent(), "Standard input"));
  }
  const given = parts.filter(Boolean);
  // What follows it is a secret, which must not become a message or a title.
  if (parseSlashLine(given[0]?.trim() ?? "")?.name.toLowerCase() === "erase")
    throw new AnnalError(
      "usage",
      "/erase is a command of the chat, so nothing was sent; `annal erase` asks for the text.",
    );
  return { text: given.join("\n\n"), wordsEnd: given[0]?.length };
}

export const NO_PROMPT = new AnnalError(
  "usage",
  "There is no prompt; give it as an argument, with --prompt-file, or on standard input.",
);
