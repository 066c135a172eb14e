// Folds events into the session's state. It is pure: it uses no clock, configuration or I/O, and decides nothing.
import { canonical, hashOf } from "../journal/event.ts";
import type { Visibility } from "../journal/keys.ts";
import { sha256 } from "../util/text.ts";
import type { LeftOut, MessageBody, Parent, SentTo, SessionEvent, TurnOutcome } from "./events.ts";
import { type Effect, providerOf, type Usage } from "./model.ts";
import { applySettings, type Mode, type Settings } from "./settings.ts";
import { NO_USAGE, type Role, sumUsage, tokensOf, totalOf, type UsageRow, type UsageTotal, withRow } from "./usage.ts";

/** Raise it when the state or the index changes shape or meaning. Old checkpoints are then folded again. */
export const PROJECTION_VERSION = 1;

export interface PendingCall {
  /** The id of its `tool` message. */
  call: number;
  phase: "waiting" | "asked" | "approved" | "started" | "outcome-unknown";
  effect?: Effect;
}

export interface TurnState {
  started: string;
  inputs: string[];
  /** The ids of the user's messages in this turn. */
  words: number[];
  /** Responses that called tools. */
  steps: number;
  /** The turn is one call of the user's own, and no model takes part. */
  byUser?: true;
  /** The offline demo answers it. */
  demo?: true;
  /** A request with no response yet. */
  request?: { seq: number; model: string };
  calls: PendingCall[];
}

/** The state stays small at any length of journal. Whatever grows is read by key instead. */
export interface State {
  events: number;
  head: string | null;
  visibility: Visibility;
  created: string;
  title?: string;
  parent?: Parent;
  side?: boolean;
  /** The latest `borrowed` event. */
  borrowed?: number;
  messages: number;
  settings: Partial<Settings>;
  /** The view as the last batch left it, and that batch's event. Finished leaves follow it without an event. */
  view: { spans: number[]; asOf: number };
  /** The last summary that replaced a line. */
  revised: number;
  queue: { input: string; seq: number; steer: boolean }[];
  turn?: TurnState;
  /** `words` is the user's last message in it. Of several failed turns in a row, `unanswered` is that of the first. */
  lastTurn?: {
    outcome: TurnOutcome;
    started?: string;
    ended: string;
    unanswered?: number;
    words?: number;
    answer?: number;
    refused?: true;
  };
  instructions?: { seq: number; digest: string };
  prompt?: { seq: number; digest: string };
  /** The window of the latest context's model, in tokens. */
  window?: number;
  lastResponse?: { time: string; model: string; tokens: number };
  usage: Record<Role, UsageTotal>;
  /** The usage of the latest day that had any. Earlier days are kept beside the events. */
  lastDay: UsageRow[];
  /** The providers that this chat has been sent to, in order of first use. */
  providers: string[];
  lastModel?: SentTo;
  modeLimit?: Mode;
  /** The messages that no model is shown. */
  leftOut?: LeftOut[];
  /** The note of the latest `/clear`. */
  cleared?: number;
}

export const INITIAL_STATE: State = {
  events: 0,
  head: null,
  visibility: "private",
  created: "",
  messages: 0,
  settings: {},
  view: { spans: [], asOf: 0 },
  revised: 0,
  queue: [],
  usage: { agent: NO_USAGE, compactor: NO_USAGE, plugin: NO_USAGE, child: NO_USAGE },
  lastDay: [],
  providers: [],
};

export function fold(state: State, event: SessionEvent): State {
  return { ...state, ...changesOf(state, event), events: event.seq + 1, head: hashOf(event) };
}

export function projectionHash(state: State): string {
  return sha256(canonical(["annal projection", PROJECTION_VERSION, state]));
}

function changesOf(state: State, event: SessionEvent): Partial<State> {
  const { type, body, seq, time } = event;
  switch (type) {
    case "session.created":
      return { visibility: body.visibility, title: body.title, parent: body.parent, side: body.side, created: time };
    case "borrowed":
      return { borrowed: seq };
    case "session.renamed":
      return { title: body.title };
    case "session.adopted":
      return {
        settings: body.settings,
        providers: body.providers,
        lastModel: body.lastModel,
        modeLimit: body.modeLimit,
        instructions: undefined,
        prompt: undefined,
      };
    case "settings":
      return {
        settings: applySettings(state.settings, body),
        modeLimit: "mode" in body ? undefined : state.modeLimit,
        // By setting the model, the user chooses to leave the last one.
        lastModel: "model" in body ? state.lastModel && { name: state.lastModel.name, chosen: false } : state.lastModel,
      };
    case "input.queued":
      return {
        queue: [...state.queue, { input: body.input, seq, steer: body.steer }],
        ...(body.model && { lastModel: body.model, providers: withProvider(state, body.model.name) }),
      };
    case "input.withdrawn":
      return withoutInput(state, body.input);
    case "turn.started":
      return {
        turn: { started: time, inputs: [], words: [], steps: 0, calls: [], demo: body.demo },
        leftOut: body.demo ? withDemoTurn(state, seq) : state.leftOut,
      };
    case "turn.ended":
      return {
        turn: undefined,
        leftOut: leftOutAfterTurn(state, body.leaveOutFrom, seq),
        lastTurn: {
          outcome: body.outcome,
          started: state.turn?.started,
          ended: time,
          unanswered: body.outcome === "failed" ? unansweredIn(state.lastTurn) : undefined,
          words: state.turn?.words.at(-1),
          answer: body.answer,
          refused: body.refused,
        },
      };
    case "message":
      return { messages: body.id + 1, ...changesOfMessage(state, body) };
    case "instructions":
    case "prompt":
      return { [type]: { seq, digest: body.digest } };
    case "context":
      return { window: body.window };
    case "request":
      return inTurn(state, () => ({ request: { seq, model: body.model } }));
    case "response":
      return {
        ...inTurn(state, () => ({ request: undefined })),
        ...withUsage(state, time, "agent", body),
        ...(body.leaveOut && { leftOut: [...(state.leftOut ?? []), { ...body.leaveOut, since: seq }] }),
        providers: body.outcome === "complete" ? withProvider(state, body.model) : state.providers,
        lastResponse: body.usage ? { time, model: body.model, tokens: tokensOf(body.usage) } : state.lastResponse,
      };
    case "completion":
      return withUsage(state, time, body.role, body);
    case "approval.requested":
      return withCall(state, { call: body.call, phase: "asked" });
    case "call.started":
      return withCall(state, { call: body.call, phase: "started", effect: body.effect });
    case "call.outcome-unknown":
      return withCall(state, { call: body.call, phase: "outcome-unknown" });
    case "call.resolved":
      return body.choice === "retry" ? withCall(state, { call: body.call, phase: "approved" }) : {};
    case "summary":
      return body.replaces === undefined ? {} : { revised: seq };
    case "erasure":
      // Their digests may have been erased, so both are journaled again.
      return { instructions: undefined, prompt: undefined };
    case "view.merged":
      return { view: { spans: body.spans, asOf: seq } };
    default:
      return {};
  }
}

function withProvider({ providers }: State, model: string): string[] {
  return [...new Set([...providers, providerOf(model)])];
}

/** Demo turns that follow each other share one range, which stays open until the turn ends. */
function withDemoTurn({ leftOut = [], messages }: State, seq: number): LeftOut[] {
  const last = leftOut.at(-1);
  if (last?.demo && last.to === messages) return leftOut.with(-1, { ...last, to: undefined });
  return [...leftOut, { from: messages, since: seq, demo: true }];
}

function leftOutAfterTurn({ leftOut, messages }: State, from: number | undefined, seq: number): State["leftOut"] {
  const last = leftOut?.at(-1);
  if (last && last.to === undefined) return leftOut!.with(-1, { ...last, to: messages });
  return from === undefined ? leftOut : [...(leftOut ?? []), { from, to: messages, since: seq }];
}

function unansweredIn(turn: State["lastTurn"]): number | undefined {
  return turn?.outcome === "failed" ? (turn.unanswered ?? turn.words) : undefined;
}

function changesOfMessage(state: State, { id, input, call, result, clears }: MessageBody): Partial<State> {
  if (clears !== undefined) return { cleared: id, lastTurn: undefined };
  if (input !== undefined) {
    return {
      ...withoutInput(state, input),
      ...inTurn(state, (turn) => ({ inputs: [...turn.inputs, input], words: [...turn.words, id] })),
    };
  }
  if (call) {
    return inTurn(state, (turn) => ({
      steps: turn.calls.length === 0 ? turn.steps + 1 : turn.steps,
      calls: [...turn.calls, { call: id, phase: call.byUser ? "approved" : "waiting" }],
      byUser: call.byUser,
    }));
  }
  if (result) return inTurn(state, (turn) => ({ calls: turn.calls.filter((each) => each.call !== result.call) }));
  return {};
}

function inTurn({ turn }: State, change: (turn: TurnState) => Partial<TurnState>): Partial<State> {
  return turn ? { turn: { ...turn, ...change(turn) } } : {};
}

function withoutInput(state: State, input: string): Partial<State> {
  return { queue: state.queue.filter((queued) => queued.input !== input) };
}

function withCall(state: State, changed: PendingCall): Partial<State> {
  return inTurn(state, (turn) => ({ calls: turn.calls.map((each) => (each.call === changed.call ? changed : each)) }));
}

function withUsage(
  state: State,
  time: string,
  role: Role,
  { model, usage }: { model: string; usage?: Usage },
): Partial<State> {
  if (!usage) return {};
  const added = totalOf(usage);
  const day = time.slice(0, 10);
  const sameDay = state.lastDay.filter((row) => row.day === day);
  return {
    usage: { ...state.usage, [role]: sumUsage([state.usage[role], added]) },
    lastDay: withRow(sameDay, { day, role, model, ...sumUsage([added]) }),
  };
}
