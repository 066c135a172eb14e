import {
  type CallDisplay,
  type Client,
  type Detail,
  isObject,
  newInputId,
  type Notification,
  type SessionEvent,
  shortId,
  type Status,
  toMessage,
} from "../../core/index.ts";
import { expectMessage } from "../../plugins/lib/expect-message.ts";
import { recalledIn, rehearseSearch, searchAhead } from "../../plugins/lib/recall.ts";
import type { Ui } from "../panes/pane.ts";
import { parseLine } from "../parse-line.ts";
import { StreamingMarkdown } from "../render/streaming.ts";
import { planOf } from "../session-text.ts";
import { MessagePages } from "./message-pages.ts";
import { Transcript } from "./transcript.ts";

const STATUS_INTERVAL_MS = 30;
/** After news from the host, the status waits this long, so that a turn can send its next request first. */
const STATUS_DELAY_MS = 20;
/** Recall begins at a question mark, or once the typing has paused for this long, on a draft of up to this length. */
const SEARCH_AHEAD = { afterMs: 300, characters: 4000 };
const QUESTION_MARK = /[?？]/;
const AFTER_FRAME_MS = 10;
const EXPECT_EVERY_MS = 500;
/** The key's frame reaches the terminal first. Then the host gets ready, and then recall. */
const EXPECT_AFTER_MS = 50;
const REHEARSE_AFTER_MS = 150;
const THOUGHT_CHARACTERS = 300;
const DEMO = "No model is connected, so an offline demo answers. It is no language model; /login connects one.";
const FAILED = "The last turn failed; its turn.ended event in the journal pane says why. Ask Annal to go on.";

/** Keeps what the screen knows of one session up to date. */
export class Feed {
  transcript: Transcript;
  /** The end of the model's reasoning in this request. */
  thought = "";
  /** The end of a running call's output. */
  progress = "";
  /** Its chat is not on the screen, so what streams in needs no frame. */
  isHidden = false;
  importing: string | undefined;
  /** The plugins' commands that the user has entered here, and that are still running. */
  pluginCommands = 0;
  /** Counts the commands that have ended here and the `lasting` events of plugins, after which a query may answer otherwise. */
  pluginChanges = 0;
  /** A line on the unfinished plan. */
  plan: string | undefined;
  onClosed: () => void = () => {};
  onStatus: (before: Status) => void = () => {};
  onPluginPane: (pane: { title: string; detail: Detail; refresh?: boolean }) => void = () => {};
  /** Called when sync has replaced the session's history with another branch. */
  onReplaced: () => void = () => {};
  /** Called at once when text has been erased from the project. */
  onErased: () => void = () => {};
  /** Called with messages from this screen that were withdrawn from the queue, by any client. */
  onWithdrawn: (texts: string[]) => void = () => {};
  /** The lines that were sent from this screen and that no turn has taken, by their input's id. */
  readonly ownInputs = new Map<string, string>();
  private readonly withdrawn: string[] = [];
  /** What has streamed in since the last timed frame. Laying it out would hold up the frame of a key. */
  private unshown = "";
  private stale = false;
  private timer: NodeJS.Timeout | undefined;
  private hasSearched = false;
  private draftTimer: NodeJS.Timeout | undefined;
  private closed = false;
  private replaced = false;
  private expectedAt = -Infinity;
  private planAsOf: number | undefined;

  constructor(
    private readonly ui: Ui,
    readonly client: Client,
    public status: Status,
  ) {
    this.transcript = this.transcriptOf(status.messages);
    if (status.streamed) this.transcript.stream.append(status.streamed);
    client.subscribe((notification) => this.take(notification));
    ui.attempt(this.takeMissed());
    // An empty chat shows this notice in its greeting instead.
    if (status.standIn && status.messages > 0) this.transcript.note("warning", DEMO);
    if (status.lastTurn?.outcome === "failed" && !this.busy) this.transcript.note("warning", FAILED);
  }

  get busy(): boolean {
    return this.status.turn !== undefined || this.status.queue.length > 0;
  }

  newInput(line: string): string {
    const id = newInputId();
    this.ownInputs.set(id, line);
    return id;
  }

  /** Reads the status after `delay`, and then at intervals while changes keep coming. */
  refresh(delay = 0): void {
    this.stale = true;
    this.timer ??= setTimeout(() => this.ui.attempt(this.readStatus()), delay);
  }

  /** Called with what the user has just typed. `draft` gives all that they have typed, when it is to be searched for. */
  noteTyping(typed: string, draft: () => string): void {
    if (performance.now() - this.expectedAt > EXPECT_EVERY_MS) {
      if (this.expectedAt === -Infinity)
        setTimeout(() => this.hasSearched || rehearseSearch(this.client), REHEARSE_AFTER_MS).unref();
      this.expectedAt = performance.now();
      setTimeout(() => expectMessage(this.client), EXPECT_AFTER_MS).unref();
    }
    clearTimeout(this.draftTimer);
    this.draftTimer = setTimeout(
      () => {
        const text = draft();
        if (text.length <= SEARCH_AHEAD.characters && text.trim() && parseLine(text).type === "message") {
          this.hasSearched = true;
          searchAhead(this.client, text);
        }
      },
      QUESTION_MARK.test(typed.slice(-1)) ? AFTER_FRAME_MS : SEARCH_AHEAD.afterMs,
    ).unref();
  }

  async close(): Promise<void> {
    this.closed = true;
    clearTimeout(this.draftTimer);
    this.onClosed();
    clearTimeout(this.timer);
    await this.client.close();
  }

  private transcriptOf(messages: number): Transcript {
    const pages = new MessagePages(this.client, messages, (loaded) => this.ui.attempt(loaded));
    return new Transcript(this.ui, pages, () => this.status);
  }

  /** Over a socket, a message can land between the first status and the subscription. */
  private async takeMissed(): Promise<void> {
    const { pages } = this.transcript;
    const { messages } = await this.client.status();
    if (messages <= pages.count) return;
    pages.count = messages;
    this.refresh();
  }

  private async readStatus(): Promise<void> {
    this.timer = undefined;
    if (!this.stale || this.closed) return;
    this.stale = false;
    this.timer = setTimeout(() => this.ui.attempt(this.readStatus()), STATUS_INTERVAL_MS);
    const before = this.status;
    const { replaced } = this;
    this.replaced = false;
    this.status = await this.client.status();
    if (replaced || this.planAsOf !== this.pluginChanges) this.ui.attempt(this.readPlan());
    if (replaced) this.onReplaced();
    if (this.withdrawn.length > 0) this.onWithdrawn(this.withdrawn.splice(0));
    this.onStatus(before);
  }

  private async readPlan(): Promise<void> {
    this.planAsOf = this.pluginChanges;
    this.plan = await planOf(this.client);
  }

  private readonly showStreamed = (): void => {
    if (this.unshown) this.transcript.stream.append(this.unshown);
    this.unshown = "";
  };

  private take(notification: Notification): void {
    if (notification.type === "delta") {
      if (notification.of === "text") this.unshown += notification.text;
      else this.thought = (this.thought + notification.text).slice(-THOUGHT_CHARACTERS).toWellFormed();
      return this.isHidden ? this.showStreamed() : this.ui.invalidate(this.showStreamed);
    }
    if (notification.type === "progress") {
      this.progress = notification.text;
      return this.ui.invalidate();
    }
    if (notification.type === "activity") this.progress = "";
    if (notification.type === "event") this.takeEvent(notification.event, notification.display);
    if (notification.type === "notice") this.transcript.note(notification.level, notification.text);
    if (notification.type === "stream-ended") {
      this.transcript.stream = new StreamingMarkdown();
      this.thought = this.unshown = "";
    }
    if (notification.type === "replaced") {
      this.transcript = this.transcriptOf(notification.messages);
      this.replaced = true;
      if (notification.erased) this.onErased();
    }
    if (notification.type === "pane") this.onPluginPane(notification);
    this.refresh(STATUS_DELAY_MS);
  }

  private takeEvent(event: SessionEvent, display: CallDisplay | undefined): void {
    if (event.type === "message") this.transcript.add({ ...toMessage(event), display });
    if (event.type === "message" && event.body.input) this.ownInputs.delete(event.body.input);
    const brought = recalledIn(event);
    if (brought) this.transcript.pages.recalled.set(brought.message, brought.recalled);
    const line = event.type === "input.withdrawn" ? this.ownInputs.get(event.body.input) : undefined;
    if (line !== undefined) this.withdrawn.push(line);
    if (event.type.startsWith("plugin:") && isObject(event.body) && "lasting" in event.body) this.pluginChanges += 1;
    if (event.type === "child.started") {
      const { session, title = "" } = event.body;
      this.transcript.note("info", `/split ${shortId(session)} watches the child agent: ${title}`);
    }
    if (event.type !== "turn.ended") return;
    if (event.body.outcome === "cancelled") this.transcript.note("info", "Cancelled.");
    if (event.body.error) this.transcript.note("error", event.body.error);
  }
}
