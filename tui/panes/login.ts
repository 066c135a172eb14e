import { oneLine, type TerminalDialog } from "../../core/index.ts";
import { Editor } from "../composer/editor.ts";
import type { Action, Scope } from "../keys.ts";
import { type Row, span, wrap } from "../text/rows.ts";
import { TypingGuard } from "../typing-guard.ts";
import { type Hint, type Pane, type Rendered, titleRow, type Ui } from "./pane.ts";

const WAITING = "Waiting…";

interface Asked {
  text: string;
  editor: Editor;
  /** Set where the answer may have several lines. It tells Enter from a line break in an unmarked paste. */
  guard?: TypingGuard;
  answer(text: string | undefined): void;
}

/** Shows a command's messages and its current question, as for a login. The answer is shown as dots. */
export class LoginPane implements Pane, TerminalDialog {
  readonly scopes: Scope[] = ["list", "edit"];
  private readonly giveUp = new AbortController();
  private readonly said: string[] = [];
  private question: Asked | undefined;
  private doing = WAITING;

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

  readonly progress = (text: string): void => {
    this.doing = text;
    this.ui.invalidate();
  };

  async askText(text: string, begun?: string): Promise<string | undefined> {
    if (begun) return begun;
    const guard = new TypingGuard(() => {});
    return this.ask(text, undefined, guard).finally(() => guard.stop());
  }

  ask(text: string, signal?: AbortSignal, guard?: TypingGuard): Promise<string | undefined> {
    this.ui.invalidate();
    return new Promise<string | undefined>((answer) => {
      this.question = { text, editor: new Editor(), guard, answer };
      for (const each of [signal, this.signal]) each?.addEventListener("abort", () => answer(undefined));
    }).finally(() => (this.question = undefined));
  }

  dismissed(): void {
    this.giveUp.abort();
  }

  render(width: number, height: number): Rendered {
    const { theme } = this.ui.look;
    const words = this.words(width).slice(Math.min(-1, 2 - height));
    const typed = Math.min(this.question?.editor.value.length ?? 0, Math.max(0, width - 3));
    const last = this.question ? [span("› ", theme.user), span("•".repeat(typed))] : [span(this.doing, theme.muted)];
    const rows = [titleRow(this.title, [], width, true, theme), ...words, last];
    return { rows, cursor: this.question && { x: 2 + typed, y: rows.length - 1 } };
  }

  act(action: Action): boolean {
    const { question } = this;
    if (action !== "open") return question?.editor.act(action) ?? false;
    const answer = (): void => question?.answer(question.editor.value.trim());
    if (question?.guard) question.guard.afterEnter(answer);
    else if (question?.editor.value.trim()) answer();
    return true;
  }

  type(text: string, pasted: boolean): void {
    const { editor, guard } = this.question ?? {};
    if (guard?.noteText(text, pasted, editor!.text)) editor!.type("\n");
    editor?.type(guard ? text : oneLine(text));
  }

  scroll(): void {}

  heightAt(width: number): number {
    return this.words(width).length + 2;
  }

  hints(): Hint[] {
    if (!this.question && this.doing !== WAITING) return [["back", "hide"]];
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
