// Copies what a losing branch holds into the history that goes on. Doing it again, or on two machines, adds nothing.
import { hashOf, type JournalEvent, type Session, type SessionEvent } from "../../core/index.ts";
import { canonical } from "../../core/journal/event.ts";
import { BRANCH_ORIGIN, isWork } from "./rank.ts";
import type { Branch } from "./strays.ts";

/** Marks the note that explains the copies. A later copy writes its own. */
const EXPLANATION = `${BRANCH_ORIGIN}note:`;
const EVENTS_PER_SYNC = 128;

type MessageEvent = Extract<SessionEvent, { type: "message" }>;

/** The same for a message and for each copy of it. An imported message keeps its own, so no import repeats it. */
const originOf = (event: MessageEvent): string => event.body.origin ?? BRANCH_ORIGIN + hashOf(event);

const isCopiedAsItIs = ({ type }: JournalEvent): boolean => type === "child.started" || type.startsWith("plugin:");
const contentOf = ({ type, body }: JournalEvent): string => canonical([type, body]);

/** What the winning history has had since the parting. */
async function holdingsOf({ journal }: Session, parting: number): Promise<{ held: Set<string>; renamed: boolean }> {
  const held = new Set<string>();
  let renamed = false;
  for await (const event of journal.scan(parting, journal.length)) {
    if (event.type === "message") held.add(originOf(event as MessageEvent));
    if (isCopiedAsItIs(event)) held.add(contentOf(event));
    renamed ||= event.type === "session.renamed";
  }
  return { held, renamed };
}

function explain(first: number, last: number, fork: string | undefined): string {
  const which = first === last ? `Message ${first} is` : `Messages ${first} to ${last} are`;
  return (
    `Two machines wrote to this chat at the same time, so it had two branches. ${which} what was said and done on the ` +
    `other branch${fork ? ` (kept as the fork ${fork.slice(0, 8)})` : ""}, copied here as history; zoom and recall reach it. ` +
    "Neither branch saw the other, and the files that each changed are on its own machine."
  );
}

export interface CarryOptions {
  /** Set on the machine that held the losing branch: the settings that were in force there. */
  settings?: Record<string, unknown>;
  /** The fork that keeps the losing branch. */
  fork?: string;
}

/**
 * Appends the branch's messages as history, with a note that explains them, and then its title unless the winner has
 * a new one. The machine that held the branch also keeps its settings and plugin events. No turn may be running in
 * `winner`. Returns how many messages became history.
 */
export async function carry(lost: Branch, winner: Session, { settings, fork }: CarryOptions = {}): Promise<number> {
  const { faultOfShape } = await import("../../core/session/admission.ts");
  const { held, renamed } = await holdingsOf(winner, lost.parting);
  const history: number[] = [];
  const changed = new Map<string, unknown>();
  let title: string | undefined;
  let hasWork = false;

  function copyMessage(event: MessageEvent): void {
    const { kind, text, date = event.time, imported } = event.body;
    const origin = originOf(event);
    hasWork ||= isWork(event.body);
    const isClosingOfCall = event.body.result?.outcome === "unknown";
    if (origin.startsWith(EXPLANATION) || isClosingOfCall || held.has(origin) || winner.hasOrigin(origin)) return;
    if (kind === "note" && !imported) winner.addMessage({ kind, text, date, origin });
    else history.push(winner.addMessage({ kind, text, date, origin, imported: true, free: true }).id);
  }

  for await (const value of lost.events()) {
    if (faultOfShape(value)) continue;
    if (value.seq % EVENTS_PER_SYNC === 0) await winner.durable();
    const event = value as SessionEvent;
    if (event.type === "message") copyMessage(event);
    if (event.type === "session.renamed") title = event.body.title;
    if (event.type === "settings") for (const [name, set] of Object.entries(event.body)) changed.set(name, set);
    // Once the branch has work of its own, a plugin's event may name a message that the winner does not have.
    const fits = event.type === "child.started" || (settings !== undefined && !hasWork);
    if (fits && isCopiedAsItIs(event) && !held.has(contentOf(event)) && !held.has(contentOf(winner.clean(event)))) {
      winner.appendUntyped(event.type, event.body);
    }
  }

  if (history.length > 0) {
    const text = explain(history[0]!, history.at(-1)!, fork);
    winner.addMessage({ kind: "note", text, origin: EXPLANATION + winner.state.head });
  }
  if (title !== undefined && !renamed && title !== winner.state.title) winner.append("session.renamed", { title });
  // A setting that came from another machine was never in force here, and must not come into force by being copied.
  const theirs: Record<string, unknown> = winner.state.settings;
  const ours = [...changed].filter(
    ([name, set]) => settings && set === (settings[name] ?? null) && set !== (theirs[name] ?? null),
  );
  if (ours.length > 0) winner.append("settings", Object.fromEntries(ours));
  await winner.durable();
  return history.length;
}
