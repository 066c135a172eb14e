// Has a model rewrite the extractive lines, and then every summary above them. It can be resumed at any point.
import pLimit from "p-limit";
import { abortable, type Client, type SummaryInfo } from "../../../core/index.ts";
import { SUMMARY_BYTES, Workload } from "./estimate.ts";

const PAGE_LINES = 512;
const AT_ONCE = 8;

const isDue = ({ author, outdated }: SummaryInfo): boolean => author === "extractive" || outdated;

/** Yields the lines of span `n` that need rewriting, a page at a time. */
async function* duePagesOf(client: Client, messages: number, n: number): AsyncGenerator<SummaryInfo[]> {
  for (let from = 0; (from + 1) * n <= messages; from += PAGE_LINES) {
    const page = await client.summaries({ n, from, limit: Math.min(PAGE_LINES, Math.floor(messages / n) - from) });
    yield page.filter(isDue);
  }
}

/** Also counts every line above a due one, since a line that fits today may not once its halves are rewritten. */
export async function estimateRebuild(client: Client, messages: number): Promise<Workload> {
  const work = new Workload();
  /** Set at the first message of each line that will change. */
  const changing = new Uint8Array(messages);
  function addCall(id: number, sourceBytes: number): void {
    changing[id] = 1;
    // The call is shown one line for each set bit of its id. Those lines change too often to be cached.
    work.addCall(sourceBytes + id.toString(2).replaceAll("0", "").length * SUMMARY_BYTES, 0);
  }
  for (let n = 1; n <= messages; n *= 2) {
    for await (const due of duePagesOf(client, messages, n)) {
      for (const { id, sourceBytes } of due) {
        if (n === 1) addCall(id, sourceBytes);
        else changing[id] = 1;
      }
    }
    for (let id = 0; n > 1 && id + n <= messages; id += n) {
      if (changing[id] || changing[id + n / 2]) addCall(id, 2 * SUMMARY_BYTES);
    }
  }
  return work;
}

export async function rebuild(
  client: Client,
  messages: number,
  { signal, progress }: { signal: AbortSignal; progress(done: number): void },
): Promise<{ rewritten: number; declined: number }> {
  const counts = { rewritten: 0, declined: 0 };
  const failures: unknown[] = [];
  async function rewrite({ id, n }: SummaryInfo): Promise<void> {
    if (failures.length > 0) return;
    const { rewritten } = await abortable(client.rewrite({ id, n }), signal);
    counts[rewritten ? "rewritten" : "declined"] += 1;
    progress(counts.rewritten + counts.declined);
  }
  // Going up from the leaves means that each line is written once.
  for (let n = 1; n <= messages; n *= 2) {
    for await (const due of duePagesOf(client, messages, n)) {
      // After a failure, the running calls are allowed to finish, since they are already paid for.
      await pLimit(AT_ONCE).map(due, (line) => rewrite(line).catch((error: unknown) => failures.push(error)));
      if (failures.length > 0) throw failures[0];
    }
  }
  return counts;
}
