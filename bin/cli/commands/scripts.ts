// Commands with which a script drives a session that something else hosts.
import { AnnalError, type Question } from "../../../core/index.ts";
import { excerpt } from "../../../plugins/lib/format.ts";
import { describeQuestion } from "../../../tui/line/questions.ts";
import { tell } from "../output.ts";
import { type CliCommand, textFlag } from "./command.ts";
import { NO_PROMPT, PROMPT_FILE_FLAG, type PromptFlags, readPrompt } from "./prompt.ts";

type Pending = Question | { id: string; kind: "input"; title: string };

export const submit: CliCommand<PromptFlags & { id?: string; steer?: boolean }> = {
  usage: "submit [prompt..]",
  description: "Queue a message in the project's chat, and print its id without waiting for the answer",
  positionals: { prompt: { type: "string", describe: "Standard input follows it, or is the prompt" } },
  flags: {
    ...PROMPT_FILE_FLAG,
    id: textFlag("An id of your own. It acts once, however often it is sent"),
    steer: { type: "boolean", describe: "Let a running turn take it at its next tool step" },
  },
  example: ['annal submit "fix the failing test"', "With `annal serve` running"],
  async action(invocation, flags) {
    const { text, wordsEnd } = await readPrompt(flags);
    if (!text.trim()) throw NO_PROMPT;
    if (flags.id === "") throw new AnnalError("usage", "--id needs a value.");
    const client = await invocation.openCurrent();
    client.subscribe((told) => told.type === "notice" && told.level === "warning" && tell(told.text));
    const { id } = await client.submit({ id: flags.id, text, wordsEnd, steer: flags.steer });
    await invocation.print({ session: client.session, id }, id);
    const { queue, activity } = await client.status();
    if (activity.doing === "nothing" && queue.some((queued) => queued.id === id)) {
      tell("Nothing works on this session now, so the message waits for `annal` or `annal serve`.");
    }
  },
};

export const pending: CliCommand<object> = {
  usage: "pending",
  description: "List the questions that wait for an answer, and the queued messages",
  example: ["annal pending --json", "Each has an id, a kind and a title"],
  async action(invocation) {
    const client = await invocation.openExisting();
    const status = await client.status();
    const describe = (item: Pending): string =>
      `${item.id}  ${item.kind === "input" ? `queued: ${excerpt(item.title, 200)}` : describeQuestion(item, { withKeys: false })}`;
    const items = [
      ...status.questions,
      ...status.queue.map(({ id, text }): Pending => ({ id, kind: "input", title: text })),
    ];
    await invocation.print(items, items.map(describe).join("\n") || "Nothing is waiting.");
    if (status.turn && (await invocation.sessions()).hostOf(client.session))
      tell("A turn is suspended; `annal` or `annal serve` resumes it.");
  },
};
