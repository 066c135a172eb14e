// Renders the view and the tree as HTML. A range shows only lines wholly inside it, since others quote omitted
// messages.
import { byteLength, halvesOf, nameOf, paged, plural } from "annal/plugin";
import type { Address, Client, DatedLine, ExportOptions, Line } from "annal/plugin";
import { STAND_IN } from "../../lib/stand-ins.ts";
import { inGroups, type Item } from "./html-groups.ts";
import { type Markup, markup } from "./markup.ts";
import { periodOf, sizeOf } from "./format.ts";

/** A level of up to this many lines starts unfolded. */
const OPEN_LINES = 2;

const linkTo = (line: Address, label = nameOf(line)): Markup => markup`<a href="#l${line.id}-${line.n}">${label}</a>`;

export class Memory {
  /** Lines are shown as they stood at event `asOf`, so the verified head covers them while the chat goes on. */
  constructor(
    private readonly client: Client,
    private readonly range: ExportOptions,
    private readonly asOf: number,
  ) {}

  /** The view starts folded while it has one line for each message, since it then repeats the conversation. */
  async *view(lines: Line[]): AsyncGenerator<string> {
    const shown = lines.flatMap((line) => this.partsInside(line));
    if (shown.length === 0) return;
    yield markup`
      <details class="level"${shown.some(({ n }) => n > 1) && " open"}>
        <summary><b>At export</b> <span>oldest first</span> <small>${plural(shown.length, "line")}</small></summary>`
      .html;
    for (const line of shown) {
      const [dated] = await this.client.lines({ n: line.n, from: line.id / line.n, limit: 1, asOf: this.asOf });
      // The view's own text counts, since it may hold a summary that the tree has since replaced.
      yield `${this.row({ ...dated!, ...line }, "view").html}\n`;
    }
    yield "</details>\n";
  }

  async *tree(): AsyncGenerator<string> {
    const { from, to } = this.range;
    for (let n = 2 ** Math.floor(Math.log2(to - from + 1)); n >= 1; n /= 2) {
      const [first, until] = [Math.ceil(from / n), Math.floor((to + 1) / n)];
      if (first >= until) continue;
      yield markup`
        <details class="level"${until - first <= OPEN_LINES && " open"}>
          <summary>
            <b>Level ${Math.log2(n)}</b> <span>${plural(n, "message")} a line</span> <small>${plural(until - first, "line")}</small>
          </summary>`.html;
      yield* inGroups(this.client, this.level(n, first, until), { from: first * n, to: until * n - 1, n }, this.asOf);
      yield "</details>\n";
    }
  }

  private async *level(n: number, first: number, until: number): AsyncGenerator<Item> {
    for await (const lines of paged((page) => this.client.lines({ ...page, n, asOf: this.asOf }), first, until)) {
      for (const line of lines) yield { id: line.id, html: this.row(line, "tree") };
    }
  }

  private row(line: DatedLine, section: "view" | "tree"): Markup {
    const { id, n, text, dates } = line;
    const parent = { id: id - (id % (2 * n)), n: 2 * n };
    const name = section === "view" ? linkTo(line) : nameOf(line);
    const anchor = section === "tree" && markup` id="l${id}-${n}"`;
    const range = n === 1 ? `message ${id}` : `messages ${id}–${id + n - 1}`;
    const size = text !== undefined && ` · ${sizeOf(byteLength(text))}`;
    const halves = n > 1 && halvesOf(line).map((half) => linkTo(half, `↓ ${nameOf(half)}`));
    const up = section === "tree" && this.holds(parent) && linkTo(parent, `↑ ${nameOf(parent)}`);
    return markup`
      <div class="line"${anchor}>
        <header><b>${name}</b> <a href="#m${id}">${range}</a> · ${periodOf(dates)}${size}${line.erased && ` · ${STAND_IN}`}</header>
        ${text === undefined ? markup`<p class="absent">Not summarised yet</p>` : markup`<p>${text}</p>`}
        ${(halves || up) && markup`<footer>${halves}${up}</footer>`}
      </div>`;
  }

  private holds({ id, n }: Address): boolean {
    return id >= this.range.from && id + n - 1 <= this.range.to;
  }

  /** A line that crosses an end of the range is replaced by its descendants inside the range. */
  private partsInside(line: Line | Address): (Line | Address)[] {
    if (this.holds(line)) return [line];
    if (line.id > this.range.to || line.id + line.n <= this.range.from) return [];
    return halvesOf(line).flatMap((half) => this.partsInside(half));
  }
}
