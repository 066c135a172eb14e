// Tells keys that answer a question from keys that the user was already typing when it appeared.

const READING_MS = 400;
const AFTER_TYPING_MS = 1200;
/** A terminal that does not mark pastes sends the next line of one well within this time. */
const AFTER_ENTER_MS = 50;

export class TypingGuard {
  /** True once the question has been visible for a moment with no typing. */
  armed = false;
  /** The draft was begun while the guard was armed, and nothing was pasted into it. */
  deliberate = false;
  /** The draft was begun before the question appeared, so it is not about the question. */
  begunBefore = false;
  private arming: NodeJS.Timeout | undefined;
  private entering: NodeJS.Timeout | undefined;

  constructor(private readonly onArmed: () => void) {}

  /** Starts the wait, unless it is running or over. */
  watch(typing: boolean): void {
    if (!this.arming) this.restart(typing);
  }

  /** Starts the wait again. */
  restart(typing: boolean): void {
    clearTimeout(this.arming);
    this.armed = false;
    const arm = (): void => {
      this.armed = true;
      this.onArmed();
    };
    this.arming = setTimeout(arm, typing ? AFTER_TYPING_MS : READING_MS);
  }

  /**
   * Call this before text joins the draft. It returns true if the text follows an Enter so closely that both were
   * pasted.
   */
  noteText(text: string, pasted: boolean, draft: string): boolean {
    const followsEnter = this.entering !== undefined;
    this.dropEnter();
    if (draft === "") this.begunBefore = false;
    this.deliberate = !pasted && !followsEnter && (draft === "" ? this.armed : this.deliberate);
    if (!this.deliberate || (draft + text).length > 1) this.restart(true);
    return followsEnter;
  }

  /** Runs `accept` in a moment, unless more text comes first. */
  afterEnter(accept: () => void): void {
    this.dropEnter();
    this.entering = setTimeout(() => {
      this.entering = undefined;
      accept();
    }, AFTER_ENTER_MS);
  }

  /** Call this when keys no longer reach the question. */
  stop(): void {
    clearTimeout(this.arming);
    this.dropEnter();
    this.arming = undefined;
    this.armed = false;
    this.deliberate = false;
  }

  private dropEnter(): void {
    clearTimeout(this.entering);
    this.entering = undefined;
  }
}
