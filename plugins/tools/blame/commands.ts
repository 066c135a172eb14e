// Runs `annal blame` and `annal why`, and their slash commands.
import { AnnalError, type CommandOutput, type LocalContext, plural, shortId, statOf, resolvePath } from "annal/plugin";
import stringWidth from "string-width";
import { wordsOf } from "../../lib/arguments.ts";
import { blame, type Blamed, type BlameInput, linesOf } from "../../lib/blame.ts";
import { excerpt, localTime } from "../../lib/format.ts";
import { checkLine, readText, realPathOf } from "./read-file.ts";

const REQUEST_CHARACTERS = 36;

type Origin = Blamed["origins"][number];

/** In the chat a name may be quoted, or come from the completion of an `@` mention. */
function nameIn(args: string, { flags, cwd }: LocalContext): string {
  if (flags || statOf(resolvePath(cwd, args))) return args;
  return wordsOf(args.replace(/^@/, "")).join(" ");
}

/** A project with no session yet has no line of the agent's. */
async function blameHere({ client, flags }: LocalContext, input: BlameInput): Promise<Blamed & { asked?: string }> {
  const status = await client.status().catch((error: unknown) => {
    if (!(error instanceof AnnalError && error.code === "not-found" && flags && flags.session === undefined))
      throw error;
  });
  if (status) return { ...(await blame(client, input)), asked: status.session };
  return { origins: [], lines: linesOf(input.text).map(() => null), removed: [], unread: [] };
}

const remarkOn = ({ unread }: Blamed): string | undefined =>
  unread.length === 0
    ? undefined
    : `${plural(unread.length, "session")} could not be read, and may have written some lines: ${unread.map(shortId).join(", ")}.`;

const jsonOf = (line: number, origin: Origin | undefined): object => ({
  line,
  session: origin?.session ?? null,
  message: origin?.message ?? null,
  prompt: origin?.prompt ?? null,
});

const widest = (texts: Iterable<string>): number =>
  [...texts].reduce((most, text) => Math.max(most, stringWidth(text)), 0);

/** The label, the day and the start of a request. */
function columnsOf({ session, message, date, prompt }: Origin, asked: string | undefined): string[] {
  return [
    `${session === asked ? "" : shortId(session)}#${message}`,
    localTime(date).slice(0, 10),
    excerpt(prompt.trim().slice(0, 500).replace(/\s+/g, " "), REQUEST_CHARACTERS),
  ];
}

const numbered = (lines: string[]): string[] =>
  lines.map((text, at) => `${String(at + 1).padStart(String(lines.length).length)}) ${text}`.trimEnd());

/** `requests` has each line's columns. Lines of one request share the same array. */
function printBeside(lines: string[], requests: (string[] | undefined)[]): string {
  const distinct = [...new Set(requests)].filter((columns) => columns !== undefined);
  const widths = (distinct[0] ?? []).map((_, at) => widest(distinct.map((columns) => columns[at]!)));
  const padded = (columns: string[] = []): string =>
    widths.map((width, at) => (columns[at] ?? "") + " ".repeat(width + 1 - stringWidth(columns[at] ?? ""))).join("");
  const margins = new Map([undefined, ...distinct].map((columns) => [columns, padded(columns)]));
  return numbered(lines)
    .map((line, at) => margins.get(requests[at])! + line)
    .join("\n");
}

/** The chat is too narrow for columns, so there each run of lines has its request above it. */
function printAbove(lines: string[], requests: (string[] | undefined)[]): string {
  const headings = requests.map((columns) => columns?.join(" ") ?? "No known request");
  return numbered(lines)
    .map((line, at) => `${headings[at] === headings[at - 1] ? "" : `${headings[at]}\n`}  ${line}`)
    .join("\n");
}

export async function runBlame(args: string, context: LocalContext): Promise<CommandOutput> {
  const name = nameIn(args, context);
  if (!name) throw new AnnalError("usage", "Name a file, as in /blame src/app.ts.");
  const path = realPathOf(context.cwd, name);
  const text = readText(path, name);
  const blamed = await blameHere(context, { path, text });
  const origins = blamed.lines.map((index) => blamed.origins[index ?? -1]);
  const columns = blamed.origins.map((origin) => columnsOf(origin, blamed.asked));
  const requests = blamed.lines.map((index) => columns[index ?? -1]);
  const none = origins.some(Boolean) ? undefined : `No line of ${name} is known to be the agent's.`;
  return {
    text: (context.flags ? printBeside : printAbove)(linesOf(text), requests),
    json: origins.map((origin, at) => jsonOf(at + 1, origin)),
    remark: remarkOn(blamed) ?? (context.flags?.json ? undefined : none),
  };
}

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
    const unknown = "No request is known for this line: it was written or changed by hand, or Annal is not sure.";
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
