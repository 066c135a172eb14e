import { setImmediate as yieldToInput } from "node:timers/promises";
import { type Client, formatCount, type Message, paged } from "../../core/index.ts";
import type { Action } from "../keys.ts";
import { Field } from "../panes/field.ts";
import type { Hint, Rendered, Ui } from "../panes/pane.ts";
import { anyOf, span, spread, widthOfRow } from "../text/rows.ts";
import type { Transcript } from "./transcript.ts";

/** The step is small, so that a key pressed during a long search is handled quickly. */
const MESSAGES_PER_STEP = 64;

const STEPS: Partial<Record<Action, 1 | -1>> = { send: -1, previous: -1, find: -1, next: 1 };

/** Searches the whole history for a text, newest first, as it is typed. */
export class Find {
  private readonly field: Field;
  private match: number | undefined;
  private remark = "";
  private searches = 0;

  constructor(
    private readonly ui: Ui,
    private readonly client: Client,
    private readonly transcript: Transcript,
    initial: string,
  ) {
    this.field = new Field("find: ", initial);
    this.restart();
  }

  type(text: string): void {
    this.field.type(text);
    this.restart();
  }

  act(action: Action): boolean {
    const step = STEPS[action];
    if (step) {
      if (this.match !== undefined) this.ui.attempt(this.search(this.match + step, step));
      return true;
    }
    const before = this.field.value;
    const edited = this.field.act(action);
    if (this.field.value !== before) this.restart();
    return edited;
  }

  close(): void {
    this.searches += 1;
  }

  render(width: number): Required<Rendered> {
    const { theme } = this.ui.look;
    const remark = [span(this.remark, theme.muted)];
    const { rows, cursor } = this.field.render(Math.max(12, width - widthOfRow(remark) - 1), "", theme);
    return { rows: [spread(rows[0]!, remark, width)], cursor };
  }

  hints(): Hint[] {
    return [
      ["send", "older"],
      ["next", "newer"],
      ["cancel", "close"],
    ];
  }

  private restart(): void {
    this.match = undefined;
    this.transcript.unmark();
    this.ui.attempt(this.search(this.transcript.pages.count - 1, -1));
  }

  private async search(start: number, step: 1 | -1): Promise<void> {
    const search = ++this.searches;
    const query = this.field.value;
    const pattern = anyOf([query], "gi");
    const { count } = this.transcript.pages;
    for (let at = start; query && at >= 0 && at < count; at += step * MESSAGES_PER_STEP) {
      const from = step > 0 ? at : at - MESSAGES_PER_STEP + 1;
      const messages: Message[] = [];
      for await (const page of paged(this.client.messages, Math.max(0, from), from + MESSAGES_PER_STEP))
        messages.push(...page);
      await yieldToInput();
      if (search !== this.searches) return;
      const found = (step > 0 ? messages : messages.toReversed()).find(({ text }) => text.search(pattern) >= 0);
      this.say(found ? `message ${formatCount(found.id)}` : `searching… ${formatCount(at)}`);
      if (!found) continue;
      this.match = found.id;
      return this.transcript.reveal(found.id, pattern);
    }
    const further = step > 0 ? "no newer match" : "no older match";
    this.say(query === "" ? "" : this.match === undefined ? "no match" : further);
  }

  private say(remark: string): void {
    this.remark = remark;
    this.ui.invalidate();
  }
}
