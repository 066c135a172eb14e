import type { Question, TextRange } from "../../core/index.ts";
import { isAnsweringCommand, withEdit } from "../choices.ts";
import { Composer, type ComposerParts } from "../composer/composer.ts";
import { activityRows, type Forking, greetingRows } from "./activity.ts";
import { excerpt } from "../../plugins/lib/format.ts";
import type { Action, Scope } from "../keys.ts";
import { type Hint, type Pane, type Rendered, ruleRow, titleRow, type Ui } from "../panes/pane.ts";
import { asMessage, parseLine, withoutTextToErase } from "../parse-line.ts";
import { onPanel } from "../render/messages.ts";
import { MAX_PASTE_CHARACTERS } from "../terminal/input.ts";
import { gutter, type Row, span } from "../text/rows.ts";
import { PLAIN } from "../text/style.ts";
import { actOnQuestion } from "./answering.ts";
import type { Feed } from "./feed.ts";
import { Find } from "./find.ts";
import { describeForkAt, type ForkPoint, forkPointOf } from "./fork-point.ts";
import { MessagePicker } from "./message-picker.ts";
import { QuestionPrompt } from "./question-prompt.ts";

/** A chat of this height can spare a row below its input. */
const ROOMY_ROWS = 30;

export interface ChatParts extends ComposerParts {
  enter(chat: ChatPane, line: string, typed?: TextRange[]): Promise<void>;
  edit(this: void, text: string): Promise<string>;
  fork(chat: ChatPane, point: ForkPoint): Promise<void>;
}

/** An overlay replaces the composer and gets its keys until Esc is pressed. */
interface Overlay extends Pick<Pane, "act" | "hints"> {
  render(width: number): Rendered;
  type?(text: string): void;
  close(): void;
}

/** Shows one session's transcript above its composer, or above the question or overlay that replaces the composer. */
export class ChatPane implements Pane {
  readonly scopes: Scope[] = ["chat", "edit"];
  readonly composer: Composer;
  /** With two chats on the screen, each shows its title. */
  title: string | undefined;
  forking: Forking | undefined;
  /** Settles when the session has taken, or refused, every message that was entered. */
  sent: Promise<unknown> = Promise.resolve();
  /** A line that is entered after Esc waits for the stop, which would otherwise take it back too. */
  private stopping: Promise<unknown> | undefined;
  private prompt: QuestionPrompt | undefined;
  /** A question that the screen asks itself. It is shown before any question of the session. */
  private own: { question: Question; settle(choice?: string): void } | undefined;
  private overlay: Overlay | undefined;

  constructor(
    private readonly ui: Ui,
    readonly feed: Feed,
    private readonly parts: ChatParts,
  ) {
    this.composer = new Composer(ui, parts, feed.client.session);
    feed.onErased = () => this.composer.keepDraftOffDisk();
    feed.onWithdrawn = (texts) => this.restoreDraft(...texts);
  }

  get asking(): boolean {
    return this.holdsMessage || this.feed.status.questions.length > 0;
  }

  /** A message waits for the answer to the screen's own question, and the next must not overtake it. */
  get holdsMessage(): boolean {
    return this.own !== undefined;
  }

  /** Resolves to the choice, or to undefined if the question is dismissed. */
  ask(question: Question): Promise<string | undefined> {
    this.own?.settle();
    this.ui.invalidate();
    return new Promise((resolve) => {
      const settle = (choice?: string): void => {
        this.own = undefined;
        resolve(choice);
      };
      this.own = { question, settle };
      this.showQuestion();
    });
  }

  /**
   * Each screen gets its own queued messages back. Other clients' messages are saved here too, as their sender may be
   * gone.
   */
  async stopWork(): Promise<boolean> {
    const { client, ownInputs, transcript } = this.feed;
    this.own?.settle();
    const stopped = this.sent.then(() => client.cancel({ queue: true }));
    const { cancelled, withdrawn = [] } = await (this.stopping = stopped).finally(() => (this.stopping = undefined));
    for (const { text } of withdrawn.filter(({ id }) => !ownInputs.has(id))) {
      this.parts.history.add(client.session, text);
      transcript.note("info", `Taken out of the queue, and kept in your history: ${excerpt(text, 200)}`);
    }
    return cancelled || withdrawn.length > 0;
  }

  startFind(text = ""): void {
    this.closeOverlay();
    this.overlay = new Find(this.ui, this.feed.client, this.feed.transcript, text);
  }

  /** Resolves to the id of the message that the user picks, or to undefined if they give up. */
  pickMessage(verb: string): Promise<number | undefined> {
    const { transcript } = this.feed;
    this.closeOverlay();
    if (transcript.pages.count === 0) return Promise.resolve(undefined);
    this.ui.invalidate();
    return new Promise((resolve) => {
      this.overlay = new MessagePicker(this.ui, transcript, {
        verb: verb.toLowerCase(),
        describe: (name, message) => [
          `${verb} ${name}${message?.call ? " and its result" : ""}`,
          "You are asked first.",
        ],
        choose: ({ id }) => {
          resolve(id);
          this.closeOverlay();
        },
        closed: () => resolve(undefined),
      });
    });
  }

  /** Drops the copies of the chat that an erasure may have outdated. */
  forgetOldText(): void {
    this.closeOverlay();
    this.composer.forgetHistory();
  }

  /** Puts text back in front of the draft, without letting a restored command take the draft as its arguments. */
  restoreDraft(...texts: string[]): void {
    const parts = [...texts, this.composer.editor.value].filter(Boolean);
    this.composer.set(parts.length > 1 ? asMessage(parts.join("\n")) : parts.join(""));
    this.prompt?.blur();
  }

  /** Sends a message or runs a command, in the fork if one is being made. */
  enter(line: string, typed?: TextRange[]): void {
    if (this.forking) return void this.forking.waiting.push(withoutTextToErase(line));
    this.feed.transcript.follow();
    const enter = (): Promise<void> => this.parts.enter(this, line, typed);
    const entered = (this.stopping?.then(enter, enter) ?? enter()).catch((error: unknown) => {
      // A failed command stays in the history, but a failed message goes back into the draft.
      if (parseLine(line).type !== "command" || line.includes("\n")) this.restoreDraft(withoutTextToErase(line));
      throw error;
    });
    if (parseLine(line).type !== "command") this.sent = Promise.allSettled([this.sent, entered]).then(() => {});
    this.ui.attempt(entered);
  }

  /** Closes a search, dismisses the screen's own question or empties the draft. Returns whether it did any of these. */
  clear(): boolean {
    if (this.overlay || this.own) return this.act("cancel");
    if (this.composer.empty) return false;
    this.composer.set("");
    return true;
  }

  /** Restarts the typing guard, so that a key pressed just after the focus returns answers nothing. */
  blur(): void {
    this.prompt?.blur();
  }

  type(text: string, pasted: boolean): void {
    if (this.overlay) return this.overlay.type?.(text);
    if (pasted && text.length >= MAX_PASTE_CHARACTERS) {
      return this.feed.transcript.note("error", "That paste is too long; save it as a file, and ask Annal to read it.");
    }
    const { prompt, composer } = this;
    if (prompt) prompt.selected = undefined;
    if (prompt?.guard.noteText(text, pasted, composer.editor.text)) composer.type("\n");
    if (pasted) composer.paste(text);
    else composer.type(text);
    this.feed.noteTyping(text, () => composer.editor.value);
  }

  act(action: Action): boolean {
    if (this.overlay) return this.actOnOverlay(this.overlay, action);
    if (this.prompt && !this.prompt.answered && actOnQuestion(this.ui, this, this.prompt, action)) return true;
    if (action === "complete" && this.composer.empty) return false;
    if (this.composer.act(action)) return true;
    if (action === "quit" && !this.composer.empty) return this.composer.act("delete");
    if (action === "send") this.send();
    else if (action === "cancel") this.cancel();
    else if (action === "take-back") this.ui.attempt(this.takeBack());
    else if (action === "find") this.startFind();
    else if (action === "fork") this.startForking();
    else return this.feed.transcript.act(action);
    return true;
  }

  scroll(rows: number): void {
    if (this.prompt?.overflows) this.prompt.scroll(rows);
    else this.feed.transcript.scroll(rows);
  }

  render(width: number, height: number, focused: boolean): Rendered {
    const { status, transcript } = this.feed;
    const { theme } = this.ui.look;
    this.followQuestion(focused);
    const remark = this.asking ? [span("needs you", theme.accent)] : [];
    const title = this.title ? [titleRow(this.title, remark, width, focused, theme)] : [];
    const input = this.renderInput(width, height - title.length, focused);
    const more = transcript.following ? "" : ` ↓ more below, ${this.ui.keymap.label("scroll-end")} `;
    const isRoomy = height >= ROOMY_ROWS;
    const framed = this.frameInput(input.rows, more, width, isRoomy);
    const activity = activityRows(this.feed, this.forking, width, theme);
    const popup = this.overlay ? [] : this.composer.renderPopup(width, height - title.length - framed.length - 2);

    const room = Math.max(1, height - title.length - activity.length - framed.length);
    const shown = transcript.render(
      width,
      room,
      transcript.pages.count === 0 ? greetingRows(status, width, this.ui) : [],
    );
    const above = [...shown, ...Array.from({ length: room - shown.length }, (): Row => []), ...activity];
    above.splice(Math.max(0, above.length - popup.length), popup.length, ...popup);

    // Only drawing the transcript finds that a scroll has reached its end.
    const below = [
      ...above,
      ...(more && transcript.following ? this.frameInput(input.rows, "", width, isRoomy) : framed),
    ];
    const rows = [...title, ...below.slice(Math.max(0, title.length + below.length - height))];
    const cursor = input.cursor && { x: input.cursor.x, y: rows.length - framed.length + 1 + input.cursor.y };
    return { rows, cursor };
  }

  hints(): Hint[] {
    if (this.overlay) return this.overlay.hints();
    if (this.composer.hasPopup)
      return [["complete", "complete"], { key: "↑↓", does: "move" }, ["send", "choose"], ["cancel", "close"]];
    if (this.forking)
      return [
        ["cancel", "stop the fork"],
        ["send", "send in the fork"],
      ];
    if (this.prompt) return this.prompt.hints(this.feed.busy && !this.own, this.composer.editor.text);
    const takeBack: Hint[] = this.feed.status.queue.length > 0 ? [["take-back", "take back"]] : [];
    const working: Hint[] = this.feed.busy ? [["cancel", "cancel"], ...takeBack] : [];
    const typing: Hint[] = this.composer.empty
      ? []
      : [
          ["send", this.feed.busy ? "queue" : "send"],
          ["newline", "new line"],
          ["editor", "editor"],
        ];
    return [
      ...working,
      ...typing,
      ["palette", "commands"],
      ["mode", "mode"],
      [this.composer.empty ? "complete" : "focus-next", "panes"],
      ["expand", this.ui.look.expanded ? "fold" : "expand"],
      ["find", "find"],
      ["help", "help"],
      ["journal", "journal"],
      ["sessions", "sessions"],
    ];
  }

  /** Puts a row above the input and, where there is room, one below. The draft then stands on a panel. */
  private frameInput(rows: Row[], remark: string, width: number, isRoomy: boolean): Row[] {
    const { theme } = this.ui.look;
    const hasPanel = isRoomy && !this.prompt && !this.overlay && theme.band !== PLAIN;
    if (!hasPanel) return [ruleRow(remark, width, theme), ...rows, ...(isRoomy ? [[]] : [])];
    const edge = (block: string, length: number): Row => [
      gutter(span(block.repeat(Math.max(0, length)), theme.bandEdge)),
    ];
    return [
      [...edge("▄", width - remark.length), span(remark, theme.muted)],
      ...onPanel(rows, width, theme),
      edge("▀", width),
    ];
  }

  private renderInput(width: number, height: number, focused: boolean): Rendered {
    if (this.overlay) return this.overlay.render(width);
    const idle = this.feed.status.readOnly ? "Read-only here; /fork goes on in a copy" : "Say what to do";
    const placeholder = this.feed.busy ? "Add to this turn" : idle;
    const draft = this.composer.render(width, Math.floor(height / (this.prompt ? 5 : 2.5)), placeholder, focused);
    if (!this.prompt) return draft;
    const draftRows = this.composer.empty ? [] : draft.rows;
    const room = Math.max(Math.min(height - 1, 8), height - 6) - draftRows.length;
    const rows = this.prompt.render(width, room, this.composer.editor.text);
    const cursor = this.composer.empty ? undefined : { x: draft.cursor.x, y: rows.length + draft.cursor.y };
    return { rows: [...rows, ...draftRows], cursor };
  }

  /** The guard against typed-ahead keys starts when the question is first drawn where keys would reach it. */
  private followQuestion(focused: boolean): void {
    this.showQuestion();
    if (!focused || this.overlay) return this.prompt?.blur();
    if (this.prompt && this.composer.empty) Object.assign(this.prompt.guard, { deliberate: false, begunBefore: false });
    this.prompt?.guard.watch(!this.composer.empty);
  }

  private showQuestion(): void {
    const { own, feed } = this;
    const question = own?.question ?? feed.status.questions[0];
    if (own ? question === this.prompt?.question : question?.id === this.prompt?.question.id) return;
    this.prompt?.blur();
    this.prompt =
      question &&
      new QuestionPrompt(this.ui, question, async (answer) =>
        own
          ? own.settle(answer.choice)
          : feed.client.answer({ question: question.id, ...(await withEdit(question, answer, this.parts.edit)) }),
      );
    if (this.prompt) this.prompt.guard.begunBefore = !this.composer.empty;
  }

  private startForking(): void {
    const { transcript } = this.feed;
    this.closeOverlay();
    if (transcript.pages.count === 0) return transcript.note("info", "There is no message to fork at yet.");
    this.overlay = new MessagePicker(this.ui, transcript, {
      verb: "fork",
      describe: describeForkAt,
      choose: (message) => {
        this.closeOverlay();
        return this.parts.fork(this, forkPointOf(message, transcript.pages));
      },
    });
  }

  private closeOverlay(): void {
    this.overlay?.close();
    this.overlay = undefined;
  }

  private actOnOverlay(overlay: Overlay, action: Action): boolean {
    if (overlay.act(action)) return true;
    if (action === "cancel") this.closeOverlay();
    else if (action === "fork") this.startForking();
    // Ctrl+D must not quit over a draft that is out of sight.
    else return action === "quit" || this.feed.transcript.act(action);
    return true;
  }

  private cancel(): void {
    if (this.own) this.own.settle();
    else if (this.forking) this.forking.stop();
    else if (this.feed.busy || this.prompt) this.ui.attempt(this.stopWork());
    else this.feed.transcript.follow();
  }

  private send(): void {
    if (!this.composer.editor.value.trim()) return;
    const { typedRanges } = this.composer.editor;
    const line = this.composer.take();
    // The session may have a question that is not drawn yet.
    if (isAnsweringCommand(line)) this.feed.transcript.note("error", "No question is waiting for an answer.");
    else this.enter(line, typedRanges);
  }

  private async takeBack(): Promise<void> {
    const last = this.feed.status.queue.at(-1);
    const { text } = last ? await this.feed.client.withdraw({ id: last.id }) : {};
    if (text === undefined) this.feed.transcript.note("info", "No message is queued.");
    else if (!this.feed.ownInputs.has(last!.id)) this.restoreDraft(text);
  }
}
