// Runs the chat line by line, for a plain terminal, a pipe or a script.
import { randomUUID } from "node:crypto";
import { fstatSync } from "node:fs";
import { AnnalError, type Client, messageOf, plural, type Question } from "../../core/index.ts";
import { Attention } from "../attention.ts";
import { isAnsweringCommand, NOT_AN_ANSWER } from "../choices.ts";
import type { ChatContext } from "../commands/command.ts";
import { carryModel } from "../carry-model.ts";
import { CommandRegistry } from "../commands/registry.ts";
import { excerpt, titleOf } from "../../plugins/lib/format.ts";
import { expectMessage } from "../../plugins/lib/expect-message.ts";
import { asMessage, parseLine } from "../parse-line.ts";
import { planOf, READ_ONLY_NOTICE } from "../session-text.ts";
import { writeOut } from "../terminal/output.ts";
import { sanitize } from "../text/sanitize.ts";
import type { SessionChoice, Workspace } from "../workspace.ts";
import { type Line, Lines, tell } from "./lines.ts";
import { DEMO_NOTICE, Printer } from "./printer.ts";
import { answerOnTerminal, askPerson, describeQuestion, onEachQuestion, parseAnswer } from "./questions.ts";
import { readLine, withTerminal } from "./read-answer.ts";

/** In a script, a key or one of these words waits for the question that it answers. */
const ANSWER_WORDS = /^([a-z1-9]|yes|turn|always|no|retry|done|failed)$/i;

const SCRIPT_HINT = "to run commands, pipe them into `annal --plain`";

const print = (text: string): void => void writeOut(sanitize(text));

class LineMode {
  private readonly commands = new CommandRegistry();
  private readonly interactive = process.stdin.isTTY;
  /** The prefix of this client's input ids. The user has seen those inputs already, so they are not printed. */
  private readonly idPrefix = randomUUID();
  private linesEntered = 0;
  private question: Question | undefined;
  private onQuestion: () => void = () => {};
  private quitting = false;
  private failed = false;
  private prompting = false;
  /** A pipe can run slash commands. Only a script, which is piped into `--plain`, can run `!` lines and answer by key. */
  private readonly isPipe = !this.interactive && !fstatSync(0).isFile();
  private readonly scripted: boolean;
  /** The lines that this client has sent and that no turn has taken yet, by input id. */
  private readonly ownInputs = new Map<string, string>();
  private input: Lines | undefined;
  private readonly attention: Attention;
  private watch: ReturnType<Attention["watch"]> | undefined;
  /** A plugin's command may ask a question, and lines must go on being read while it waits for the answer. */
  private entered: Promise<unknown> = Promise.resolve();

  constructor(
    private client: Client,
    private readonly workspace: Workspace,
  ) {
    this.scripted = this.isPipe && workspace.plain;
    this.attention = new Attention(workspace, (text) => process.stderr.isTTY && process.stderr.write(text));
    if (this.interactive) this.attention.takeTitle();
    process.on("exit", () => this.attention.restoreTitle());
  }

  /** Standard input is read from the first use on. */
  private get lines(): Lines {
    // /cancel skips the queue, since earlier lines may be waiting for the turn that it cancels.
    return (this.input ??= new Lines(
      (text) => {
        if (text.trim() !== "/cancel") return false;
        this.stopWork().then(
          (stopped) => stopped || this.lines.add({ text }),
          (error: unknown) => this.fail(error),
        );
        return true;
      },
      () => this.question?.id,
    ).trackTyping());
  }

  /** Ctrl+C on a terminal stops the work, as Esc does on the screen, unless all of it is another terminal's. */
  async interrupt(): Promise<void> {
    if (!this.interactive) return;
    const { turn, queue } = await this.client.status();
    const inputs = [...(turn?.inputs ?? []), ...queue.map(({ id }) => id)];
    if (inputs.some((id) => id.startsWith(this.idPrefix))) await this.stopWork();
  }

  async run(): Promise<void> {
    await this.workspace.onWarning(tell);
    await this.attach(this.client);
    void this.prompt();
    if (this.interactive) this.workspace.onFindings((text, isOffer) => this.showFindings(text, isOffer));
    for (let line; !this.quitting && (line = await this.lines.nextLine());) await this.take(line);
    if (this.quitting) this.lines.close();
    await this.finishWork();
    const { turn } = await this.client.status();
    if (turn?.calls.some(({ phase }) => phase === "outcome-unknown")) {
      throw new AnnalError(
        "outcome-unknown",
        "A call's outcome is still unknown; settle it with `annal resolve retry|done|failed`.",
      );
    }
    if (this.failed && !this.interactive) process.exitCode = 1;
  }

  private showFindings(text: string, isOffer: boolean): void {
    tell(`\n${text}${isOffer ? "\n/bring-in yes brings that in, at no cost." : ""}`);
    void this.prompt();
  }

  private async attach(client: Client): Promise<void> {
    this.client = client;
    client.subscribe(new Printer({ progress: tell, reply: print, usersCallFailed: () => (this.failed = true) }).take);
    client.subscribe((notification) => {
      if (notification.type !== "event" || notification.received) return;
      const { type, body } = notification.event;
      if (type === "message" && body.input && !body.input.startsWith(this.idPrefix)) tell(`user: ${body.text}`);
      if (type === "message" && body.input) this.ownInputs.delete(body.input);
      if (type === "input.withdrawn" && this.ownInputs.has(body.input))
        tell(`Not sent: ${this.ownInputs.get(body.input)}`);
      if (type !== "turn.ended") return;
      const { outcome, error } = body;
      if (outcome !== "answered") tell(error ?? "Cancelled.");
      this.failed ||= outcome === "failed";
    });
    const status = await client.status();
    tell(
      `Session ${titleOf(status)}, ${plural(status.messages, "message")}, ${status.settings.model}. /help lists the commands.`,
    );
    if (status.readOnly) tell(READ_ONLY_NOTICE);
    else if (status.standIn) tell(DEMO_NOTICE);
    if (status.noModel) tell(status.noModel);
    if (this.interactive) {
      const plan = await planOf(client);
      if (plan) tell(plan);
      this.watch?.end();
      this.watch = this.attention.watch(status);
      client.subscribe(this.watch.take);
    }
    const askHere = answerOnTerminal(client, {
      enter: (text) => this.lines.add({ text, atQuestion: this.question?.id }),
      keep: (draft) => this.lines.begin(draft),
      draft: () => this.lines.takeBegun(),
      stop: () => this.stopWork(),
      ended: () => this.lines.close(),
    });
    await onEachQuestion(client, (question) => {
      this.question = question;
      if (this.interactive) askHere(question);
      if (!question) return;
      if (!this.interactive) process.stderr.write(`${describeQuestion(question)}\n`);
      this.onQuestion();
    });
    client.subscribe(({ type }) => type === "commands" && void this.commands.listAgain(client).catch(() => {}));
    await this.commands.load(client, this.workspace);
    await client.attend({ attended: true });
    await client.start({ summaries: "eager" });
  }

  /** Other clients' queued messages are printed too, as their sender may be gone. */
  private async stopWork(): Promise<boolean> {
    const { cancelled, withdrawn = [] } = await this.client.cancel({ queue: true });
    for (const { id, text } of withdrawn) if (!this.ownInputs.has(id)) tell(`Not sent: ${text}`);
    return cancelled || withdrawn.length > 0;
  }

  /** Returns the line to enter, if any. Text from a file or a paste must not run a command that changes anything. */
  private filterLine({ text, pasted, atQuestion }: Line): string | undefined {
    if (this.interactive && isAnsweringCommand(text) && (!atQuestion || atQuestion !== this.question?.id)) {
      tell(this.question ? NOT_AN_ANSWER : "No question is waiting for an answer.");
      return undefined;
    }
    if (this.scripted || (this.interactive && !pasted)) return text;
    const parsed = parseLine(text);
    if (parsed.type === "message" || (parsed.type === "command" && this.commands.isHarmless(parsed.name, parsed.args)))
      return text;
    if (parsed.type === "command" && this.isPipe) return text;
    if (parsed.type === "shell" || this.interactive) {
      tell(
        `Sent as a message, and not run: ${excerpt(this.workspace.mask(text), 80)} (${this.interactive ? "it was pasted" : SCRIPT_HINT})`,
      );
      return asMessage(text);
    }
    // Later lines may depend on this command, as on `/mode plan`, so they are not run either.
    this.quitting = true;
    this.fail(`/${parsed.name} was not run, nor any line after it; ${SCRIPT_HINT}.`);
    return undefined;
  }

  private async take(given: Line): Promise<void> {
    this.attention.noteUser();
    if (parseLine(given.text).type === "command") await this.commands.addPrompts(this.client);
    const line = this.filterLine(given);
    if (line === undefined) return void this.prompt();
    const parsed = parseLine(line);
    const waits =
      parsed.type === "command" ? !["quit", "exit", "cancel"].includes(parsed.name) : ANSWER_WORDS.test(line.trim());
    if (waits && !this.interactive) await this.unlessAsked(this.client.idle());
    try {
      if (line.includes("\ufffd")) tell("That line held bytes that are not UTF-8; they are sent as \ufffd.");
      const answer =
        this.scripted && this.question && parseAnswer(this.question, line, given.atQuestion === this.question.id);
      if (answer) await this.client.answer({ question: this.question!.id, ...answer });
      else if (line.trim()) await this.enterUntilAsked(line, given.typed);
      await this.unlessAsked(this.entered);
    } catch (error) {
      this.fail(error);
    }
    void this.prompt();
  }

  private fail(error: unknown): void {
    tell(messageOf(error));
    this.failed = true;
  }

  private enterUntilAsked(line: string, typed: Line["typed"]): Promise<unknown> {
    const entering = this.enter(line, typed).catch((error: unknown) => this.fail(error));
    const parsed = parseLine(line);
    if (parsed.type !== "command" || !this.commands.runsInHost(parsed.name)) return entering;
    this.entered = Promise.all([this.entered, entering]);
    return Promise.race([entering, this.nextQuestion()]);
  }

  private async enter(line: string, typed: Line["typed"]): Promise<void> {
    const { client, workspace, commands } = this;
    const inputId = `${this.idPrefix}-${this.linesEntered++}`;
    if (parseLine(line).type === "message") expectMessage(client);
    if (parseLine(line).type !== "command") this.ownInputs.set(inputId, line);
    const output = await commands.enter(line, {
      client,
      workspace,
      cwd: workspace.cwd,
      inputId,
      typed,
      person: this.interactive ? this.person() : undefined,
      stopWork: () => this.stopWork(),
      quit: () => void (this.quitting = true),
      note: tell,
      mustReturn: this.interactive,
      withDialog: (_title, work) => work(this.lines.dialog),
      switchTo: (session) => this.switchTo(session),
    });
    if (output) print(`${output}\n`);
  }

  private person(): ChatContext["person"] {
    return {
      ask: (question) => askPerson(question).then((answer) => (typeof answer === "object" ? answer.choice : undefined)),
      edit: (line) =>
        void withTerminal(() => readLine("> ", line).finally(() => process.stdin.resume())).then((text) =>
          this.lines.add({ text }),
        ),
    };
  }

  private async switchTo(session: SessionChoice): Promise<void> {
    if (session === this.client.session) return;
    const next = await this.workspace.open(session);
    if (typeof session !== "string") await carryModel(await this.client.status(), next);
    await this.finishWork();
    await this.client.close();
    await this.workspace.makeCurrent(next.session);
    await this.attach(next);
  }

  /** No line can answer a question any more, so what needs an answer is refused. */
  private async finishWork(): Promise<void> {
    await this.client.attend({ attended: false });
    await this.entered;
    await this.client.idle();
  }

  private async unlessAsked(work: Promise<unknown>): Promise<void> {
    if (!this.question) await Promise.race([work, this.nextQuestion()]);
  }

  private nextQuestion(): Promise<void> {
    return new Promise((resolve) => (this.onQuestion = resolve));
  }

  private async prompt(): Promise<void> {
    if (!this.interactive || this.prompting) return;
    this.prompting = true;
    await this.client.idle();
    this.prompting = false;
    if (this.quitting || this.question) return;
    process.stderr.write("> ");
    // The first time takes two runs of git. After that, Enter waits for one at most.
    if (this.linesEntered === 0) expectMessage(this.client);
  }
}

/** Returns at the end of input or /quit, once the accepted turns are done. If `stopped` rejects, they are suspended. */
export function runChat(client: Client, workspace: Workspace, stopped: Promise<never>): Promise<void> {
  const chat = new LineMode(client, workspace);
  const interrupted = stopped.catch(async (reason: { signal?: string }) => {
    if (reason.signal === "SIGINT") await chat.interrupt().catch(() => {});
    throw reason;
  });
  return Promise.race([interrupted, chat.run()]);
}
