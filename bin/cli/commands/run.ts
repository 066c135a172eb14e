import { AnnalError, quietly, newInputId, parseSlashLine, shortId, toMessage } from "../../../core/index.ts";
import type { Client, Input, Notification, Status } from "../../../core/index.ts";
import { sendPrompt, withHostCommands } from "../../../plugins/lib/commands.ts";
import { excerpt } from "../../../plugins/lib/format.ts";
import { expectMessage } from "../../../plugins/lib/expect-message.ts";
import { Attention } from "../../../tui/attention.ts";
import { askOnTerminal } from "../../../tui/line/questions.ts";
import { DEMO_NOTICE, Printer } from "../../../tui/line/printer.ts";
import { Stopped, whenStopped } from "../../services/signals.ts";
import type { Invocation, NewSession } from "../invocation.ts";
import { print, tell, tellNotices, write } from "../output.ts";
import { type CliCommand, NEW_SESSION_FLAGS, textFlag } from "./command.ts";
import { builtIn } from "./local.ts";
import { NO_PROMPT, PROMPT_FILE_FLAG, type PromptFlags, readPrompt } from "./prompt.ts";
import { slashCommandsOf } from "./slash.ts";
import { enterWorktree, remindOfWorktree, WORKTREE_FLAG } from "./worktrees.ts";
import { offerOfLeftChat } from "../../services/projects.ts";

const TITLE_LENGTH = 50;
const NO_MODEL = new AnnalError(
  "config",
  "No model is connected; run `annal login`, set a key such as ANTHROPIC_API_KEY, or name a model with `annal config set model` or --model. --model demo tries Annal with none.",
);

interface RunFlags extends NewSession, PromptFlags {
  continue?: boolean;
  worktree?: string;
  "no-memory"?: boolean;
  format?: "text" | "json" | "jsonl";
}

async function openSession(
  invocation: Invocation,
  flags: RunFlags,
  continues: boolean,
  prompt: string,
): Promise<[Client, Status]> {
  const title = flags.title ?? excerpt((await invocation.mask())(prompt).trim(), TITLE_LENGTH);
  const setup = await invocation.setup();
  await setup.refresh(invocation.newLaunch());
  await invocation.warnOfSetup();
  const { model } = { ...setup.configuration().config.settings, ...invocation.settings };
  const isNew = !continues || !invocation.chosen();
  if (isNew && !model && quietly(() => setup.models.automatic().standIn)) throw NO_MODEL;
  const offer = continues && isNew && !flags.worktree && offerOfLeftChat(invocation.home, invocation.project);
  if (offer) tell(offer);
  const isSide = flags.worktree !== undefined && !flags["no-memory"];
  const created = { ...flags, title, noMemory: flags["no-memory"] || undefined, side: isSide || undefined };
  const client = await (continues ? invocation.openCurrent(flags.visibility) : invocation.create(created));
  if (isSide) await invocation.makeCurrent(client.session);
  expectMessage(client);
  const status = await client.status();
  if (prompt && status.standIn && !model && !status.saved.model) throw NO_MODEL;
  if (flags.visibility && flags.visibility !== status.visibility) {
    throw new AnnalError("usage", `This session is ${status.visibility} for good; make another with \`annal new\`.`);
  }
  return [client, status];
}

async function attentionOf(invocation: Invocation): Promise<Attention> {
  const preferences = (await invocation.setup()).configuration().config.ui;
  const about = { project: invocation.project, preferences, mask: await invocation.mask() };
  return new Attention(about, (text) => process.stderr.write(text));
}

const printJson = (value: object): Promise<void> => print(JSON.stringify(value));

function printAsJsonLine(notification: Notification): void {
  if (notification.type === "delta" && notification.of === "text")
    void printJson({ type: "delta", text: notification.text });
  if (notification.type === "notice") void printJson(notification);
  if (notification.type === "event" && !notification.received && notification.event.type === "message") {
    const { id, kind, text, date } = toMessage(notification.event);
    void printJson({ type: "message", id, kind, text, date });
  }
}

/** The session may be shared, so only notices are passed on during other clients' turns. */
function duringTurnOf(
  id: string,
  status: Status,
  listener: (notification: Notification) => void,
): (notification: Notification) => void {
  let isOurs = status.turn?.inputs.includes(id) === true;
  return (notification) => {
    const event = notification.type === "event" ? notification.event : undefined;
    if (event?.type === "turn.started") isOurs = event.body.input === id;
    if (isOurs || notification.type === "notice") listener(notification);
    if (event?.type === "turn.ended") isOurs = false;
  };
}

/** A prompt that starts with the name of a skill, a Markdown command or a server's prompt stands for its text. */
async function send(invocation: Invocation, client: Client, input: Input): Promise<unknown> {
  const entered = parseSlashLine(input.text.slice(0, input.wordsEnd));
  if (!entered) return client.submit(input);
  const { slashCommands, isAlias } = await import("../../../tui/commands/registry.ts");
  const listed = await withHostCommands(slashCommands(await slashCommandsOf(invocation)), client, {
    wanted: entered.name,
  });
  const { name, prompt } = listed.find((each) => [entered.name, entered.name.toLowerCase()].includes(each.name)) ?? {};
  if (name && prompt && !isAlias(name)) return sendPrompt(client, name, input);
  tell(
    `/${entered.name} is ${name ? "a command of the chat" : "no skill or command"}, so the prompt is sent as it is.`,
  );
  return client.submit(input);
}

async function answer(client: Client, status: Status, id: string, begin: () => Promise<unknown>): Promise<string> {
  if (process.stdin.isTTY && !status.turn?.calls.some(({ phase }) => phase === "outcome-unknown"))
    await askOnTerminal(client);
  const stopped = whenStopped();
  const work = begin();
  const { outcome, text, error, atCap } = await Promise.race([stopped, work.then(() => client.result({ id }))]).catch(
    async (reason: unknown) => {
      // Ctrl+C cancels or withdraws this input only, and leaves another terminal's turn alone.
      const isInterrupt = reason instanceof Stopped && reason.signal === "SIGINT";
      if (isInterrupt && !(await client.cancel({ input: id })).cancelled) await client.withdraw({ id });
      throw reason;
    },
  );
  if (outcome !== "answered")
    throw new AnnalError(atCap ? "spending-cap" : "turn-failed", error ?? `The turn was ${outcome}.`);
  return text;
}

export const run: CliCommand<RunFlags> = {
  usage: "run [prompt..]",
  description: "Get one answer, in a new session unless you say otherwise",
  positionals: { prompt: { type: "string", describe: "Standard input follows it, or is the prompt" } },
  flags: {
    ...PROMPT_FILE_FLAG,
    continue: { type: "boolean", alias: "c", describe: "Use this project's chat" },
    "no-memory": { type: "boolean", describe: "Use no standing rule or history of this project" },
    format: { ...textFlag("What to print (default: text)"), choices: ["text", "json", "jsonl"] },
    ...WORKTREE_FLAG,
    ...NEW_SESSION_FLAGS,
  },
  example: ['annal run -c --mode auto "fix the failing test"', "Work in the project's chat, without questions"],
  async action(invocation, flags) {
    const format = flags.format ?? (invocation.flags.json ? "json" : "text");
    const continues = flags.continue === true || invocation.flags.session !== undefined;
    if (continues && flags["no-memory"]) {
      throw new AnnalError("usage", "--no-memory starts a new session, so it cannot go with --continue or --session.");
    }
    const { text: read, wordsEnd } = await readPrompt(flags);
    const prompt = read.trim() ? read : "";
    if (!prompt && !continues) throw NO_PROMPT;
    invocation.role = "run";
    const notice = await enterWorktree(invocation, flags.worktree);
    if (notice) tell(notice);
    const [client, status] = await openSession(invocation, flags, continues, prompt);
    const { session } = client;
    if (status.standIn) tell(DEMO_NOTICE);

    // A pipe gets the final answer alone, and a terminal sees each reply as it is written.
    const streams = format === "text" && process.stdout.isTTY;
    const printer = new Printer({ progress: tell, reply: streams ? (text) => void write(text) : undefined });
    // With no prompt, `run` waits for the input that an earlier launch left unfinished.
    const id = prompt ? newInputId() : (status.queue.at(-1)?.id ?? status.turn?.inputs[0]);
    if (id === undefined) throw NO_PROMPT;
    if (format === "jsonl") await printJson({ type: "session", session });
    const watch =
      process.stdin.isTTY && process.stderr.isTTY
        ? (await attentionOf(invocation)).watch({ questions: [] })
        : undefined;
    if (watch) client.subscribe(watch.take);
    const unsubscribe = client.subscribe(
      duringTurnOf(id, status, (notification) => {
        printer.take(notification);
        if (format === "jsonl") printAsJsonLine(notification);
        const [question] = notification.type === "questions" && !process.stdin.isTTY ? notification.questions : [];
        if (question) tell(`Waiting for an answer in another terminal, or from \`annal approve\`: ${question.title}`);
      }),
    );
    try {
      const begin = (): Promise<unknown> =>
        prompt ? send(invocation, client, { id, text: prompt, wordsEnd }) : client.start({ summaries: "needed" });
      const text = await answer(client, status, id, begin).finally(unsubscribe);
      if (format === "jsonl") await printJson({ type: "answer", text });
      else if (!streams) await (format === "json" ? printJson({ session, text }) : print(text));
    } catch (error) {
      if (format === "jsonl") await printJson({ type: "error", message: (error as Error).message });
      throw error;
    } finally {
      if (flags.worktree) remindOfWorktree(invocation);
    }
  },
};

export const resolve = builtIn("resolve", async (shared, _, invocation) => {
  await invocation.warnOfSetup();
  const client = await invocation.openExisting();
  tellNotices(client);
  const output = await Promise.race([whenStopped(), shared({ client })]);
  if (typeof output !== "object" || !(await invocation.sessions()).hostOf(client.session)) return output;
  const remark = `The turn goes on when you open the chat, or with \`annal run --session ${shortId(client.session)}\`.`;
  return { ...output, remark };
});
