import { checkRange, chooseFormat, chunksOf, saveTo } from "../exporting.ts";
import { write } from "../output.ts";
import { type CliCommand, textFlag, wholeNumber } from "./command.ts";

const idIn = (flag: string, value?: string): number | undefined =>
  value === undefined ? undefined : wholeNumber(flag, value);

export const exportSession: CliCommand<{ format?: string; output?: string; from?: string; to?: string }> = {
  usage: "export",
  description: "Write the session as a web page, Markdown, messages or signed events",
  flags: {
    format: textFlag("html, markdown, jsonl, events, or a plugin's (default: by the file's ending, else jsonl)"),
    output: { ...textFlag("A file, in place of standard output"), alias: "o" },
    from: textFlag("The id of the first message to export"),
    to: textFlag("The id of the last"),
  },
  example: ["annal export -o chat.html", "One page to read or send"],
  async action(invocation, flags) {
    const { output: file } = flags;
    const range = { from: idIn("--from", flags.from), to: idIn("--to", flags.to) };
    await invocation.warnOfSetup();
    const format = chooseFormat(await invocation.setup(), { format: flags.format, file }, "jsonl");
    const client = await invocation.openExisting();
    const chunks = chunksOf(format, client, await checkRange(client, range));
    if (file !== undefined) return saveTo(file, chunks, { replace: true });
    for await (const chunk of chunks) if (!(await write(chunk))) return;
  },
};
