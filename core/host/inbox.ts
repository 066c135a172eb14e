// Takes inputs into the durable queue, and runs their turns one at a time.
import { convertInput } from "../agent/attachments.ts";
import { CallRunner } from "../agent/calls.ts";
import { settingsOf } from "../agent/chat-settings.ts";
import { chosenModel } from "../agent/choice.ts";
import { expandMentions } from "../agent/mentions.ts";
import { outcomeUnknownError, recordResolution, recoveryQuestion } from "../agent/recovery.ts";
import type { Launch, Runtime } from "../agent/runtime.ts";
import { CANCELLED, endEarly, takeInput, Turn } from "../agent/turn.ts";
import type { Input, TurnResult } from "../api/types.ts";
import type { Message, Resolution, SessionEvent } from "../session/events.ts";
import { queuedEventOf } from "../session/projection.ts";
import { isUnknown, recordInterruption } from "../session/results.ts";
import type { Settings } from "../session/settings.ts";
import { sharedController } from "../util/abort.ts";
import { AnnalError, CLOSED, messageOf, quietly } from "../util/errors.ts";
import { formatCount } from "../util/text.ts";
import { checkInput, enqueue } from "./enqueue.ts";
import { InputLaunches } from "./input-launches.ts";
import { Senders } from "./senders.ts";

const MAX_QUEUED = 5000;

const SENDER_LOST = new AnnalError(
  "turn-failed",
  "The directory and environment that this message was sent with are lost, so it did not run; send it again.",
);

export interface InboxHost extends Runtime {
  readonly closing: Promise<void> | undefined;
  start(summaries: "needed"): void;
}

export class Inbox {
  /** Set while a turn or a call is running. It holds the callbacks that wait for that to end. */
  private working: (() => void)[] | undefined;
  private controller: AbortController | undefined;
  paused = false;
  /** Why work last stopped with a turn still open. */
  private stoppedBy: unknown;
  readonly senders: Senders;
  readonly launches: InputLaunches;
  /** Resolves once each input that has been submitted so far is queued or refused. */
  arrived: Promise<void> = Promise.resolve();
  /** No further turn starts once this launch has had its own. */
  lastLaunch: Launch | undefined;
  /** The launch of the running turn. */
  current: Launch | undefined;

  constructor(private readonly host: InboxHost) {
    this.senders = new Senders(host);
    this.launches = new InputLaunches(host, this.senders);
  }

  get busy(): boolean {
    return this.working !== undefined;
  }

  async submit(input: string, given: Input, launch: Launch): Promise<void> {
    const { session } = this.host;
    checkInput(session, input, given);
    // The user's own call may be what mends the configuration.
    const refreshed = this.host.refresh(launch).catch((error: unknown) => {
      if (!given.call) throw error;
    });
    // Waiting for the inputs before it keeps a message from overtaking one whose pictures or mentions take time.
    const prepared = Promise.all([refreshed, this.arrived]).then(async () => {
      if (session.hasInput(input)) return { files: [], mentions: [] };
      const { mentions, attachments } = await expandMentions(this.host, launch, input, given);
      return { mentions, files: await convertInput(this.host, given, launch, attachments) };
    });
    this.arrived = Promise.allSettled([this.arrived, prepared]).then(() => {});
    const added = await prepared;
    if (this.host.closing) throw CLOSED;
    if (session.journal.failure) throw session.journal.failure;
    if (!session.hasInput(input)) {
      session.journal.checkChangedTables();
      session.adopt();
      if (session.state.queue.length >= MAX_QUEUED) {
        throw new AnnalError("input", `${formatCount(MAX_QUEUED)} messages are queued already; let them run first.`);
      }
      const unknown = this.unknownCall();
      if (unknown !== undefined && !launch.attended && !this.mayRecover(unknown)) {
        throw outcomeUnknownError(session, unknown);
      }
      enqueue(this.host, this.senders, input, { ...given, ...added }, launch);
    }
    this.claim(input, launch);
    if (this.launches.mayRun(input)) this.host.start("needed");
    this.resume();
    await session.durable();
  }

  /** Records that a pending input is this client's. Returns false if it is not pending. */
  claim(input: string, launch: Launch): boolean {
    if (!this.pending.includes(input)) return false;
    this.launches.claimed.set(input, launch);
    return true;
  }

  withdraw(input: string): string | undefined {
    const { session } = this.host;
    const queued = session.state.queue.find((each) => each.input === input);
    if (!queued || session.foreign) return undefined;
    session.append("input.withdrawn", { input });
    this.launches.claimed.delete(input);
    return session.event<"input.queued">(queued.seq).body.text;
  }

  /** Runs the open turn and then the queue, unless that is under way. */
  resume(): void {
    if (!this.working && !this.paused && !this.host.session.foreign && this.next() !== undefined) void this.runTurns();
  }

  /** A client has left. A host that only reads suspends the turn that nobody waits for any more. */
  release(launch: Launch): void {
    this.launches.starters.delete(launch);
    const [first] = this.host.session.state.turn?.inputs ?? [];
    if (this.launches.readsOnly && first !== undefined && !this.launches.mayRun(first)) this.controller?.abort(CLOSED);
  }

  get pending(): string[] {
    const { queue, turn } = this.host.session.state;
    return [...(turn?.inputs ?? []), ...queue.map(({ input }) => input)];
  }

  /** Ends a suspended turn too, without resuming it. Queued inputs stay, and start the next turn. */
  cancel(input?: string): boolean {
    const { session } = this.host;
    const { turn } = session.state;
    if (!turn || session.foreign || (input !== undefined && !turn.inputs.includes(input))) return false;
    if (this.controller) this.controller.abort(CANCELLED);
    else {
      recordInterruption(session);
      endEarly(session, CANCELLED);
    }
    return true;
  }

  /** Drops the named flags of a running turn whose terminal is gone, so that new settings apply to it. */
  overrule(names: string[]): void {
    if (!this.current || this.host.live.launches.has(this.current)) return;
    for (const name of names) delete this.current.flags[name as keyof Settings];
  }

  /** Lets the running turn end, and starts no other. Inputs are still taken, for the next host. */
  pause(): void {
    this.paused = true;
  }

  /** Runs `work` while no turn does, and then takes up the queue again unless it was paused before. */
  async whileSuspended(work: () => Promise<void>): Promise<void> {
    const { paused } = this;
    await this.suspend();
    await work().finally(() => (this.paused = paused));
  }

  async suspend(): Promise<void> {
    this.pause();
    this.controller?.abort(CLOSED);
    await this.idle();
  }

  async idle(): Promise<void> {
    while (this.working) await new Promise<void>((resolve) => this.working!.push(resolve));
  }

  async resolve(choice: Resolution, launch: Launch): Promise<Message> {
    const { session, live } = this.host;
    const call = this.unknownCall();
    if (call === undefined) throw new AnnalError("not-found", "No call in this session has an unknown outcome.");
    if (this.working) {
      const answered = this.nextEvent(({ type, body }) => type === "message" && body.result?.call === call);
      live.answer(recoveryQuestion(session.message(call)).id, { choice });
      const event = await answered;
      if (event?.type !== "message") throw this.stoppedBy;
      return session.message(event.body.id);
    }
    this.working = [];
    try {
      recordInterruption(session);
      this.controller = sharedController();
      const sender = this.launches.launchOf(session.state.turn!.inputs[0] ?? "");
      const runner = new CallRunner(this.host, sender ?? launch, this.controller.signal);
      const runAgain = async (): Promise<Message> => {
        if (!sender) throw SENDER_LOST;
        await this.host.refresh(sender);
        recordResolution(session, call, choice);
        return (await runner.run([{ call, phase: "approved" }]))[0]!;
      };
      const result =
        choice === "retry"
          ? await this.host.runAs(sender ?? launch, runAgain)
          : recordResolution(session, call, choice)!;
      await session.durable();
      return result;
    } finally {
      this.stopWorking();
      // An input that arrived meanwhile found the inbox busy.
      if (this.launches.claimed.size > 0) this.resume();
    }
  }

  async result(input: string): Promise<TurnResult> {
    const { session } = this.host;
    const queued = queuedEventOf(session.journal, input);
    if (!queued) throw new AnnalError("not-found", `No input has the id ${input}.`);
    const settles = ({ type, body }: SessionEvent): boolean =>
      (type === "turn.ended" && body.inputs.includes(input)) || (type === "input.withdrawn" && body.input === input);

    const event = await (this.pending.includes(input) ? this.nextEvent(settles) : this.pastEvent(queued.seq, settles));
    await session.durable();
    if (!event) return { outcome: "suspended", text: "", error: messageOf(this.stoppedBy ?? CLOSED) };
    if (event.type !== "turn.ended") return { outcome: "withdrawn", text: "" };
    const { outcome, answer, error, atCap } = event.body;
    return { outcome, text: answer === undefined ? "" : session.message(answer).text, error, atCap };
  }

  private unknownCall(): number | undefined {
    if (this.host.session.foreign) return undefined;
    const calls = this.host.session.state.turn?.calls ?? [];
    return calls.find((pending) => (this.working ? pending.phase === "outcome-unknown" : isUnknown(pending)))?.call;
  }

  private mayRecover(call: number): boolean {
    const { registry, session } = this.host;
    return registry.find("tool", session.message(call).call!.name)?.item.recover !== undefined;
  }

  private stopWorking(): void {
    const waiting = this.working ?? [];
    this.working = undefined;
    this.controller = undefined;
    this.current = undefined;
    this.host.live.setActivity({ doing: "nothing" });
    for (const resolve of waiting) resolve();
  }

  /** Stops in the same tick in which it finds the queue empty, so that no new input is left waiting. */
  private async runTurns(): Promise<void> {
    const { session } = this.host;
    this.working = [];
    this.stoppedBy = undefined;
    try {
      recordInterruption(session);
      for (let input = this.next(); !this.paused && input !== undefined; input = this.next()) await this.runTurn(input);
    } catch (error) {
      this.stoppedBy = error;
    } finally {
      this.stopWorking();
    }
  }

  /** The input to work on. An open turn comes first, even if only to be ended. */
  private next(): string | undefined {
    const { turn, queue } = this.host.session.state;
    const queued = queue.find(({ input }) => this.launches.mayRun(input))?.input;
    const open = turn && (turn.inputs[0] ?? "");
    return open !== undefined && (queued !== undefined || this.launches.mayRun(open)) ? open : queued;
  }

  private async runTurn(input: string): Promise<void> {
    const { host } = this;
    const { session } = host;
    const { signal } = (this.controller = sharedController());
    if (this.launches.awaitsClaim(input)) {
      await this.launches.waitForClaim(input, signal);
      if (this.paused || !this.pending.includes(input)) return;
    }
    const launch = this.launches.launchOf(input);
    if (!session.state.turn) this.startTurn(input, launch);
    this.current = launch;
    try {
      if (!launch) endEarly(session, SENDER_LOST);
      else
        await host.runAs(launch, () =>
          new Turn(host, launch, signal).run({ isReplaced: !this.launches.mayRun(input) }),
        );
    } catch (error) {
      // The turn was suspended only since its client left, and another may be waiting.
      if (error !== CLOSED || this.paused || this.launches.mayRun(input)) throw error;
    }
    if (this.lastLaunch && this.launches.claimed.get(input) === this.lastLaunch) this.pause();
    const pending = new Set(this.pending);
    for (const each of this.launches.claimed.keys()) if (!pending.has(each)) this.launches.claimed.delete(each);
  }

  private startTurn(input: string, launch: Launch | undefined): void {
    const { host } = this;
    const queued = host.session.state.queue.find((each) => each.input === input)!;
    const isDemo = (sender: Launch): boolean =>
      host.runAs(sender, () => chosenModel(host, settingsOf(host, sender)).standIn);
    const { call } = host.session.event<"input.queued">(queued.seq).body;
    // An open question from a command would hide the turn's own questions.
    host.live.dismiss();
    host.session.append("turn.started", {
      input,
      demo: (launch && !call && quietly(() => isDemo(launch))) || undefined,
    });
    takeInput(host.session, queued);
  }

  /** Resolves to undefined if work stops first. */
  private async nextEvent(matches: (event: SessionEvent) => boolean): Promise<SessionEvent | undefined> {
    const { onAppend } = this.host.session;
    let listener!: (event: SessionEvent) => void;
    const found = new Promise<SessionEvent | undefined>((resolve) => {
      listener = (event) => {
        if (matches(event)) resolve(event);
      };
      onAppend.add(listener);
      void this.idle().then(() => resolve(undefined));
    });
    return found.finally(() => onAppend.delete(listener));
  }

  private async pastEvent(from: number, matches: (event: SessionEvent) => boolean): Promise<SessionEvent | undefined> {
    const { journal } = this.host.session;
    for await (const event of journal.scan(from, journal.length)) {
      if (matches(event as SessionEvent)) return event as SessionEvent;
    }
    return undefined;
  }
}
