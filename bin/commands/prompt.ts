// A prompt from the command line, a file or standard input.
import { createReadStream, fstatSync } from "node:fs";
import type { Readable } from "node:stream";
import { AnnalError, decodeText, formatCount, MAX_MESSAGE_BYTES } from "../../core/index.ts";
import { tell } from "../output.ts";
import { textFlag } from "./command.ts";
import { requireFile } from "./files.ts";

export interface PromptFlags {
  afterDashes: string[];
  prompt?: string[];
  "prompt-file"?: string;
}

export const PROMPT_FILE_FLAG = {
  "prompt-file": { ...textFlag("A file, or - for standard input, that is the prompt or follows it"), nargs: 1 },
};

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

export async function readPrompt(flags: PromptFlags): Promise<string> {
  const words = [...(flags.prompt ?? []), ...flags.afterDashes].join(" ");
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

export function noPrompt(): AnnalError {
  return new AnnalError(
    "usage",
    "There is no prompt; give it as an argument, with --prompt-file, or on standard input.",
  );
}
