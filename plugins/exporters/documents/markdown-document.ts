// Assembles the Markdown document.
import type { Client, ExportOptions, Message } from "annal/plugin";
import { standInNote } from "../../lib/stand-ins.ts";
import { verifiedCover } from "./cover.ts";
import { codeSpan, fenced, literal, quoted, rewritten } from "./markdown-text.ts";
import { callOf, SPEAKERS, stepsOf } from "./steps.ts";
import { momentOf } from "./format.ts";

function sectionOf(message: Message): string[] {
  const { id, kind, text, date, result } = message;
  const note = standInNote(message);
  if (kind === "tool") {
    const { name, written, fields } = callOf(message);
    return [`**Call** ${codeSpan(name)} · #${id}${note}`, fenced(written, fields ? "json" : "text")];
  }
  if (kind === "echo") {
    const outcome = result && result.outcome !== "done" ? ` (${literal(result.outcome)})` : "";
    return [
      `**Result**${outcome} · #${id}${note}`,
      fenced(text, "text"),
      ...(result?.diff ? [fenced(result.diff, "diff")] : []),
    ];
  }
  const { day, time } = momentOf(date);
  const heading = `## ${SPEAKERS[kind] ?? literal(kind)} · #${id} · ${day}, ${time}${note}`;
  if (text.trim() === "") return [heading, "*No text*"];
  return [heading, kind === "talk" || kind === "work" ? rewritten(text) : quoted(text)];
}

export async function* writeDocument(client: Client, options: ExportOptions): AsyncGenerator<string> {
  const { title, extent, session, head, proof } = await verifiedCover(client, options);
  yield `# ${literal(title)}\n\n${extent}. Times are in UTC.\n\n- Session \`${session}\`\n- Head \`${head}\`\n- ${proof}\n`;
  for await (const { message, echo } of stepsOf(client, options)) {
    yield `\n${[...sectionOf(message), ...(echo ? sectionOf(echo) : [])].join("\n\n")}\n`;
  }
}
