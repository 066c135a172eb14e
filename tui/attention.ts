// Calls the user back to the terminal, with a bell or a desktop notification, and keeps the terminal's title.
import { basename } from "node:path";
import { type Notification, oneLine, startOf, type Status } from "../core/index.ts";
import { sanitize } from "./text/sanitize.ts";
import type { Workspace } from "./workspace.ts";

/** Whoever waited less than this is probably still looking. */
const LONG_TURN_MS = 10_000;
const TEXT_BYTES = 160;
const BELL = "\x07";
const SAVE_TITLE = "\x1b[22;0t";
/** The title is emptied first, for terminals that cannot restore one. */
const RESTORE_TITLE = "\x1b]2;\x07\x1b[23;0t";

/** With no control character it cannot end its sequence, and with no semicolon it cannot add a field. */
const asText = (text: string): string => startOf(sanitize(oneLine(text).replace(/[;\t]/g, " ")), TEXT_BYTES);

/** The sequence for a desktop notification, where the terminal is known to show one. */
function desktopNotice(
  text: string,
  { TERM = "", TERM_PROGRAM = "", TMUX, STY, ZELLIJ }: NodeJS.ProcessEnv,
): string | undefined {
  // A multiplexer drops these sequences, and passes a bell on.
  if (TMUX || STY || ZELLIJ || /^(screen|tmux)/.test(TERM)) return undefined;
  if (TERM === "xterm-kitty") return `\x1b]99;;Annal: ${text}\x1b\\`;
  if (TERM_PROGRAM === "iTerm.app") return `\x1b]9;Annal: ${text}\x07`;
  return /^(WezTerm|ghostty)$/.test(TERM_PROGRAM) || /^(foot|xterm-ghostty)/.test(TERM)
    ? `\x1b]777;notify;Annal;${text}\x07`
    : undefined;
}

/** One chat's state. `since` is when its present run of turns began, and `ending` is what to say once that is over. */
interface Watched {
  questions: string[];
  since?: number;
  ending?: string;
}

export class Attention {
  private readonly chats = new Set<Watched>();
  /** Undefined until the terminal has shown that it reports a loss of focus. */
  private focused: boolean | undefined;
  /** A long turn has ended, and the user has not come back yet. */
  private unseen = false;
  private title: string | undefined;
  private ownsTitle = false;

  constructor(
    private readonly workspace: Pick<Workspace, "project" | "preferences" | "mask">,
    private readonly write: (text: string) => unknown,
    private readonly env = process.env,
  ) {}

  /** Returns the listener for a chat's notifications, and the function that ends the watch. */
  watch({ turn, questions }: Pick<Status, "turn" | "questions">): {
    take(this: void, notification: Notification): void;
    end(this: void): void;
  } {
    const chat: Watched = { questions: questions.map(({ id }) => id), since: turn && Date.parse(turn.started) };
    this.chats.add(chat);
    this.showTitle();
    return {
      take: (notification) => {
        this.take(chat, notification);
        this.showTitle();
      },
      end: () => void this.chats.delete(chat),
    };
  }

  takeTitle(): void {
    if (this.ownsTitle || this.workspace.preferences.title === false || this.env.TERM === "dumb") return;
    this.ownsTitle = true;
    this.write(SAVE_TITLE);
    this.showTitle();
  }

  restoreTitle(): void {
    if (this.ownsTitle) this.write(RESTORE_TITLE);
    this.ownsTitle = false;
    this.title = undefined;
  }

  setFocus(focused: boolean): void {
    if (!focused || this.focused !== undefined) this.focused = focused;
    if (focused) this.noteUser();
  }

  /** The user has come back, or pressed a key. */
  noteUser(): void {
    this.unseen = false;
    this.showTitle();
  }

  private take(chat: Watched, notification: Notification): void {
    if (notification.type === "questions") {
      const added = notification.questions.find(({ id }) => !chat.questions.includes(id));
      // Outside a turn, a question comes from a command that the user has just entered.
      if (added && chat.questions.length === 0 && chat.since !== undefined) this.alert(added.title);
      chat.questions = notification.questions.map(({ id }) => id);
    }
    if (notification.type === "event" && !notification.received) {
      const { type, body, time } = notification.event;
      if (type === "turn.started") Object.assign(chat, { since: chat.since ?? Date.parse(time), ending: undefined });
      if (
        type === "turn.ended" &&
        body.outcome !== "cancelled" &&
        Date.parse(time) - (chat.since ?? Infinity) >= LONG_TURN_MS
      ) {
        chat.ending = body.outcome === "failed" ? "The turn failed." : "The work is done.";
      }
    }
    if (notification.type !== "activity" || notification.activity.doing !== "nothing") return;
    if (chat.ending) this.alert(chat.ending);
    this.unseen ||= chat.ending !== undefined && !this.focused;
    chat.since = chat.ending = undefined;
  }

  private alert(text: string): void {
    const { preferences, project, mask } = this.workspace;
    const { notify = "auto" } = preferences;
    if (notify === "off" || this.focused) return;
    this.write((notify === "auto" && desktopNotice(asText(`${basename(project)}: ${mask(text)}`), this.env)) || BELL);
  }

  private showTitle(): void {
    const chats = [...this.chats];
    const isAsking = chats.some(({ questions }) => questions.length > 0);
    const isWorking = chats.some(({ since }) => since !== undefined);
    const state = isAsking ? "Needs you · " : isWorking ? "Working · " : this.unseen ? "Done · " : "";
    const title = `${state}${basename(this.workspace.project)} · Annal`;
    if (!this.ownsTitle || title === this.title) return;
    this.title = title;
    this.write(`\x1b]2;${asText(title)}\x07`);
  }
}
