// What the plain OptChat rule would be billed for the workload, from sizes alone. Each turn opens with the view and the
// new message. The view has a line for every message, is merged from 128 KB down to 64, and has one cache point.
import type { Address, Line } from "../../core/memory/tree.ts";
import { bytesOfView, mergeView } from "../../core/memory/view.ts";
import { PromptCache } from "../support/anthropic/cache.ts";
import { billedBytes, STEP_SECONDS, summaryBytes } from "./cost-bill.ts";
import { workload } from "./workload.ts";

const PREAMBLE_BYTES = 9000;

const lineOf = (address: Address, source: number): Line => ({
  ...address,
  text: "x".repeat(source <= 512 ? source : summaryBytes(address)),
  sources: [],
});

/** In bytes a message. */
export function billOfPlainRule(messages: number, warmUp: number) {
  let [now, count, counted, billed] = [0, 0, 0, 0];
  const cache = new PromptCache(
    () => now,
    ({ bytes }) => bytes,
  );
  const sizes = new Map<string, number>();
  const remember = (line: Line) => (sizes.set(`${line.id}+${line.n}`, line.text.length), line);
  const parentOf = ({ id, n }: Address) =>
    remember(lineOf({ id, n }, sizes.get(`${id}+${n / 2}`)! + sizes.get(`${id + n / 2}+${n / 2}`)! + 1));
  let view: Line[] = [];
  function add(bytes: number) {
    view.push(remember(lineOf({ id: count++, n: 1 }, bytes)));
    if (bytesOfView(view) > 128_000) view = mergeView(view, count, 64_000, parentOf);
    return { text: `message ${count}`, bytes };
  }

  for (const { pause, prompt, steps, reply } of workload(messages)) {
    now += pause * 1000;
    const isCounted = count >= warmUp;
    const content: object[] = Array.from({ length: Math.ceil(view.length / 4) }, (_, block) => {
      const lines = view.slice(4 * block, 4 * block + 4);
      const text = lines.map(({ id, n }) => `${id}+${n}`).join();
      const bytes = bytesOfView(lines) - bytesOfView([]);
      return { text, bytes, cache_control: block === Math.floor(view.length / 4) - 1 };
    });
    function send(...sent: number[]) {
      content.push(...sent.map(add));
      const system = [{ text: "preamble", bytes: PREAMBLE_BYTES }];
      const { usage, publish } = cache.bill({ system, messages: [{ role: "user", content }], cache_control: true });
      publish();
      if (isCounted)
        billed += billedBytes({ read: usage.cache_read_input_tokens, written: usage.cache_creation_input_tokens });
    }
    send(prompt);
    for (const { call, result } of steps) {
      now += STEP_SECONDS * 1000;
      send(call, result);
    }
    add(reply);
    if (isCounted) counted += 2 + 2 * steps.length;
  }
  return billed / counted;
}
