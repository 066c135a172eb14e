// Shows Annal's questions as permission requests. A request is withdrawn when its question closes.
import type { PermissionOption, ToolCall } from "@agentclientprotocol/sdk";
import { type Client, codeOf, messageOf, type Question } from "annal/plugin";
import { showDetail, textContent } from "./content.ts";
import type { Editor } from "./editor.ts";
import type { Transcript } from "./transcript.ts";

/** This option answers nothing. It comes first so that no editor repeats a call, or grants a right, by itself. */
const UNDECIDED: PermissionOption = { optionId: "undecided", name: "Decide later", kind: "allow_once" };

/** An editor that answers by itself takes the first option of a kind. */
const OPTIONS: Record<"approval" | "recovery", PermissionOption[]> = {
  approval: [
    { optionId: "yes", name: "Allow", kind: "allow_once" },
    { optionId: "turn", name: "Allow this tool for this turn", kind: "allow_always" },
    { optionId: "always", name: "Always allow in this project", kind: "allow_always" },
    { optionId: "no", name: "Refuse", kind: "reject_once" },
  ],
  recovery: [
    UNDECIDED,
    { optionId: "retry", name: "Run it again", kind: "allow_once" },
    { optionId: "failed", name: "It failed", kind: "reject_once" },
    { optionId: "done", name: "It completed", kind: "reject_once" },
  ],
};

function optionsOf({ kind, choices: all, rules = [], edit, grants }: Question): PermissionOption[] {
  // An editor cannot send back an edited text.
  const choices = all.filter((choice) => choice !== edit);
  if (kind === "question") {
    // The choice that declines, such as "No" or "None of these", comes last.
    const kindAt = (at: number): PermissionOption["kind"] => (at < choices.length - 1 ? "allow_once" : "reject_once");
    const options = choices.map((choice, at) => ({ optionId: choice, name: choice, kind: kindAt(at) }));
    return grants ? [UNDECIDED, ...options] : options;
  }
  return OPTIONS[kind]
    .filter((option) => option === UNDECIDED || choices.includes(option.optionId))
    .map((option) =>
      option.optionId === "always" ? { ...option, name: `${option.name}: ${rules.join(", ")}` } : option,
    );
}

export class Questions {
  private readonly open = new Map<string, AbortController>();

  /** `unanswered` is called when the editor ends a request without a choice. */
  constructor(
    private readonly client: Client,
    private readonly editor: Editor,
    private readonly transcript: Transcript,
    private readonly unanswered: () => void,
  ) {}

  /** Withdraws every request but those for `questions`. */
  show(questions: Question[]): void {
    for (const [id, controller] of this.open) {
      if (questions.some((question) => question.id === id)) continue;
      controller.abort();
      this.open.delete(id);
    }
    for (const question of questions.filter(({ id }) => !this.open.has(id))) {
      const controller = new AbortController();
      this.open.set(question.id, controller);
      this.ask(question, controller.signal).catch((error: unknown) => {
        if (controller.signal.aborted || this.editor.gone || codeOf(error) === "not-found") return;
        this.editor.warn(`The editor could not answer a question: ${messageOf(error)}`);
        this.unanswered();
      });
    }
  }

  private async ask(question: Question, signal: AbortSignal): Promise<void> {
    const call = await this.callOf(question);
    signal.throwIfAborted();
    const known = call === undefined ? undefined : this.transcript.calls.get(call);
    const shown = showDetail(question.detail, this.transcript.cwd);
    // The title gives the reason for asking, such as a guard's.
    shown.content.unshift(textContent(question.title));
    const standIn: ToolCall = { toolCallId: `question-${question.id}`, title: question.title, kind: "other" };
    const toolCall = { ...(known ?? standIn), ...shown, status: "pending" as const };
    if (!known) this.editor.update({ sessionUpdate: "tool_call", ...toolCall });

    let choice: string | undefined;
    try {
      choice = await this.editor.ask({ toolCall, options: optionsOf(question) }, signal);
    } finally {
      const status = choice === undefined && !signal.aborted ? "failed" : "completed";
      if (!known) this.editor.update({ sessionUpdate: "tool_call_update", toolCallId: toolCall.toolCallId, status });
    }
    if (signal.aborted) return;
    const isUndecided = question.kind === "recovery" && choice === UNDECIDED.optionId;
    if (isUndecided) this.editor.warn("A call's outcome is still unknown; answer next time, or run `annal resolve`.");
    if (choice === undefined || isUndecided) this.unanswered();
    else
      await this.client.answer({
        question: question.id,
        choice: question.grants && choice === UNDECIDED.optionId ? question.choices.at(-1)! : choice,
      });
  }

  /** Finds the call that an approval of this session is about. Other questions have no call. */
  private async callOf({ id, kind }: Question): Promise<number | undefined> {
    if (kind !== "approval" || !/^\d+$/.test(id)) return undefined;
    const [event] = await this.client.events({ from: Number(id), limit: 1 });
    return event?.type === "approval.requested" ? event.body.call : undefined;
  }
}
