// A browser lays out nothing in a closed fold, and opens it for a link or a search. So long lists are cut into folds.
// `content-visibility: auto` would keep one scroll, but Chromium sometimes fails to follow a link into it.
import { type Address, type Client, oneLine, startOf } from "annal/plugin";
import { type Markup, markup } from "./markup.ts";
import { periodOf } from "./words.ts";

/** Messages, or lines of one level. A power of two, so that a line of the tree sums a volume up. */
const VOLUME_ITEMS = 256;
const TEASER_BYTES = 300;

export interface Item {
  /** Its first message. */
  id: number;
  html: Markup;
}

/** The messages that a list stands for, both ends included, and how many of them each item does. */
export interface Shelf {
  from: number;
  to: number;
  n: number;
  openLast?: boolean;
  /** The folds are headed by no summary. */
  bare?: boolean;
}

async function spineOf(client: Client, volume: Address, shelf: Shelf, asOf: number): Promise<Markup> {
  const [from, to] = [Math.max(shelf.from, volume.id), Math.min(shelf.to, volume.id + volume.n - 1)];
  const lineAt = async (id: number, n: number): Promise<{ text?: string; dates: [string, string] }> =>
    (await client.lines({ n, from: id / n, limit: 1, asOf }))[0]!;
  const [first, last] = [await lineAt(from, 1), await lineAt(to, 1)];
  const { text = "" } = shelf.bare ? {} : to - from + 1 === volume.n ? await lineAt(from, volume.n) : first;
  return markup`
    <details class="volume"${shelf.openLast && to === shelf.to && " open"}>
      <summary>
        <b>${from}–${to}</b> <span>${oneLine(startOf(text, TEASER_BYTES))}</span> <small>${periodOf([first.dates[0], last.dates[0]])}</small>
      </summary>`;
}

/** A list of up to two volumes' length is left as it is. */
export async function* inVolumes(
  client: Client,
  items: AsyncIterable<Item>,
  shelf: Shelf,
  asOf: number,
): AsyncGenerator<string> {
  const n = VOLUME_ITEMS * shelf.n;
  const isLong = shelf.to - shelf.from >= 2 * n;
  let current: number | undefined;
  for await (const { id, html } of items) {
    const start = id - (id % n);
    if (isLong && start !== current) {
      if (current !== undefined) yield "</details>\n";
      yield (await spineOf(client, { id: start, n }, shelf, asOf)).html;
      current = start;
    }
    yield `${html.html}\n`;
  }
  if (current !== undefined) yield "</details>\n";
}
