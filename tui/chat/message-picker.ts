import pLimit from "p-limit";
import { formatCount, type Message } from "../../core/index.ts";
import type { Action } from "../keys.ts";
import type { Hint, Rendered, Ui } from "../panes/pane.ts";
import { fit, span } from "../text/rows.ts";
import type { Transcript } from "./transcript.ts";

/** What a message is picked for. */
export interface Purpose {
  /** What Enter does, in a word. */
  verb: string;
  /** What would be done with the message, which `name` stands for, and a remark. */
  describe(name: string, message: Message | undefined): [what: string, remark: string];
  choose(message: Message): Promise<void> | void;
  /** Called when the picker closes, with or without a choice. */
  closed?(): void;
}

type Wanted = (message: Message) => boolean;

/** A result is shown in its call's card. */
const isShown: Wanted = ({ result }) => !result;
const isUsers: Wanted = ({ kind }) => kind === "user";

/** This limit keeps keys responsive in a long history that has none of the user's messages. */
const MAX_SKIPPED = 1000;

const MOVES: Partial<Record<Action, [step: 1 | -1, Wanted]>> = {
  previous: [-1, isShown],
  next: [1, isShown],
  fork: [-1, isUsers],
  "scroll-up": [-1, isUsers],
  "scroll-down": [1, isUsers],
};

/** Walks through the transcript to a message. */
export class MessagePicker {
  private chosen: Message | undefined;
  private closed = false;
  /** Messages load on demand, and keys must still act in order. */
  private readonly oneAtATime = pLimit(1);

  /** The picker starts at the message that a search or a jump has marked, or else at the user's last. */
  constructor(
    private readonly ui: Ui,
    private readonly transcript: Transcript,
    private readonly purpose: Purpose,
  ) {
    const { markedId, pages } = transcript;
    this.inOrder(async () => {
      await this.move(markedId ?? pages.count - 1, -1, markedId === undefined ? isUsers : isShown);
      if (!this.chosen) await this.move(pages.count - 1, -1, isShown);
    });
  }

  act(action: Action): boolean {
    const move = MOVES[action];
    if (move) this.inOrder(() => this.chosen && this.move(this.chosen.id + move[0], ...move));
    else if (action === "send") this.inOrder(() => this.chosen && this.purpose.choose(this.chosen));
    return move !== undefined || action === "send";
  }

  close(): void {
    this.closed = true;
    this.transcript.follow();
    this.purpose.closed?.();
  }

  render(width: number): Rendered {
    const { theme } = this.ui.look;
    const name = this.chosen ? `message ${formatCount(this.chosen.id)}` : "…";
    const [what, remark] = this.purpose.describe(name, this.chosen);
    return { rows: [fit([span(what, theme.accent), span(`  ${remark}`, theme.muted)], width)] };
  }

  hints(): Hint[] {
    return [
      ["send", this.purpose.verb],
      { key: "↑↓", does: "move" },
      ["scroll-up", "your earlier message"],
      ["cancel", "close"],
    ];
  }

  private inOrder(work: () => Promise<void> | void): void {
    this.ui.attempt(this.oneAtATime(() => (this.closed ? undefined : work())));
  }

  private async move(start: number, step: 1 | -1, wanted: Wanted): Promise<void> {
    const { pages } = this.transcript;
    for (let id = start; id >= 0 && id < pages.count && Math.abs(id - start) < MAX_SKIPPED; id += step) {
      const message = await pages.fetch(id);
      if (this.closed) return;
      if (!wanted(message)) continue;
      this.chosen = message;
      return this.transcript.reveal(id);
    }
  }
}
