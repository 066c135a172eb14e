// Runs a turn: requests, retries and tool calls, until the model has answered.
import { failure, mayBeContent } from "../api/faults.ts";
import type { Advice } from "../api/plugin.ts";
import type { ProviderFailure, Reply } from "../api/provider.ts";
import { entriesToSend, limitsOf } from "../api/sent-attachments.ts";
import { unansweredBefore } from "../memory/left-out.ts";
import { type Bodies, isAside, type Resolution, type SessionEvent } from "../session/events.ts";
import type { PendingCall, State, TurnState } from "../session/fold.ts";
import { faultOf, type Usage } from "../session/model.ts";
import { RESULT_CHARACTERS } from "../session/results.ts";
import type { Session } from "../session/session.ts";
import { abortable } from "../util/abort.ts";
import { AnnalError, CLOSED, codeOf, messageOf } from "../util/errors.ts";
import { clipMiddle, formatCount } from "../util/text.ts";
import { sleep } from "../util/world.ts";
import { withLabels } from "./attachments.ts";
import { attempt, outcomeOfError, outcomeOfReply, type ReplyListener } from "./attempt.ts";
import { callOriginOf, CallRunner } from "./calls.ts";
import { settingsOf } from "./chat-settings.ts";
import { NOTES } from "./prompt.ts";
import { closeCalls, outcomeUnknownError, recordResolution, recoveryQuestion } from "./recovery.ts";
import type { Launch, Runtime } from "./runtime.ts";
import { maySpend } from "./spending.ts";
import { attachmentsOf, type OpenContext, TurnContext } from "./turn-context.ts";

const FIRST_RETRY_MS = 500;
const LONGEST_RETRY_MS = 30_000;
const LONGEST_RETRY_AFTER_MS = 120_000;
const MAX_UNFINISHED_REPLIES = 3;
const LEFT_OUT_NOTICE =
  "The provider took this message only without the unanswered ones before it, so later requests leave those out.";
const CUT_NOTE = "[This reply was cut off at the model's output limit.]";

/** A turn that is aborted with this ends. With `CLOSED` it is suspended, and stays open for the next host. */
export const CANCELLED = new AnnalError("turn-failed", "The turn was cancelled.");

/** Moves a queued input into the chat. */
export function takeInput(session: Session, { input, seq }: State["queue"][number]): void {
  const { text, call, attachments, mentions } = session.event<"input.queued">(seq).body;
  session.addMessage({ kind: "user", text: withLabels(text, attachments), input, attachments, mentions });
  if (!call) return;
  const { input: given, ...about } = call;
  session.addMessage({
    kind: "tool",
    text: `${call.name} ${JSON.stringify(given)}`,
    call: { id: input, ...about, byUser: true },
  });
}

/** Ends the open turn as cancelled or failed, with a result for each of its calls. */
export function endEarly(
  session: Session,
  reason: unknown,
  more?: Pick<Bodies["turn.ended"], "refused" | "leaveOutFrom" | "atCap">,
): void {
  const { inputs } = session.state.turn!;
  closeCalls(session, reason === CANCELLED ? "The user cancelled the turn." : "The turn failed.");
  if (reason === CANCELLED) session.append("turn.ended", { outcome: "cancelled", inputs });
  else session.append("turn.ended", { outcome: "failed", error: messageOf(reason), inputs, ...more });
}

function whyUnfinished(stop: Reply["stop"], isEmpty: boolean): string {
  if (!isEmpty) return "The model's replies keep stopping short; ask for the work in smaller pieces.";
  if (stop === "end") return "The model keeps ending its turn with no words; ask again, or try another model.";
  return "The model keeps reaching its output limit before it writes a word; lower the reasoning level, or ask for less.";
}

/** Takes the journal's open turn to its end, whether it has just started or was interrupted. */
export class Turn {
  private readonly contexts: TurnContext;
  private readonly calls: CallRunner;
  private overflowed = false;
  private unfinishedReplies = 0;
  /** How many messages the chat had at this turn's last request that the provider accepted. */
  private accepted: number | undefined;
  private refused: true | undefined;
  /** Earlier messages that the request is being retried without. If it is then accepted, they stay out. */
  private suspects: Bodies["response"]["leaveOut"];
  /** The model's answer, while plugins may still send it back to work. */
  private answer: number | undefined;

  constructor(
    private readonly host: Runtime,
    private readonly launch: Launch,
    private readonly signal: AbortSignal,
  ) {
    this.contexts = new TurnContext(host, launch, signal);
    this.calls = new CallRunner(host, launch, signal);
  }

  /** Throws when the turn stays open: it was suspended, a call's outcome is unknown, or the journal failed.
   * A turn that a new prompt has replaced only learns how its interrupted calls ended. */
  async run({ isReplaced }: { isReplaced: boolean }): Promise<void> {
    const { session, summaries } = this.host;
    const follow = (event: SessionEvent): void => this.contexts.current?.warm.follow(event);
    session.onAppend.add(follow);
    summaries.beginTurn();
    try {
      this.refuseOrphanedTask();
      if (isReplaced) await this.cancelAsReplaced();
      // The last host may have stopped while plugins were looking at the answer.
      const last = session.state.messages - 1;
      if (this.isAnswerChecked && last >= 0 && session.message(last).kind === "talk") this.answer = last;
      while (session.state.turn) await this.step();
    } catch (error) {
      const staysOpen = error === CLOSED || (error instanceof AnnalError && error.code === "outcome-unknown");
      if (staysOpen || session.journal.failure) throw error;
      const leaveOutFrom = faultOf(error) === "rejected" ? (this.accepted ?? this.state.words[0]) : undefined;
      const atCap = codeOf(error) === "spending-cap" || undefined;
      endEarly(session, error, { refused: this.refused, leaveOutFrom, atCap });
    } finally {
      session.onAppend.delete(follow);
    }
    await session.durable();
  }

  private get state(): TurnState {
    return this.host.session.state.turn!;
  }

  private get isAnswerChecked(): boolean {
    return this.host.registry.items("listener").some(({ when }) => when === "answer");
  }

  /** A child's task has its rights from the parent's turn, so after a crash it must not run with someone else's. */
  private refuseOrphanedTask(): void {
    const isTask = this.host.session.state.parent?.relation === "child" && this.state.words[0] === 0;
    if (!isTask || this.launch.parent) return;
    throw new AnnalError("turn-failed", "This child's task stopped with its parent; write here to have it go on.");
  }

  private async cancelAsReplaced(): Promise<void> {
    await this.settleCalls(({ phase }) => phase === "outcome-unknown");
    this.host.live.notice(
      "warning",
      "An unfinished turn was cancelled for this message; ask for it again if you still want it.",
    );
    throw CANCELLED;
  }

  /** The user's own call may be what mends the configuration, so it runs with the last one that could be read. */
  private async refresh(): Promise<void> {
    const refreshed = abortable(this.host.refresh(this.launch), this.signal);
    await (this.state.byUser ? refreshed.catch(() => {}) : refreshed);
  }

  private async step(): Promise<void> {
    const { session } = this.host;
    const { answer } = this;
    this.answer = undefined;
    const objections = answer === undefined ? [] : await this.adviceOfPlugins("answer");
    if (answer !== undefined && objections.length === 0) return this.end({ outcome: "answered", answer });
    await this.settleCalls();
    await this.refresh();
    this.signal.throwIfAborted();
    if (this.state.byUser) return this.end({ outcome: "answered", answer: this.lastResult() });
    if (!(await abortable(maySpend(this.host, this.launch, this.signal), this.signal))) throw CANCELLED;
    for (const queued of this.state.steps > 0 ? session.state.queue : []) {
      if (queued.steer && this.host.mayJoin(queued.input, this.launch)) takeInput(session, queued);
    }

    const advice = [...objections, ...(await this.adviceOfPlugins("step"))];
    const open = await this.contexts.next(this.overflowed);
    this.overflowed = false;
    this.calls.resultBytes = Math.min(RESULT_CHARACTERS, open.warm.context.layout.limits.message);
    const { steps } = this.state;
    if (steps >= settingsOf(this.host, this.launch).maxTurns) {
      const stop = `Stopped at the limit of ${formatCount(steps)} tool steps. Ask Annal to go on, or raise max-turns.`;
      advice.push({ tell: NOTES.stepLimit, stop });
    }
    for (const each of advice) this.nudge(each, open);
    await this.requestWithRetries(open, advice.findLast(({ stop }) => typeof stop === "string")?.stop);
  }

  private nudge({ tell, once }: Advice, { warm: { context } }: OpenContext): void {
    const { session } = this.host;
    // What every fresh context is told must leave room for the work.
    const text = once ? clipMiddle(session.clean(tell), context.layout.limits.message) : tell;
    const isTold = once && context.entries.some((entry) => entry.role === "user" && entry.parts[0]?.text === text);
    if (!isTold) session.append("nudge", { text });
  }

  /** The id of the last call's result. A note or a report may follow it. */
  private lastResult(): number {
    const { session } = this.host;
    let id = session.state.messages - 1;
    while (isAside(session.message(id))) id--;
    return id;
  }

  private async adviceOfPlugins(when: "step" | "answer"): Promise<Advice[]> {
    const answers = await abortable(this.host.tellPlugins(when, this.launch, this.signal), this.signal);
    return (answers.flat() as (Advice | undefined)[]).filter(
      (each) => typeof each?.tell === "string" && each.tell.trim(),
    ) as Advice[];
  }

  /** Takes the calls in order, for as long as `isDue`. A call that the user has run again is always due. */
  private async settleCalls(isDue: (call: PendingCall) => boolean = () => true): Promise<void> {
    const { session, live } = this.host;
    let retried: number | undefined;
    for (
      let [pending] = this.state.calls;
      pending && (isDue(pending) || pending.call === retried);
      [pending] = this.state.calls
    ) {
      await this.refresh();
      this.signal.throwIfAborted();
      if (pending.phase !== "outcome-unknown") {
        await this.calls.run(this.state.calls);
        continue;
      }
      if (await this.calls.recover(session.message(pending.call))) continue;
      const answer = await live.ask(recoveryQuestion(session.message(pending.call)), this.launch, this.signal);
      if (!answer) throw outcomeUnknownError(session, pending.call);
      recordResolution(session, pending.call, answer.choice as Resolution);
      retried = pending.call;
    }
  }

  /** With `stop`, the model must answer in words, and the user is told that reason. */
  private async requestWithRetries(open: OpenContext, stop: string | undefined): Promise<void> {
    const { live, world, config } = this.host;
    for (let tries = 1; ; tries++) {
      try {
        return await this.request(open, stop, tries);
      } catch (error) {
        if (this.dropsAttachments(open, error)) return;
        this.overflowed = faultOf(error) === "overflow";
        if (this.overflowed) return;
        // The provider may no longer take the reasoning of an earlier turn.
        if (mayBeContent(error) && faultOf(error) !== "rejected" && open.justJoined) return this.contexts.drop();
        if (mayBeContent(error)) return this.afterRefusal(error);
        if (faultOf(error) !== "passing") throw error;
        const backoff = Math.min(FIRST_RETRY_MS * 2 ** (tries - 1), LONGEST_RETRY_MS);
        const { message, retryAfterMs } = error as ProviderFailure;
        const delay = Number.isFinite(retryAfterMs) ? retryAfterMs! : backoff;
        if (tries > config.retries || delay > LONGEST_RETRY_AFTER_MS) {
          const when = delay > LONGEST_RETRY_AFTER_MS ? `in ${Math.ceil(delay / 60_000)} minutes` : "later";
          const advice = `Your message is kept (attempts: ${tries}); ask Annal to go on ${when}.`;
          throw new AnnalError("turn-failed", `${message} ${advice}`);
        }
        const at = new Date(world.now() + delay).toISOString();
        live.setActivity({ doing: "retrying", at, attempt: tries + 1, error: this.host.session.clean(message) });
        await sleep(world, delay, this.signal);
      }
    }
  }

  /** A request that is too large or invalid may be so for its files. It is tried in a fresh context, with half of them. */
  private dropsAttachments(open: OpenContext, error: unknown): boolean {
    const sent = attachmentsOf(open).placed.filter(({ form }) => form === "whole").length;
    const isInvalid = mayBeContent(error) && faultOf(error) !== "rejected";
    if (sent === 0 || !(isInvalid || faultOf(error) === "overflow")) return false;
    // The context's length, or an earlier turn, may be the whole cause.
    const keepsAll = isInvalid ? open.justJoined : open.warm.context.entries.length > 1;
    const most = keepsAll ? sent : Math.floor(sent / 2);
    const next = most > 0 ? `with ${most} of its ${sent} pictures and PDFs` : "without its pictures, and a PDF as text";
    if (!keepsAll)
      this.host.live.notice("warning", `${messageOf(error).replace(/; [^;]*$/, ".")} It is tried ${next}.`);
    this.contexts.drop(most);
    return true;
  }

  /**
   * The cause of a turn's first refusal may be older than its message. So the request is tried without the messages that
   * no model has answered and then, if the last turn was refused or failed too, without the whole memory.
   */
  private afterRefusal(error: unknown): void {
    const { session, live } = this.host;
    const { lastTurn } = session.state;
    const to = this.state.words[0] ?? 0;
    const mayBeOlder = this.accepted === undefined && !this.refused && to > 0;
    this.suspects = mayBeOlder && !this.suspects ? unansweredBefore(session, to) : undefined;
    if (this.suspects) return this.contexts.withhold(this.suspects, NOTES.withheld);
    if (mayBeOlder && (lastTurn?.refused || lastTurn?.outcome === "failed")) {
      this.refused = true;
      live.notice("warning", `${messageOf(error)} It is tried once more without the chat's memory.`);
      return this.contexts.withhold({ from: 0, to }, NOTES.bare);
    }
    this.refused = faultOf(error) === "rejected" || undefined;
    if (!this.refused) throw error;
    const what = this.accepted === undefined ? "this message" : "the last step";
    throw failure(
      "rejected",
      `${messageOf(error)} Later requests leave ${what} out; try other words or another model.`,
    );
  }

  private async request(open: OpenContext, stop: string | undefined, tries: number): Promise<void> {
    const { session, live } = this.host;
    const { warm, model, info, reasoning } = open;
    const { seq, context } = warm;
    const noCalls = stop !== undefined;
    const takes = context.attaching.size > 0 ? limitsOf(info) : undefined;
    if (attachmentsOf(open).placed.some(({ form }) => form === "unseen")) {
      this.host.warnOnce(`${model.name} cannot see pictures, and is told so; /model chooses another.`);
    }
    const intent = { context: seq, model: model.name, digest: context.digest(), attempt: tries, takes };
    const about = {
      request: session.append("request", { ...intent, noCalls: noCalls || undefined }).seq,
      model: model.name,
    };
    live.setActivity({ doing: "waiting-for-model" });
    await session.durable();

    const { preamble, layout } = context;
    const { messages } = session.state;
    const request = {
      ...preamble,
      model: model.id,
      entries: entriesToSend(session, context, takes),
      continued: layout.continued && layout.words[0] === this.state.words[0] ? true : undefined,
      noCalls,
      reasoning,
      info,
      session: session.id,
    };
    let reply: Reply;
    let billed: Usage | undefined;
    const listener: ReplyListener = {
      onDelta: (of, text) => live.delta(of, text),
      onUsage: (usage) => (billed = usage),
      onNotice: (text) => this.host.warnOnce(text),
    };
    try {
      reply = await attempt(this.host, model, request, listener, this.signal);
    } catch (error) {
      session.append("response", { ...about, ...outcomeOfError(error, billed) });
      live.endStream();
      throw error;
    }
    try {
      // Only a complete reply enters the context, and no API takes an empty one back.
      const isEmpty = reply.stop === "end" && !reply.text.trim() && reply.calls.length === 0;
      const empty = isEmpty ? { outcome: "failed" as const, error: "The reply was empty." } : {};
      const isAccepted = reply.stop !== "refusal";
      const leaveOut = isAccepted && this.accepted === undefined ? this.suspects : undefined;
      session.append("response", { ...about, ...outcomeOfReply(reply, model), ...empty, leaveOut });
      if (leaveOut) live.notice("warning", LEFT_OUT_NOTICE);
      if (isAccepted) [this.accepted, open.justJoined] = [messages, false];
      // A replay holds the calls too, and the provider wants a result for each.
      this.take(noCalls && reply.calls.length > 0 ? { ...reply, calls: [], replay: undefined } : reply, stop);
      await session.durable();
    } finally {
      live.endStream();
    }
  }

  /** Runs in the same atomic batch as the response's event. */
  private take(reply: Reply, stoppedBecause: string | undefined): void {
    const { session, live } = this.host;
    const { stop, calls } = reply;
    if (stop === "refusal") {
      const why = reply.explanation ? ` (${reply.explanation.replace(/\.$/, "")})` : "";
      throw failure("rejected", `The model refused to answer${why}.`);
    }
    const isEmpty = !reply.text.trim() && calls.length === 0 && stop !== "pause";
    const goesOn = stoppedBecause === undefined && (calls.length > 0 || stop === "pause" || isEmpty);
    let text = reply.text.trim() && stop === "length" ? `${reply.text}\n\n${CUT_NOTE}` : reply.text;
    if (stoppedBecause !== undefined) {
      live.notice("warning", stoppedBecause);
      text = text.trim() ? text : stoppedBecause;
    }
    const talk = text.trim() ? session.addMessage({ kind: "talk", text }) : undefined;
    if (stop !== "length" && !isEmpty) this.contexts.current!.warm.keepReplay(reply.replay);
    if (!goesOn && stoppedBecause === undefined && this.isAnswerChecked) return void (this.answer = talk!.id);
    if (!goesOn) return this.end({ outcome: "answered", answer: talk!.id });

    this.unfinishedReplies = stop !== "end" || isEmpty ? this.unfinishedReplies + 1 : 0;
    if (this.unfinishedReplies > MAX_UNFINISHED_REPLIES)
      throw new AnnalError("turn-failed", whyUnfinished(stop, isEmpty));
    if (stop === "length" || isEmpty)
      return void session.append("nudge", { text: stop === "length" ? NOTES.cut : NOTES.empty });
    for (const { id, name, arguments: written } of calls) {
      session.addMessage({
        kind: "tool",
        text: `${name} ${written}`,
        call: { id, name, ...callOriginOf(session, this.launch, written) },
      });
    }

    this.contexts.count(reply.usage);
  }

  private end(ending: Omit<Bodies["turn.ended"], "inputs">): void {
    this.host.session.append("turn.ended", { ...ending, inputs: this.state.inputs, refused: this.refused });
  }
}
