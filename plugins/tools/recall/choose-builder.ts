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
  private failure: Error | undefined;

  constructor(private readonly worker: Worker) {
    worker.on("error", (error) => (this.failure = error));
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
    if (this.failure) throw this.failure;
    this.worker.postMessage(order);
    const [answer] = await once(this.worker, "message");
    return answer as Answer;
  }
}

async function startWorker(): Promise<Builder> {
  const { Worker } = await import("node:worker_threads");
  const worker = new Worker(new URL("../recall/worker.js", import.meta.url), { resourceLimits: RESOURCE_LIMITS });
  const builder = new WorkerBuilder(worker);
  // Its first answer shows that it runs.
  await builder.addAll([]);
  return builder;
}

/** The build puts the worker beside its chunks. As source, or on a machine with no thread to spare, there is none. */
export async function builderFor(messages: number): Promise<Builder> {
  const inThisThread = (): Builder => new SegmentBuilder(messages);
  return messages < LEAST_FOR_WORKER || import.meta.url.endsWith(".ts")
    ? inThisThread()
    : startWorker().catch(inThisThread);
}
