import { once } from "node:events";
import { join } from "node:path";
import { Worker } from "node:worker_threads";
import { expect } from "chai";
import { indexedOf } from "../../plugins/tools/recall/indexed.ts";
import { SegmentBuilder } from "../../plugins/tools/recall/segment-builder.ts";
import { chatOf } from "../bench/workload.ts";
import { ROOT } from "../support/cli.ts";
import { afterTest } from "../support/scratch.ts";

it("the built worker makes the same segment as the main thread", async () => {
  const messages = [...chatOf(300)].map((each, id) => indexedOf({ ...each, id, date: "2025-03-01" } as any, id === 7));
  const builder = new SegmentBuilder(messages.length);
  builder.begin(40);
  await builder.addAll(messages, () => undefined);

  const worker = new Worker(join(ROOT, "dist", "recall", "worker.js"), { execArgv: [] });
  afterTest(() => worker.terminate());
  const ask = async (order: unknown) => (worker.postMessage(order), (await once(worker, "message"))[0]);
  await ask({ from: 40, messages: messages.slice(0, 100) });
  expect(await ask({ messages: messages.slice(100) })).to.eql({ to: 340, full: false });
  expect(await ask("finish")).to.eql(await builder.finish(() => undefined));
});
