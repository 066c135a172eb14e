import type { Completion, CompactorJob } from "../plugin/api.ts";
import type { ModelInfo, Part, Reply } from "../model/provider.ts";
import { blame } from "../plugin/registry.ts";
import { complete } from "../model/attempt.ts";
import { chosenCompactor, EXTRACTIVE, findCompactor, findModel, type Model } from "../model/choice.ts";
import { faultOf } from "../model/faults.ts";
import type { Runtime } from "../session/runtime.ts";
import type { Settings } from "../session/settings.ts";
import { byteLength } from "../text.ts";
import { abortable } from "../world.ts";
import { ViewCopy } from "./live-view.ts";
import { bytesPerToken } from "./sizes.ts";
import type { LineWriter } from "./summary-queue.ts";
import { type Address, halvesOf, LINE_BYTES, type Line } from "./tree.ts";
import { bytesOfView, viewParts } from "./view.ts";

const COMPACTOR_VIEW_BYTES = 32_000;

/** Hands a line to the chosen compactor, or to the extractive one if that declines, and journals the result. */
export class CompactorLineWriter implements LineWriter {
  private readonly copy: ViewCopy;
  /** The view that calls share, and the moment when the first of them has put it into the provider's cache. */
  private prefix: { key: string; usedAt: number; cached: Promise<void> } | undefined;

  constructor(
    private readonly runtime: Runtime,
    private readonly settings: () => Settings,
  ) {
    this.copy = new ViewCopy(runtime.session, runtime.tree);
  }

  get free(): boolean {
    const { registry } = this.runtime;
    return registry.find("compactor", chosenCompactor(this.runtime, this.settings()))?.item.free === true;
  }

  async write(address: Address, extractive: boolean, signal: AbortSignal): Promise<void> {
    const { session, tree } = this.runtime;
    const halves = address.n === 1 ? undefined : (halvesOf(address).map((half) => tree.line(half)!) as [Line, Line]);
    const source = halves ? { halves } : { message: session.message(address.id) };
    const job: CompactorJob = { id: address.id, n: address.n, source, limit: LINE_BYTES, signal };

    let author = extractive ? EXTRACTIVE : chosenCompactor(this.runtime, this.settings());
    let text = await abortable(this.ask(author, job), signal);
    if (text === undefined) text = await abortable(this.ask((author = EXTRACTIVE), job), signal);
    if (text === undefined) throw new Error("The extractive compactor declined a line.");

    // It may have arrived from another installation meanwhile.
    if (tree.has(address)) return;
    const sources = source.halves ? source.halves.flatMap((half) => half.sources) : [source.message.seq];
    session.append("summary", { id: address.id, n: address.n, text, sources, author });
  }

  private async ask(choice: string, job: CompactorJob): Promise<string | undefined> {
    const { plugin, item: compactor } = findCompactor(this.runtime, choice);
    const model = choice.includes("/") ? await this.modelFor(findModel(this.runtime, choice), job) : undefined;
    try {
      const text = (await compactor.write({ ...job, model }))?.trim();
      return text && byteLength(text) <= 2 * LINE_BYTES ? text : undefined;
    } catch (error) {
      if (faultOf(error) === "overflow") return undefined;
      throw faultOf(error) ? error : blame(plugin, `compactor ${compactor.name}`, error);
    }
  }

  private async modelFor(model: Model, job: CompactorJob): Promise<CompactorJob["model"]> {
    const info = await model.describe();
    const windowBytes = info.window * bytesPerToken(info);
    const viewBytes = Math.min(COMPACTOR_VIEW_BYTES, windowBytes / 4);
    return {
      room: Math.floor(windowBytes / 2),
      view: () => this.viewBefore(job.id, viewBytes),
      complete: (request) => this.completeOnceCached(model, info, request, job.signal),
    };
  }

  private viewBefore(end: number, room: number): Part[] {
    const isBefore = ({ id, n }: Address): boolean => id + n <= end;
    const main = this.runtime.view.current().lines.filter(isBefore);
    let lines = this.copy.follow(main, { high: room, low: room / 2 }).filter(isBefore);
    // While the copy lacks the parents to shrink, its newest lines help most.
    while (bytesOfView(lines) > room && lines.length > 0) lines = lines.slice(Math.ceil(lines.length / 2));
    return viewParts(lines);
  }

  /** The first call on a new prefix goes alone until its answer starts, so that the rest read the cache. */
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
    return complete(this.runtime, model, request, options).finally(onStart);
  }
}
