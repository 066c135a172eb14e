// Opens the context that a turn works in, and replaces it when it is full or out of date.
import type { ModelInfo } from "../api/provider.ts";
import type { ContextReport } from "../api/types.ts";
import { bytesOfPreamble, Context, type Preamble } from "../memory/context.ts";
import type { Plan } from "../memory/layout.ts";
import { leftOutFor } from "../memory/left-out.ts";
import { NOTES, statusText, SYSTEM_PROMPT, systemPromptWith } from "../memory/prompt.ts";
import {
  bytesPerToken,
  type ContextSizes,
  REFRESH_STEP_BYTES,
  REFRESH_WINDOW_SHARE,
  sizesFor,
} from "../memory/sizes.ts";
import type { Instructions, LeftOut } from "../session/events.ts";
import type { ToolSpec, Usage } from "../session/model.ts";
import type { Mode, Reasoning } from "../session/settings.ts";
import { tokensOf } from "../session/usage.ts";
import { abortable } from "../util/abort.ts";
import { AnnalError } from "../util/errors.ts";
import { sha256 } from "../util/text.ts";
import { offeredTools } from "./approval.ts";
import { settingsOf } from "./chat-settings.ts";
import { chosenModel } from "./choice.ts";
import { readInstructions } from "./instructions.ts";
import type { Model } from "./models.ts";
import { describeTools } from "./permission.ts";
import type { Launch, Runtime } from "./runtime.ts";
import { gatherBriefing, systemSections } from "./briefing.ts";

/** The longest that one turn waits for the chosen compactor, over all its contexts. */
const SUMMARY_WAIT_MS = 20_000;

/** What a context is built on. A change to any of it starts a new one. */
interface Basis extends Instructions {
  mode: Mode;
  tools: ToolSpec[];
}

export interface OpenContext {
  seq: number;
  context: Context;
  model: Model;
  info: ModelInfo;
  reasoning: Reasoning | undefined;
  basis: Basis;
  /** The provider's last count of tokens, and the bytes that it stood for. */
  counted: { tokens: number; bytes: number };
}

export class TurnContext {
  current: OpenContext | undefined;
  private waitLeft = SUMMARY_WAIT_MS;
  /** Earlier messages that the provider seems to refuse, and what the model is told about them. */
  private withheld: { range: LeftOut; note: string } | undefined;
  /** Set once a refresh shows that the model takes less than it was thought to. */
  private largestRequest = Infinity;
  private sections: string[] = [];
  private lastRead: { key: string; basis: Basis } | undefined;

  constructor(
    private readonly host: Runtime,
    private readonly launch: Launch,
    private readonly signal: AbortSignal,
  ) {}

  /** The context for the next request. `overflowed` says that the provider refused the last one as too long. */
  async next(overflowed: boolean): Promise<OpenContext> {
    const { current } = this;
    if (!current) return this.open();
    const { ofSteps, ofWindow } = this.fullnessOf(current);
    if (overflowed || ofWindow > 1) return this.open(current.context.bytes);
    if (ofSteps > 1 || current.basis !== this.readBasis() || this.chosenModel().name !== current.model.name)
      return this.open();
    if (Math.max(ofSteps, ofWindow) > 0.5) this.host.summaries.demand();
    return current;
  }

  /** Leaves earlier messages out of this turn's contexts from now on. */
  withhold(range: { from: number; to: number }, note: string): void {
    this.withheld = { range: { ...range, since: this.host.session.state.events }, note };
    this.current = undefined;
  }

  count(usage: Usage | undefined): void {
    if (usage && this.current) this.current.counted = { tokens: tokensOf(usage), bytes: this.current.context.bytes };
  }

  /** What a turn would open with now. It writes nothing and waits for nothing. */
  async preview(): Promise<ContextReport> {
    const basis = await this.readBasisAnew();
    const model = this.chosenModel();
    const info = await model.describe();
    if (!model.standIn) await this.host.session.unmarkedDemo.find();
    const sizes = this.sizesOf(basis, info);
    const { preamble, entries } = await this.build(
      basis,
      this.host.planner.plan(sizes, leftOutFor(this.host.session, model)),
      sizes,
    );
    return { model: model.name, window: info.window, ...preamble, entries };
  }

  /** When either is above 1, the context is due for a refresh. */
  private fullnessOf({ context, info, counted }: OpenContext): { ofSteps: number; ofWindow: number } {
    const { bytes, openingBytes } = context;
    const tokens = counted.tokens + (bytes - counted.bytes) / bytesPerToken(info);
    return {
      ofSteps: (bytes - openingBytes) / REFRESH_STEP_BYTES,
      ofWindow: tokens / (info.window * REFRESH_WINDOW_SHARE),
    };
  }

  private async open(bytesToBeat = Infinity): Promise<OpenContext> {
    const basis = await this.readBasisAnew();
    const model = this.chosenModel();
    if (this.host.session.state.turn?.demo && !model.standIn) {
      throw new AnnalError("turn-failed", `This turn began with the demo; send the message again for ${model.name}.`);
    }
    const info = await abortable(model.describe(), this.signal);
    if (!model.standIn) await abortable(this.host.session.unmarkedDemo.find(), this.signal);
    this.mergeViewIfDue(model, info);

    let context = await this.buildWhenReady(basis, model, info);
    if (context.bytes >= bytesToBeat) {
      this.largestRequest = bytesToBeat;
      context = await this.buildWhenReady(basis, model, info);
    }
    if (context.bytes >= bytesToBeat) {
      const message = `The request is too long for ${model.name} even in a fresh context; use a model with a larger window.`;
      throw new AnnalError("turn-failed", message);
    }

    const { seq } = this.host.session.append("context", {
      ...context.layout,
      ...this.snapshot(basis),
      window: info.window,
    });
    const { reasoning } = settingsOf(this.host, this.launch);
    const counted = { tokens: 0, bytes: 0 };
    this.current = { seq, context, model, info, reasoning, basis, counted };
    return this.current;
  }

  /** Merges the view if it is full, or if the provider's cache has expired or cannot serve it anyway. */
  private mergeViewIfDue(model: Model, info: ModelInfo): void {
    const { session, view, world, summaries } = this.host;
    const last = session.state.lastResponse;
    const idleSeconds = last?.model === model.name ? (world.now() - Date.parse(last.time)) / 1000 : Infinity;
    if (info.cacheSeconds !== undefined && (idleSeconds > info.cacheSeconds || view.outgrewCache)) view.merge("cold");
    if (view.full && !view.merge("full")) summaries.demand();
  }

  private async buildWhenReady(basis: Basis, model: Model, info: ModelInfo): Promise<Context> {
    const { planner, summaries, live, world } = this.host;
    const sizes = this.sizesOf(basis, info);
    const leftOut = [...leftOutFor(this.host.session, model), ...(this.withheld ? [this.withheld.range] : [])];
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
    return this.build(basis, plan, sizes);
  }

  private async build(basis: Basis, { layout }: Plan, sizes: ContextSizes): Promise<Context> {
    const { session, tree, world } = this.host;
    const { outcome = "answered", refused } = session.state.lastTurn ?? {};
    const note = layout.continued ? "continued" : refused && outcome === "failed" ? "refused" : outcome;
    const notes = [...(note === "answered" ? [] : [NOTES[note]]), ...(this.withheld ? [this.withheld.note] : [])];
    const { status: facts, recalled } = await gatherBriefing(this.host, this.launch, this.signal, {
      fresh: true,
      words: layout.words.map((id) => session.message(id)),
      isInSight: (id) => layout.whole.includes(id) || layout.words.includes(id),
      recalledBytes: sizes.recalled,
      leftOut: layout.leftOut ?? [],
    });
    const status = statusText(new Date(world.now()), this.launch.cwd, basis.mode, [...facts, ...notes]);
    const briefing = session.cleanBody("context", { status, recalled: recalled.length > 0 ? recalled : undefined });
    return new Context(session, tree, preambleOf(basis), { ...layout, ...briefing });
  }

  private sizesOf(basis: Basis, info: ModelInfo): ContextSizes {
    const largest = Math.min(info.window * bytesPerToken(info), this.largestRequest);
    return sizesFor(largest * REFRESH_WINDOW_SHARE - bytesOfPreamble(preambleOf(basis)));
  }

  private chosenModel(): Model {
    return chosenModel(this.host, settingsOf(this.host, this.launch));
  }

  private async readBasisAnew(): Promise<Basis> {
    this.sections = await systemSections(this.host, this.launch, this.signal);
    return this.readBasis();
  }

  /** Cleaned as the journal would, so that the model sees exactly what is recorded. The same object until it changes. */
  private readBasis(): Basis {
    const { mode } = settingsOf(this.host, this.launch);
    const offered = describeTools(offeredTools(this.host, this.launch), mode, this.host.config).filter(
      ({ permission }) => permission !== "off",
    );
    const tools = offered.map(({ name, description, input }) => ({ name, description, input }));
    const { files, problems } = readInstructions(this.launch.cwd);
    for (const problem of problems) this.host.warnOnce(problem);
    const sections = this.sections.length > 0 ? this.sections : undefined;
    const key = JSON.stringify([mode, tools, files, sections]);
    if (this.lastRead?.key !== key) {
      const { session } = this.host;
      const clean = {
        ...session.cleanBody("prompt", { tools }),
        ...session.cleanBody("instructions", { files, sections }),
      };
      this.lastRead = { key, basis: { mode, ...clean } };
    }
    return this.lastRead.basis;
  }

  /** Journals the prompt and the instructions if they changed, and returns their events. */
  private snapshot({ tools, files, sections }: Basis): { prompt: number; instructions?: number } {
    const { session } = this.host;
    const promptDigest = sha256(JSON.stringify([SYSTEM_PROMPT, tools]));
    if (session.state.prompt?.digest !== promptDigest) {
      session.append("prompt", { digest: promptDigest, system: SYSTEM_PROMPT, tools });
    }
    const digest = sha256(JSON.stringify([...files, ...(sections ?? [])]));
    if ((session.state.instructions?.digest ?? sha256("[]")) !== digest)
      session.append("instructions", { digest, files, sections });
    return { prompt: session.state.prompt!.seq, instructions: session.state.instructions?.seq };
  }
}

function preambleOf({ tools, ...instructions }: Basis): Preamble {
  return { system: systemPromptWith(SYSTEM_PROMPT, instructions), tools };
}
