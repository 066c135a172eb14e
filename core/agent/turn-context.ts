// Gives a turn its context: the last one if it is still warm, and a fresh one if that is full or out of date.
import type { ModelInfo } from "../api/provider.ts";
import { type AttachmentPlan, limitsOf, planAttachments } from "../api/sent-attachments.ts";
import type { ContextReport } from "../api/types.ts";
import { bytesOfEntry, bytesOfPreamble, Context } from "../memory/context.ts";
import type { Plan } from "./layout.ts";
import { leftOutFor } from "../memory/left-out.ts";
import { factsOf, NOTES, statusText } from "./prompt.ts";
import { bytesPerToken, type ContextSizes, REFRESH_STEP_BYTES, REFRESH_WINDOW_SHARE, sizesFor } from "./sizes.ts";
import type { Bodies, LeftOut, Opening, Recalled } from "../session/events.ts";
import type { Usage } from "../session/model.ts";
import type { Reasoning } from "../session/settings.ts";
import { tokensOf } from "../session/usage.ts";
import { abortable } from "../util/abort.ts";
import { AnnalError } from "../util/errors.ts";
import { sha256 } from "../util/text.ts";
import { type Basis, BasisReader, preambleOf, recordBasis } from "./basis.ts";
import { borrowView, type Loan, recordLoan } from "./borrowing.ts";
import { gatherBriefing } from "./briefing.ts";
import { settingsOf } from "./chat-settings.ts";
import { chosenModel } from "./choice.ts";
import { latelyCleared } from "./clear.ts";
import type { Model } from "./models.ts";
import type { Launch, Runtime } from "./runtime.ts";
import { checkSandboxAhead } from "./sandbox.ts";
import { WarmContext } from "./warm-context.ts";

/** The longest that one turn waits for the chosen compactor, over all its contexts. */
const SUMMARY_WAIT_MS = 20_000;
/** How long a context stays warm where the provider does not say how long its cache lasts. */
const DEFAULT_WARM_SECONDS = 3600;
/** A new turn joins a context only if that leaves it room to work, as a share of the size at which it is refreshed. */
const FULLEST_TO_JOIN = 0.8;

/** All that a context is made for. */
interface Target {
  basis: Basis;
  model: Model;
  info: ModelInfo;
  reasoning: Reasoning | undefined;
}

export interface OpenContext extends Target {
  warm: WarmContext;
  /** It began in an earlier turn, and the provider has accepted no request of this one yet. */
  justJoined: boolean;
  /** The provider's last count of tokens, and the bytes and the attachments' tokens that it stood for. */
  counted: { tokens: number; bytes: number; attached?: number };
}

/** What the model reads before the user's message. `facts` are all those of the status, whether new or not. */
interface Briefed<Body> {
  opening: Body;
  facts: string[];
}

export const attachmentsOf = ({ warm, info }: OpenContext): AttachmentPlan =>
  planAttachments(warm.context, limitsOf(info));

export class TurnContext {
  current: OpenContext | undefined;
  private readonly basis: BasisReader;
  private mayJoin = true;
  private waitLeft = SUMMARY_WAIT_MS;
  /** Earlier messages that the provider seems to refuse, and what the model is told about them. */
  private withheld: { range: LeftOut; note: string } | undefined;
  /** Set once a refresh shows that the model takes less than it was thought to. */
  private largestRequest = Infinity;
  private mostAttachments: number | undefined;
  /** The main chat's view, as the latest fresh context has it. */
  private loan: Loan | undefined;

  constructor(
    private readonly host: Runtime,
    private readonly launch: Launch,
    private readonly signal: AbortSignal,
  ) {
    this.basis = new BasisReader(host, launch, signal);
  }

  /** The context for the next request. `overflowed` says that the provider refused the last one as too long. */
  async next(overflowed: boolean): Promise<OpenContext> {
    const { current } = this;
    if (!current) return this.open();
    const { ofSteps, ofWindow } = this.fullnessOf(current);
    if (overflowed || ofWindow > 1) return this.open(current.warm.context.bytes);
    if (attachmentsOf(current).isFull) return this.open();
    if (ofSteps > 1 || current.basis !== (await this.basis.read()) || this.chosenModel().name !== current.model.name)
      return this.open();
    if (Math.max(ofSteps, ofWindow) > 0.5) this.host.summaries.demand();
    return current;
  }

  /** The next request goes in a fresh context, which opens with no more files than `mostAttachments`. */
  drop(mostAttachments?: number): void {
    this.mostAttachments = mostAttachments;
    this.current = undefined;
  }

  /** Leaves earlier messages out of this turn's contexts from now on. */
  withhold(range: { from: number; to: number }, note: string): void {
    this.withheld = { range: { ...range, since: this.host.session.state.events }, note };
    this.drop();
  }

  count(usage: Usage | undefined): void {
    const { current } = this;
    if (!usage || !current) return;
    const attached = attachmentsOf(current).tokens;
    current.counted = { tokens: tokensOf(usage), bytes: current.warm.context.bytes, attached };
  }

  /** What a turn would open with now. It writes nothing and waits for no summary. */
  async preview(): Promise<ContextReport> {
    const target = await this.target();
    const report = ({ preamble }: Context, entries: Context["entries"]): ContextReport => ({
      model: target.model.name,
      window: target.info.window,
      ...preamble,
      entries: entries.map((entry) => ("replay" in entry ? { ...entry, replay: undefined } : entry)),
    });
    const warm = this.findWarm(target);
    if (warm) {
      const { opening } = await this.continuationOf(warm, target);
      return report(warm.context, [...warm.context.entries, warm.context.entryOf(opening)]);
    }
    await this.borrow(target);
    const { context } = await this.build(target, this.host.planner.plan(this.sizesOf(target), this.leftOutOf(target)));
    return report(context, context.entries);
  }

  /** When either is above 1, the context is due for a refresh. */
  private fullnessOf(open: OpenContext): { ofSteps: number; ofWindow: number } {
    const { warm, info, counted } = open;
    const attached = attachmentsOf(open).tokens - (counted.attached ?? 0);
    const { bytes, openingBytes } = warm.context;
    const tokens = counted.tokens + attached + (bytes - counted.bytes) / bytesPerToken(info);
    return {
      ofSteps: (bytes - openingBytes) / REFRESH_STEP_BYTES,
      ofWindow: tokens / (info.window * REFRESH_WINDOW_SHARE),
    };
  }

  private async target(): Promise<Target> {
    const model = this.chosenModel();
    const [basis, info] = await Promise.all([this.basis.readAnew(), abortable(model.describe(), this.signal)]);
    if (!model.standIn) await abortable(this.host.session.unmarkedDemo.find(), this.signal);
    return { basis, model, info, reasoning: settingsOf(this.host, this.launch).reasoning };
  }

  private async open(bytesToBeat = Infinity): Promise<OpenContext> {
    const { name, standIn } = this.chosenModel();
    if (this.host.session.state.turn?.demo && !standIn) {
      throw new AnnalError("turn-failed", `This turn began with the demo; send the message again for ${name}.`);
    }
    checkSandboxAhead(this.host, this.launch);
    if (this.mayJoin) await abortable(this.host.collectReports(this.launch), this.signal);
    const target = await this.target();
    const joined = this.mayJoin ? await this.join(target) : undefined;
    this.mayJoin = false;
    const warm = joined ?? (await this.openFresh(target, bytesToBeat));
    this.current = { ...target, warm, justJoined: warm === joined, counted: { tokens: 0, bytes: 0 } };
    this.mostAttachments = undefined;
    warm.catchUp();
    return joined && attachmentsOf(this.current).isFull ? this.open() : this.current;
  }

  private async join(target: Target): Promise<WarmContext | undefined> {
    const warm = this.findWarm(target);
    if (!warm) return undefined;
    const { opening, facts } = await this.continuationOf(warm, target);
    // An import or `/compact` may have come while the plugins were asked.
    if (this.findWarm(target) !== warm) return undefined;
    this.host.session.append("context.continued", { ...opening, whole: this.missedBy(warm) });
    warm.noteFacts(facts);
    return warm;
  }

  /** The last context, if the provider's cache still holds it and it has room for another turn. */
  private findWarm(target: Target): WarmContext | undefined {
    const { host } = this;
    const { info } = target;
    const { lastTurn, lastResponse } = host.session.state;
    const hasExpired = (since: string): boolean =>
      host.world.now() - Date.parse(since) > 1000 * (info.cacheSeconds ?? DEFAULT_WARM_SECONDS);
    if (host.config.warmBytes === 0 || !lastTurn || hasExpired(lastTurn.ended)) return undefined;
    const warm = WarmContext.find(host, this.digestOf(target), preambleOf(target.basis));
    if (!warm || hasExpired(warm.context.ended!.time)) return undefined;

    const { context } = warm;
    const sizeWith = (words: number[]): number =>
      context.bytes + bytesOfEntry(context.entryOf({ status: "", whole: this.missedBy(warm), words }));
    // What follows a cancel or an outage is the same piece of work, so it has the limit of a turn.
    const wasCutShort = context.ended!.body.outcome !== "answered";
    const mostSteps = wasCutShort ? REFRESH_STEP_BYTES * FULLEST_TO_JOIN : host.config.warmBytes;
    const tokens = Math.max(sizeWith(this.words) / bytesPerToken(info), lastResponse?.tokens ?? 0);
    const hasRoom = tokens < info.window * REFRESH_WINDOW_SHARE * FULLEST_TO_JOIN;
    return hasRoom && sizeWith([]) - context.openingBytes < mostSteps ? warm : undefined;
  }

  private get words(): number[] {
    return this.host.session.state.turn?.words ?? [];
  }

  private missedBy({ context }: WarmContext): number[] {
    return context.missed.filter((id) => !this.words.includes(id));
  }

  private async continuationOf(warm: WarmContext, target: Target): Promise<Briefed<Bodies["context.continued"]>> {
    const { opening, facts } = await this.brief(warm.context, target, warm);
    return { opening: { ...opening, context: warm.seq, whole: this.missedBy(warm) }, facts };
  }

  private async openFresh(target: Target, bytesToBeat: number): Promise<WarmContext> {
    const { host } = this;
    this.mergeViewIfDue(target);
    let built = await this.buildWhenReady(target);
    if (built.context.bytes >= bytesToBeat) {
      this.largestRequest = bytesToBeat;
      built = await this.buildWhenReady(target);
    }
    const { context, opening, facts } = built;
    if (context.bytes >= bytesToBeat) {
      const message = `The request is too long for ${target.model.name} even in a fresh context; use a model with a larger window.`;
      throw new AnnalError("turn-failed", message);
    }
    const recorded = recordBasis(host.session, target.basis);
    const { seq } = host.session.append("context", {
      ...context.layout,
      ...opening,
      ...recorded,
      borrowed: this.loan && recordLoan(host.session, this.loan, target.model),
      window: target.info.window,
    });
    return WarmContext.begin(host, context, { seq, basis: this.digestOf(target), facts });
  }

  /** Merges the view if it is full, or if the provider's cache has expired or cannot serve it anyway. */
  private mergeViewIfDue({ model, info }: Target): void {
    const { session, view, world, summaries } = this.host;
    const last = session.state.lastResponse;
    const idleSeconds = last?.model === model.name ? (world.now() - Date.parse(last.time)) / 1000 : Infinity;
    if (info.cacheSeconds !== undefined && (idleSeconds > info.cacheSeconds || view.outgrewCache)) view.merge("cold");
    if (view.full && !view.merge("full")) summaries.demand();
  }

  private async buildWhenReady(target: Target): ReturnType<TurnContext["build"]> {
    const { planner, summaries, live, world } = this.host;
    await this.borrow(target);
    const sizes = this.sizesOf(target);
    const leftOut = this.leftOutOf(target);
    let plan = planner.plan(sizes, leftOut);
    if (plan.lack) {
      const began = world.elapsed();
      live.setActivity({ doing: "waiting-for-summaries" });
      await summaries.catchUp(() => planner.plan(sizes, leftOut).lack, Math.max(0, this.waitLeft), this.signal);
      this.waitLeft -= world.elapsed() - began;
      plan = planner.plan(sizes, leftOut);
    }
    if (plan.leavesOut) {
      throw new AnnalError("turn-failed", "The chat's memory does not fit this model; use one with a larger window.");
    }
    return this.build(target, plan);
  }

  /** The borrowed view may take half of the view's share. */
  private async borrow(target: Target): Promise<void> {
    this.loan = undefined;
    // What the provider refuses may be in the borrowed lines too.
    if (this.withheld?.note === NOTES.bare) return;
    const bytes = Math.floor(this.sizesOf(target).view / 2);
    this.loan = await borrowView(this.host, this.launch, { model: target.model, bytes, signal: this.signal });
  }

  private async build(target: Target, { layout }: Plan): Promise<Briefed<Opening> & { context: Context }> {
    const { host, mostAttachments } = this;
    const preamble = preambleOf(target.basis);
    const context = new Context(host.session, host.tree, preamble, { ...layout, mostAttachments }, this.loan?.lines);
    const briefed = await this.brief(context, target);
    context.open(briefed.opening);
    return { ...briefed, context };
  }

  /** A context that is `warm` is told only what it does not know yet. */
  private async brief(context: Context, target: Target, warm?: WarmContext): Promise<Briefed<Opening>> {
    const { host, launch, words } = this;
    const { session } = host;
    const isCleared = latelyCleared(host);
    const { status: given, recalled: found } = await gatherBriefing(host, launch, this.signal, {
      fresh: !warm,
      words: words.map((id) => session.message(id)),
      isInSight: (id) => context.shows(id) || isCleared(id),
      recalledBytes: this.sizesOf(target).recalled,
      leftOut: context.layout.leftOut ?? [],
    });
    const isNew = (piece: Recalled): boolean =>
      !context.recalled.some(({ id, session: from }) => id === piece.id && from === piece.session);
    const recalled = found.filter(isNew);
    const notes = this.notes(!warm && context.layout.continued === true);
    const facts = [
      ...factsOf(launch.cwd, target.basis.mode),
      ...(!warm && this.loan ? [this.loan.fact] : []),
      ...given,
    ];
    const lines = [...(warm?.newAmong(facts) ?? facts), ...notes];
    const status = statusText(new Date(host.world.now()), lines);
    const opening = session.cleanBody("context", {
      status,
      recalled: recalled.length > 0 ? recalled : undefined,
      words,
    });
    return { opening, facts };
  }

  private notes(isInTurn: boolean): string[] {
    const { outcome = "answered", refused } = this.host.session.state.lastTurn ?? {};
    const note = isInTurn ? "continued" : refused && outcome === "failed" ? "refused" : outcome;
    return [...(note === "answered" ? [] : [NOTES[note]]), ...(this.withheld ? [this.withheld.note] : [])];
  }

  private leftOutOf({ model }: Target): LeftOut[] {
    return [...leftOutFor(this.host.session, model), ...(this.withheld ? [this.withheld.range] : [])];
  }

  /** A context goes on only while this stays the same. The calls in it name files from the working directory. */
  private digestOf(target: Target): string {
    const { basis, model, info, reasoning } = target;
    const account = [model.name, model.account(), reasoning, info.window];
    const { cwd, outsider } = this.launch;
    // Borrowed lines can be opened only in the chat that lent them.
    const { host, launch, signal } = this;
    const lender = host.session.state.borrowed && host.mainChatFor("", launch, signal)?.session;
    // The owner's context may have been told personal instructions.
    return sha256(JSON.stringify([preambleOf(basis), account, cwd, outsider, this.leftOutOf(target), lender]));
  }

  private sizesOf({ basis, info }: Target): ContextSizes {
    const largest = Math.min(info.window * bytesPerToken(info), this.largestRequest);
    const sizes = sizesFor(largest * REFRESH_WINDOW_SHARE - bytesOfPreamble(preambleOf(basis)));
    return this.loan ? { ...sizes, view: Math.ceil(sizes.view / 2) } : sizes;
  }

  private chosenModel(): Model {
    return chosenModel(this.host, settingsOf(this.host, this.launch));
  }
}
