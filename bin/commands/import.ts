import { AnnalError, blame, type Client, formatCount } from "../../core/index.ts";
import type { HistoryMessage, Importer, Setup } from "../../core/index.ts";
import { printResult, tell } from "../output.ts";
import { sessionFileKind } from "../store/recognise.ts";
import { blamed } from "./blamed.ts";
import type { CliCommand } from "./command.ts";
import { requireFile } from "./files.ts";
import { indexWithProgress } from "./recall.ts";
import { importSession } from "./sharing.ts";

const BATCH_MESSAGES = 500;
const BATCH_CHARACTERS = 2_000_000;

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

export const importHistory: CliCommand<{ file: string; fork?: boolean }> = {
  usage: "import <file>",
  description: "Add history or a note to the chat, or bring in the session of a bundle or events file",
  positionals: { file: { type: "string" } },
  flags: { fork: { type: "boolean", describe: "Make a fork of the file's session, and leave the one here alone" } },
  example: ["annal import notes.md --compactor extractive", "Add a note, at no cost"],
  async action(invocation, { file, fork }) {
    if (await sessionFileKind(requireFile(file))) return importSession(invocation, file, fork);
    if (fork) throw new AnnalError("usage", `--fork is for a bundle or an events file, and ${file} is neither.`);
    await invocation.warnOfSetup();
    const { plugin, item: importer } = await importerFor(await invocation.setup(), file);
    const read = (): AsyncIterable<HistoryMessage> =>
      blamed(plugin, `importer ${importer.name}`, () => importer.read(file));

    // The whole file is checked before anything is written.
    let imported = 0;
    for await (const _ of read()) imported += 1;
    if (imported === 0) throw new AnnalError("input", `${file} is empty, so there is nothing to import.`);

    const client = await invocation.openCurrent();
    await addInBatches(client, read());
    await summarizeWithProgress(client);
    await indexWithProgress(client);
    const { session } = client;
    const summary = `Imported ${formatCount(imported)} ${imported === 1 ? "message" : "messages"} into session ${session.slice(0, 8)}.`;
    await printResult(invocation.flags.json, { session, imported }, () => summary);
  },
};
