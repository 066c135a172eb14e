// Builds the status that a client is shown.
import { settingsOf } from "../agent/chat-settings.ts";
import { chosenModel } from "../agent/choice.ts";
import { foldersOf } from "../agent/folders.ts";
import type { Launch } from "../agent/runtime.ts";
import { sandboxStatusOf } from "../agent/sandbox.ts";
import type { Status } from "../api/types.ts";
import { sizeOfView } from "../api/view-size.ts";
import { type PendingCall, projectionHash, type State } from "../session/fold.ts";
import { isUnknown } from "../session/results.ts";
import type { Session } from "../session/session.ts";
import type { Settings } from "../session/settings.ts";
import { messageOf } from "../util/errors.ts";
import { startOf } from "../util/text.ts";
import type { Host } from "./host.ts";
import { overviewOf } from "./overview.ts";

function describeModel(host: Host, settings: Settings): { model: string; standIn: boolean; noModel?: string } {
  try {
    const { name, standIn } = chosenModel(host, settings);
    return { model: name, standIn };
  } catch (error) {
    return { model: "none", standIn: false, noModel: messageOf(error) };
  }
}

/** The tokens of the last response, or 0 if the model, and so the window, may have changed since. */
function contextTokensOf({ lastResponse, turn, lastTurn }: State, model: string): number {
  if (!lastResponse || !(turn ?? lastTurn)) return 0;
  const isOfLatestTurn = lastResponse.time >= ((turn ?? lastTurn)?.started ?? "");
  const isSameModel = lastResponse.model === (turn?.request?.model ?? model) && lastTurn?.outcome !== "failed";
  return isOfLatestTurn || isSameModel ? lastResponse.tokens : 0;
}

const QUEUED_TEXT_BYTES = 2000;

/** The start of each queued message, by its seq. A message may have megabytes, and a status is asked for often. */
const queuedTexts = new WeakMap<Session, Map<number, string>>();

function describeQueue(session: Session, queue: State["queue"]): Status["queue"] {
  const known = queuedTexts.get(session);
  const read = (seq: number): string => {
    const { text } = session.event<"input.queued">(seq).body;
    const start = startOf(text, QUEUED_TEXT_BYTES);
    // A slice would keep the whole text in memory.
    return start.length === text.length ? text : Buffer.from(`${start}…`).toString();
  };
  const texts = new Map(queue.map(({ seq }) => [seq, known?.get(seq) ?? read(seq)]));
  queuedTexts.set(session, texts);
  return queue.map(({ input, seq, steer }) => ({ id: input, text: texts.get(seq)!, steer }));
}

export function statusOf(host: Host, launch: Launch): Status {
  const { session, view, live, summaries, inbox } = host;
  const { state } = session;
  const { title, visibility, parent, events, messages, usage } = state;
  // What another installation left pending will never run here.
  const { turn, queue } = session.foreign ? { turn: undefined, queue: [] } : state;
  const { lines, bytes, covered } = sizeOfView(host);
  // Whoever watches a child at its task is shown the mode and model that it works with.
  const settings = settingsOf(host, inbox.current?.parent ? inbox.current : launch);
  const { model, ...aboutModel } = describeModel(host, settings);

  const describeCall = (pending: PendingCall): PendingCall & { text: string } => ({
    ...pending,
    phase: !inbox.busy && isUnknown(pending) ? "outcome-unknown" : pending.phase,
    text: session.message(pending.call).text,
  });

  return {
    session: session.id,
    title,
    overview: overviewOf(session),
    cleared: state.cleared,
    side: state.side,
    visibility,
    readOnly: !session.journal.writable,
    parent,
    events,
    messages,
    head: state.head!,
    projection: projectionHash(state),
    unsummarized: messages - covered,
    viewBytes: bytes,
    viewLines: lines,
    viewLimit: view.sizes.high,
    summaries: {
      running: summaries.runningCount,
      failure: summaries.failure && session.clean(messageOf(summaries.failure.error)),
    },
    cwd: launch.cwd,
    folders: foldersOf(launch),
    settings: { ...settings, model, compactor: host.compactorFor(undefined) },
    ownCompactor: host.compactorFor(launch),
    saved: session.choices.settings,
    ...aboutModel,
    queue: describeQueue(session, queue),
    turn: turn && {
      started: turn.started,
      inputs: turn.inputs,
      steps: turn.steps,
      calls: turn.calls.map(describeCall),
    },
    sandbox: sandboxStatusOf(host, launch),
    usage,
    contextTokens: contextTokensOf(state, model),
    contextWindow: state.window,
    lastTurn: state.lastTurn,
    activity: live.activity,
    streamed: live.streamed,
    questions: live.questions,
  };
}
