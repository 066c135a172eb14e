// Has a model write the extractive lines again, and then every summary above them. The journal alone says what is left.
import { abortable, type Client, type SummaryInfo } from "../../core/index.ts";
import { SUMMARY_BYTES, Workload } from "./estimate.ts";

const PAGE_LINES = 512;
const AT_ONCE = 8;

const isDue = ({ author, outdated }: SummaryInfo): boolean => author === "extractive" || outdated;

/** Level by level from the leaves, so that each line is written once. A page is read only when its turn comes. */
async function* pagesOf(client: Client, messages: number): AsyncGenerator<SummaryInfo[]> {
  for (let n = 1; n <= messages; n *= 2) {
    for (let from = 0; (from + 1) * n <= messages; from += PAGE_LINES) {
      yield await client.summaries({ n, from, limit: Math.min(PAGE_LINES, Math.floor(messages / n) - from) });
    }
  }
}

export async function estimateRebuild(client: Client, messages: number): Promise<Workload> {
  const work = new Workload();
  /** Set at the first message of each line that will change. */
  const changing = new Uint8Array(messages);
  const changesWithin = ({ id, n }: SummaryInfo): boolean => changing.subarray(id, id + n).includes(1);
  for await (const page of pagesOf(client, messages)) {
    for (const line of page.filter((each) => isDue(each) || changesWithin(each))) {
      changing[line.id] = 1;
      // It is shown a line for each bit of its id, and they change too often to be cached.
      work.addCall(line.sourceBytes + line.id.toString(2).replaceAll("0", "").length * SUMMARY_BYTES, 0);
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
  async function workOn(due: SummaryInfo[]): Promise<void> {
    for (let line = due.shift(); line && failures.length === 0; line = due.shift()) {
      try {
        const { rewritten } = await abortable(client.rewrite({ id: line.id, n: line.n }), signal);
        counts[rewritten ? "rewritten" : "declined"] += 1;
        progress(counts.rewritten + counts.declined);
      } catch (error) {
        failures.push(error);
      }
    }
  }
  for await (const page of pagesOf(client, messages)) {
    const due = page.filter(isDue);
    // After a failure the calls under way still end, since they are paid for.
    await Promise.all(Array.from({ length: AT_ONCE }, () => workOn(due)));
    if (failures.length > 0) throw failures[0];
  }
  return counts;
}
