import type { Token, Tokens } from "marked";
import type { Row } from "../text/rows.ts";
import type { Look } from "./look.ts";
import { lex, renderBlocks } from "./markdown.ts";

/** An unfinished block longer than this is cached up to its last whole line. The finished message is laid out again. */
const LONGEST_OPEN_BLOCK = 1500;

/**
 * Renders streaming Markdown. Each frame lays out only the unfinished end, so a long reply costs no more than a short
 * one.
 */
export class StreamingMarkdown {
  private text = "";
  private layout: { width: number; look: Look; settled: Row[]; open: string; joins: boolean; rows?: Row[] } | undefined;

  get empty(): boolean {
    return this.text === "";
  }

  append(delta: string): void {
    this.text += delta;
    if (!this.layout) return;
    this.layout.open += delta;
    this.layout.rows = undefined;
  }

  /** `decorate` is given each row once, and must depend on nothing but `look`. */
  render(width: number, look: Look, decorate = (rows: Row[]): Row[] => rows): Row[] {
    if (this.layout?.width !== width || this.layout.look !== look) {
      this.layout = { width, look, settled: [], open: this.text, joins: true };
    }
    const { layout } = this;
    if (layout.rows) return layout.rows;

    const settle = (tokens: Token[], joinsNext: boolean): void => {
      layout.settled = joined(renderBlocks(tokens, width, look));
      layout.joins = joinsNext;
    };
    const joined = (rows: Row[]): Row[] =>
      layout.settled.concat(decorate(layout.joins || rows.length === 0 ? rows : [[], ...rows]));

    let tokens = lex(layout.open);
    const last = tokens.findLastIndex(({ type }) => type !== "space");
    if (last > 0 && tokens.slice(0, last).some(({ type }) => type !== "space")) {
      settle(tokens.slice(0, last), false);
      layout.open = restAfter(layout.open, tokens.slice(0, last));
      tokens = tokens.slice(last);
    }
    const cut = layout.open.length > LONGEST_OPEN_BLOCK ? cutOpenBlock(layout.open, tokens) : undefined;
    if (cut) {
      settle(lex(cut.done), true);
      layout.open = cut.rest;
      tokens = lex(cut.rest);
    }
    layout.rows = joined(renderBlocks(tokens, width, look));
    return layout.rows;
  }
}

function restAfter(text: string, tokens: Token[]): string {
  return text.replace(/\r\n?/g, "\n").slice(tokens.reduce((length, { raw }) => length + raw.length, 0));
}

/** Splits a long block at a point where both halves still render as that kind of block. */
function cutOpenBlock(text: string, tokens: Token[]): { done: string; rest: string } | undefined {
  const block = tokens.find(({ type }) => type !== "space");
  if (block?.type === "table") return undefined;
  if (block?.type === "list") {
    const { items } = block as Tokens.List;
    const at = text.lastIndexOf(`\n${items.at(-1)!.raw.split("\n")[0]}`);
    return items.length > 1 && at > 0 ? { done: text.slice(0, at), rest: text.slice(at + 1) } : undefined;
  }
  const fence = /^\n*( {0,3}(?:`{3,}|~{3,}).*\n)/.exec(text)?.[1] ?? "";
  // The last two lines stay open, since one of them may be the closing fence.
  const trimmed = text.trimEnd();
  const lineEnd = trimmed.lastIndexOf("\n", trimmed.lastIndexOf("\n") - 1);
  const at = lineEnd > fence.length ? lineEnd : fence ? -1 : trimmed.lastIndexOf(" ");
  return at > 0 ? { done: text.slice(0, at), rest: fence + text.slice(at + 1) } : undefined;
}
