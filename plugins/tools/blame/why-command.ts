// Runs `annal why` and `/why`.
import { AnnalError, type CommandOutput, type LocalContext, shortId } from "annal/plugin";
import { linesOf } from "../../lib/blame.ts";
import { excerpt, localTime } from "../../lib/format.ts";
import { blameHere, jsonOf, nameIn, type Origin, remarkOn } from "./commands.ts";
import { checkLine, readText, realPathOf } from "./read-file.ts";

const indented = (text: string): string => text.trim().replace(/^/gm, "  ").replace(/^ +$/gm, "");

function printWhy(origin: Origin, asked: string | undefined): string {
  const { session, message, prompt, date, reply, tool, model, approval, child } = origin;
  const rows = [
    `Asked on ${localTime(date)}, in message ${message}${session === asked ? "" : ` of session ${shortId(session)}`}:\n${indented(prompt)}\n`,
    reply ? `The agent replied:\n${indented(reply)}\n` : "The turn has no reply.\n",
    `Model:        ${model ?? "not recorded"}`,
    tool && `Written with: ${tool}${child ? `, by the child session ${shortId(child)}` : ""}`,
    `Approved by:  ${approval ?? "not recorded"}`,
  ];
  return rows.filter(Boolean).join("\n");
}

export async function runWhy(args: string, context: LocalContext): Promise<CommandOutput> {
  // A compiler or an editor may add a column.
  const [, written, number] = /^(.+?)(?::|#L| )(\d{1,9})(?::\d+)?:?["']?$/s.exec(args) ?? [];
  if (written === undefined) throw new AnnalError("usage", "Name a file and a line, as in src/app.ts:12.");
  const name = nameIn(/^["'][^"']*$/.test(written) ? written.slice(1) : written, context);
  const line = Number(number);
  const path = realPathOf(context.cwd, name);
  const text = readText(path, name);
  checkLine(line, linesOf(text).length, name);

  const blamed = await blameHere(context, { path, text, explain: [line, line] });
  const origin = blamed.origins[blamed.lines[line - 1] ?? -1];
  const { date = null, reply = null, tool = null, model = null, approval = null } = origin ?? {};
  const json = { ...jsonOf(line, origin), date, reply, tool, model, approval };
  const heading = `${name}:${line}  ${excerpt(linesOf(text)[line - 1]!.trim(), 200)}`;
  if (!origin) {
    const unknown =
      "No request is known for this line: it was written or changed by hand, its text was erased, or Annal is not sure.";
    return { text: `${heading}\n\n${unknown}`, json, remark: remarkOn(blamed) };
  }
  const shown = `${heading}\n\n${printWhy(origin, blamed.asked)}`;
  const { session, message } = origin.report ?? origin;
  if (context.showMessage) return context.showMessage({ session, message }, shown);
  const how = `To read on from there: annal export --session ${shortId(session)} --format markdown --from ${message} | less`;
  return {
    text: shown,
    json,
    remark: context.flags?.json
      ? undefined
      : `${how}\nOr enter /why ${name}:${line} on Annal's screen, which opens the chat there.`,
  };
}
