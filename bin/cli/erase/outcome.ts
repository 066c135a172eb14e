// Describes what an erasure did, and names what it could not reach.
import {
  type BySession,
  type EraseRequest,
  type Occurrences,
  plural,
  type RemoteErased,
  type SessionErased,
  shortId,
} from "../../../core/index.ts";
import { describeSession, holdersIn } from "./preview.ts";

const OFFLINE_PROVIDER = "demo";

const REMOTE_STATES: Record<Exclude<RemoteErased["outcome"], "clean">, string> = {
  kept: "was asked to delete the old packs, and has kept them",
  "cannot-remove": "keeps the old packs, since Annal cannot delete there",
  unreachable: "was not reached, and the next push tries again",
};

export interface Outcome {
  /** Every session and remote has lost the text. */
  complete: boolean;
  /** How many events became stand-ins. */
  events: number;
  /** The providers of the sessions that held the text. */
  providers: string[];
  sessions: BySession<SessionErased>;
}

/** A line for each session or remote that may still hold the text. */
function describeLeft(entry: Outcome["sessions"][number]): string[] {
  const name = `Session ${describeSession(entry)}`;
  if ("problem" in entry) return [`${name} could not be erased, and its next opening tries again. ${entry.problem}`];
  const { session, waiting, kept, remotes = [] } = entry;
  return [
    ...(waiting ? [`${name} is in a turn, and is erased when that ends.`] : []),
    ...(kept > 0
      ? [
          `${name} is read-only here, and keeps it in ${plural(kept, "event")}. \`annal delete ${shortId(session)}\` removes it.`,
        ]
      : []),
    ...remotes.flatMap(({ url, outcome, problem }) =>
      outcome === "clean" ? [] : `${url} ${REMOTE_STATES[outcome]}.${problem ? ` ${problem}` : ""}`,
    ),
  ];
}

export function outcomeOf(found: BySession<Occurrences>, sessions: BySession<SessionErased>): Outcome {
  const held = new Set(holdersIn(found).map(({ session }) => session));
  const reached = sessions.flatMap((entry) => ("problem" in entry ? [] : entry));
  const providers = reached.flatMap((entry) => (entry.events > 0 || held.has(entry.session) ? entry.providers : []));
  return {
    complete: sessions.flatMap(describeLeft).length === 0,
    events: reached.reduce((sum, { events }) => sum + events, 0),
    providers: [...new Set(providers)].filter((name) => name !== OFFLINE_PROVIDER),
    sessions,
  };
}

export function describeOutcome({ complete, events, providers, sessions }: Outcome, { message }: EraseRequest): string {
  const reached = sessions.flatMap((entry) => ("problem" in entry ? [] : entry));
  const changed = reached.filter((entry) => entry.events > 0).length;
  const remotes = reached.flatMap((entry) => entry.remotes ?? []);
  const clean = new Set(remotes.flatMap(({ url, outcome }) => (outcome === "clean" ? url : [])));
  const left = [
    ...new Set(sessions.flatMap(describeLeft)),
    ...(providers.length > 0 ? [`The providers that the chat was sent to: ${providers.join(", ")}.`] : []),
    ...(remotes.length > 0 ? ["Your other devices, until each has pulled."] : []),
    "Exports, bundles and backups that were made earlier and are kept elsewhere.",
    "The project's own files, its git history, and your terminal's scrollback.",
  ];
  const done =
    events > 0
      ? `Erased from ${plural(events, "event")} of ${plural(changed, "session")}`
      : "No event was changed. The rest of what Annal keeps was cleaned";
  return [
    `${done}${complete ? "." : ", but not everywhere."}`,
    ...(clean.size > 0 ? [`The old packs are gone from ${[...clean].join(", ")}.`] : []),
    "Not reached:",
    ...left.map((line) => `- ${line}`),
    `If it ${message === undefined ? "is" : "held"} a password or a key, change that now: erasing cannot take back what has been seen.`,
  ].join("\n");
}
