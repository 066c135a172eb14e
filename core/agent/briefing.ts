// Asks plugins what the model should read beside a new message.
import type { Briefing, BriefingContext } from "../api/plugin.ts";
import type { PluginContext } from "../api/plugin-context.ts";
import { type InstructionFile, KINDS, type LeftOut, type Recalled } from "../session/events.ts";
import { abortable } from "../util/abort.ts";
import { byteLength } from "../util/text.ts";
import { messagesOf } from "./plugin-messages.ts";
import type { Launch, Runtime } from "./runtime.ts";
import { describeSandbox } from "./sandbox.ts";

const hasText = (value: unknown): value is string => typeof value === "string" && value.trim() !== "";

const listOf = <Item>(value: Item[] | undefined): Item[] => (Array.isArray(value) ? value : []);

const isRecalled = (piece: Recalled | undefined): boolean =>
  hasText(piece?.text) && Number.isSafeInteger(piece.id) && KINDS.includes(piece.kind) && hasText(piece.date);

/** What plugins add to the system prompt. */
export async function systemSections(host: Runtime, launch: Launch, signal: AbortSignal): Promise<string[]> {
  return (await abortable(host.tellPlugins("system", launch, signal), signal)).filter(hasText);
}

/** The instruction files that plugins put into the system prompt. */
export async function instructionFiles(host: Runtime, launch: Launch, signal: AbortSignal): Promise<InstructionFile[]> {
  const answers = (await abortable(host.tellPlugins("instructions", launch, signal), signal)) as InstructionFile[][];
  return answers
    .flatMap(listOf)
    .filter((file) => [file?.path, file?.digest, file?.text].every(hasText))
    .map(({ path, digest, text }) => ({ path, digest, text }));
}

/** A plugin in JavaScript may return anything, so what has the wrong shape is passed over. */
export async function gatherBriefing(
  host: Runtime,
  launch: Launch,
  signal: AbortSignal,
  { leftOut, ...about }: Omit<BriefingContext, keyof PluginContext> & { leftOut: LeftOut[] },
): Promise<Required<Briefing>> {
  const asking = host.tellPlugins("context", launch, signal, { ...about, messages: messagesOf(host, leftOut) });
  const [told, sandbox] = await Promise.all([abortable(asking, signal), describeSandbox(host, launch, signal)]);
  const answers = [...told, { status: sandbox }] as (Briefing | undefined)[];
  let room = about.recalledBytes;
  const recalled = answers
    .flatMap((each) => listOf(each?.recalled))
    .filter((piece) => isRecalled(piece) && (room -= byteLength(piece.text)) >= 0)
    .map(({ id, kind, date, text, imported, erased, session }) => ({
      id,
      kind,
      date,
      text,
      imported,
      erased,
      session,
    }));
  return { status: answers.flatMap((each) => listOf(each?.status)).filter(hasText), recalled };
}
