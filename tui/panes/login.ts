import type { Dialog } from "../../core/index.ts";
import type { Action, Scope } from "../keys.ts";
import { type Row, span, wrap } from "../text/rows.ts";
import { Field } from "./field.ts";
import { type Hint, type Pane, type Rendered, titleRow, type Ui } from "./pane.ts";

/** Shows a login's messages and its current question. The answer is shown as dots. */
export class LoginPane implements Pane, Dialog {
  readonly scopes: Scope[] = ["list", "edit"];
  private readonly giveUp = new AbortController();
  private readonly said: string[] = [];
  private question: { text: string; field: Field; answer(text: string | undefined): void } | undefined;

  constructor(
    private readonly ui: Ui,
    private readonly title: string,
    private readonly copy: (text: string) => void,
  ) {}

  get signal(): AbortSignal {
    return this.giveUp.signal;
  }

  show(text: string): void {
    this.said.push(text);
    this.ui.invalidate();
  }

  /** The address is copied to the clipboard, since one that wraps in a popup is hard to select. */
  address(url: string, opened: boolean): void {
    this.copy(url);
    this.show(`${opened ? "Opening" : "Open"} this address in a browser (also copied):`);
    this.show(url);
  }

  ask(text: string, signal?: AbortSignal): Promise<string | undefined> {
    this.ui.invalidate();
    return new Promise<string | undefined>((answer) => {
      this.question = { text, field: new Field(""), answer };
      for (const each of [signal, this.signal]) each?.addEventListener("abort", () => answer(undefined));
    }).finally(() => (this.question = undefined));
  }

  dismissed(): void {
    this.giveUp.abort();
  }

  render(width: number, height: number): Rendered {
    const { theme } = this.ui.look;
    const words = this.words(width).slice(Math.min(-1, 2 - height));
    const typed = Math.min(this.question?.field.value.length ?? 0, Math.max(0, width - 3));
    const last = this.question ? [span("› ", theme.user), span("•".repeat(typed))] : [span("Waiting…", theme.muted)];
    const rows = [titleRow(this.title, [], width, true, theme), ...words, last];
    return { rows, cursor: this.question && { x: 2 + typed, y: rows.length - 1 } };
  }

  act(action: Action): boolean {
    if (action !== "open") return this.question?.field.act(action) ?? false;
    if (this.question?.field.value.trim()) this.question.answer(this.question.field.value.trim());
    return true;
  }

  type(text: string): void {
    this.question?.field.type(text);
  }

  scroll(): void {}

  heightAt(width: number): number {
    return this.words(width).length + 2;
  }

  hints(): Hint[] {
    return [
      ["open", "done"],
      ["back", "give up"],
    ];
  }

  private words(width: number): Row[] {
    const { muted } = this.ui.look.theme;
    const said = this.said.flatMap((text) => text.split("\n")).flatMap((line) => wrap([span(line, muted)], width));
    return [...said, ...(this.question ? wrap([span(this.question.text)], width) : [])];
  }
}
