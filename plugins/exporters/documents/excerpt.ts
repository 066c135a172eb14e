// What a document of a range must leave out, so that it holds no text from outside the range.
import type { Client, ExportOptions } from "annal/plugin";

const LINES_PER_PAGE = 1000;

export async function leavesMessagesOut(client: Client, { from, to, whole }: ExportOptions): Promise<boolean> {
  return !whole && (from > 0 || to + 1 < (await client.status()).messages);
}

/** Only the extractive compactor is known to use nothing but a line's own messages. A model also sees the chat around them. */
export async function summariesStayInside(client: Client, range: ExportOptions): Promise<boolean> {
  if (!(await leavesMessagesOut(client, range))) return true;
  for (let n = 1; n <= range.to + 1 - range.from; n *= 2) {
    const until = Math.floor((range.to + 1) / n);
    for (let from = Math.ceil(range.from / n); from < until; from += LINES_PER_PAGE) {
      const summaries = await client.summaries({ n, from, limit: Math.min(LINES_PER_PAGE, until - from) });
      if (summaries.some(({ author }) => author !== "extractive")) return false;
    }
  }
  return true;
}
