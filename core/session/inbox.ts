// The durable input queue, and the one turn at a time that it feeds.
import { AnnalError, CLOSED, messageOf } from "../errors.ts";
import { byteLength, formatCount } from "../text.ts";
import { sharedController, sleep } from "../world.ts";
import { CallRunner, originOf } from "./calls.ts";
import type { Input, TurnResult } from "./client.ts";
import { MAX_MESSAGE_BYTES, type Message, type Resolution, type SessionEvent } from "./events.ts";
import type { Host } from "./host.ts";
import { indexKeys, lookUp } from "./projection.ts";
import { isUnknown, outcomeUnknownError, recordInterruption, recordResolution, recoveryQuestion } from "./recovery.ts";
import { type Launch, settingsOf } from "./runtime.ts";
import { isStricter } from "./settings.ts";
import { CANCELLED, endEarly, takeInput, Turn } from "./turn.ts";

const MAX_QUEUED = 5000;
const CLAIM_MS = 10_000;
const CLAIM_POLL_MS = 25;
const SECRET_MASKED = "Your message holds a secret. It is masked, so neither the model nor the journal gets it.";

export function checkSize(text: string): void {
  if (byteLength(text) <= MAX_MESSAGE_BYTES) return;
  const limit = formatCount(MAX_MESSAGE_BYTES);
  throw new AnnalError(
    "input",
    `A message holds up to ${limit} bytes; put the text in a file, and ask Annal to read it.`,
  );
}

export class Inbox {
  /** Set while a turn or a call is running. It holds those who wait for that to end. */
  private working: (() => void)[] | undefined;
  private controller: AbortController | undefined;
  private suspended = false;
  /** Why work last stopped with a turn still open. */
  private stoppedBy: unknown;
  /** Inputs from before this opening have no entry, and take the launch of whoever resumes them. */
  private readonly launches = new Map<string, Launch>();
  /** Whether the client of such an input is still there to claim it. */
  mayBeClaimed: (input: string) => boolean = () => false;
  /** No further turn starts once this launch has had its own. */
  lastLaunch: Launch | undefined;
  /** Whose turn is running. */
  current: Launch | undefined;

  constructor(private readonly host: Host) {}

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
        ...originOf(session, launch, JSON.stringify(call.input), { id: input, keepSecrets }),
      };
      const { body } = session.append("input.queued", {
        input,
        text,
        steer: steer && !call,
        mode: launch.flags.mode,
        call: own,
        ...(outsider && { outsider: true }),
        ...(keepSecrets && !outsider && { keepSecrets: true }),
      });
      if (body.text !== text.toWellFormed()) this.host.live.notice("warning", SECRET_MASKED);
    }
    this.claim(input, launch);
    this.resume(launch);
    await session.durable();
  }

  /** Says whether the input is pending. */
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

  withdrawAll(): { id: string; text: string }[] {
    const { state, foreign } = this.host.session;
    return foreign ? [] : state.queue.map(({ input }) => ({ id: input, text: this.withdraw(input)! }));
  }

  /** Works off the open turn and the queue, unless that is under way. */
  resume(launch: Launch): void {
    const { state, foreign } = this.host.session;
    const { turn, queue } = state;
    if (this.working || this.suspended || foreign || (!turn && queue.length === 0)) return;
    void this.runTurns(launch);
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

  /** A message waits for a turn of its own, rather than join one in another directory, mode or model. */
  mayJoin(input: string, turn: Launch): boolean {
    // Its client has yet to tell this host which those are.
    if (this.awaitsClaim(input)) return false;
    const [theirs, own] = [turn, this.launchOf(input, turn)].map((launch) => {
      const { mode, model } = settingsOf(this.host, launch);
      return JSON.stringify([launch.cwd, mode, model, launch.outsider]);
    });
    return theirs === own;
  }

  /** Lets the running turn end, and starts no other. Inputs are still taken, for the next host. */
  pause(): void {
    this.suspended = true;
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
      const runner = new CallRunner(this.host, launch, this.controller.signal);
      const result = recordResolution(session, call, choice) ?? (await runner.run([{ call, phase: "approved" }]))[0]!;
      await session.durable();
      return result;
    } finally {
      this.stopWorking();
      // An input that arrived meanwhile found the inbox busy.
      if (this.launches.size > 0) this.resume(launch);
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

  /** Stops in the same instant that it finds the queue empty, so that no input is stranded. */
  private async runTurns(resumedBy: Launch): Promise<void> {
    const { session } = this.host;
    this.working = [];
    this.stoppedBy = undefined;
    try {
      recordInterruption(session);
      while (!this.suspended && (session.state.turn || session.state.queue.length > 0)) await this.runTurn(resumedBy);
    } catch (error) {
      this.stoppedBy = error;
    } finally {
      this.stopWorking();
    }
  }

  private async runTurn(resumedBy: Launch): Promise<void> {
    const { session } = this.host;
    const first = session.state.turn?.inputs[0] ?? session.state.queue[0]?.input ?? "";
    this.controller = sharedController();
    if (this.awaitsClaim(first)) {
      await this.claimOf(first, this.controller.signal);
      if (this.suspended || !this.isPending(first)) return;
    }
    if (!session.state.turn) {
      const next = session.state.queue[0]!;
      // A command's question would stand before the turn's own.
      this.host.live.dismiss();
      session.append("turn.started", { input: next.input });
      takeInput(session, next);
    }
    this.current = this.launches.get(first) ?? resumedBy;
    await new Turn(this.host, this.launchOf(first, resumedBy), this.controller.signal).run();
    if (this.lastLaunch && this.launches.get(first) === this.lastLaunch) this.pause();
    const queued = new Set(session.state.queue.map(({ input }) => input));
    for (const input of this.launches.keys()) if (!queued.has(input)) this.launches.delete(input);
  }

  /**
   * An input whose client is gone takes the launch of whoever resumes it, but never a freer mode than its own flag
   * named. An outsider gets neither that launch's mode nor its directory.
   */
  private launchOf(input: string, resumedBy: Launch): Launch {
    const own = this.launches.get(input);
    const queued = lookUp(this.host.session.journal, indexKeys.input(input)) as SessionEvent | undefined;
    const { mode, outsider } = queued?.type === "input.queued" ? queued.body : {};
    if (outsider) {
      return { ...(own ?? { cwd: "/", flags: { ...resumedBy.flags, mode: "chat" } }), attended: false, outsider };
    }
    const isLimit = mode && isStricter(mode, settingsOf(this.host, resumedBy).mode);
    return own ?? (isLimit ? { ...resumedBy, flags: { ...resumedBy.flags, mode } } : resumedBy);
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
