import { type Answer, type Client, messageOf, oneLine, type Question } from "../../core/index.ts";
import { choicesOf, hintFor, meaningOf, namedChoice, withEdit } from "../choices.ts";
import { escapePaste, parseLine } from "../parse-line.ts";
import { reveal } from "../text/sanitize.ts";
import { tell } from "./lines.ts";
import { readAnswer, withTerminal } from "./read-answer.ts";

/** The result is safe to print. Every line of the detail is marked, so that it cannot pose as the question. */
function describeSubject({ title, detail }: Question): string {
  const lines = detail?.text.trimEnd().split("\n") ?? [];
  return reveal([oneLine(title), ...lines.map((line) => `  │ ${line}`)].join("\n"));
}

function describeChoices(question: Question): string {
  return reveal(
    choicesOf(question)
      .map(({ key, label }) => `[${key}] ${oneLine(label)}`)
      .join("  "),
  );
}

export function describeQuestion(question: Question, { withKeys = true } = {}): string {
  const last = withKeys ? describeChoices(question) : reveal(`  ${question.choices.map(oneLine).join(" · ")}`);
  return `${describeSubject(question)}\n${last}`;
}

/**
 * Parses a script's answer. Only a refusal may have words after it, so that no sentence approves by accident. Other words
 * answer only if they `cameAfter` the question, since a script's next message is read long before.
 */
export function parseAnswer(question: Question, line: string, cameAfter = false): Answer | undefined {
  const choice = namedChoice(question, line);
  if (choice !== undefined) return { choice };
  const isReply = cameAfter && line.trim() !== "" && parseLine(line).type === "message";
  if (isReply && question.inWords !== undefined) return { choice: question.inWords, text: line.trim() };
  const refusal = question.kind === "approval" ? /^no?[ ,:]+(.+)$/is.exec(line.trim()) : null;
  return refusal ? { choice: "no", text: refusal[1] } : undefined;
}

/** Calls `listener` once for each question when it reaches the front of the queue, including one that is open already. */
export async function onEachQuestion(
  client: Client,
  listener: (question: Question | undefined) => void,
): Promise<void> {
  let shown: string | undefined;
  function follow([first]: Question[]): void {
    if (first?.id === shown) return;
    shown = first?.id;
    listener(first);
  }
  client.subscribe((notification) => {
    if (notification.type === "questions") follow(notification.questions);
  });
  follow((await client.status()).questions);
}

interface Listener {
  /** Gets a line that is a command or a message. Without it, such a line is ignored. */
  enter?(line: string): void;
  /** Gets what was half typed when the question closed. */
  keep?(draft: string): void;
  /** Returns that half-typed text, for the next question. */
  draft?(): string;
}

/** Line mode keeps reading standard input, and would take the editor's keys. */
async function editOnTerminal(text: string): Promise<string> {
  const { editExternally } = await import("../composer/external-editor.ts");
  process.stdin.pause();
  return editExternally(text).finally(() => process.stdin.listenerCount("data") > 0 && process.stdin.resume());
}

/** Asks the person at the terminal, until they answer or `signal` says that the question has closed. */
export function askPerson(
  question: Question,
  signal?: AbortSignal,
  listener: Listener = {},
): Promise<Answer | "escape" | "end-of-input" | "signal"> {
  const orWords = question.inWords === undefined ? "" : ", or a reply of your own";
  const hint =
    question.kind === "approval"
      ? "Type a number and Enter, or words to refuse with"
      : `Type a choice's key and Enter${orWords}`;
  const prompt = `${describeChoices(question)}\n${hint}: `;
  const keys = choicesOf(question).map(({ key }) => key);
  return withTerminal(async () => {
    if (!signal?.aborted) tell(describeSubject(question));
    for (let wasTyping = false; !signal?.aborted; wasTyping = true) {
      const draft = listener.draft?.();
      const typed = await readAnswer({ prompt, keys, draft, wasTyping, signal });
      const { text, deliberate, endedBy } = typed;
      if (endedBy !== "enter") {
        listener.keep?.(text);
        return endedBy;
      }
      const line = escapePaste(text);
      const begunBefore = typed.begunBefore && listener.enter !== undefined;
      const meaning = meaningOf(question, line, { deliberate, begunBefore });
      if (typeof meaning === "object") {
        const answer = await withEdit(question, meaning, editOnTerminal).catch((error: unknown) =>
          tell(messageOf(error)),
        );
        if (answer) return answer;
      } else if (meaning === "ordinary" && listener.enter) listener.enter(line);
      else tell(hintFor(question, line));
    }
    return "signal";
  });
}

export function answerOnTerminal(
  client: Client,
  listener: Listener & { stop(): Promise<unknown>; ended?(): void },
): (question: Question | undefined) => void {
  let open: AbortController | undefined;
  async function answer(question: Question, signal: AbortSignal): Promise<void> {
    const given = await askPerson(question, signal, listener);
    if (typeof given === "object") await client.answer({ question: question.id, ...given });
    else if (given === "escape") await listener.stop();
    else if (given === "end-of-input") {
      listener.ended?.();
      await client.attend({ attended: false });
    }
  }
  return (question) => {
    open?.abort();
    open = new AbortController();
    if (question) answer(question, open.signal).catch((error: unknown) => tell(reveal(messageOf(error))));
  };
}

/** Answers questions on the terminal, for a command such as `annal run` that has no chat. */
export async function askOnTerminal(client: Client): Promise<void> {
  await onEachQuestion(client, answerOnTerminal(client, { stop: () => client.cancel() }));
  await client.attend({ attended: true });
}
