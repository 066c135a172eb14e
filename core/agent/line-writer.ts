// Writes a line's summary with the chosen compactor, or the extractive one if that declines, and journals it.
import { basename } from "node:path";
import { failure, mayBeContent } from "../api/faults.ts";
import type { CompactorJob } from "../api/formats.ts";
import type { Completion } from "../api/plugin-context.ts";
import type { ModelInfo, Reply } from "../api/provider.ts";
import { isOnlyCalls, withoutCalls } from "../memory/calls.ts";
import { MARK_BYTES, readMark, withMark } from "../memory/history.ts";
import { isLeftOut, LEFT_OUT, linesWithout, textWithout } from "../memory/left-out.ts";
import { ViewCopy } from "../memory/live-view.ts";
import { bytesPerToken } from "./sizes.ts";
import {
  dateOf,
  describeSummary,
  eventsOf,
  joinedLine,
  markOf,
  readSource,
  replaceSummary,
  type Source,
} from "../memory/summaries.ts";
import type { LineWriter, Takeover } from "../memory/summary-queue.ts";
import { type Address, JOINED, type Line, LINE_BYTES } from "../memory/tree.ts";
import { bytesOfView, FOR_COMPACTOR, viewParts } from "../memory/view.ts";
import { faultOf } from "../session/model.ts";
import type { Settings } from "../session/settings.ts";
import { abortable } from "../util/abort.ts";
import { messageOf } from "../util/errors.ts";
import { byteLength, startOf } from "../util/text.ts";
import { complete } from "./attempt.ts";
import { settingsOf } from "./chat-settings.ts";
import { chosenCompactor, EXTRACTIVE, findCompactor, wantsModelCompactor } from "./choice.ts";
import type { Model } from "./models.ts";
import { blame } from "./registry.ts";
import type { Launch, Runtime } from "./runtime.ts";

const NAMES_BYTES = 160;
const COMPACTOR_VIEW_BYTES = 32_000;

export class CompactorLineWriter implements LineWriter {
  private readonly copy: ViewCopy;
  /** The prefix that calls share. `cached` resolves once the first call has put it in the provider's cache. */
  private prefix: { key: string; usedAt: number; cached: Promise<void> } | undefined;

  constructor(
    private readonly runtime: Runtime,
    /** Whose flags, keys and configuration the summaries are written with. */
    private readonly launch: () => Launch,
  ) {
    this.copy = new ViewCopy(runtime.session, runtime.tree);
  }

  get free(): boolean {
    return this.runtime.runAs(this.launch(), () => this.isFree(chosenCompactor(this.runtime, this.settings())));
  }

  async write(address: Address, takeover: Takeover | undefined, signal: AbortSignal): Promise<void> {
    const source = this.sourceOf(address);
    if (this.join(address, source)) return;
    await this.runtime.runAs(this.launch(), () => this.writeLine(address, source, takeover, signal));
  }

  join(address: Address, source = this.sourceOf(address)): boolean {
    const { session, tree } = this.runtime;
    const line = joinedLine(session, address, source);
    if (line && !tree.has(address)) session.append("summary", { ...line, author: JOINED });
    return line !== undefined;
  }

  private async writeLine(
    address: Address,
    given: Source,
    takeover: Takeover | undefined,
    signal: AbortSignal,
  ): Promise<void> {
    const { session, tree } = this.runtime;
    const settings = this.settings();
    const chosen = chosenCompactor(this.runtime, settings);
    const isPaid = !this.isFree(chosen);
    const asksModel = isPaid && !takeover;
    if (asksModel) await session.unmarkedDemo.find();
    const { leftOut } = session;
    const source = asksModel ? this.sourceOf(address) : given;
    const choice = takeover ? EXTRACTIVE : await this.compactorOf(address, source, chosen);
    const { line, author } = await this.compose(choice, address, source, signal);
    // A refusal may have left out some of the source meanwhile.
    if (session.leftOut.length !== leftOut.length) return this.write(address, takeover, signal);
    const standsIn =
      choice === EXTRACTIVE && takeover !== "free" && (isPaid || wantsModelCompactor(this.runtime, settings));
    const stopgap = standsIn && !this.staysFree(address, source);
    // It may have arrived from another installation meanwhile.
    if (!tree.has(address)) session.append("summary", { ...line, author, stopgap: stopgap || undefined });
  }

  /** Replaces a line's summary, and returns whether the chosen compactor wrote it. */
  async rewrite(address: Address, signal: AbortSignal): Promise<boolean> {
    const { session } = this.runtime;
    await session.unmarkedDemo.find();
    const before = describeSummary(session, address);
    if (!before) return false;
    if (isLeftOut(session.leftOut, address)) return false;
    const joined = joinedLine(session, address, this.sourceOf(address));
    if (joined) replaceSummary(session, joined, JOINED, EXTRACTIVE);
    if (joined) return true;
    await this.runtime.refresh(this.launch());
    const choice = chosenCompactor(this.runtime, this.settings());
    const { line, author } = await this.compose(choice, address, this.sourceOf(address), signal);
    if (author === choice || before.outdated) replaceSummary(session, line, author, EXTRACTIVE);
    return author === choice;
  }

  /** Replaces a summary at once and for free. If a model writes this chat's summaries, the line is its stopgap. */
  rewriteForFree(address: Address, signal: AbortSignal): Promise<void> {
    return this.runtime.runAs(this.launch(), async () => {
      const { session } = this.runtime;
      const source = this.sourceOf(address);
      const joined = joinedLine(session, address, source);
      if (joined) return replaceSummary(session, joined, JOINED, EXTRACTIVE);
      const { line } = await this.compose(EXTRACTIVE, address, source, signal);
      const wantsModel = !this.free || wantsModelCompactor(this.runtime, this.settings());
      const stopgap = (wantsModel && !this.staysFree(address, source)) || undefined;
      replaceSummary(session, Object.assign(line, { stopgap }), EXTRACTIVE, EXTRACTIVE);
    });
  }

  /** Writes a stopgap again, or a line above one that has changed. Returns whether that took a paid compactor. */
  rewriteStopgap(address: Address, signal: AbortSignal): Promise<boolean> {
    return this.runtime.runAs(this.launch(), async () => {
      const { session } = this.runtime;
      const before = session.summary(address.id, address.n);
      const isDue = before?.body.stopgap || describeSummary(session, address)?.outdated;
      if (!before || !isDue || !readSource(session, address)) return false;
      await session.unmarkedDemo.find();
      const { leftOut } = session;
      const source = this.sourceOf(address);
      const joined = joinedLine(session, address, source);
      // An extractive line that is no stopgap was chosen or declined. One that replaces `null` only keeps a text.
      const wasMeant = before.body.author === EXTRACTIVE && !before.body.stopgap && before.body.replaces !== null;
      const choice = joined || wasMeant ? EXTRACTIVE : await this.compactorOf(address, source);
      const isDowngrade = !joined && !wasMeant && this.isFree(choice) && !this.staysFree(address, source);
      if (isDowngrade) throw new Error("The compactor is out of reach.");
      const { line, author } = joined
        ? { line: joined, author: JOINED }
        : await this.compose(choice, address, source, signal);
      signal.throwIfAborted();
      const isOvertaken = session.foreign || session.leftOut.length !== leftOut.length;
      if (isOvertaken) throw new Error("The chat changed while its line was written.");
      if (session.summary(address.id, address.n)!.seq === before.seq) replaceSummary(session, line, author, EXTRACTIVE);
      return !this.isFree(choice);
    });
  }

  /** History that was imported for free stays free, whoever summarises it, and no model sees what is left out. */
  private staysFree({ id, n }: Address, source: Source): boolean {
    const { session } = this.runtime;
    return (
      isLeftOut(session.leftOut, { id, n }) || (markOf(source) !== "" && session.message(id + n - 1).free === true)
    );
  }

  private isFree(compactor: string): boolean {
    return this.runtime.registry.find("compactor", compactor)?.item.free === true;
  }

  private settings(): Settings {
    return settingsOf(this.runtime, this.launch());
  }

  /** A line's source without left-out messages. A line that is wholly left out keeps them, for the user to read. */
  private sourceOf(address: Address): Source {
    const { session } = this.runtime;
    const { leftOut } = session;
    const source = readSource(session, address)!;
    if ("message" in source || isLeftOut(leftOut, address)) return source;
    const shown = (half: Line): Line => ({ ...half, text: textWithout(session, leftOut, half) ?? LEFT_OUT });
    return { halves: [shown(source.halves[0]), shown(source.halves[1])] };
  }

  private async compactorOf(
    { id, n }: Address,
    source: Source,
    chosen = chosenCompactor(this.runtime, this.settings()),
  ): Promise<string> {
    const { session, refresh } = this.runtime;
    if (isLeftOut(session.leftOut, { id, n })) return EXTRACTIVE;
    if (this.isFree(chosen)) return chosen;
    if (this.staysFree({ id, n }, source)) return EXTRACTIVE;
    await refresh(this.launch()).catch((error: unknown) => {
      throw failure("lasting", messageOf(error));
    });
    return chosenCompactor(this.runtime, this.settings());
  }

  private async compose(
    choice: string,
    { id, n }: Address,
    source: Source,
    signal: AbortSignal,
  ): Promise<{ line: Line; author: string }> {
    const mark = markOf(source);
    // Whatever a compactor keeps, a leaf names its message's pictures and PDFs.
    const names = ("message" in source ? (source.message.attachments ?? []) : []).map(({ name }) => basename(name));
    const attached = names.length > 0 ? ` [attached: ${startOf(names.join(", "), NAMES_BYTES)}]` : "";
    const limit = (mark ? LINE_BYTES - MARK_BYTES : LINE_BYTES) - byteLength(attached);
    const lookupTools = this.runtime.registry
      .items("tool")
      .flatMap(({ name, display }) => (display?.kind === "read" || display?.kind === "search" ? name : []));
    const job: CompactorJob = { id, n, source: saidIn(source), era: readMark(mark).era, limit, lookupTools, signal };
    let author = choice;
    let text = await abortable(this.ask(author, job), signal);
    if (text === undefined) text = await abortable(this.ask((author = EXTRACTIVE), job), signal);
    if (text === undefined) throw new Error("The extractive compactor declined a line.");
    if (names.some((name) => !text!.includes(name))) text += attached;
    return { line: { id, n, text: withMark(mark, text), sources: eventsOf(source), date: dateOf(source) }, author };
  }

  private async ask(choice: string, job: CompactorJob): Promise<string | undefined> {
    const { plugin, item: compactor } = findCompactor(this.runtime, choice);
    const model = choice.includes("/") ? await this.modelFor(this.runtime.models.find(choice), job) : undefined;
    try {
      const text = (await compactor.write({ ...job, model }))?.trim();
      return text && byteLength(text) <= 2 * LINE_BYTES ? text : undefined;
    } catch (error) {
      if (faultOf(error) === "overflow" || faultOf(error) === "rejected") return undefined;
      throw faultOf(error) ? error : blame(plugin, `compactor ${compactor.name}`, error);
    }
  }

  private async modelFor(model: Model, job: CompactorJob): Promise<CompactorJob["model"]> {
    const info = await model.describe();
    const windowBytes = info.window * bytesPerToken(info);
    const viewBytes = Math.min(COMPACTOR_VIEW_BYTES, windowBytes / 4);
    return {
      room: Math.floor(windowBytes / 2),
      view: () => {
        const { session } = this.runtime;
        const lines = linesWithout(session, session.leftOut, this.linesBefore(job, viewBytes));
        return viewParts(newestWithin(viewBytes, lines), undefined, FOR_COMPACTOR);
      },
      complete: (request) => this.completeOnceCached(model, info, request, job.signal),
    };
  }

  private linesBefore(job: Address, room: number): Line[] {
    const { session, tree, view } = this.runtime;
    // For a rewrite, the view has already merged away the lines just before, so they are read from the tree.
    if (session.hasSummary(job.id, job.n))
      return fewestLinesUpTo(job.id).flatMap((address) => tree.line(address) ?? []);
    const isBefore = ({ id, n }: Address): boolean => id + n <= job.id;
    return this.copy.follow(view.current().lines.filter(isBefore), { high: room, low: room / 2 }).filter(isBefore);
  }

  /** Holds other calls back until the first on a new prefix starts to answer, so that they read the cache. */
  private async completeOnceCached(
    model: Model,
    info: ModelInfo,
    request: Completion,
    signal: AbortSignal,
  ): Promise<Reply> {
    const now = this.runtime.world.now();
    const key = `${model.name} ${this.copy.generation}`;
    let onStart: (() => void) | undefined;
    if (this.prefix?.key === key && now - this.prefix.usedAt < (info.cacheSeconds ?? Infinity) * 1000) {
      this.prefix.usedAt = now;
      await abortable(this.prefix.cached, signal);
    } else {
      this.prefix = { key, usedAt: now, cached: new Promise((resolve) => (onStart = resolve)) };
    }
    const { compactorReasoning: reasoning = "off" } = this.settings();
    const options = { by: "model", role: "compactor" as const, reasoning, signal, onStart };
    try {
      return await complete(this.runtime, model, request, options).finally(onStart);
    } catch (error) {
      if (faultOf(error) === "rejected" || !mayBeContent(error)) throw error;
      // If a harmless request is accepted, this line's text is at fault, and must not hold up other lines.
      const entries: Completion["entries"] = [{ role: "user", parts: [{ text: "Reply with the word ok." }] }];
      await complete(this.runtime, model, { system: request.system, entries }, options);
      throw failure("rejected", messageOf(error));
    }
  }
}

/** What was said is too long for one line already, so calls would only take its room. */
function saidIn(source: Source): Source {
  if ("message" in source || !source.halves.some(({ text }) => text.includes("\n"))) return source;
  const said = (half: Line): Line => (isOnlyCalls(half.text) ? half : { ...half, text: withoutCalls(half.text) });
  return { halves: [said(source.halves[0]), said(source.halves[1])] };
}

/** While a copy lacks the parents to shrink, its newest lines help most. */
function newestWithin(room: number, lines: Line[]): Line[] {
  const fits = lines.length === 0 || bytesOfView(lines) <= room;
  return fits ? lines : newestWithin(room, lines.slice(Math.ceil(lines.length / 2)));
}

function fewestLinesUpTo(end: number): Address[] {
  if (end === 0) return [];
  const n = end & -end;
  return [...fewestLinesUpTo(end - n), { id: end - n, n }];
}
