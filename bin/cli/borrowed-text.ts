// Asks before one session takes the text of another with it: in a bundle, an export, or a fork that others can read.
import {
  AnnalError,
  type Client,
  type ExportOptions,
  mainChatOf,
  type Message,
  paged,
  plural,
  quietly,
} from "../../core/index.ts";
import { WHY_TOOL } from "../../plugins/lib/blame.ts";
import { EDIT_EVENTS } from "../../plugins/lib/edit-events.ts";
import { MAIN_PREFIX } from "../../plugins/lib/main-chat.ts";
import type { Invocation } from "./invocation.ts";
import { confirm } from "./output.ts";

const HIT = new RegExp(`^${MAIN_PREFIX}\\d`, "m");
const ELSEWHERE = new RegExp(`: message \\d+${WHY_TOOL.otherSession}`);

/** Whether the message is what a tool found in the main chat, or in another of the project's sessions. */
async function isExcerpt(client: Client, { result, text }: Message): Promise<boolean> {
  if (result?.name === WHY_TOOL.name) return ELSEWHERE.test(text);
  if (result?.name !== "zoom") return result?.name === "recall" && HIT.test(text);
  const [call] = await client.messages({ from: result.call, limit: 1 });
  return /"chat"\s*:\s*"main"/.test(call!.text);
}

/** Describes that text, if there is any. With `range`, only those messages count, and no other event. */
async function describe(client: Client, range?: Pick<ExportOptions, "from" | "to">): Promise<string | undefined> {
  const { events, messages } = await client.status();
  let [lines, excerpts, reports] = [0, 0, 0];
  for await (const page of paged(client.messages, range?.from ?? 0, range ? range.to + 1 : messages)) {
    for (const message of page) excerpts += Number(await isExcerpt(client, message));
  }
  for await (const page of paged(client.events, 0, range ? 0 : events)) {
    for (const { type, body } of page) {
      if ((type as string) === EDIT_EVENTS.reported) reports += 1;
      if (type === "borrowed") lines += body.lines.filter((line) => !Array.isArray(line)).length;
      if (type === "context" || type === "context.continued")
        excerpts += body.recalled?.filter(({ session }) => session).length ?? 0;
    }
  }
  const held = [lines > 0 && `${plural(lines, "line")} of its memory`, excerpts > 0 && plural(excerpts, "excerpt")];
  const sentences = [
    lines + excerpts > 0 &&
      `This session holds text of the project's main chat: ${held.filter(Boolean).join(", and ")}.`,
    reports > 0 &&
      `This session holds the requests, replies and diffs behind ${plural(reports, "report")} of side sessions, which the chat does not show.`,
  ];
  return sentences.filter(Boolean).join(" ") || undefined;
}

export interface Consent {
  /** The user gave `--yes`. */
  isGiven: boolean;
  /** It is missing if there is nobody to ask. */
  ask?(this: void, question: string): Promise<boolean>;
}

export const consentInShell = ({ flags }: Invocation): Consent => ({
  isGiven: flags.yes === true,
  ask: process.stdin.isTTY ? confirm : undefined,
});

/** Throws unless the user agrees, or there is no such text. `done` names the act, as in "shared". */
export async function checkBorrowed(
  client: Client,
  { isGiven, ask }: Consent,
  done: string,
  range?: Pick<ExportOptions, "from" | "to">,
): Promise<void> {
  const held = !isGiven && (await describe(client, range));
  if (!held || (await ask?.(`${held} Should that be ${done} too?`))) return;
  throw new AnnalError("input", `${ask ? "" : `${held} `}Nothing was ${done}; add --yes to include that text.`);
}

/** Only a whole export of the events has more than the messages. */
export async function checkExport(
  { home }: Invocation,
  client: Client,
  consent: Consent,
  format: string,
  options: ExportOptions,
): Promise<void> {
  if (format === "events" && options.whole) return checkBorrowed(client, consent, "exported");
  // A main chat may be very long, so its messages are not read twice unless it began as another kind of session.
  const [{ side, parent, project } = {}] = home.list([client.session]);
  if (!side && !parent && project && quietly(() => mainChatOf(home, project)) === client.session) return;
  await checkBorrowed(client, consent, "exported", options);
}
