// The model compactor, which has a cheap model write each summary with the earlier chat as context.
import { byteLength, type CompactorJob, type Entry, oneLine, type Plugin, readMark } from "annal/plugin";
import { KEEP_APART, overlongNote, systemPrompt, taskOf } from "./prompt.ts";

const TRIES = 5;

const modelCompactor: Plugin = (annal) => {
  annal.compactor({ name: "model", write });
};

export default modelCompactor;

/** Gives the first line that fits, or else the shortest. With none, the extractive compactor takes over. */
async function write(job: CompactorJob): Promise<string | undefined> {
  const { model, limit } = job;
  const task = taskOf(job);
  if (!model || byteLength(task) > model.room) return undefined;

  const system = systemPrompt(limit);
  let entries: Entry[] = [{ role: "user", parts: [...model.view(), { text: task }] }];
  let shortest: string | undefined;
  for (let tries = 0; tries < TRIES; tries++) {
    const { text, stop, replay } = await model.complete({ system, entries });
    const line = stop === "end" ? lineOf(text, job) : undefined;
    if (!line) break;
    const isClear = job.era !== "mixed" || keepsApart(line);
    if (isClear && byteLength(line) <= limit) return line;
    if (isClear && (!shortest || byteLength(line) < byteLength(shortest))) shortest = line;
    entries = [
      ...entries,
      { role: "assistant", text, calls: [], replay },
      { role: "user", parts: [{ text: isClear ? overlongNote(line, limit) : KEEP_APART }] },
    ];
  }
  return shortest;
}

const keepsApart = (line: string): boolean => /^\[history\].*\[live\]|^\[live\].*\[history\]/.test(line);

/** Strips any address or mark that the model copied from the view, and gives a leaf its true kind. */
function lineOf(reply: string, { source }: CompactorJob): string | undefined {
  const line = readMark(oneLine(reply).replace(/^\s*(\d+\+\d+\|)?\s*/, "")).body.trim();
  if (!("message" in source)) return line || undefined;
  const tag = `${source.message.kind}:`;
  const words = (line.startsWith(tag) ? line.slice(tag.length) : line).trim();
  return words ? `${tag} ${words}` : undefined;
}
