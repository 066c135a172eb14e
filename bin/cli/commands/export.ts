import { fstatSync } from "node:fs";
import type { Client, ExportOptions } from "../../../core/index.ts";
import { checkRange, chooseFormat, chunksOf, saveTo } from "../../services/exporting.ts";
import { write } from "../output.ts";
import { withHostProgress } from "../progress.ts";
import { bar, type Show } from "../../services/progress.ts";
import { type CliCommand, textFlag } from "./command.ts";
import { wholeNumber } from "../../../plugins/lib/arguments.ts";

const idIn = (flag: string, value?: string): number | undefined =>
  value === undefined ? undefined : wholeNumber(flag, value);

/** Shows any exporter's progress from the pages that it reads. A page of one item is only a look-up. */
function watched(client: Client, { from, to }: ExportOptions, events: number, show: Show): Client {
  return {
    ...client,
    messages(page) {
      if (page.limit > 1) show(() => bar("Exporting", page.from - from, to + 1 - from, "messages"));
      return client.messages(page);
    },
    events(page) {
      if (page.limit > 1) show(() => bar("Exporting", page.from, events));
      return client.events(page);
    },
    lines(page) {
      if (page.limit > 1) show(() => bar("Exporting the tree", page.from, Math.ceil((to + 1) / page.n), "lines"));
      return client.lines(page);
    },
  };
}

export const exportSession: CliCommand<Partial<Record<"format" | "output" | "from" | "to" | "commits", string>>> = {
  usage: "export",
  description: "Write the session as a web page, Markdown, messages, signed events or a pull request",
  flags: {
    format: textFlag(
      "html, markdown, jsonl, events, pull-request, or a plugin's (default: by the file's ending, else jsonl)",
    ),
    output: { ...textFlag("A file, in place of standard output"), alias: "o" },
    from: textFlag("The id of the first message to export"),
    to: textFlag("The id of the last"),
    commits: textFlag("A commit, a branch or A..B: write what led to it, as Markdown for a pull request"),
  },
  example: ["annal export -o chat.html", "One page to read or send"],
  async action(invocation, flags) {
    const { output: file, commits } = flags;
    const range = { from: idIn("--from", flags.from), to: idIn("--to", flags.to), commits };
    await invocation.warnOfSetup();
    const format = chooseFormat(await invocation.setup(), { format: flags.format, file, commits }, "jsonl");
    const client = await invocation.openExisting();
    const options = await checkRange(client, range);
    // A script reads its own sessions back, which gives the text no new reader. A person may be about to send the file.
    if (process.stdin.isTTY && !format.item.takesCommits) {
      const { checkExport, consentInShell } = await import("../borrowed-text.ts");
      await checkExport(invocation, client, consentInShell(invocation), format.item.name, options);
    }
    async function exportFrom(source: Client): Promise<void> {
      const chunks = chunksOf(format, source, options);
      if (file !== undefined) return saveTo(file, chunks, { replace: true });
      for await (const chunk of chunks) if (!(await write(chunk))) return;
    }
    // The export itself, or a pager that reads it, may be using the terminal.
    if (file === undefined && !fstatSync(1).isFile()) return exportFrom(client);
    const { events } = await client.status();
    await withHostProgress(client, "Exporting", (show) => exportFrom(watched(client, options, events, show)));
  },
};
