import { createInterface } from "node:readline";
import { type Answer, type Client, oneLine, type Question } from "../../core/index.ts";
import { choicesOf } from "../choices.ts";
import { reveal } from "../text/sanitize.ts";

/** Safe to print. Every line of the detail is marked, so that it cannot pose as the question. */
export function describeQuestion(question: Question, { withKeys = true } = {}): string {
  const detail = question.detail?.text.trimEnd().split("\n") ?? [];
  const choices = choicesOf(question).filter(({ withReason }) => !withReason);
  const keys = choices.map(({ key, label }) => `${key}: ${oneLine(label)}`).join(" · ");
  const reasonHint = question.kind === "approval" ? " (a reason may follow)" : "";
  const last = withKeys ? keys + reasonHint : `  ${question.choices.map(oneLine).join(" · ")}`;
  return reveal([oneLine(question.title), ...detail.map((line) => `  │ ${line}`), last].join("\n"));
}

/** A key or a choice in full. Only a refusal may have words after it, so that no sentence approves by accident. */
export function parseAnswer(question: Question, line: string): Answer | undefined {
  const typed = line.trim().toLowerCase();
  if (!typed) return undefined;
  const choices = choicesOf(question);
  const found =
    choices.find(({ key }) => typed === key) ?? choices.find(({ choice }) => typed === choice.toLowerCase());
  if (found) return { choice: found.choice };
  const refusal = question.kind === "approval" ? /^no?[ ,:]+(.+)$/is.exec(line.trim()) : null;
  return refusal ? { choice: "no", text: refusal[1] } : undefined;
}

/** Calls `listener` once for each question, when it becomes the first in line. One may be there already. */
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

/** Lets the user at the terminal answer a one-shot command's questions. Lines typed before a question are dropped. */
export async function askOnTerminal(client: Client): Promise<void> {
  let open: Question | undefined;
  await onEachQuestion(client, (question) => {
    open = question;
    if (question) process.stderr.write(`${describeQuestion(question)}\n> `);
  });
  const lines = createInterface({ input: process.stdin, terminal: false });
  lines.on("close", () => void client.attend({ attended: false }));
  lines.on("line", (line) => {
    const answer = open && parseAnswer(open, line);
    if (answer) void client.answer({ question: open!.id, ...answer });
    else if (open) process.stderr.write("> ");
  });
  await client.attend({ attended: true });
}
