// Imports the folder of OptChat, Nut or UniiChat: main/DAY.jsonl has the messages, and tree/DAY.jsonl the summaries.
import type { HistoryMessage, HistorySummary, ImportContext, Importer, ImportFile, ImportSource } from "annal/plugin";
import { type Fields, Repeats, wholeNumber, wordOf } from "./fields.ts";
import { kindOf, messageIn } from "./jsonl.ts";
import { convertRecords } from "./records.ts";

const MOST_HELD = 1000;
const SIGNS = [/"kind"\s*:/i, /"(i|size)"\s*:/i];

function filesIn({ name, files }: ImportSource, part: "main" | "tree"): ImportFile[] {
  const pattern = new RegExp(`^${part}/[^/]+\\.jsonl$`, "i");
  return files.filter((file) => pattern.test(file.name.slice(name.length + 1)));
}

/** A message without an `i` has the next id if the numbers around it leave room. If not, it goes to the end. */
async function* readMessages(files: ImportFile[], passOver: ImportContext["passOver"]): AsyncGenerator<HistoryMessage> {
  let next = 0;
  const held: HistoryMessage[] = [];
  const outside: HistoryMessage[] = [];
  const numberHeld = (): HistoryMessage[] => held.splice(0).map((message) => ({ ...message, position: next++ }));
  const repeats = new Repeats();
  function* convert(record: Fields): Generator<HistoryMessage> {
    const position = wholeNumber(record.i);
    // A numbered record cannot be passed over: that would shift every id after it.
    const isMessage = position !== undefined || (kindOf(record.kind) && typeof record.text === "string");
    if (!isMessage) return passOver(wordOf(record.kind));
    const message = messageIn(record);
    const key = `${message.date} ${position ?? `+${repeats.before(message)}`}`;
    if (position === undefined) return yield* held.push({ ...message, key }) === MOST_HELD ? numberHeld() : [];
    if (position === next) outside.push(...held.splice(0));
    yield* numberHeld();
    next = position + 1;
    yield { ...message, key, position };
  }
  for (const file of files) yield* convertRecords(file, passOver, convert);
  yield* [...numberHeld(), ...outside];
}

function* summaryIn({ l, i, text }: Fields, passOver: ImportContext["passOver"]): Generator<HistorySummary> {
  const [level, index] = [l, i].map(wholeNumber);
  if (level === undefined || index === undefined || typeof text !== "string") return passOver("unknown");
  yield { id: index * 2 ** level, n: 2 ** level, text };
}

export const optchat: Importer = {
  name: "optchat",
  description: "the folder of an OptChat, Nut or UniiChat chat",
  async accepts(folder) {
    for (const file of filesIn(folder, "main")) {
      // Any tool's files may lie in a folder that is called main.
      for await (const chunk of file.bytes()) return SIGNS.every((sign) => sign.test(Buffer.from(chunk).toString()));
    }
    return false;
  },
  async *read(folder, { passOver }) {
    yield* readMessages(filesIn(folder, "main"), passOver);
    for (const file of filesIn(folder, "tree"))
      yield* convertRecords(file, passOver, (node) => summaryIn(node, passOver));
  },
};
