// Handles keys while a question is open in a chat.
import type { TextRange } from "../../core/index.ts";
import { hintFor, isAnsweringCommand, meaningOf } from "../choices.ts";
import type { Composer } from "../composer/composer.ts";
import type { Action } from "../keys.ts";
import type { Ui } from "../panes/pane.ts";
import type { Feed } from "./feed.ts";
import type { QuestionPrompt } from "./question-prompt.ts";

/** The parts of the chat's pane that answering uses. */
interface ChatPane {
  composer: Composer;
  feed: Feed;
  holdsMessage: boolean;
  enter(line: string, typed?: TextRange[]): void;
  restoreDraft(text: string): void;
}

const STEPS: Partial<Record<Action, 1 | -1>> = { previous: -1, next: 1 };
const STEPS_WITH_NO_DRAFT: typeof STEPS = { ...STEPS, left: -1, right: 1, complete: 1 };

/** Returns whether it used the action. Any other action goes to the draft. */
export function actOnQuestion(ui: Ui, pane: ChatPane, prompt: QuestionPrompt, action: Action): boolean {
  const { composer } = pane;
  const { guard } = prompt;
  if (prompt.scrollBy(action)) return true;
  if (action === "send") {
    send(ui, pane, prompt);
    return true;
  }
  const step = composer.hasPopup ? undefined : (composer.empty ? STEPS_WITH_NO_DRAFT : STEPS)[action];
  if (step && guard.armed) {
    prompt.select(step);
    return true;
  }
  prompt.selected = undefined;
  // Undo, the history and the like bring in text that was not typed at this question.
  if (action !== "backspace" && !composer.hasPopup) guard.deliberate = false;
  if (!guard.armed || composer.editor.text.length > 1) guard.restart(!composer.empty);
  return step !== undefined && composer.empty;
}

function send(ui: Ui, pane: ChatPane, prompt: QuestionPrompt): void {
  const { composer } = pane;
  const { guard, selected } = prompt;
  if (selected !== undefined) return ui.attempt(prompt.answer({ choice: selected }));
  if (composer.empty) return guard.armed ? undefined : guard.restart(false);

  const typed = composer.editor.value;
  if (composer.act("send")) return;
  const line = composer.editor.value;
  // `/a` and Enter completes the command, but does not yet approve.
  if (isAnsweringCommand(line) && line.trim() !== typed.trim()) return;

  const meaning = meaningOf(prompt.question, line, guard, prompt.choices);
  if (meaning === "ignored") {
    composer.moveToHistory();
    guard.restart(true);
    pane.feed.transcript.note("info", hintFor(prompt.question, line));
  } else if (meaning === "ordinary") {
    const { typedRanges } = composer.editor;
    if (isAnsweringCommand(line)) guard.afterEnter(() => pane.enter(composer.take()));
    else if (!pane.holdsMessage) pane.enter(composer.take(), typedRanges);
    // More pasted lines may follow, and they must not answer the question.
    guard.restart(true);
  } else if (meaning.text === undefined) {
    guard.afterEnter(() => {
      composer.editor.reset();
      ui.attempt(prompt.answer(meaning));
    });
  } else {
    const reason = pane.composer.take();
    const answered = prompt.answer(meaning).catch((error: unknown) => {
      pane.restoreDraft(reason);
      throw error;
    });
    ui.attempt(answered);
  }
}
