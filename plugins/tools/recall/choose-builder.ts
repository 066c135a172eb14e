// Has many messages indexed on a worker thread, which uses another core and takes its memory with it when it ends.
import { once } from "node:events";
import type { Worker } from "node:worker_threads";
import type { Added, Order } from "./builder-worker.ts";
import { type Builder, type Indexed, SegmentBuilder } from "./segment-builder.ts";

/** Fewer are indexed in less time than a worker takes to start. */
const LEAST_FOR_WORKER = 1000;
const RESOURCE_LIMITS = { maxYoungGenerationSizeMb: 4, codeRangeSizeMb: 16 };

class WorkerBuilder implements Builder {
  from = 0;
  to = 0;
  full = false;
  /** The worker may fail while nobody waits for an answer. */
  private readonly failed: Promise<never>;

  constructor(private readonly worker: Worker) {
    this.failed = new Promise((_, reject) => worker.on("error", reject));
    this.failed.catch(() => {});
  }

  begin(from: number): void {
    Object.assign(this, { from, to: from, full: false });
  }

  async addAll(messages: Indexed[]): Promise<void> {
    Object.assign(this, await this.ask<Added>({ from: this.to === this.from ? this.from : undefined, messages }));
  }

  finish(): Promise<Uint8Array[]> {
    return this.ask("finish");
  }

  close(): Promise<unknown> {
    return this.worker.terminate();
  }

  private async ask<Answer>(order: Order): Promise<Answer> {
    this.worker.postMessage(order);
    const [answer] = await Promise.race([this.failed, once(this.worker, "message")]);
    return answer as Answer;
  }
}

/** The build puts the worker beside its chunks. As source, this plugin has none. */
export async function builderFor(messages: number): Promise<Builder> {
  const { url } = import.meta;
  if (messages < LEAST_FOR_WORKER || url.endsWith(".ts")) return new SegmentBuilder(messages);
  const { Worker } = await import("node:worker_threads");
  return new WorkerBuilder(new Worker(new URL("../recall/worker.js", url), { resourceLimits: RESOURCE_LIMITS }));
}
