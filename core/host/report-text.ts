// Writes a side session's report, and adds one to the main chat.
import { settingsOf } from "../agent/chat-settings.ts";
import { chosenModel } from "../agent/choice.ts";
import type { Launch, Runtime } from "../agent/runtime.ts";
import type { Report } from "../api/side-sessions.ts";
import { isLeftOut } from "../memory/left-out.ts";
import { checkSize, type Kind } from "../session/events.ts";
import { providerOf } from "../session/model.ts";
import type { Session } from "../session/session.ts";
import { quietly } from "../util/errors.ts";
import { clipMiddle, formatCount, oneLine, shortId } from "../util/text.ts";
import { overviewOf } from "./overview.ts";

const MOST_FILES = 60;
const REQUEST_CHARACTERS = 400;
const REPLY_CHARACTERS = 100_000;

export interface Work {
  /** The first message that no report has covered. */
  from: number;
  outcome?: string;
  files: string[];
  /** More files were changed than are known. */
  isPartial?: boolean;
}

/** The text of the first message of a kind that a model may see, going from the id `start` in steps of `step`. */
function find(session: Session, kind: Kind, from: number, start: number, step: 1 | -1): string | undefined {
  for (let id = start; id >= from && id < session.state.messages; id += step) {
    const message = isLeftOut(session.leftOut, { id, n: 1 }) ? undefined : session.message(id);
    if (message?.kind === kind && !message.imported) return message.text;
  }
  return undefined;
}

function describeFiles({ files, isPartial }: Work): string {
  const more = files.length > MOST_FILES ? ` and ${formatCount(files.length - MOST_FILES)} more` : "";
  const names = files.slice(0, MOST_FILES).map(oneLine).join(", ");
  return `Changed files: ${names || "none"}${more}${isPartial ? ", and others in earlier turns" : ""}`;
}

/** Undefined if there is nothing to tell. */
export function composeReport({ session, models, world }: Runtime, work: Work): Report | undefined {
  const { from, outcome, files } = work;
  const { title, messages, turn, lastTurn } = session.state;
  const reply = find(session, "talk", from, messages - 1, -1);
  if (reply === undefined && !outcome && files.length === 0) return undefined;
  const request = find(session, "user", from, from, 1);
  const { branch } = overviewOf(session);
  const name = `Report of side session ${shortId(session.id)}`;
  const ending = outcome ? `: ${oneLine(outcome).replace(/\.$/, "")}.` : ".";
  const isUnfinished = from < messages && (turn !== undefined || lastTurn?.outcome !== "answered");
  const rows = [
    `${name}${title ? ` "${oneLine(title)}"` : ""}${branch ? `, on the branch ${branch}` : ""}${ending}`,
    request && `It was asked: ${oneLine(clipMiddle(request, REQUEST_CHARACTERS))}`,
    describeFiles(work),
    isUnfinished && "Its last turn was not finished.",
    reply && `Its last reply:\n${clipMiddle(reply, REPLY_CHARACTERS)}`,
  ];
  const { providers, lastModel } = session.choices;
  const last = lastModel && quietly(() => models.find(lastModel.name));
  const withheld = `${name}${ending} It has stayed on the user's own server, so what was said is left there.`;
  const ownServer = last && !last.hosted && !last.standIn ? { providers, text: withheld } : undefined;
  return { id: world.random(16).toString("hex"), text: rows.filter(Boolean).join("\n"), ownServer };
}

/** The message's origin is the report's id, so the check and the message are one write, which every copy keeps. */
export async function addReport(host: Runtime, launch: Launch, report: Report): Promise<void> {
  const { id, text, events = [], ownServer } = report;
  const { session, models } = host;
  const origin = `report:${id}`;
  if (!session.hasOrigin(origin)) {
    const { lastModel } = session.choices;
    const used = [() => lastModel && models.find(lastModel.name), () => chosenModel(host, settingsOf(host, launch))];
    const isKept = used
      .map((model) => quietly(model))
      .some((model) => model?.hosted && ownServer?.providers.includes(providerOf(model.name)) === false);
    checkSize(text);
    for (const { type, body } of isKept ? [] : events) session.appendUntyped(type, body);
    session.addMessage({ kind: "work", text: isKept ? ownServer!.text : text, origin });
  }
  await session.durable();
}
