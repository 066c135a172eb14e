// Splits long lists into collapsed groups, which a browser does not lay out until a link or a search opens them.
// `content-visibility: auto` would avoid the groups, but Chromium sometimes fails to follow a link into it.
import { type Address, type Client, oneLine, startOf } from "annal/plugin";
import { type Markup, markup } from "./markup.ts";
import { periodOf } from "./format.ts";

/** The items in a group. It is a power of two, so that one line of the tree summarises each group. */
const GROUP_ITEMS = 256;
const PREVIEW_BYTES = 300;

export interface Item {
  /** Its first message. */
  id: number;
  html: Markup;
}

/** The messages that a list covers, both ends included. Each item covers `n` of them. */
export interface ListRange {
  from: number;
  to: number;
  n: number;
  openLast?: boolean;
  /** Leaves summaries out of the groups' headings. */
  noSummaries?: boolean;
}

async function groupHeading(client: Client, group: Address, range: ListRange, asOf: number): Promise<Markup> {
  const [from, to] = [Math.max(range.from, group.id), Math.min(range.to, group.id + group.n - 1)];
  const lineAt = async (id: number, n: number): Promise<{ text?: string; dates: [string, string] }> =>
    (await client.lines({ n, from: id / n, limit: 1, asOf }))[0]!;
  const [first, last] = [await lineAt(from, 1), await lineAt(to, 1)];
  const { text = "" } = range.noSummaries ? {} : to - from + 1 === group.n ? await lineAt(from, group.n) : first;
  return markup`
    <details class="volume"${range.openLast && to === range.to && " open"}>
      <summary>
        <b>${from}–${to}</b> <span>${oneLine(startOf(text, PREVIEW_BYTES))}</span> <small>${periodOf([first.dates[0], last.dates[0]])}</small>
      </summary>`;
}

/** A list that would fill no more than two groups is not split. */
export async function* inGroups(
  client: Client,
  items: AsyncIterable<Item>,
  range: ListRange,
  asOf: number,
): AsyncGenerator<string> {
  const n = GROUP_ITEMS * range.n;
  const isLong = range.to - range.from >= 2 * n;
  let current: number | undefined;
  for await (const { id, html } of items) {
    const start = id - (id % n);
    if (isLong && start !== current) {
      if (current !== undefined) yield "</details>\n";
      yield (await groupHeading(client, { id: start, n }, range, asOf)).html;
      current = start;
    }
    yield `${html.html}\n`;
  }
  if (current !== undefined) yield "</details>\n";
}
