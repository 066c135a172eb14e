import type { Suggestion } from "../../core/index.ts";
import type { SlashCommand } from "../commands/command.ts";
import type { Action } from "../keys.ts";
import { type Rendered, ruleRow, type Ui } from "../panes/pane.ts";
import { scrolledTo, Selection, selectedRow } from "../panes/selection.ts";
import { escapePaste, parseLine } from "../parse-line.ts";
import { widthOf } from "../text/cells.ts";
import { fit, indent, pad, type Row, span } from "../text/rows.ts";
import {
  commonStart,
  completeCommand,
  completeMention,
  completePath,
  type Completion,
  mentionStart,
} from "./completion.ts";
import { DraftLayout } from "./draft-layout.ts";
import { Editor } from "./editor.ts";
import type { FileFinder } from "./files.ts";
import type { History } from "./history.ts";
import { labelPasted, mentionsOfDropped } from "./pasted-files.ts";

const POPUP_ROWS = 8;

export interface ComposerParts {
  cwd: string;
  history: History;
  finder: FileFinder;
  commands(): SlashCommand[];
  /** Calls `use` once `commands` is complete. */
  withAllCommands(use: () => void): void;
  /** What the session's plugins offer after an `@`. */
  suggest?(start: string, session: string): Promise<Suggestion[]> | undefined;
}

/** The draft, with its history and its popup of completions. */
export class Composer {
  readonly editor = new Editor();
  private popup: (Completion & { selection: Selection }) | undefined;
  /** Counts changes, so that a completion that arrives late is dropped. */
  private version = 0;
  private browsing: { index: number; draft: string } | undefined;
  /** The draft was begun before an erasure, whose text no screen is told. */
  private mayHoldErased = false;
  private width = 80;
  private top = 0;
  /** The column that moving up and down aims at, across shorter lines. */
  private goalColumn: number | undefined;

  constructor(
    private readonly ui: Ui,
    private readonly parts: ComposerParts,
    private readonly session: string,
  ) {}

  get empty(): boolean {
    return this.editor.text === "";
  }

  get hasPopup(): boolean {
    return this.popup !== undefined;
  }

  type(text: string): void {
    this.editor.type(text);
    this.changed(true);
  }

  /** Some terminals paste nothing when the clipboard holds a picture. */
  paste(text: string): void {
    if (!text) return this.ui.attempt(this.pasteClipboard());
    const mentions = mentionsOfDropped(text);
    if (mentions && this.isForModel) return this.insertWords(mentions);
    this.editor.paste(this.editor.cursor === 0 ? escapePaste(text) : text);
    this.changed(false);
  }

  set(text: string): void {
    this.editor.set(text);
    this.browsing = undefined;
    this.changed(false);
  }

  /** Empties the composer, and returns the draft with its folded pastes expanded. */
  take(isSaved = true): string {
    const { value } = this.editor;
    this.parts.history.add(this.session, value, isSaved);
    this.editor.reset();
    this.browsing = undefined;
    this.changed(false);
    return value;
  }

  moveToHistory(): void {
    if (!this.empty) this.take(!this.mayHoldErased);
  }

  /** Unless it is sent, the draft will not be written to the history's file. */
  keepDraftOffDisk(): void {
    this.mayHoldErased = !this.empty;
  }

  /** Takes an entry of the history out of the draft and its undo steps. What the user has typed stays. */
  forgetHistory(): void {
    const draft = this.browsing?.draft ?? this.editor.value;
    this.parts.history.forget();
    if (this.browsing) this.set(draft);
    this.editor.forgetSteps();
  }

  /** Returns whether it used the action. It leaves `send` to the chat once the draft is ready to be sent. */
  act(action: Action): boolean {
    if (this.popup && this.actOnPopup(action)) return true;
    if (action === "newline") this.type("\n");
    else if (action === "previous" || action === "next") this.moveVertically(action === "next" ? 1 : -1);
    else if (action === "paste") this.ui.attempt(this.pasteClipboard());
    else if (action === "complete") this.ui.attempt(this.completeOnRequest());
    else if (this.editor.act(action)) this.changed(this.hasPopup || action === "backspace");
    else return false;
    return true;
  }

  render(width: number, maxHeight: number, placeholder: string, focused: boolean): Required<Rendered> {
    const { theme } = this.ui.look;
    this.width = width - 2;
    const layout = new DraftLayout(this.editor, this.width, theme);
    const { x, y } = layout.cursor;
    const height = Math.max(1, Math.min(layout.height, maxHeight));
    this.top = scrolledTo(y, this.top, height, layout.height);
    const rows = this.empty ? [fit([span(placeholder, theme.muted)], this.width)] : layout.rows(this.top, height);
    const prompt = span(this.top > 0 ? "↑ " : "› ", focused ? theme.user : theme.muted);
    return { rows: indent(rows, prompt, span("  ")), cursor: { x: x + 2, y: y - this.top } };
  }

  renderPopup(width: number, maxHeight: number): Row[] {
    if (!this.popup) return [];
    const { theme } = this.ui.look;
    const { candidates, selection } = this.popup;
    const labelWidth = Math.min(
      Math.floor(width / 3),
      candidates.reduce((most, { label }) => Math.max(most, widthOf(label)), 0),
    );
    const rows = selection.visible(candidates, Math.min(POPUP_ROWS, maxHeight)).map(({ item, selected }) => {
      const label = pad([span(`  ${item.label}`)], labelWidth + 2);
      return selectedRow([...label, span(`  ${item.detail ?? ""}`, theme.muted)], width, selected, theme);
    });
    const position = candidates.length > rows.length ? ` ${selection.index + 1} of ${candidates.length} ` : "";
    return [ruleRow(position, width, theme), ...rows];
  }

  private get before(): string {
    return this.editor.text.slice(0, this.editor.cursor);
  }

  /** The draft is a message, or a command that stands for one. */
  private get isForModel(): boolean {
    const parsed = parseLine(this.editor.value);
    if (parsed.type !== "command") return parsed.type === "message";
    return this.parts.commands().some(({ name, prompt }) => prompt && name === parsed.name);
  }

  private async pasteClipboard(): Promise<void> {
    const clipped = await (await import("./clipboard.ts")).readClipboard();
    if ("picture" in clipped) this.insertWords(`${labelPasted(clipped.picture, clipped.ending)} `);
    else this.paste(clipped.text.replace(/\r\n?/g, "\n"));
  }

  /** They count as typed, since the user chose the file. */
  private insertWords(words: string): void {
    this.editor.type(/\S$/.test(this.before.slice(-1)) ? ` ${words}` : words);
    this.changed(false);
  }

  private actOnPopup(action: Action): boolean {
    const { candidates, selection, from } = this.popup!;
    if (action === "previous" || action === "next") {
      selection.index = (selection.index + (action === "next" ? 1 : candidates.length - 1)) % candidates.length;
      selection.moved = true;
      return true;
    }
    if (action === "cancel") this.changed(false);
    if (action !== "complete" && action !== "send") return action === "cancel";

    const { text, runs } = candidates[selection.index]!;
    // `/mode ` and Enter asks for the mode. It does not pick the first one.
    if (action === "send" && from === this.editor.cursor && !selection.moved) return false;
    this.editor.replace(from, this.editor.cursor, text);
    const sends = action === "send" && (runs === true || (runs === false && from > 0));
    this.changed(!sends && text.endsWith(" "));
    return !sends;
  }

  private moveVertically(step: 1 | -1): void {
    const layout = new DraftLayout(this.editor, this.width, this.ui.look.theme);
    const x = this.goalColumn ?? layout.cursor.x;
    const index = layout.indexAt({ x, y: layout.cursor.y + step });
    if (index === undefined) return this.browse(step);
    this.editor.moveTo(index);
    this.goalColumn = x;
  }

  private browse(step: 1 | -1): void {
    const entries = this.parts.history.entries(this.session);
    const { index: from, draft } = this.browsing ?? { index: entries.length, draft: this.editor.value };
    const index = from + step;
    if (index < 0 || index > entries.length) return;
    this.set(entries[index] ?? draft);
    this.browsing = index === entries.length ? undefined : { index, draft };
  }

  private changed(suggests: boolean): void {
    const version = ++this.version;
    this.goalColumn = undefined;
    if (this.empty) this.mayHoldErased = false;
    if (!suggests) return this.offer(undefined);
    const { before } = this;
    const from = mentionStart(before);
    if (from === undefined) {
      this.offer(undefined);
      const offerCommands = (): unknown =>
        version === this.version && this.offer(completeCommand(before, this.parts.commands()));
      return before.startsWith("/") ? this.parts.withAllCommands(offerCommands) : undefined;
    }
    // The old list of files stays up until the new one is ready, so that it does not flicker.
    if (this.popup?.from !== from) this.popup = undefined;
    const start = before.slice(from + 1);
    const files = completeMention(start, this.parts.finder, this.parts.suggest?.(start, this.session));
    this.ui.attempt(files.then((candidates) => version === this.version && this.offer({ from, candidates })));
  }

  private async completeOnRequest(): Promise<void> {
    this.changed(true);
    const { version } = this;
    if (this.popup || mentionStart(this.before) !== undefined) return;
    const found = await completePath(this.before, this.parts.cwd);
    if (version !== this.version) return;
    if (found.candidates.length > 0) this.editor.replace(found.from, this.editor.cursor, commonStart(found.candidates));
    this.offer(found.candidates.length > 1 ? found : undefined);
  }

  private offer(completion: Completion | undefined): void {
    this.popup = completion?.candidates.length ? { ...completion, selection: new Selection() } : undefined;
    this.ui.invalidate();
  }
}
