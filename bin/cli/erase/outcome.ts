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
import { shortList } from "../../../plugins/lib/format.ts";
import { holdersIn } from "./preview.ts";

const OFFLINE_PROVIDER = "demo";
const MOST_FILES = 5;

function describeRemote({ url, outcome, problem }: RemoteErased, session: string): string {
  if (outcome === "kept") return `${url} was asked to delete it, and has kept it. Ask its owner to.`;
  if (outcome === "cannot-remove") return `${url} keeps it, since Annal cannot delete there. Ask its owner to.`;
  return `${url} keeps it until \`annal sync push --session ${shortId(session)}\` succeeds.${problem ? ` The last try: ${problem}` : ""}`;
}

export interface Outcome {
  /** Every session and remote has lost the text. */
  complete: boolean;
  /** How many events became stand-ins. */
  events: number;
  /** The providers of the sessions that held the text. */
  providers: string[];
  /** Files of the project that were seen to hold the text. */
  files: string[];
  sessions: BySession<SessionErased>;
}

/** A line for each session or remote that may still hold the text. It has no title, which a later erasure might change. */
function describeLeft(entry: Outcome["sessions"][number]): string[] {
  const name = `Session ${shortId(entry.session)}`;
  if ("problem" in entry) return [`${name} could not be erased, and its next opening tries again. ${entry.problem}`];
  const { session, waiting, kept, remotes = [] } = entry;
  return [
    ...(waiting ? [`${name} is in a turn, and is erased when that ends.`] : []),
    ...(kept > 0
      ? [
          `${name} is read-only here, and keeps it in ${plural(kept, "event")}. \`annal delete ${shortId(session)}\` removes it.`,
        ]
      : []),
    ...remotes.flatMap((remote) => (remote.outcome === "clean" ? [] : describeRemote(remote, session))),
  ];
}

export function outcomeOf(found: BySession<Occurrences>, sessions: BySession<SessionErased>, files: string[]): Outcome {
  const held = new Set(holdersIn(found).map(({ session }) => session));
  const reached = sessions.flatMap((entry) => ("problem" in entry ? [] : entry));
  const providers = reached.flatMap((entry) => (entry.events > 0 || held.has(entry.session) ? entry.providers : []));
  return {
    complete: sessions.flatMap(describeLeft).length === 0,
    events: reached.reduce((sum, { events }) => sum + events, 0),
    providers: [...new Set(providers)].filter((name) => name !== OFFLINE_PROVIDER),
    files,
    sessions,
  };
}

/** Sessions can share a remote, so none is called clean while a session has yet to push its part. */
function cleanRemotes(sessions: Outcome["sessions"]): string[] {
  if (sessions.some((entry) => "problem" in entry || entry.waiting || entry.kept > 0)) return [];
  const remotes = sessions.flatMap((entry) => ("problem" in entry ? [] : (entry.remotes ?? [])));
  const isClean = (url: string): boolean => remotes.every((each) => each.url !== url || each.outcome === "clean");
  return [...new Set(remotes.map(({ url }) => url))].filter(isClean);
}

function describeDone({ complete, events, sessions }: Outcome): string {
  const changed = sessions.filter((entry) => "events" in entry && entry.events > 0).length;
  if (events > 0)
    return `Erased from ${plural(events, "event")} of ${plural(changed, "session")}${complete ? "." : ", but not everywhere."}`;
  return complete
    ? "No session held it, so none was changed. If the prompt history or undo's copies had it, it is gone from there."
    : "No session was changed, and it is not gone everywhere.";
}

export function describeOutcome(outcome: Outcome, { message }: EraseRequest): string {
  const { providers, files, sessions } = outcome;
  const clean = cleanRemotes(sessions);
  const isSynced = sessions.some((entry) => "remotes" in entry && entry.remotes?.length);
  const left = [
    ...sessions.flatMap(describeLeft),
    ...(providers.length > 0 ? [`The providers that the chat was sent to: ${providers.join(", ")}.`] : []),
    ...(isSynced ? ["Your other devices, until each has pulled."] : []),
    files.length > 0
      ? `The project's own files and git history. It is in ${shortList(files, MOST_FILES)}, where the agent can read it again.`
      : "The project's own files and git history.",
    "Other projects' chats, your terminal's scrollback, and exports, bundles and backups that are kept elsewhere.",
  ];
  return [
    describeDone(outcome),
    ...(clean.length > 0 ? [`What has been erased here is gone from ${clean.join(" and ")} too.`] : []),
    "Not reached:",
    ...left.map((line) => `- ${line}`),
    `If it ${message === undefined ? "is" : "held"} a password or a key, change that now: erasing cannot take back what has been seen.`,
  ].join("\n");
}
