// The durable input queue, and the one turn at a time that it feeds.
import { CallRunner, callOriginOf } from "../agent/calls.ts";
import { ownSettingsOf, settingsOf } from "../agent/chat-settings.ts";
import { chosenModel } from "../agent/choice.ts";
import { outcomeUnknownError, recordResolution, recoveryQuestion } from "../agent/recovery.ts";
import type { Launch, Runtime } from "../agent/runtime.ts";
import { CANCELLED, endEarly, takeInput, Turn } from "../agent/turn.ts";
import type { Input, TurnResult } from "../api/types.ts";
import { checkSize, type Message, type Resolution, type SentTo, type SessionEvent } from "../session/events.ts";
import { indexKeys, lookUp } from "../session/projection.ts";
import { isUnknown, recordInterruption } from "../session/results.ts";
import { applySettings, type Mode, type Settings, stricter } from "../session/settings.ts";
import { AnnalError, CLOSED, messageOf, quietly } from "../util/errors.ts";
import { formatCount } from "../util/text.ts";
import { sharedController, sleep } from "../util/world.ts";
import { areAlike, Senders } from "./senders.ts";

const MAX_QUEUED = 5000;
const CLAIM_MS = 10_000;
const CLAIM_POLL_MS = 25;
const SECRET_MASKED = "Your message holds a secret. It is masked, so neither the model nor the journal gets it.";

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
  private suspended = false;
  /** Why work last stopped with a turn still open. */
  private stoppedBy: unknown;
  /** The sender of each input that was submitted or claimed in this opening. */
  private readonly launches = new Map<string, Launch>();
  /** The clients that have called `start`. While there is one, work from earlier openings goes on too. */
  readonly starters = new Set<Launch>();
  /** The host's own command only reads, so a turn runs here only for a client that waits for it. */
  readsOnly = false;
  readonly senders: Senders;
  /** Resolves once each input that has been submitted so far is queued or refused. */
  arrived: Promise<void> = Promise.resolve();
  /** Whether the client of such an input is still there to claim it. */
  mayBeClaimed: (input: string) => boolean = () => false;
  /** No further turn starts once this launch has had its own. */
  lastLaunch: Launch | undefined;
  /** The launch of the running turn. */
  current: Launch | undefined;

  constructor(private readonly host: InboxHost) {
    this.senders = new Senders(host);
  }

  get busy(): boolean {
    return this.working !== undefined;
  }

  get paused(): boolean {
    return this.suspended;
  }

  async submit(
    input: string,
    { text, steer = false, call, outsider, keepSecrets }: Input,
    launch: Launch,
  ): Promise<void> {
    const { session } = this.host;
    if (typeof text !== "string" || !text.trim())
      throw new AnnalError("usage", "The message is empty; write what Annal should do.");
    checkSize(text);
    if (outsider && (steer || call)) throw new AnnalError("usage", "An outsider can neither steer nor make a call.");
    if (session.clean(input) !== input) throw new AnnalError("usage", "That input id cannot be stored; use another.");
    // The user's own call may be what mends the configuration.
    const refreshed = this.host.refresh(launch).catch((error: unknown) => {
      if (!call) throw error;
    });
    this.arrived = refreshed.catch(() => {});
    await refreshed;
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
      const own = call && {
        name: call.name,
        input: call.input,
        ...callOriginOf(session, launch, JSON.stringify(call.input), { id: input, keepSecrets }),
      };
      const model = call ? undefined : this.sentTo(launch);
      this.senders.save(input, launch);
      const { body } = session.append("input.queued", {
        input,
        text,
        steer: steer && !call,
        mode: launch.flags.mode,
        model,
        call: own,
        ...(outsider && { outsider: true }),
        ...(keepSecrets && !outsider && { keepSecrets: true }),
      });
      if (body.text !== text.toWellFormed()) this.host.live.notice("warning", SECRET_MASKED);
    }
    this.claim(input, launch);
    if (this.mayRun(input)) this.host.start("needed");
    this.resume();
    await session.durable();
  }

  /** Records that a pending input is this client's. Returns false if it is not pending. */
  claim(input: string, launch: Launch): boolean {
    if (!this.isPending(input)) return false;
    this.launches.set(input, launch);
    return true;
  }

  withdraw(input: string): string | undefined {
    const { session } = this.host;
    const queued = session.state.queue.find((each) => each.input === input);
    if (!queued || session.foreign) return undefined;
    session.append("input.withdrawn", { input });
    this.launches.delete(input);
    return session.event<"input.queued">(queued.seq).body.text;
  }

  /** Runs the open turn and then the queue, unless that is under way. */
  resume(): void {
    if (!this.working && !this.suspended && !this.host.session.foreign && this.next() !== undefined)
      void this.runTurns();
  }

  /** A client has left. A host that only reads suspends the turn that nobody waits for any more. */
  release(launch: Launch): void {
    this.starters.delete(launch);
    const [first] = this.host.session.state.turn?.inputs ?? [];
    if (this.readsOnly && first !== undefined && !this.mayRun(first)) this.controller?.abort(CLOSED);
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

  /** A message waits for a turn of its own, rather than join one in another directory, environment, mode or model. */
  mayJoin(input: string, turn: Launch): boolean {
    const own = this.awaitsClaim(input) || !this.mayRun(input) ? undefined : this.launchOf(input);
    if (!own) return false;
    const { host } = this;
    const [one, other] = [turn, own].map((launch) => {
      const settings = settingsOf(host, launch);
      return JSON.stringify([
        launch.cwd,
        settings.mode,
        quietly(() => chosenModel(host, settings).name),
        launch.outsider,
      ]);
    });
    return one === other && areAlike(turn.env ?? host.environment, own.env ?? host.environment);
  }

  /** Drops the named flags of a running turn whose terminal is gone, so that new settings apply to it. */
  overrule(names: string[]): void {
    if (!this.current || this.host.live.launches.has(this.current)) return;
    for (const name of names) delete this.current.flags[name as keyof Settings];
  }

  /** Lets the running turn end, and starts no other. Inputs are still taken, for the next host. */
  pause(): void {
    this.suspended = true;
  }

  /** Runs `work` while no turn does, and then takes up the queue again unless it was paused before. */
  async whileSuspended(work: () => Promise<void>): Promise<void> {
    const { suspended } = this;
    await this.suspend();
    await work().finally(() => (this.suspended = suspended));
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
      const sender = this.launchOf(session.state.turn!.inputs[0] ?? "");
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
      if (this.launches.size > 0) this.resume();
    }
  }

  async result(input: string): Promise<TurnResult> {
    const { session } = this.host;
    const queued = lookUp(session.journal, indexKeys.input(input));
    if (!queued) throw new AnnalError("not-found", `No input has the id ${input}.`);
    const settles = ({ type, body }: SessionEvent): boolean =>
      (type === "turn.ended" && body.inputs.includes(input)) || (type === "input.withdrawn" && body.input === input);

    const event = await (this.isPending(input) ? this.nextEvent(settles) : this.pastEvent(queued.seq, settles));
    await session.durable();
    if (!event) return { outcome: "suspended", text: "", error: messageOf(this.stoppedBy ?? CLOSED) };
    if (event.type !== "turn.ended") return { outcome: "withdrawn", text: "" };
    const { outcome, answer, error } = event.body;
    return { outcome, text: answer === undefined ? "" : session.message(answer).text, error };
  }

  private isPending(input: string): boolean {
    const { queue, turn } = this.host.session.state;
    return queue.some((each) => each.input === input) || turn?.inputs.includes(input) === true;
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
      for (let input = this.next(); !this.suspended && input !== undefined; input = this.next())
        await this.runTurn(input);
    } catch (error) {
      this.stoppedBy = error;
    } finally {
      this.stopWorking();
    }
  }

  private mayRun(input: string): boolean {
    if (this.starters.size > 0) return true;
    const sender = this.launches.get(input);
    return sender !== undefined && (!this.readsOnly || (this.host.live.launches.has(sender) && !sender.leaves));
  }

  /** The input to work on. An open turn comes first, even if only to be ended. */
  private next(): string | undefined {
    const { turn, queue } = this.host.session.state;
    const queued = queue.find(({ input }) => this.mayRun(input))?.input;
    const open = turn && (turn.inputs[0] ?? "");
    return open !== undefined && (queued !== undefined || this.mayRun(open)) ? open : queued;
  }

  private async runTurn(input: string): Promise<void> {
    const { host } = this;
    const { session } = host;
    const { signal } = (this.controller = sharedController());
    if (this.awaitsClaim(input)) {
      await this.claimOf(input, signal);
      if (this.suspended || !this.isPending(input)) return;
    }
    const launch = this.launchOf(input);
    if (!session.state.turn) this.startTurn(input, launch);
    this.current = launch;
    try {
      if (!launch) endEarly(session, SENDER_LOST);
      else await host.runAs(launch, () => new Turn(host, launch, signal).run({ isReplaced: !this.mayRun(input) }));
    } catch (error) {
      // The turn was suspended only since its client left, and another may be waiting.
      if (error !== CLOSED || this.suspended || this.mayRun(input)) throw error;
    }
    if (this.lastLaunch && this.launches.get(input) === this.lastLaunch) this.pause();
    const pending = new Set(this.pending);
    for (const each of this.launches.keys()) if (!pending.has(each)) this.launches.delete(each);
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

  /** The model that a message is sent to. Warns if a default of the user's does not apply. */
  private sentTo(launch: Launch): SentTo | undefined {
    const { host } = this;
    const settings = settingsOf(host, launch);
    const model = quietly(() => chosenModel(host, settings));
    if (!model || model.standIn) return undefined;
    const own = ownSettingsOf(host, launch);
    const { model: byDefault, compactor } = host.config.settings;
    const stays = !own.model && byDefault !== undefined && byDefault !== settings.model;
    if (stays)
      host.warnOnce(`This chat stays on ${model.name}; /model or \`annal set model\` moves it to ${byDefault}.`);
    if (compactor && !settings.compactor) {
      host.warnOnce(
        `This chat is on your own server, so ${compactor} writes its summaries only after /compactor names it.`,
      );
    }
    const isKept = !settings.model && host.session.choices.lastModel?.chosen === true;
    return {
      name: model.name,
      chosen: own.model !== undefined || stays || isKept,
      ownEndpoint: model.ownEndpoint || undefined,
    };
  }

  /**
   * The launch to run an input with, or undefined if its sender is no longer known. If the sender is gone, the mode is
   * no freer than any resuming client's `--mode`, and an outsider's input runs in `chat` mode with no project.
   */
  private launchOf(input: string): Launch | undefined {
    const queued = lookUp(this.host.session.journal, indexKeys.input(input)) as SessionEvent | undefined;
    const { mode, model, call, outsider } = queued?.type === "input.queued" ? queued.body : {};
    const own = this.launches.get(input);
    if (own) return outsider ? { ...own, attended: false, outsider } : own;
    const launch = this.senders.restore(input) ?? (model || call ? undefined : this.resumerAsSender());
    if (!launch) return undefined;
    if (outsider) return { ...launch, cwd: "/", flags: { ...launch.flags, mode: "chat" }, outsider };
    const limits = [mode, ...[...this.starters].map(({ flags }) => flags.mode)];
    launch.flags.mode = limits.reduce<Mode>(stricter, settingsOf(this.host, launch).mode);
    return launch;
  }

  /** The launch for a message stored with no sender: the resuming client's, with the model its turn began on. */
  private resumerAsSender(): Launch | undefined {
    const [resumer = [...this.host.live.launches][0]] = this.starters;
    const { turn, events } = this.host.session.state;
    let model: string | undefined;
    for (let seq = events - 1; turn && !model; seq--) {
      const event = this.host.session.event(seq);
      if (event.type === "turn.started") break;
      if (event.type === "request") model = event.body.model;
    }
    return resumer && { ...resumer, flags: applySettings(resumer.flags, { model }) };
  }

  private awaitsClaim(input: string): boolean {
    return !this.launches.has(input) && this.mayBeClaimed(input);
  }

  private async claimOf(input: string, signal: AbortSignal): Promise<void> {
    for (let left = CLAIM_MS; left > 0 && !signal.aborted && this.awaitsClaim(input); left -= CLAIM_POLL_MS) {
      await sleep(this.host.world, CLAIM_POLL_MS, signal).catch(() => {});
    }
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
