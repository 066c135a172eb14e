// Holds what is happening in a session right now, and notifies its listeners. None of it is stored.
import { abortable } from "../util/abort.ts";
import { AnnalError } from "../util/errors.ts";
import { copyJson } from "../util/json.ts";
import type { Activity, Answer, Caller, Notice, Notification, Question } from "./types.ts";

const EVENTS_PER_REPORT = 1000;

interface OpenQuestion {
  question: Question;
  launch: Caller;
  settle(answer: Answer | undefined): void;
}

export class Live {
  streamed = "";
  readonly listeners = new Set<(notification: Notification) => void>();
  /** The launch of each client. */
  readonly launches = new Set<Caller>();
  private open: OpenQuestion[] = [];
  private work: Activity = { doing: "nothing" };

  get activity(): Activity {
    return this.open.length > 0 ? { doing: "asking" } : this.work;
  }

  get questions(): Question[] {
    return this.open.map(({ question }) => question);
  }

  notify(notification: Notification): void {
    for (const listener of this.listeners) {
      const copy = copyJson(notification);
      try {
        listener(copy);
      } catch (error) {
        // A subscriber's error is thrown later, so that it cannot break off a turn.
        queueMicrotask(() => {
          throw error;
        });
      }
    }
  }

  notice(level: Notice["level"], text: string): void {
    this.notify({ type: "notice", level, text });
  }

  /** Returns a function to call with the progress through `total` events. It notifies only now and then. */
  reporter(doing: string, total: number): (done: number) => void {
    let next = 0;
    return (done) => {
      if (done < next) return;
      next = done + EVENTS_PER_REPORT;
      this.notify({ type: "work", doing, done, total });
    };
  }

  setActivity(activity: Activity): void {
    if (JSON.stringify(activity) === JSON.stringify(this.work)) return;
    this.work = activity;
    this.notify({ type: "activity", activity: this.activity });
  }

  delta(of: "text" | "thinking", text: string): void {
    this.setActivity({ doing: of === "text" ? "writing" : "thinking" });
    if (of === "text") this.streamed += text;
    if (text) this.notify({ type: "delta", of, text });
  }

  endStream(): void {
    this.streamed = "";
    this.notify({ type: "stream-ended" });
  }

  /** Any client may answer a question, whoever began the turn. */
  canAsk(launch: Caller): boolean {
    return launch.attended || [...this.launches].some(({ attended }) => attended);
  }

  /** Resolves to undefined when nobody is there to answer, or the last one leaves. */
  async ask(question: Question, launch: Caller, signal: AbortSignal): Promise<Answer | undefined> {
    if (!this.canAsk(launch)) return undefined;
    const answered = new Promise<Answer | undefined>((settle) => this.open.push({ question, launch, settle }));
    this.announceQuestions();
    return abortable(answered, signal).finally(() => this.settle(question.id, undefined));
  }

  answer(id: string, answer: Answer): void {
    const question = this.questions.find((each) => each.id === id);
    if (!question) throw new AnnalError("not-found", "That question is no longer open.");
    if (!question.choices.includes(answer.choice)) {
      throw new AnnalError("usage", `Answer with one of ${question.choices.join(", ")}, not "${answer.choice}".`);
    }
    this.settle(id, answer);
  }

  /** Leaves every open question unanswered. Says whether there was any. */
  dismiss(): boolean {
    const { questions } = this;
    for (const { id } of questions) this.settle(id, undefined);
    return questions.length > 0;
  }

  dismissUnattended(): void {
    for (const { question, launch } of this.open) if (!this.canAsk(launch)) this.settle(question.id, undefined);
  }

  private settle(id: string, answer: Answer | undefined): void {
    const entry = this.open.find(({ question }) => question.id === id);
    if (!entry) return;
    this.open = this.open.filter((each) => each !== entry);
    entry.settle(answer);
    this.announceQuestions();
  }

  private announceQuestions(): void {
    this.notify({ type: "activity", activity: this.activity });
    this.notify({ type: "questions", questions: this.questions });
  }
}
