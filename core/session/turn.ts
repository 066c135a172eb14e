import { AnnalError, CLOSED, messageOf } from "../errors.ts";
import { NOTES } from "../memory/prompt.ts";
import { RESULT_CHARACTERS } from "../memory/sizes.ts";
import type { ProviderFailure, Reply, Usage } from "../model/provider.ts";
import { attempt, outcomeOfError, outcomeOfReply, type ReplyListener } from "../model/attempt.ts";
import { faultOf } from "../model/faults.ts";
import type { Advice } from "../plugin/api.ts";
import { formatCount } from "../text.ts";
import { abortable, sleep } from "../world.ts";
import { CallRunner, originOf } from "./calls.ts";
import type { Bodies, Resolution, SessionEvent } from "./events.ts";
import type { State, TurnState } from "./fold.ts";
import type { Host } from "./host.ts";
import { closeCalls, outcomeUnknownError, recordResolution, recoveryQuestion } from "./recovery.ts";
import { type Launch, settingsOf } from "./runtime.ts";
import type { Session } from "./session.ts";
import { type OpenContext, TurnContext } from "./turn-context.ts";

const FIRST_RETRY_MS = 500;
const LONGEST_RETRY_MS = 30_000;
const LONGEST_RETRY_AFTER_MS = 120_000;
const MAX_UNFINISHED_REPLIES = 3;
const CUT_NOTE = "[This reply was cut off at the model's output limit.]";

/** A turn that is aborted with this ends. With `CLOSED` it is suspended, and stays open for the next host. */
export const CANCELLED = new AnnalError("turn-failed", "The turn was cancelled.");

/** Moves a queued input into the chat. */
export function takeInput(session: Session, { input, seq }: State["queue"][number]): void {
  const { text, call } = session.event<"input.queued">(seq).body;
  session.addMessage({ kind: "user", text, input });
  if (!call) return;
  const { input: given, ...about } = call;
  session.addMessage({
    kind: "tool",
    text: `${call.name} ${JSON.stringify(given)}`,
    call: { id: input, ...about, byUser: true },
  });
}

/** Ends the open turn as cancelled or failed, with a result for each of its calls. */
export function endEarly(session: Session, reason: unknown): void {
  const { inputs } = session.state.turn!;
  closeCalls(session, reason === CANCELLED ? "The user cancelled the turn." : "The turn failed.");
  if (reason === CANCELLED) session.append("turn.ended", { outcome: "cancelled", inputs });
  else session.append("turn.ended", { outcome: "failed", error: messageOf(reason), inputs });
}

/** Takes the journal's open turn to its end, whether it has just started or was interrupted. */
export class Turn {
  private readonly contexts: TurnContext;
  private readonly calls: CallRunner;
  private overflowed = false;
  private unfinishedReplies = 0;

  constructor(
    private readonly host: Host,
    private readonly launch: Launch,
    private readonly signal: AbortSignal,
  ) {
    this.contexts = new TurnContext(host, launch, signal);
    this.calls = new CallRunner(host, launch, signal);
  }

  /** Throws when the turn stays open: it was suspended, a call's outcome is unknown, or the journal failed. */
  async run(): Promise<void> {
    const { session, summaries } = this.host;
    const follow = (event: SessionEvent): void => this.contexts.current?.context.add(event);
    session.onAppend.add(follow);
    summaries.beginTurn();
    try {
      this.refuseOrphanedTask();
      while (session.state.turn) await this.step();
    } catch (error) {
      const staysOpen = error === CLOSED || (error instanceof AnnalError && error.code === "outcome-unknown");
      if (staysOpen || session.journal.failure) throw error;
      endEarly(session, error);
    } finally {
      session.onAppend.delete(follow);
    }
    await session.durable();
  }

  private get state(): TurnState {
    return this.host.session.state.turn!;
  }

  /** A child's task has its rights from the parent's turn. After a crash, whoever opens the child would lend it theirs. */
  private refuseOrphanedTask(): void {
    const isTask = this.host.session.state.parent?.relation === "child" && this.state.words[0] === 0;
    if (!isTask || this.launch.parent) return;
    throw new AnnalError("turn-failed", "This child's task stopped with its parent; write here to have it go on.");
  }

  private async step(): Promise<void> {
    const { session } = this.host;
    await this.settleCalls();
    this.signal.throwIfAborted();
    if (this.state.byUser) return this.end({ outcome: "answered", answer: session.state.messages - 1 });
    for (const queued of this.state.steps > 0 ? session.state.queue : []) {
      if (queued.steer && this.host.inbox.mayJoin(queued.input, this.launch)) takeInput(session, queued);
    }

    const advice = await this.adviceOfPlugins();
    const open = await this.contexts.next(this.overflowed);
    this.overflowed = false;
    this.calls.resultBytes = Math.min(RESULT_CHARACTERS, open.context.layout.limits.message);
    const { steps } = this.state;
    if (steps >= settingsOf(this.host, this.launch).maxTurns) {
      const stop = `Stopped at the limit of ${formatCount(steps)} tool steps. Ask Annal to go on, or raise max-turns.`;
      advice.push({ tell: NOTES.stepLimit, stop });
    }
    for (const { tell } of advice) session.append("nudge", { text: tell });
    await this.requestWithRetries(open, advice.findLast(({ stop }) => typeof stop === "string")?.stop);
  }

  private async adviceOfPlugins(): Promise<Advice[]> {
    const answers = await abortable(this.host.tellPlugins("step", this.launch, this.signal), this.signal);
    return (answers as (Advice | undefined)[]).filter(
      (each) => typeof each?.tell === "string" && each.tell.trim(),
    ) as Advice[];
  }

  private async settleCalls(): Promise<void> {
    const { session, live } = this.host;
    for (let [pending] = this.state.calls; pending; [pending] = this.state.calls) {
      this.signal.throwIfAborted();
      if (pending.phase !== "outcome-unknown") {
        await this.calls.run(this.state.calls);
        continue;
      }
      if (await this.calls.recover(session.message(pending.call))) continue;
      const answer = await live.ask(recoveryQuestion(session.message(pending.call)), this.launch, this.signal);
      if (!answer) throw outcomeUnknownError(session, pending.call);
      recordResolution(session, pending.call, answer.choice as Resolution);
    }
  }

  /** With `stop`, the model must answer in words, and the user is told that reason. */
  private async requestWithRetries(open: OpenContext, stop: string | undefined): Promise<void> {
    const { live, world, config } = this.host;
    for (let tries = 1; ; tries++) {
      try {
        return await this.request(open, stop, tries);
      } catch (error) {
        this.overflowed = faultOf(error) === "overflow";
        if (this.overflowed) return;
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

  private async request(
    { seq, context, model, info, reasoning }: OpenContext,
    stop: string | undefined,
    tries: number,
  ): Promise<void> {
    const { session, live } = this.host;
    const noCalls = stop !== undefined;
    const intent = { context: seq, model: model.name, digest: context.digest(), attempt: tries };
    const about = {
      request: session.append("request", { ...intent, noCalls: noCalls || undefined }).seq,
      model: model.name,
    };
    live.setActivity({ doing: "waiting-for-model" });
    await session.durable();

    const { preamble, layout } = context;
    const request = {
      ...preamble,
      model: model.id,
      entries: [...context.entries],
      continued: layout.continued,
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
    };
    try {
      reply = await attempt(this.host, model, request, listener, this.signal);
    } catch (error) {
      session.append("response", { ...about, ...outcomeOfError(error, billed) });
      live.endStream();
      throw error;
    }
    try {
      session.append("response", { ...about, ...outcomeOfReply(reply, model) });
      this.take(noCalls ? { ...reply, calls: [] } : reply, stop);
      await session.durable();
    } finally {
      live.endStream();
    }
  }

  /** Runs in the same atomic batch as the response's event. */
  private take(reply: Reply, stoppedBecause: string | undefined): void {
    const { session, live } = this.host;
    const { stop, calls } = reply;
    if (stop === "refusal")
      throw new AnnalError("turn-failed", "The model refused to answer; try other words or another model.");

    const goesOn = stoppedBecause === undefined && (calls.length > 0 || stop === "pause");
    let text = reply.text.trim() && stop === "length" ? `${reply.text}\n\n${CUT_NOTE}` : reply.text;
    if (stoppedBecause !== undefined) {
      live.notice("warning", stoppedBecause);
      text = text.trim() ? text : stoppedBecause;
    }
    const talk = text.trim() ? session.addMessage({ kind: "talk", text }) : undefined;
    if (!goesOn) {
      if (!talk) live.notice("warning", "The model ended its turn without a reply.");
      return this.end({ outcome: "answered", answer: talk?.id });
    }

    this.unfinishedReplies = stop === "length" || stop === "pause" ? this.unfinishedReplies + 1 : 0;
    if (this.unfinishedReplies > MAX_UNFINISHED_REPLIES) {
      throw new AnnalError(
        "turn-failed",
        "The model's replies keep stopping short; ask for the work in smaller pieces.",
      );
    }
    if (stop === "length") return void session.append("nudge", { text: NOTES.cut });
    for (const { id, name, arguments: written } of calls) {
      session.addMessage({
        kind: "tool",
        text: `${name} ${written}`,
        call: { id, name, ...originOf(session, this.launch, written) },
      });
    }
    this.contexts.current!.context.keepForReplay(reply.replay);
    this.contexts.count(reply.usage);
  }

  private end(ending: Omit<Bodies["turn.ended"], "inputs">): void {
    this.host.session.append("turn.ended", { ...ending, inputs: this.state.inputs });
  }
}
