import { crc32, deflateRawSync } from "node:zlib";
import { checkHistory } from "../../../bin/services/import/check.ts";
import { type Consent, type ImportJob, runImport } from "../../../bin/services/import/run.ts";
import { loadSetup } from "../../../bin/services/setup/load.ts";
import { Home } from "../../../core/index.ts";
import extractive from "../../../plugins/compactors/extractive/index.ts";
import chats from "../../../plugins/importers/chats/index.ts";
import text from "../../../plugins/importers/text.ts";
import { type Chat, type ChatOptions, openChat } from "../../support/chat.ts";
import { scratch, scratchHome } from "../../support/scratch.ts";

const quiet = () => ({ signal: new AbortController().signal, progress() {} });

/** What the built-in importers make of a path, with no session. */
export async function readHistory(path: string, withTools = false) {
  const setup = await loadSetup({ home: new Home(scratchHome()), project: scratch(), builtIns: { chats, text } });
  const staged = await checkHistory(setup, path, { ...quiet(), withTools });
  const messages = Array.from(staged.messages(), ({ kind, text: words, date }) => ({ kind, text: words, date }));
  staged.close();
  return {
    messages,
    said: messages.map((message) => `${message.kind}: ${message.text}`),
    formats: Object.fromEntries(staged.formats),
    passedOver: Object.fromEntries(staged.passedOver),
    filesPassedOver: staged.filesPassedOver,
  };
}

export const openImporting = (options: ChatOptions = {}) =>
  openChat({ ...options, plugins: { chats, text, extractive, ...options.plugins } });

/** `asked` has each estimate that was put to the user. */
export async function importInto(chat: Chat, path: string, job: Partial<ImportJob> & { answer?: Consent } = {}) {
  const asked: string[] = [];
  const consent = async (estimate: string) => (asked.push(estimate), job.answer ?? "no");
  const done = await runImport(chat.host, { ...quiet(), path, open: async () => chat.client, consent, ...job });
  return { ...done?.report, remarks: done?.remarks.join("\n"), asked };
}

/** `lies` replace what each entry says of itself. */
export function zipOf(
  files: Record<string, string | Buffer>,
  lies: { size?: number; crc?: number; flags?: number } = {},
) {
  const numbers = (width: 2 | 4, ...values: number[]) =>
    Buffer.from((width === 2 ? Uint16Array : Uint32Array).from(values).buffer);
  const entries: Buffer[] = [];
  const directory: Buffer[] = [];
  for (const [path, content] of Object.entries(files)) {
    const [name, data] = [Buffer.from(path), Buffer.from(content)];
    const packed = deflateRawSync(data, { level: 1 });
    const sizes = numbers(4, lies.crc ?? crc32(data), packed.length, lies.size ?? data.length);
    const header = [numbers(2, 20, lies.flags ?? 0, 8, 0, 33), sizes, numbers(2, name.length, 0)];
    const offset = Buffer.concat(entries).length;
    directory.push(numbers(4, 0x02014b50), numbers(2, 20), ...header, numbers(2, 0, 0, 0), numbers(4, 0, offset), name);
    entries.push(numbers(4, 0x04034b50), ...header, name, packed);
  }
  const [body, list, count] = [Buffer.concat(entries), Buffer.concat(directory), Object.keys(files).length];
  const end = [
    numbers(4, 0x06054b50),
    numbers(2, 0, 0, count, count),
    numbers(4, list.length, body.length),
    numbers(2, 0),
  ];
  return Buffer.concat([body, list, ...end]);
}
