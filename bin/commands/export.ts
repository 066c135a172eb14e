import { statSync } from "node:fs";
import { dirname } from "node:path";
import { AnnalError, writeAtomically } from "../../core/index.ts";
import { write } from "../output.ts";
import { blamed } from "./blamed.ts";
import { type CliCommand, textFlag } from "./command.ts";

async function saveTo(path: string, chunks: AsyncIterable<string | Uint8Array>): Promise<void> {
  if (!statSync(dirname(path), { throwIfNoEntry: false })?.isDirectory()) {
    throw new AnnalError("not-found", `There is no folder ${dirname(path)} to write into.`);
  }
  if (statSync(path, { throwIfNoEntry: false })?.isFile() === false) {
    throw new AnnalError("input", `${path} is not a regular file; leave out --output to print the export.`);
  }
  // It is in the clear, whatever the session's visibility.
  await writeAtomically(path, chunks, { mode: 0o600 });
}

export const exportSession: CliCommand<{ format: string; output?: string }> = {
  usage: "export",
  description: "Write the session's messages or its signed events",
  flags: {
    format: { ...textFlag("jsonl, events, or a plugin's exporter"), default: "jsonl" },
    output: { ...textFlag("A file, in place of standard output"), alias: "o" },
  },
  example: ["annal export --format events -o chat.events", "A file that anyone can verify"],
  async action(invocation, { format, output }) {
    await invocation.warnOfSetup();
    const { registry } = await invocation.setup();
    const exporter = registry.find("exporter", format);
    if (!exporter) {
      const names = registry.items("exporter").map(({ name }) => name);
      throw new AnnalError("usage", `There is no export format "${format}"; choose ${names.join(" or ")}.`);
    }
    const client = await invocation.openExisting();
    const options = { from: 0, to: (await client.status()).messages - 1, whole: true };
    const chunks = blamed(exporter.plugin, `exporter ${format}`, () => exporter.item.export(client, options));
    if (output !== undefined) return saveTo(output, chunks);
    for await (const chunk of chunks) if (!(await write(chunk))) return;
  },
};
