// Estimates what a compactor's calls will cost, before any is made.
import { formatCount, type Kind, LINE_BYTES, type ModelInfo, plural, type Setup } from "../../../core/index.ts";

/** In bytes: the compactor's instructions, the words around a source, a summary, and the view that a call is shown. */
const PROMPT = 3100;
const FRAME = 200;
export const SUMMARY_BYTES = 450;
const USUAL_VIEW = 24_000;
/** This factor allows for summaries that come out too long and are asked for again. */
const RETRIES = 1.2;
const MARK_AND_KIND = 27;
/** The leaf of a call or a result. Calls give way to talk, so they never make a line need a summary. */
const CALL_LEAF = 50;

/** Counts calls, and their bytes by how they are billed. */
export class Workload {
  calls = 0;
  input = 0;
  cacheRead = 0;
  cacheWrite = 0;

  addCall(sourceBytes: number, cachedViewBytes: number): void {
    if (this.calls === 0) this.cacheWrite += PROMPT + cachedViewBytes;
    this.calls += 1;
    this.input += FRAME + sourceBytes;
    this.cacheRead += PROMPT + cachedViewBytes;
  }
}

/** Simulates the summary tree with sizes alone, and counts the lines that will need a model's summary. */
export class TreeEstimate extends Workload {
  /** For each span, the size of the line that still lacks its sibling. The session's own lines are guessed. */
  private readonly waiting = new Map<number, number>();

  constructor(
    private messages: number,
    private viewBytes: number,
  ) {
    super();
  }

  /** `isWritten(n)` says whether the line of span `n` that ends with this message needs no call. */
  add(kind: Kind, textBytes: number, isWritten: (n: number) => boolean): void {
    this.messages += 1;
    const isCall = kind === "tool" || kind === "echo";
    let bytes = isCall ? 0 : textBytes + MARK_AND_KIND;
    for (let n = 1; ; n *= 2) {
      if (bytes > LINE_BYTES && !isWritten(n)) this.addCall(bytes, Math.min(this.viewBytes, USUAL_VIEW));
      if (bytes > LINE_BYTES) bytes = SUMMARY_BYTES;
      if (n === 1) this.viewBytes += bytes || CALL_LEAF;
      // A leaf is cached when it joins the view, and as much again when the view is merged.
      if (n === 1 && !isWritten(n)) this.cacheWrite += 2 * (bytes || CALL_LEAF);
      if (this.messages % (2 * n) !== 0) return void this.waiting.set(n, bytes);
      const sibling = this.waiting.get(n) ?? SUMMARY_BYTES;
      bytes += bytes > 0 && sibling > 0 ? sibling - MARK_AND_KIND + 7 : sibling;
    }
  }
}

export interface Pricing {
  compactor: string;
  /** True for a compactor that declares itself free, and for a model whose price is zero. */
  free: boolean;
  info?: ModelInfo;
}

export async function pricingOf(setup: Setup, compactor: string): Promise<Pricing> {
  if (!compactor.includes("/"))
    return { compactor, free: setup.registry.find("compactor", compactor)?.item.free === true };
  // A model that cannot be described now has no known price, and the free compactor can still be offered.
  const info = await setup.models
    .find(compactor)
    .describe()
    .catch(() => undefined);
  return { compactor, info, free: info?.price?.input === 0 && info.price.output === 0 };
}

function dollarsOf(work: Workload, { info }: Pricing): number | undefined {
  if (!info?.price) return undefined;
  const { input, output, cacheRead = input, cacheWrite = input } = info.price;
  const perCall = work.input * input + work.cacheRead * cacheRead + work.calls * SUMMARY_BYTES * output;
  return (perCall * RETRIES + work.cacheWrite * cacheWrite) / (info.bytesPerToken ?? 3) / 1e6;
}

/** Returns text such as "about 1,200 calls to acme/small, at an estimated cost of $3.10". */
export function describeCost(work: Workload, pricing: Pricing): string {
  const calls = `about ${plural(work.calls, "call")} to ${pricing.compactor}`;
  const dollars = dollarsOf(work, pricing);
  if (dollars === undefined) {
    const tokens = Math.round((work.input + work.cacheRead) / (pricing.info?.bytesPerToken ?? 3));
    return `${calls} with about ${formatCount(tokens)} input tokens, at a cost that Annal does not know`;
  }
  const amount = dollars < 100 ? Math.max(0.01, dollars).toFixed(2) : formatCount(Math.round(dollars));
  return `${calls}, at an estimated cost of $${amount}`;
}
