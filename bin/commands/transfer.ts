import { statSync } from "node:fs";
import { dirname } from "node:path";
import { AnnalError, blame, type Client, formatCount, writeAtomically } from "../../core/index.ts";
import type { HistoryMessage, Importer, Setup } from "../../core/index.ts";
import { printResult, tell, write } from "../output.ts";
import { type CliCommand, textFlag } from "./command.ts";
import { requireFile } from "./files.ts";

const BATCH_MESSAGES = 500;
const BATCH_CHARACTERS = 2_000_000;

/** Stamps a plugin's own errors with its name. */
async function* blamed<Item>(plugin: string, hook: string, items: () => AsyncIterable<Item>): AsyncGenerator<Item> {
  try {
    yield* items();
  } catch (error) {
    throw error instanceof AnnalError ? error : blame(plugin, hook, error);
  }
}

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
    const chunks = blamed(exporter.plugin, `exporter ${format}`, () => exporter.item.export(client));
    if (output !== undefined) return saveTo(output, chunks);
    for await (const chunk of chunks) if (!(await write(chunk))) return;
  },
};

/** Users' importers are asked before the built-in ones. */
async function importerFor({ registry }: Setup, path: string): Promise<{ plugin: string; item: Importer }> {
  const importers = registry.all("importer").toReversed();
  for (const importer of importers.toSorted((a, b) => Number(a.item.fallback ?? 0) - Number(b.item.fallback ?? 0))) {
    try {
      if (await importer.item.recognises(path)) return importer;
    } catch (error) {
      throw error instanceof AnnalError ? error : blame(importer.plugin, `importer ${importer.item.name}`, error);
    }
  }
  throw new AnnalError("input", `No importer recognises ${path}.`);
}

async function addInBatches(client: Client, history: AsyncIterable<HistoryMessage>): Promise<void> {
  let messages: HistoryMessage[] = [];
  let characters = 0;
  for await (const message of history) {
    characters += message.text.length;
    if (messages.push(message) < BATCH_MESSAGES && characters < BATCH_CHARACTERS) continue;
    await client.addHistory({ messages });
    messages = [];
    characters = 0;
  }
  await client.addHistory({ messages });
}

async function summarizeWithProgress(client: Client): Promise<void> {
  const report = async (): Promise<void> =>
    tell(`Summarising: ${formatCount((await client.status()).unsummarized)} messages to go.`);
  const timer = setInterval(() => void report(), 5000);
  client.subscribe((notification) => notification.type === "notice" && tell(notification.text));
  try {
    await client.summarize();
  } catch (error) {
    const way = "The next opening of the chat goes on with them, also with --compactor extractive.";
    throw new AnnalError(
      "turn-failed",
      `The messages are imported, but not all summarised: ${(error as Error).message} ${way}`,
    );
  } finally {
    clearInterval(timer);
  }
}

export const importHistory: CliCommand<{ file: string }> = {
  usage: "import <file>",
  description: "Add {kind, text, date?} lines or a text file to the chat, and summarise them",
  positionals: { file: { type: "string" } },
  example: ["annal import notes.md --compactor extractive", "Add a note, at no cost"],
  async action(invocation, { file }) {
    await invocation.warnOfSetup();
    const { plugin, item: importer } = await importerFor(await invocation.setup(), requireFile(file));
    const read = (): AsyncIterable<HistoryMessage> =>
      blamed(plugin, `importer ${importer.name}`, () => importer.read(file));

    // The whole file is checked before anything is written.
    let imported = 0;
    for await (const _ of read()) imported += 1;
    if (imported === 0) throw new AnnalError("input", `${file} is empty, so there is nothing to import.`);

    const client = await invocation.openCurrent();
    await addInBatches(client, read());
    await summarizeWithProgress(client);
    const { session } = client;
    const summary = `Imported ${formatCount(imported)} ${imported === 1 ? "message" : "messages"} into session ${session.slice(0, 8)}.`;
    await printResult(invocation.flags.json, { session, imported }, () => summary);
  },
};
