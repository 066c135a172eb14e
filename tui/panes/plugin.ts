// A plugin's pane: its text or diff, the actions that it offers, and the query that keeps it current.
import { setTimeout as sleep } from "node:timers/promises";
import {
  type Client,
  messageOf,
  type PaneAction,
  type PaneDetail,
  type PaneTarget,
  toPaneDetail,
} from "../../core/index.ts";
import { type Action, labelOf, type Scope } from "../keys.ts";
import { Field } from "./field.ts";
import { Pager } from "./pager.ts";
import { type Hint, type Pane, type Rendered, type RenderedPane, ruleRow, type Ui } from "./pane.ts";
import type { Point } from "../terminal/screen.ts";
import { type Row, span, wrap } from "../text/rows.ts";
import { DiffView } from "../review/diff-view.ts";

const RENEW_MS = 400;
/** A slow query is asked less often, so that it takes at most this share of the time. */
const RENEW_SHARE = 0.1;
const MOST_BOTTOM_ROWS = 4;

export class PluginPane implements Pane {
  private view: Pager | DiffView;
  /** An action that waits for the user's words or for Enter. Its target is what they saw as they chose it. */
  private begun: { action: PaneAction; target: PaneTarget; field: Field | undefined } | undefined;
  private outcome: { text: string; failed: boolean } | undefined;
  private isRunning = false;
  private isPolling = false;
  private renewal: Promise<void> = Promise.resolve();
  private renewMs = RENEW_MS;

  constructor(
    private readonly ui: Ui,
    private readonly client: Pick<Client, "command" | "query">,
    readonly title: string,
    private detail: PaneDetail,
  ) {
    this.view = this.viewOf(detail);
  }

  get scopes(): Scope[] {
    return this.begun?.field ? ["edit", "list"] : this.view.scopes;
  }

  /** Characters are keys here, except while words are asked for. */
  get type(): Pane["type"] {
    const field = this.begun?.field;
    return field && ((text) => field.type(text));
  }

  renew(detail: PaneDetail): void {
    if ((detail.format === "diff") !== this.view instanceof DiffView) this.view = this.viewOf(detail);
    else if (detail.text !== this.detail.text) this.view.renew(detail);
    this.detail = detail;
  }

  render(width: number, height: number, focused: boolean): RenderedPane {
    // Only drawing starts the timer, so a pane that is out of sight asks nothing.
    if (this.detail.renew && !this.isPolling) this.ui.attempt(this.poll());
    const bottom = this.bottomRows(width);
    const below = bottom.rows.length > 0 ? [ruleRow("", width, this.ui.look.theme), ...bottom.rows] : [];
    const room = Math.max(1, height - below.length);
    const rendered = this.view.render(width, room, focused);
    const rows = [...Array.from({ length: room }, (_, y): Row => rendered.rows[y] ?? []), ...below];
    return { ...rendered, rows, cursor: bottom.cursor && { x: bottom.cursor.x, y: room + 1 + bottom.cursor.y } };
  }

  act(action: Action): boolean {
    const { begun } = this;
    this.outcome = undefined;
    if (!begun) return this.view.act(action);
    if (begun.field?.act(action)) return true;
    const text = begun.field?.value.trim();
    if (action === "open" && text === "") return true;
    if (action === "open") this.ui.attempt(this.run(begun.action, { ...begun.target, text }));
    const ends = action === "open" || action === "back" || action === "interrupt";
    if (ends || !begun.field) this.begun = undefined;
    return ends;
  }

  press(key: string): void {
    if (this.begun?.field) return;
    const action = this.begun || this.isRunning ? undefined : this.detail.actions?.find((each) => each.key === key);
    this.begun = this.outcome = undefined;
    if (!action) return;
    const { file, line, hunk } = this.view instanceof DiffView ? this.view.target() : ({} as PaneTarget);
    const { on, prompt, confirm } = action;
    const target = { file, line, hunk: on === "hunk" ? hunk : undefined, input: this.detail.renew?.input };
    if (on && !target[on]) this.outcome = { text: `Move to a ${on} of the diff first.`, failed: true };
    else if (prompt || confirm) this.begun = { action, target, field: prompt ? new Field("› ") : undefined };
    else this.ui.attempt(this.run(action, target));
  }

  click(point: Point): void {
    if (!this.begun && this.view instanceof DiffView) this.view.click(point);
  }

  scroll(rows: number): void {
    if (!this.begun) this.view.scroll(rows);
  }

  hints(): Hint[] {
    if (this.begun)
      return [
        ["open", this.begun.action.label],
        ["back", "cancel"],
      ];
    const actions = (this.detail.actions ?? []).map(({ key, label }) => ({ key: labelOf(key), does: label }));
    const own = this.view.hints().filter((hint) => !Array.isArray(hint) || hint[0] !== "back");
    return [["back", "close"], ...actions, ...own, ["maximise", "large or small"]];
  }

  private viewOf(detail: PaneDetail): Pager | DiffView {
    return new (detail.format === "diff" ? DiffView : Pager)(this.ui, this.title, detail);
  }

  private bottomRows(width: number): Rendered {
    const { theme } = this.ui.look;
    const { begun, outcome } = this;
    const said = outcome && span(outcome.text, outcome.failed ? theme.bad : theme.good);
    const text = begun && !begun.field ? span(begun.action.confirm!, theme.accent) : said;
    const rows = text ? wrap([text], width).slice(0, MOST_BOTTOM_ROWS) : [];
    const field = begun?.field?.render(width, begun.action.prompt!, theme, MOST_BOTTOM_ROWS);
    return field ? { rows: [...field.rows, ...rows], cursor: field.cursor } : { rows };
  }

  private async run(action: PaneAction, target: PaneTarget): Promise<void> {
    let outcome: typeof this.outcome;
    this.isRunning = true;
    try {
      const { text } = await this.client.command({ name: action.command, args: JSON.stringify(target) });
      outcome = text ? { text, failed: false } : undefined;
    } catch (error) {
      outcome = { text: messageOf(error), failed: true };
      // The user's words must not be lost, so the field opens again with them.
      if (target.text) this.begun = { action, target, field: new Field("› ", target.text) };
    }
    await this.askAgain();
    this.isRunning = false;
    this.outcome ??= outcome;
  }

  private async poll(): Promise<void> {
    this.isPolling = true;
    await sleep(this.renewMs, undefined, { ref: false });
    const start = performance.now();
    if (!this.begun) await this.askAgain();
    this.renewMs = Math.max(RENEW_MS, (performance.now() - start) / RENEW_SHARE);
    this.isPolling = false;
  }

  /** The queries run one after another, so that an older answer never replaces a newer one. */
  private askAgain(): Promise<void> {
    const ask = async (): Promise<void> => {
      const { renew } = this.detail;
      const result = renew && (await this.client.query({ name: renew.query, input: renew.input })).result;
      // The lines hold still while the user decides about one of them.
      if (result && !this.begun) this.renew(toPaneDetail(result as PaneDetail));
    };
    return (this.renewal = this.renewal.then(ask).catch((error: unknown) => {
      this.outcome = { text: `This may be out of date: ${messageOf(error)}`, failed: true };
    }));
  }
}
