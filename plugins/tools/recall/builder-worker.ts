// The entry of the worker thread that builds segments. It answers each order before it gets the next.
import { parentPort } from "node:worker_threads";
import { type Indexed, SegmentBuilder } from "./segment-builder.ts";

export type Order = { from?: number; messages: Indexed[] } | "finish";
export type Added = Pick<SegmentBuilder, "to" | "full">;

const builder = new SegmentBuilder(Infinity);
const neverPause = (): undefined => undefined;

async function carryOut(order: Order): Promise<Added | Uint8Array[]> {
  if (order === "finish") return builder.finish(neverPause);
  if (order.from !== undefined) builder.begin(order.from);
  await builder.addAll(order.messages, neverPause);
  return { to: builder.to, full: builder.full };
}

parentPort!.on("message", (order: Order) => void carryOut(order).then((answer) => parentPort!.postMessage(answer)));
