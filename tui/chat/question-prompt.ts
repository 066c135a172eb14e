import { type Answer, plural, type Question } from "../../core/index.ts";
import { type Choice, choicesOf, meaningOf } from "../choices.ts";
import type { Action } from "../keys.ts";
import { clamp } from "../layout.ts";
import type { Hint, Ui } from "../panes/pane.ts";
import { parseLine } from "../parse-line.ts";
import { renderCommand } from "../render/code.ts";
import { renderChanges } from "../render/diff.ts";
import type { Look } from "../render/look.ts";
import { indent, restyle, type Row, span, widthOfRow, wrap } from "../text/rows.ts";
import { reveal } from "../text/sanitize.ts";
import { PLAIN } from "../text/style.ts";
import { TypingGuard } from "../typing-guard.ts";

/** The rest of a longer title scrolls with the detail. */
const PINNED_TITLE_ROWS = 4;

/** Shows an approval, a recovery or a plugin's question in place of the composer. */
export class QuestionPrompt {
  readonly guard = new TypingGuard(() => this.ui.invalidate());
  /** True if part of the question does not fit on the screen. */
  overflows = false;
  answered = false;
  /** The choices that there was room to show. */
  choices: Choice[] = [];
  /** The choice that the arrows are on. There is none at first, so that a bare Enter answers nothing. */
  selected: string | undefined;
  private cramped = false;
  private top = 0;
  private room = 1;
  private detail: { width: number; look: Look; rows: Row[] } | undefined;

  constructor(
    private readonly ui: Ui,
    readonly question: Question,
    private readonly settle: (answer: Answer) => Promise<void>,
  ) {}

  async answer(answer: Answer): Promise<void> {
    this.answered = true;
    await this.settle(answer).catch((error: unknown) => {
      this.answered = false;
      throw error;
    });
  }

  /** People press Up and Enter by habit to resend a message, so a first Up can select only a refusal. */
  select(step: 1 | -1): void {
    const at = this.choices.findIndex(({ choice }) => choice === this.selected);
    if (at >= 0 || step === 1) this.selected = this.choices[clamp(at + step, 0, this.choices.length - 1)]?.choice;
    else if (this.question.kind === "approval") this.selected = "no";
  }

  /** Called when keys no longer reach the question. */
  blur(): void {
    this.guard.stop();
    this.selected = undefined;
  }

  scroll(rows: number): void {
    this.top += rows;
  }

  render(width: number, maxHeight: number, draft = ""): Row[] {
    const { theme } = this.ui.look;
    const detail = this.detailRows(width - 2);
    const title = wrap([span(reveal(this.question.title), theme.accent)], width - 2);
    const wholeChoices = (): Row[] => [[], ...this.choiceRows(width - 2, true, draft)];
    const leastAbove = Math.min(PINNED_TITLE_ROWS + 2, title.length + Math.min(2, detail.length));
    const isCramped = (): boolean => leastAbove + wholeChoices().length > maxHeight;

    // The question itself must stay visible, so the choices' labels are dropped first, and a rule that is not shown is not offered.
    this.choices = choicesOf(this.question);
    if (isCramped() && this.question.kind === "approval") {
      this.choices = this.choices.filter(({ choice }) => choice !== "always");
    }
    if (!this.choices.some(({ choice }) => choice === this.selected)) this.selected = undefined;
    this.cramped = isCramped();
    const pinned = title.slice(0, this.cramped ? clamp(maxHeight - 3, 1, PINNED_TITLE_ROWS) : PINNED_TITLE_ROWS);
    const choices = this.cramped ? this.choiceRows(width - 2, false, draft) : wholeChoices();

    const free = Math.max(2, maxHeight - pinned.length - choices.length);
    // A plugin's labels may be too long for the hints.
    const labels = this.cramped && this.question.kind === "question" ? this.choiceRows(width - 2, true, draft) : [];
    const rows = [...pinned, ...this.inSight(title.slice(pinned.length).concat(detail, labels), free), ...choices];
    return indent(rows, span("┃ ", theme.accent));
  }

  /** A question outside a turn comes from a command. */
  hints(inTurn: boolean, draft: string): Hint[] {
    const { keymap } = this.ui;
    return [
      ...(this.cramped ? this.choices.map(({ key, label }) => ({ key, does: reveal(label) })) : []),
      ...this.answerHints(draft),
      ...(this.overflows ? [{ key: keymap.label("scroll-down"), does: "read it all" }] : []),
      ["cancel", inTurn ? "stop all work" : "dismiss"],
      ["interrupt", inTurn ? "quit, and be asked again" : "quit"],
    ];
  }

  scrollBy(action: Action): boolean {
    const steps: Partial<Record<Action, number>> = {
      "scroll-line-up": -1,
      "scroll-line-down": 1,
      "scroll-up": -this.room,
      "scroll-down": this.room,
    };
    const step = this.overflows ? steps[action] : undefined;
    this.scroll(step ?? 0);
    return step !== undefined;
  }

  private answerHints(draft: string): Hint[] {
    if (this.marked(draft) !== undefined) return [["send", "confirm"]];
    const choose = { key: "↓ or its key, then Enter", does: "choose" };
    const isApproval = this.question.kind === "approval";
    if (!isApproval && this.question.inWords === undefined) return [choose];
    if (!draft) return [choose, { key: "words", does: isApproval ? "refuse" : "reply" }];
    const meaning = meaningOf(this.question, draft, this.guard, this.choices);
    if (typeof meaning === "object") return [["send", isApproval ? "refuse with this reason" : "reply"], choose];
    return meaning === "ordinary" && parseLine(draft).type === "message" ? [["send", "queue"], choose] : [choose];
  }

  /** Returns the choice that Enter would give. */
  private marked(draft: string): string | undefined {
    return this.selected ?? this.choices.find(({ key }) => this.guard.deliberate && draft && key === draft)?.choice;
  }

  /** Returns the visible rows. If some do not fit, the last row says how many. */
  private inSight(rows: Row[], height: number): Row[] {
    this.overflows = rows.length > height;
    if (!this.overflows) return rows;
    this.room = height - 1;
    this.top = clamp(this.top, 0, rows.length - this.room);
    const below = rows.length - this.top - this.room;
    const hidden = [
      this.top > 0 && `↑ ${plural(this.top, "more line")}`,
      below > 0 && `↓ ${plural(below, "more line")}`,
    ];
    const remark = span(hidden.filter(Boolean).join("  "), this.ui.look.theme.accent);
    return [...rows.slice(this.top, this.top + this.room), [remark]];
  }

  private detailRows(width: number): Row[] {
    const { look } = this.ui;
    if (this.detail?.width === width && this.detail.look === look) return this.detail.rows;
    const { text = "", format } = this.question.detail ?? {};
    const shown = reveal(format === "diff" ? text.replaceAll("\r\n", "\n") : text);
    const plain = (): Row[] =>
      format === "text" ? wrap([span(shown.trimEnd())], width) : renderCommand(shown.trimEnd(), width, look.theme);
    const rows = format === "diff" ? renderChanges(shown, width, look).rows : plain();
    this.detail = { width, look, rows: text ? rows : [] };
    return this.detail.rows;
  }

  private choiceRows(width: number, labelled: boolean, draft: string): Row[] {
    const { theme } = this.ui.look;
    const { armed } = this.guard;
    const rowOf = ({ key, choice, label }: Choice): Row => {
      const isMarked = choice === this.marked(draft);
      const row = [
        span(isMarked ? `▸${key}◂` : armed ? `[${key}]` : ` ${key} `, armed ? theme.accent : theme.muted),
        span(labelled ? ` ${reveal(label)}` : "", armed ? PLAIN : theme.muted),
      ];
      return isMarked ? restyle(row, theme.selected) : row;
    };
    const gap = labelled ? "  " : " ";
    const rows: Row[] = [];
    for (const choice of this.choices.map(rowOf)) {
      const last = rows.at(-1);
      if (last && widthOfRow(last) + gap.length + widthOfRow(choice) <= width) last.push(span(gap), ...choice);
      else rows.push(...wrap(choice, width));
    }
    return rows;
  }
}
