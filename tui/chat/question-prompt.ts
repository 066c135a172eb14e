import type { Answer, Question } from "../../core/index.ts";
import { type Choice, choicesOf } from "../choices.ts";
import { plural } from "../format.ts";
import type { Action } from "../keys.ts";
import { clamp } from "../layout.ts";
import { Field } from "../panes/field.ts";
import type { Hint, Rendered, Ui } from "../panes/pane.ts";
import { renderCommand } from "../render/code.ts";
import { renderChanges } from "../render/diff.ts";
import type { Look } from "../render/look.ts";
import { indent, type Row, span, widthOfRow, wrap } from "../text/rows.ts";
import { reveal } from "../text/sanitize.ts";
import { PLAIN } from "../text/style.ts";

/** Keys answer only once the prompt has been in sight this long, and this long after the last key meant for the draft. */
const GUARD_MS = 400;
const GUARD_WHILE_TYPING_MS = 1200;
/** The rest of a longer title scrolls with the detail. */
const PINNED_TITLE_ROWS = 4;

/** An approval, a recovery or a plugin's question, in the composer's place. */
export class QuestionPrompt {
  armed = false;
  /** Some of it is out of sight. */
  overflows = false;
  private reason: Field | undefined;
  private answered = false;
  private timer: NodeJS.Timeout | undefined;
  private cramped = false;
  /** Those that there was room for. */
  private choices: Choice[] = [];
  private top = 0;
  private room = 1;
  private detail: { width: number; look: Look; rows: Row[] } | undefined;

  constructor(
    private readonly ui: Ui,
    readonly question: Question,
    private readonly answer: (answer: Answer) => void,
  ) {}

  holdOff(typing: boolean): void {
    this.disarm();
    const arm = (): void => {
      this.armed = true;
      this.ui.invalidate();
    };
    this.timer = setTimeout(arm, typing ? GUARD_WHILE_TYPING_MS : GUARD_MS);
  }

  /** Starts the guard, unless it is running or over. */
  watch(typing: boolean): void {
    if (!this.timer) this.holdOff(typing);
  }

  disarm(): void {
    clearTimeout(this.timer);
    this.timer = undefined;
    this.armed = false;
  }

  /** Says whether the text was for the prompt. A paste never answers. */
  type(text: string, pasted: boolean): boolean {
    if (this.reason) {
      this.reason.type(text);
      return true;
    }
    const chosen = this.choices.find(({ key }) => key === text.toLowerCase());
    if (!chosen || !this.armed || pasted) return false;
    if (chosen.withReason) this.reason = new Field("why: ");
    else this.finish({ choice: chosen.choice });
    return true;
  }

  act(action: Action): boolean {
    if (this.reason && action === "send") this.finish({ choice: "no", text: this.reason.value.trim() });
    else if (this.reason && action === "cancel") this.reason = undefined;
    else if (!this.reason?.act(action)) return this.scrollBy(action);
    return true;
  }

  /** Says whether a reason was being written. */
  dropReason(): boolean {
    return this.reason !== undefined && this.act("cancel");
  }

  scroll(rows: number): void {
    this.top += rows;
  }

  render(width: number, maxHeight: number): Rendered {
    const { theme } = this.ui.look;
    const detail = this.detailRows(width - 2);
    const title = wrap([span(reveal(this.question.title), theme.accent)], width - 2);
    const field = this.reason?.render(width - 2, "the model reads this", theme);
    const wholeChoices = (): Row[] => [[], ...(field?.rows ?? this.choiceRows(width - 2, true))];
    const leastAbove = Math.min(PINNED_TITLE_ROWS + 2, title.length + Math.min(2, detail.length));
    const isCramped = (): boolean => leastAbove + wholeChoices().length > maxHeight;

    // What is being asked stays in sight: the labels of the keys give way first, and no rule is offered unread.
    this.choices = choicesOf(this.question);
    if (isCramped() && this.question.kind === "approval") {
      this.choices = this.choices.filter(({ choice }) => choice !== "always");
    }
    this.cramped = isCramped();
    const pinned = title.slice(0, this.cramped ? clamp(maxHeight - 3, 1, PINNED_TITLE_ROWS) : PINNED_TITLE_ROWS);
    const choices = this.cramped ? (field?.rows ?? this.choiceRows(width - 2, false)) : wholeChoices();

    const free = Math.max(2, maxHeight - pinned.length - choices.length);
    // A plugin's labels may be too long for the hints.
    const labels = this.cramped && this.question.kind === "question" ? this.choiceRows(width - 2, true) : [];
    const rows = [...pinned, ...this.inSight(title.slice(pinned.length).concat(detail, labels), free), ...choices];
    return {
      rows: indent(rows, span("┃ ", theme.accent)),
      cursor: field && { x: field.cursor.x + 2, y: rows.length - 1 },
    };
  }

  /** Outside a turn the question is a command's. */
  hints(inTurn: boolean): Hint[] {
    if (this.reason)
      return [
        ["send", "refuse"],
        ["cancel", "back"],
      ];
    const ofTurn: Hint[] = [
      ["cancel", "cancel the turn"],
      ["interrupt", "quit, and be asked again"],
    ];
    const ofCommand: Hint[] = [
      ["cancel", "dismiss"],
      ["interrupt", "quit"],
    ];
    return [
      ...(this.cramped ? this.choices.map(({ key, label }) => ({ key, does: reveal(label) })) : []),
      ...(this.overflows ? [{ key: "↑↓", does: "read it all" }] : []),
      ...(inTurn ? ofTurn : ofCommand),
    ];
  }

  /** With a last row that says how much is left out, if any is. */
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

  private finish(answer: Answer): void {
    if (!this.answered) this.answer(answer);
    this.answered = true;
  }

  private scrollBy(action: Action): boolean {
    const steps: Partial<Record<Action, number>> = {
      previous: -1,
      next: 1,
      "scroll-up": -this.room,
      "scroll-down": this.room,
    };
    const step = this.overflows ? steps[action] : undefined;
    this.scroll(step ?? 0);
    return step !== undefined;
  }

  private detailRows(width: number): Row[] {
    const { look } = this.ui;
    if (this.detail?.width === width && this.detail.look === look) return this.detail.rows;
    const { text = "", format } = this.question.detail ?? {};
    const shown = reveal(format === "diff" ? text.replaceAll("\r\n", "\n") : text);
    const plain = (): Row[] =>
      format === "text" ? wrap([span(shown.trimEnd())], width) : renderCommand(shown.trimEnd(), width, look.theme);
    const rows = format === "diff" ? renderChanges(shown, width, look.theme) : plain();
    this.detail = { width, look, rows: text ? rows : [] };
    return this.detail.rows;
  }

  private choiceRows(width: number, labelled: boolean): Row[] {
    const { theme } = this.ui.look;
    const rowOf = ({ key, label }: Choice): Row => [
      span(this.armed ? `[${key}]` : ` ${key} `, this.armed ? theme.accent : theme.muted),
      span(labelled ? ` ${reveal(label)}` : "", this.armed ? PLAIN : theme.muted),
    ];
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
